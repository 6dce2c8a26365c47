"""Least squares for reading = nuisance + group + preparation + noise, with the groups eliminated.

Only the nuisance terms (runs, and perhaps positions) are solved for, so nothing dense is larger than those.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import inv
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components

from screening.screen.membership import averager


@dataclass(frozen=True, eq=False)
class Layout:
    """What the fit needs to know of the wells.

    Attributes:
        nuisance: Sparse, shape (wells, terms). The first `runs` columns mark each well's run.
        cell: Shape (wells,). Wells of one cell share a preparation.
        spread: The variance allowed for a nuisance effect that the readings cannot show.
    """

    nuisance: csr_array
    runs: int
    cell: np.ndarray
    spread: float


@dataclass(frozen=True, eq=False)
class Adjustment:
    """A fit. A group's error is its own, less `loadings` times the error of the nuisance effects.

    Attributes:
        level, own_variance: Shape (groups,). Each group's adjusted mean, and the variance of its own error.
        loadings: Sparse, shape (groups, terms). How much of each nuisance effect was taken from each group.
        covariance: Shape (terms, terms). That of the nuisance effects.
        residual: Shape (wells,).
        cell_loadings, cell_share: Each cell's loadings, and its share of its group's mean.
        parts: How many sets of runs there are that no group joins.
    """

    level: np.ndarray
    own_variance: np.ndarray
    loadings: csr_array
    covariance: np.ndarray
    residual: np.ndarray
    cell_loadings: csr_array
    cell_share: np.ndarray
    parts: int


def adjust(
    y: np.ndarray,
    precision: np.ndarray,
    layout: Layout,
    group: np.ndarray,
    links: np.ndarray,
    preparation: np.ndarray | float = 0.0,
) -> Adjustment:
    """Fit a level for each group of cells, and the nuisance effects, by generalised least squares.

    Sets of runs that no group joins are taken to have the same mean, give or take `layout.spread`.

    Args:
        y, precision: Shape (wells,). The readings, and one over the variance of their noise.
        layout: Where the wells are.
        group: Shape (cells,). Each cell's group.
        links: Shape (groups,). Which groups may inform the nuisance effects.
        preparation: The variance that the wells of a cell share.
    """
    cell, nuisance, runs = layout.cell, layout.nuisance, layout.runs
    to_cells, cell_precision = averager(cell, precision)
    cell_precision = 1 / (1 / cell_precision + preparation)
    to_groups, group_precision = averager(group, cell_precision)
    cell_loadings, cell_mean = to_cells @ nuisance, to_cells @ y
    loadings, group_mean = to_groups @ cell_loadings, to_groups @ cell_mean

    # The information in wells about their cell's mean, and in cells about their group's.
    well_weight = precision * (links[group] & (np.bincount(cell) > 1))[cell]
    cell_weight = cell_precision * (links & (np.bincount(group) > 1))[group]
    information = (
        gram(nuisance, well_weight)
        + gram(cell_loadings, cell_weight - np.bincount(cell, well_weight))
        - gram(loadings, np.bincount(group, cell_weight))
    )
    score = nuisance.T @ (well_weight * (y - cell_mean[cell]))
    score += cell_loadings.T @ (cell_weight * (cell_mean - group_mean[group]))

    joined = loadings[np.flatnonzero(links)][:, :runs]
    parts, part = connected_components(joined.T @ joined, directed=False)
    together = part[:, None] == part
    # Any firm hold on each part's mean gives the same solution. Its slack is then swapped for `spread`.
    hold = float(np.median(precision)) * len(y) / runs
    information[:runs, :runs] += together * (hold / np.bincount(part)[part])
    others = np.arange(runs, len(information))
    information[others, others] += 1 / layout.spread
    covariance = inv(information, overwrite_a=True, check_finite=False, assume_a="pos")
    effects = covariance @ score
    covariance[:runs, :runs] += together * (layout.spread - 1 / (hold * np.bincount(part)[part]))

    level = group_mean - loadings @ effects
    residual = y - nuisance @ effects - level[group[cell]]
    share = cell_precision / group_precision[group]
    return Adjustment(level, 1 / group_precision, loadings, covariance, residual, cell_loadings, share, parts)


def row_variances(loadings: csr_array, covariance: np.ndarray) -> np.ndarray:
    """The diagonal of loadings @ covariance @ loadings.T, without the rest of it."""
    counts = np.diff(loadings.indptr)
    result = np.zeros(len(counts))
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, min(len(alike), len(alike) * int(count) ** 2 // 2_000_000 + 1)):
            if 30 * count > len(covariance):
                dense = loadings[rows].toarray()
                result[rows] = (dense @ covariance * dense).sum(axis=1)
            else:
                places = loadings.indptr[rows, None] + np.arange(count)
                terms, weights = loadings.indices[places], loadings.data[places]
                block = covariance[terms[:, :, None], terms[:, None, :]]
                result[rows] = np.einsum("ij,ijk,ik->i", weights, block, weights)
    return np.maximum(result, 0)


def gram(matrix: csr_array, weight: np.ndarray) -> np.ndarray:
    """matrix.T @ diag(weight) @ matrix, dense."""
    rows = np.flatnonzero(weight)
    return (matrix[rows].T @ (diags_array(weight[rows]) @ matrix[rows])).toarray()
