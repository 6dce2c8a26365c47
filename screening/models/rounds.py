"""Which batches are retests. They hold the leaders alone, so their median well is no typical one."""

from contextlib import suppress

import numpy as np

from screening.errors import ScreenError
from screening.models.widths import LEAST_SHARED, compared_cells
from screening.screen.indices import Indices, group_median
from screening.screen.screen import Screen


def in_first_round(observed: np.ndarray, index: Indices) -> np.ndarray:
    """Shape (batches,). Those with candidates of their own, and crossed ones that retest none of those."""
    label, batch, ranked = index.cell_label, index.cell_batch, index.cell_label < index.n_candidates

    def holding(cells: np.ndarray) -> np.ndarray:
        return np.bincount(batch, cells & ranked) > (1 - LEAST_SHARED) * np.bincount(batch, ranked)

    own = holding(np.bincount(label)[label] == 1)
    return own | holding(compared_cells(observed, index) & (np.bincount(label, own[batch]) == 0)[label])


def in_a_retest(screen: Screen) -> np.ndarray:
    """Shape (wells,). Whether the well's batch mostly measures a lesser part of the first round again."""
    index = screen.index
    first = in_first_round(screen.wells["censored"].to_numpy() == 0, index)
    ranked = index.cell_label < index.n_candidates
    again = ranked & (np.bincount(index.cell_label, first[index.cell_batch]) > 0)[index.cell_label]
    repeated = np.bincount(index.cell_batch, again)
    mostly = 2 * repeated > np.bincount(index.cell_batch, ranked)
    # Most of a library is no choice of leaders.
    return (mostly & (2 * repeated <= index.n_candidates) & ~first)[index.batch]


def without_retests(screen: Screen) -> Screen:
    """The first round, which alone speaks for the whole library; or all, if that is no screen by itself."""
    retested = in_a_retest(screen)
    if retested.any() and np.ptp(screen.y[~retested]):
        with suppress(ScreenError):
            return screen.with_wells(screen.wells[~retested])
    return screen


def before_the_retest(values: np.ndarray, first_round: np.ndarray, index: Indices) -> np.ndarray:
    """Shape (cells,), like `values`. For a retested cell, its label's mean in the first round; else NaN."""
    label, first = index.cell_label, first_round[index.cell_batch]
    times = np.bincount(label, first)[label]
    return np.where(~first & (times > 0), np.bincount(label, values * first)[label] / times.clip(1), np.nan)


def above_typical(y: np.ndarray, first_round: np.ndarray, index: Indices) -> np.ndarray:
    """Shape (wells,). Readings above their batch's median; in a retest, above that of the first round."""
    y = y - group_median(y, index.batch)[index.batch]
    level = group_median(y, index.cell)
    fall = before_the_retest(level, first_round, index) - level
    retested = ~np.isnan(fall)
    if not retested.any():
        return y
    batches, batch = np.unique(index.cell_batch[retested], return_inverse=True)
    return y + np.bincount(batches, group_median(fall[retested], batch), index.n_batches)[index.batch]
