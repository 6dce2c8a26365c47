"""How much a label varies between batches beyond its noise: the quirks of a preparation."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from screening.screen.indices import Indices, group_median
from screening.shrinkage.adjust import Layout, adjust, gram

CELLS_FOR_CEILING = 100


def preparation_variance(
    y: np.ndarray, precision: np.ndarray, layout: Layout, index: Indices, links: np.ndarray
) -> tuple[np.ndarray, float, int]:
    """Each label's preparation variance, and the variance and df of that estimate for the candidates.

    The candidates and the reference share one. Further controls, such as dead cells, can be far more
    erratic, so they speak for the candidates only if nothing else was remeasured.
    """
    by_cell = adjust(y, precision, layout, np.arange(index.n_cells), links[index.cell_label])
    ordinary = np.arange(index.n_labels) <= index.n_candidates
    overall, doubt, df = _henderson(y, precision, layout, index, links)
    variance = overall
    if not ordinary.all():
        without = _henderson(y, precision, layout, index, links & ordinary)
        variance, doubt, df = without if without[1] else (overall, doubt, df)
    ceiling = max(spread_within_batches(by_cell.level, index) - np.median(by_cell.own_variance), 0)
    return np.where(ordinary, min(variance, ceiling), max(variance, overall)), min(doubt, ceiling**2), df


def spread_within_batches(level: np.ndarray, index: Indices) -> float:
    """The most variance that a typical candidate's error can have: that between candidates, effects and all.

    `level` holds each cell's adjusted mean. The result is infinite if there are too few to tell.
    """
    cells = index.cell_label < index.n_candidates
    batch = np.unique(index.cell_batch[cells], return_inverse=True)[1]
    level, crowded = level[cells], np.bincount(batch)[batch] >= 10
    if crowded.sum() < CELLS_FOR_CEILING:
        return np.inf
    spread = np.median(np.abs(level - group_median(level, batch)[batch])[crowded]) / ndtri(0.75)
    # The margin is two standard errors of a variance taken from a median deviation.
    return spread**2 * (1 + 5 / np.sqrt(crowded.sum())) or np.inf


def _henderson(
    y: np.ndarray, precision: np.ndarray, layout: Layout, index: Indices, links: np.ndarray
) -> tuple[float, float, int]:
    """Henderson's third method: the preparation variance, and the variance and df of that estimate.

    Giving each cell its own mean lowers the weighted sum of squares by df + reach * preparation on average.
    """
    of_label = index.cell_label
    by_label = adjust(y, precision, layout, of_label, links)
    by_cell = adjust(y, precision, layout, np.arange(index.n_cells), links[of_label])
    df = int(links[of_label].sum() - links.sum()) - by_cell.parts + by_label.parts
    if df <= 0:
        return 0.0, 0.0, 0
    drop = (precision * links[index.label]) @ (by_label.residual**2 - by_cell.residual**2)
    weight = np.bincount(index.cell, precision) * (links & (np.bincount(of_label) > 1))[of_label]
    summed = csr_array((weight**2, (of_label, np.arange(index.n_cells)))) @ by_label.cell_loadings
    absorbed = (
        gram(by_label.cell_loadings, weight**2)
        - 2 * (summed.T @ by_label.loadings).toarray()
        + gram(by_label.loadings, np.bincount(of_label, weight**2))
    )
    reach = weight @ (1 - by_label.cell_share) - (absorbed * by_label.covariance).sum()
    if reach <= 0:
        return 0.0, 0.0, 0
    return max(drop - df, 0) / reach, 2 * max(drop, df) ** 2 / df / reach**2, df
