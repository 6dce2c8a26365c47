"""Grouped and outlier-resistant statistics on plain arrays."""

import numpy as np
import pandas as pd
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import ndtri

MAD_TO_SD = 1.4826
MAD_EFFICIENCY = 0.37
"""A spread taken from the median is as precise as a standard deviation on this share of the data."""
HUBER = 2.0
REWEIGHTINGS = 8


def codes(*keys: np.ndarray) -> np.ndarray:
    """Number the distinct combinations of integer `keys` from zero, in their sorted order."""
    joint = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        joint = joint * (np.ptp(key) + 1) + key - key.min()
    return np.unique(joint, return_inverse=True)[1]


def firsts(group: np.ndarray) -> np.ndarray:
    """The position of one member of each of the groups 0, 1, ..."""
    return np.unique(group, return_index=True)[1]


def ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    """Divide where the denominator is positive."""
    return np.divide(top, bottom, out=np.full(np.shape(top), float(otherwise)), where=bottom > 0)


def means(values: np.ndarray, group: np.ndarray, groups: int = 0) -> np.ndarray:
    """Each group's mean of the values that are not missing; missing if it has none."""
    known = ~np.isnan(values)
    return ratio(np.bincount(group, np.where(known, values, 0), groups), np.bincount(group, known, groups))


def medians(values: np.ndarray, group: np.ndarray, groups: int = 0) -> np.ndarray:
    """Each group's median of the values that are not missing; missing if it has none."""
    found = pd.Series(values).groupby(group).median()
    return found.reindex(range(max(groups, group.max(initial=-1) + 1))).to_numpy()


def spread(values: np.ndarray) -> float:
    """A standard deviation from the median absolute deviation, or the plain one where most values tie."""
    deviation = np.abs(values - np.median(values))
    typical = np.median(deviation)
    return float(MAD_TO_SD * typical if typical > 1e-9 * deviation.max() else values.std())


def quantiles(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Each value's rank within its group, between 0 and 1. Values equal but for rounding error tie."""
    unit = np.nanmax(np.abs(values), initial=0) or 1
    grouped = pd.Series(np.round(values / unit, 8)).groupby(group)
    return ((grouped.rank() - 0.5) / grouped.transform("count")).to_numpy()


def normal_scores(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Ranks within groups, spaced as a normal sample would be, so that F tests hold under any tails."""
    return ndtri(quantiles(values, group))


def correlations(
    left: np.ndarray, right: np.ndarray, group: np.ndarray, groups: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's Pearson correlation over its complete pairs, and the number of them.

    A group in which either side is constant has a missing correlation.
    """
    both = ~np.isnan(left + right)
    group = group[both]
    x, y = (side[both] - means(side[both], group, groups)[group] for side in (left, right))
    xy, xx, yy = (np.bincount(group, product, groups) for product in (x * y, x * x, y * y))
    return ratio(xy, np.sqrt(xx * yy)), np.bincount(group, minlength=groups)


def fisher(correlation: np.ndarray) -> np.ndarray:
    return np.arctanh(np.clip(correlation, -0.995, 0.995))


def huber_weights(residual: np.ndarray, scale: float) -> np.ndarray:
    return np.minimum(1, ratio(np.full(len(residual), HUBER * scale), np.abs(residual), 1))


def run_offsets(y: np.ndarray, run: np.ndarray, unit: np.ndarray, runs: int) -> np.ndarray:
    """Fit y = offset[run] + level[unit] with Huber's loss, and return the offsets.

    Levels are eliminated, and conjugate gradients solve for the offsets, so time is linear in the wells.
    Offsets are known only up to a constant within each set of runs that units join; a run that shares no
    unit gets zero.

    Example:
        >>> offset = run_offsets(np.array([1.0, 2, 4, 5]), np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), 2)
        >>> float(np.diff(offset).round(6)[0])
        3.0
    """
    offset = np.zeros(runs)
    repeated = np.bincount(unit)[unit] > 1
    if not repeated.any() or not (unit_size := np.std(y[repeated])):
        return offset
    y, run, unit = y[repeated] / unit_size, run[repeated], codes(unit[repeated])
    weight = np.ones(len(y))

    def within_units(values: np.ndarray) -> np.ndarray:
        return values - (np.bincount(unit, weight * values) / np.bincount(unit, weight))[unit]

    def by_run(values: np.ndarray) -> np.ndarray:
        return np.bincount(run, weight * within_units(values), runs)

    # The trace of ridge keeps the system definite, and the free constants at zero.
    system = LinearOperator((runs, runs), lambda trial: by_run(trial[run]) + 1e-9 * trial, dtype=float)
    for _ in range(REWEIGHTINGS):
        offset = cg(system, by_run(y), offset, rtol=1e-9, atol=1e-10, maxiter=200)[0]
        residual = within_units(y - offset[run])
        if (scale := spread(residual)) < 1e-7:
            break
        weight = huber_weights(residual, scale)
    return offset * unit_size


def residual_freedom(run: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """One less each well's leverage in that fit: exact in a balanced layout, and close in others."""
    members = np.bincount(unit)[unit]
    pair = codes(unit, run)
    elsewhere = 1 - np.bincount(pair)[pair] / members
    return np.maximum(0, 1 - 1 / members - ratio(elsewhere**2, np.bincount(run, elsewhere)[run], 0))
