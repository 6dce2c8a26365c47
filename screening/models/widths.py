"""How batches differ in width: saturation or a weak induction narrows every difference in a batch.

    reading - median of its run = width(batch) * (what a usual batch would show)

A narrow batch is often a quiet one too. Taken at its word it would outvote the others, and make all the
candidates look alike. So its readings are stretched to the usual width before the fit, noise and all.
Widths are 1 unless batches that hold much the same candidates show a clear and large difference.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtr

from screening.screen.indices import Indices, group_mean, group_median

# A retest holds few of a batch's candidates, and chose them for their readings, which would bias the slope.
LEAST_SHARED = 0.8
LEAST_CANDIDATES = 5
FALSE_ALARM = 0.001
LEAST_RATIO = 1.25  # A smaller difference is left to candidate:batch.
LARGEST_RATIO = 10.0
MOST_ROUNDS = 10


def batch_widths(y: np.ndarray, observed: np.ndarray, index: Indices) -> np.ndarray:
    """Shape (batches,). How wide each batch spreads the candidates, relative to the median batch.

    Batches are set aside in rounds, the oddest first, so that one odd batch does not make the rest look odd.

    Args:
        y: Shape (wells,). Readings on the analysis scale.
        observed: Shape (wells,). False for censored wells.
        index: The layout.
    """
    width, usual = np.ones(index.n_batches), np.ones(index.n_batches, bool)
    compared = left = compared_cells(observed, index)
    if not compared.any():
        return width
    level = group_median(y - group_median(y, index.run)[index.run], index.cell)
    for _ in range(MOST_ROUNDS):
        label, batch = index.cell_label[left], index.cell_batch[left]
        slope, evidence = _slopes(level[left], label, batch, usual)
        rival = _largest(_largest(evidence[batch], label, index.n_labels)[label], batch, index.n_batches)
        chance = 2 * stdtr(np.bincount(batch, minlength=index.n_batches) - 2, -evidence)
        odd = (chance < FALSE_ALARM) & (evidence == rival)
        width[odd], usual[odd] = slope[odd], False
        left = _comparable(left & usual[index.cell_batch], index)
        if not (odd.any() and left.any()):
            break
    # The first batches were measured against some that proved odd in their turn.
    anchored = (
        compared & (np.bincount(index.cell_label, compared & usual[index.cell_batch]) > 0)[index.cell_label]
    )
    slope, _ = _slopes(level[anchored], index.cell_label[anchored], index.cell_batch[anchored], usual)
    width = np.where(~usual & np.isfinite(slope), slope, width).clip(1 / LARGEST_RATIO, LARGEST_RATIO)
    panel = _panels(index.cell_label[compared], index.cell_batch[compared], index)
    return np.round(width / group_median(width, panel)[panel], 4)


def compared_cells(observed: np.ndarray, index: Indices) -> np.ndarray:
    """Shape (cells,). The cells that widths are measured on."""
    whole = np.bincount(index.cell, ~observed) == 0
    return _comparable(whole & (index.cell_label < index.n_candidates), index)


def evened(y: np.ndarray, width: np.ndarray, index: Indices) -> np.ndarray:
    """The readings as they would be if every batch had the usual width."""
    return y + (y - group_median(y, index.run)[index.run]) * (1 / width - 1)[index.batch]


def _slopes(
    level: np.ndarray, label: np.ndarray, batch: np.ndarray, usual: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each batch's slope on the mean of the other `usual` ones, and its distance from 1 in standard errors.

    Error in that mean flattens the slope, and the others' disagreement says how much. One other batch has
    none to show, so its slope is a lower bound, and counts only above 1.
    """

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(batch, values, len(usual))

    def elsewhere(values: np.ndarray) -> np.ndarray:
        return np.bincount(label, values * usual[batch])[label] - values * usual[batch]

    level = level - group_mean(level, batch)[batch]
    others = np.maximum(elsewhere(np.ones(len(level))), 1)
    mean = elsewhere(level) / others
    error = (elsewhere(level**2) / others - mean**2) / np.maximum(others - 1, 1)
    mean -= group_mean(mean, batch)[batch]
    signal = mean**2 - error
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = total(level * mean) / total(signal)
        # The jackknife's error, in which one far-out candidate cannot vouch for itself.
        pull = 1 / (1 - 1 / np.bincount(batch)[batch])  # To leave one out also moves the centre.
        change = pull * (level * mean - slope[batch] * signal) / (total(signal)[batch] - pull * signal)
        evidence = np.abs(slope - 1) / np.sqrt(total(change**2))
    narrow = (slope < 1 / LEAST_RATIO) & (total(others > 1) > total(others == 1))
    reliable = total(signal) > total(error)
    return slope, np.where(reliable & (narrow | (slope > LEAST_RATIO)), np.nan_to_num(evidence), 0)


def _comparable(used: np.ndarray, index: Indices) -> np.ndarray:
    """Those of the `used` cells that share a label, in batches that share most of each other's labels."""
    label, batch = index.cell_label, index.cell_batch
    least = np.maximum(LEAST_SHARED * np.bincount(batch, used), LEAST_CANDIDATES)
    while True:
        shared = used & (np.bincount(label, used)[label] > 1)
        size = np.bincount(batch, shared)
        largest = _largest(size[batch] * shared, label, index.n_labels)[label]
        partner = np.bincount(batch, shared * largest) / size.clip(1)
        enough = shared & (size >= np.maximum(least, LEAST_SHARED * partner))[batch]
        if enough[used].all():
            return used
        used = enough


def _largest(values: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    largest = np.zeros(groups)
    np.maximum.at(largest, group, values)
    return largest


def _panels(label: np.ndarray, batch: np.ndarray, index: Indices) -> np.ndarray:
    """Shape (batches,). A number for each set of batches that these cells join."""
    size = index.n_batches + index.n_labels
    joins = coo_array((np.ones(len(label)), (batch, index.n_batches + label)), shape=(size, size))
    _, part = connected_components(joins, directed=False)
    return np.unique(part[: index.n_batches], return_inverse=True)[1]
