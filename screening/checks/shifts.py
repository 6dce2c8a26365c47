"""Runs whose readings fit their names only after a shift, a turn or a flip."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from screening.checks import robust
from screening.checks.agreement import FEWEST_SHARED, expected_readings, rank_error
from screening.checks.evidence import Evidence
from screening.checks.record import FALSE_ALARM, Check
from screening.checks.wording import listed, run_name, run_table
from screening.reading.wells import PLATE_SHAPES, smallest_plate

MENDED = 0.5
GAIN_THAT_MATTERS = 0.15
CUT = 0.03


def shifted_runs(evidence: Evidence) -> Check:
    name, screen, index = "Shifted or rotated runs", evidence.screen, evidence.screen.index
    placed = np.flatnonzero(index.row >= 0)
    if not len(placed):
        return Check(name, "skipped", "The readings have no well positions.")
    run, row, column, label = (part[placed] for part in (index.run, index.row, index.column, index.label))
    expected, observed = (
        _scores(values[placed], run, evidence.retested[placed])
        for values in (expected_readings(evidence)[0], screen.y)
    )
    as_named, shared = robust.correlations(observed, expected, run, index.n_runs)
    # Wells of one label are one piece of evidence.
    one_each = robust.firsts(robust.codes(label, run))
    labels = np.bincount(run[one_each], ~np.isnan(expected[one_each]), index.n_runs)
    tested = (labels >= FEWEST_SHARED) & ~np.isnan(as_named)
    if not tested.any():
        return Check(name, "skipped", f"No run shares {FEWEST_SHARED} candidates with other runs.")

    moves = list(_moves(run, row, column))
    limit = -ndtri(FALSE_ALARM / tested.sum() / len(moves))
    best, support = np.zeros((2, index.n_runs))
    mend = np.full(index.n_runs, "", object)
    for words, target in moves:
        moved = np.where(target >= 0, expected[target], np.nan)
        correlation, pairs = robust.correlations(observed, moved, run, index.n_runs)
        # Wells that trade the same two names are one piece of evidence too.
        trades = robust.firsts(robust.codes(run, label, label[target], np.isnan(moved).astype(int)))
        error = rank_error(np.bincount(run[trades], ~np.isnan(moved[trades]), index.n_runs))
        fits = (
            tested & (2 * pairs >= shared) & (correlation > np.maximum(MENDED, as_named + GAIN_THAT_MATTERS))
        )
        fits &= robust.fisher(correlation) - robust.fisher(np.maximum(as_named, 0)) > limit * error
        # Of two moves that fit alike, the one that explains more wells wins.
        strength = robust.fisher(correlation) * np.sqrt(pairs)
        fits &= strength > support + 1e-9
        best[fits], support[fits], mend[fits] = correlation[fits], strength[fits], words
    found = np.flatnonzero(mend != "")
    table = run_table(screen, correlation=as_named, move=mend, mended=np.where(mend != "", best, np.nan))
    if not len(found):
        finding = "No run agrees better with its replicates when it is shifted, turned or flipped."
        return Check(name, "pass", finding, evidence=table)
    found = found[np.argsort((as_named - best)[found].round(9), kind="stable")]
    cases = [
        f"{run_name(screen, r)} goes from {as_named[r]:.2f} to {best[r]:.2f} when its readings are {mend[r]}"
        for r in found
    ]
    finding = (
        f"Readings seem to sit under the wrong names. Agreement with replicates in {listed(cases, '; ')}."
    )
    if len(np.unique(index.run_batch[found])) < len(found):
        finding += " Where runs of one batch mirror each other, only one need be wrong."
    remedy = "Compare the raw export with the plate map, and correct the names or exclude the run."
    return Check(name, "fail", finding, remedy, table)


def _scores(values: np.ndarray, run: np.ndarray, retested: np.ndarray) -> np.ndarray:
    """Ranks within runs. In a retest, whose leaders are too alike to rank, the values with their ends cut."""
    scores = robust.quantiles(values, run).copy()
    by_run = pd.Series(values[retested]).groupby(run[retested])
    ends = (by_run.transform("quantile", share).to_numpy() for share in (CUT, 1 - CUT))
    scores[retested] = values[retested].clip(*ends)
    return scores


def _moves(run: np.ndarray, row: np.ndarray, column: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """For each common slip, its words and the well to which each reading would move (-1 for none)."""
    rows, columns = row.max() + 1, column.max() + 1
    key = (run * rows + row) * columns + column
    by_rows = np.argsort(key, kind="stable")

    def well_at(new_row: np.ndarray, new_column: np.ndarray) -> np.ndarray:
        wanted = (run * rows + new_row) * columns + new_column
        found = by_rows[np.minimum(np.searchsorted(key[by_rows], wanted), len(key) - 1)]
        return np.where(
            (run[found] == run) & (row[found] == new_row) & (column[found] == new_column), found, -1
        )

    for step, words in (1, "one"), (2, "two"):
        plural = "s" * (step > 1)
        yield f"moved {words} row{plural} down", well_at(row + step, column)
        yield f"moved {words} row{plural} up", well_at(row - step, column)
        yield f"moved {words} column{plural} right", well_at(row, column + step)
        yield f"moved {words} column{plural} left", well_at(row, column - step)
    for order, way in (by_rows, "along the rows"), (np.lexsort((row, column, run)), "down the columns"):
        for step, direction in (1, "forward"), (-1, "back"):
            target = np.empty_like(order)
            target[order] = np.roll(order, -step)
            yield f"moved {direction} one well, counting {way}", np.where(run[target] == run, target, -1)
    # A plate turns about its own centre, and a pasted block about the block's.
    high, wide = PLATE_SHAPES[smallest_plate(row, column)]
    corners = [(high - 1, wide - 1), (rows - 1 + row.min(), columns - 1 + column.min())]
    for last_row, last_column in dict.fromkeys(corners):
        yield "turned by 180 degrees", well_at(last_row - row, last_column - column)
        yield "flipped top to bottom", well_at(last_row - row, column)
        yield "flipped left to right", well_at(row, last_column - column)
    by_row, by_column = row * wide + column, column * high + row
    yield "laid down the columns instead of along the rows", well_at(by_row % high, by_row // high)
    yield "laid along the rows instead of down the columns", well_at(by_column // wide, by_column % wide)
