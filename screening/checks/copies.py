"""Blocks of readings that repeat other readings digit for digit."""

import numpy as np
import pandas as pd

from screening.checks import robust
from screening.checks.evidence import Evidence
from screening.checks.record import FALSE_ALARM, Check
from screening.checks.wording import NAMED, count, listed, well_name

SHORTEST = 3
LONG_BLOCK = 8
NEIGHBOURS = 41
LEAST_NOISE = 0.01
"""In spreads of the candidates. Copies hide the noise, so the estimate of it needs a floor."""


def copied_values(evidence: Evidence) -> Check:
    """Find streaks of equal readings along rows, down columns, or through a candidate's replicates."""
    name, screen, index = "Copied values", evidence.screen, evidence.screen.index
    reading = np.unique(screen.y, return_inverse=True)[1]
    surprise = _surprise(evidence, reading)
    orders = [(index.run, (index.label,)), (index.label, (index.column, index.row, index.run))]
    if (index.row >= 0).any():
        orders += [(index.run, (index.column, index.row)), (index.run, (index.row, index.column))]
    streaks = []
    for group, keys in orders:
        # Wells that nothing else orders are sorted by reading, which makes a match far likelier.
        entry = robust.codes(group, *keys)
        weight = np.maximum(surprise - np.log(np.bincount(entry)[entry]), 0)
        order = np.lexsort((*keys, group))
        starts = max(1, (group[order][SHORTEST - 1 :] == group[order][: 1 - SHORTEST]).sum())
        limit = np.log(len(orders) * starts**2 / 2 / FALSE_ALARM)
        for first, second, length in _streaks(reading[order], group[order], weight[order], limit):
            streaks.append((order[first : first + length], order[second : second + length]))

    blocks, seen = [], np.zeros(len(reading), bool)
    for source, copy in sorted(streaks, key=lambda streak: -len(streak[0])):
        if not (seen[source] | seen[copy]).all():
            blocks.append((source, copy))
        seen[source] = seen[copy] = True
    columns = ["candidate", "batch", "replicate", "well", "line"]
    sources, repeats = (
        screen.wells.iloc[[block[side][0] for block in blocks]][columns].reset_index(drop=True)
        for side in (0, 1)
    )
    table = pd.concat([sources, repeats.add_suffix("_again")], axis=1)
    table["wells"] = [len(source) for source, _ in blocks]
    if not blocks:
        return Check(
            name, "pass", "No block of readings repeats another beyond what rounding explains.", "", table
        )
    cases = [
        f"{count(len(source), 'reading')} starting at {well_name(screen, source[0])}, recur starting at "
        f"{well_name(screen, copy[0])}"
        for source, copy in blocks[:NAMED]
    ]
    finding = f"Readings repeat digit for digit: {listed(cases, '; ', len(blocks))}."
    remedy = "Compare them with the raw export: a block may have been pasted twice. Copies hide the noise."
    return Check(name, "fail" if seen.sum() >= 2 * LONG_BLOCK else "warn", finding, remedy, table)


def _surprise(evidence: Evidence, reading: np.ndarray) -> np.ndarray:
    """Minus the log of a generous chance that a replicate of each well would give the very same reading.

    The chance is the rounding step over the noise. The step comes from the gaps between nearby distinct
    readings and from how often they tie, so it holds for counts, ratios and any units.
    """
    y = evidence.screen.y
    wells = np.bincount(reading)

    def nearby(values: np.ndarray, window: int) -> np.ndarray:
        return pd.Series(values).rolling(window, center=True, min_periods=1).mean().to_numpy()

    distinct = y[robust.firsts(reading)]
    gap = nearby(np.gradient(distinct), 5) if len(distinct) > 1 else np.ones(1)
    step = gap * np.clip(2 * nearby(wells > 1, NEIGHBOURS), 1 / NEIGHBOURS, 1)
    # A reading that is far commoner than its neighbours is a floor, a ceiling or a simple fraction.
    step *= np.maximum(1, (wells - 1) / nearby(wells, NEIGHBOURS))
    typical, factors = evidence.noise_factors
    noise = typical * np.minimum(factors, 1).prod(axis=0)
    # A well that nothing repeats has the noise of those that are repeated, or else a share of the spread.
    repeated = np.bincount(evidence.alone, ~np.isnan(evidence.residual))[evidence.alone.astype(int)] > 0
    borrowed = typical.max() if repeated.any() else evidence.candidate_spread / 4
    typical, noise = (np.where(repeated, sd, borrowed) for sd in (typical, noise))
    floor = LEAST_NOISE * evidence.candidate_spread
    # Where most replicates are identical, ties say nothing of the step, and the closest readings must.
    closest = (
        pd.Series(np.diff(distinct, append=np.inf)).rolling(NEIGHBOURS, center=True, min_periods=1).min()
    )
    step = np.where(typical < floor, closest.to_numpy()[reading], step[reading])
    chance = step / (2 * np.maximum(noise, floor))
    chance = np.maximum(chance, (wells[reading] - 2) / len(y))
    at_limit = ~evidence.measured | (reading == 0) | (reading == reading.max())
    return np.where(at_limit, 0, -np.log(np.clip(chance, 1e-300, 1)))


def _streaks(reading: np.ndarray, group: np.ndarray, surprise: np.ndarray, limit: float) -> np.ndarray:
    """A row (start, start of the repeat, length) for each repeat whose surprise passes `limit`."""
    if len(reading) <= SHORTEST:
        return np.empty((0, 3), int)
    windows = np.lib.stride_tricks.sliding_window_view(reading, SHORTEST)
    start = np.flatnonzero(group[SHORTEST - 1 :] == group[: 1 - SHORTEST])
    start = start[np.lexsort(windows[start].T)]
    same = (windows[start[1:]] == windows[start[:-1]]).all(axis=1)
    first, lag = start[:-1][same], np.diff(start)[same]
    order = np.lexsort((first, lag))
    first, lag = first[order], lag[order]
    opens = np.flatnonzero((np.diff(first, prepend=-2) != 1) | (np.diff(lag, prepend=0) != 0))
    length = np.diff(opens, append=len(first)) + SHORTEST - 1
    first, second = first[opens], first[opens] + lag[opens]
    total = np.append(0, surprise.cumsum())
    least = np.minimum(total[first + length] - total[first], total[second + length] - total[second])
    return np.column_stack([first, second, length])[least > limit]
