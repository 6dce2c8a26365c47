"""Groups as sparse matrices."""

import numpy as np
from scipy.sparse import csr_array


def indicators(group: np.ndarray, groups: int | None = None) -> csr_array:
    """Shape (members, groups): one where a member is in the group. A member of group -1 has no entry.

    Example:
        >>> indicators(np.array([1, -1, 0])).toarray().tolist()
        [[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]]
    """
    members = np.flatnonzero(group >= 0)
    shape = len(group), group.max() + 1 if groups is None else groups
    return csr_array((np.ones(len(members)), (members, group[members])), shape=shape)


def averager(group: np.ndarray, weight: np.ndarray) -> tuple[csr_array, np.ndarray]:
    """The matrix that takes weighted means within groups, and each group's total weight."""
    total = np.bincount(group, weight)
    return csr_array((weight / total[group], (group, np.arange(len(weight))))), total
