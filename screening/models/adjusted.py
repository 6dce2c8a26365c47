"""Least-squares effects, for a screen that no model can be fitted to."""

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import spsolve

from screening.screen.indices import group_mean, group_median
from screening.screen.screen import Screen


def adjusted_effects(screen: Screen) -> np.ndarray:
    """Shape (candidates,): the effects in reading = run + label, unshrunk, relative to the reference.

    Runs that no label links to the others are lined up by their medians, which is a guess.

    Example:
        >>> import pandas as pd, screening as sc
        >>> table = pd.DataFrame({"b": list("1122"), "c": ["WT", "x", "WT", "y"], "v": [1, 3, 10, 15]})
        >>> screen = sc.read(table, candidate="c", value="v", batch="b", control="WT")
        >>> np.exp(adjusted_effects(screen)).round(3).tolist()
        [3.0, 1.5]
    """
    index = screen.index
    level = group_mean(without_runs(screen.y, index.label, index.run), index.label)
    count = index.n_candidates
    return level[:count] - (level[count] if screen.controls else np.median(level))


def without_runs(y: np.ndarray, unit: np.ndarray, run: np.ndarray) -> np.ndarray:
    """Shape (wells,): the readings less their runs' levels in reading = run + unit. Codes have no gaps."""
    y = y - group_median(y, run)[run]
    counts = csr_array((np.ones(len(y)), (unit, run)))
    # With the units eliminated. The slight ridge settles whatever the links leave open.
    normal = diags_array(counts.sum(axis=0) + 1e-8) - counts.T @ diags_array(1 / counts.sum(axis=1)) @ counts
    return y - spsolve(normal.tocsc(), np.bincount(run, y - group_mean(y, unit)[unit]))[run]
