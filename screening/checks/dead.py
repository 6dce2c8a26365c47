"""Parts of a plate that gave next to no signal."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import betaln

from screening.checks import robust
from screening.checks.evidence import Evidence
from screening.checks.record import FALSE_ALARM, Check
from screening.checks.wording import batch_name, line_name, listed, percent, run_name

FEWEST_WELLS = 6
SMALLEST_PART = 1 / 25
LIVE_WELL_COST = 6
DEAD, DIM = 0.15, 0.5
"""Shares of the rest of the plate. A dim block counts as dead only if it also stands well clear."""
CLEAR = 5.0
LARGE_PART = 0.2
# A dispenser's tips, and a 96-well head on a 384-well plate, serve every other row or column.
LATTICES = [
    (slice(top, None, down), slice(left, None, across))
    for down, across in product((1, 2), repeat=2)
    for top, left in product(range(down), range(across))
]
COLUMNS = ["run", "place", "wells", "share_of_run", "signal_left", "live_elsewhere"]


def dead_regions(evidence: Evidence) -> Check:
    """Scan each run for a block that is dim throughout, more so than any shuffle of its wells would give."""
    name, screen, index = "Dead part of a plate", evidence.screen, evidence.screen.index
    placed = np.flatnonzero(index.row >= 0)
    if not len(placed):
        return Check(name, "skipped", "The readings have no well positions.")
    placed = placed[np.argsort(index.run[placed], kind="stable")]
    runs = np.split(placed, np.flatnonzero(np.diff(index.run[placed])) + 1)
    shortfall = evidence.elsewhere(index.label) - evidence.linked
    # Below detection, a well's limit overstates it.
    signal = screen.wells["value"].where(screen.wells["censored"] >= 0, 0).to_numpy()
    blocks = [_dead_block(evidence, wells, signal, shortfall, FALSE_ALARM / len(runs)) for wells in runs]
    found = pd.DataFrame([block for block in blocks if block], columns=COLUMNS)
    run = found["run"].to_numpy(int)
    table = pd.concat([screen.runs[run].to_frame(index=False), found.drop(columns="run")], axis=1)
    if found.empty:
        return Check(name, "pass", "No run has a block of wells without signal.", evidence=table)

    cases, everywhere = (
        [],
        np.bincount(index.run_batch[run], minlength=index.n_batches) == np.bincount(index.run_batch),
    )
    found = found.assign(batch=index.run_batch[run]).sort_values(["live_elsewhere", "wells"], ascending=False)
    whole = everywhere[found["batch"]] & ~found["live_elsewhere"]
    for block in found.assign(whole=whole)[~(whole & found["batch"].duplicated())].itertuples():
        several = block.whole and (index.run_batch == block.batch).sum() > 1
        where = f"every run of {batch_name(screen, block.batch)}" if several else run_name(screen, block.run)
        level = "" if np.isnan(block.signal_left) else f", at {percent(block.signal_left)} of the rest"
        cases.append(f"{where} ({block.place}{level})")
    finding = f"A block of wells has little or no signal in {listed(cases, '; ')}."
    if found["live_elsewhere"].any():
        finding += " Other runs show the same candidates alive, so the wells failed."
    else:
        finding += (
            " Either the wells failed or weak candidates were placed together: no other run tells which."
        )
    if screen.settings.better == "lower":
        finding += " Lower is better here, so dead wells pass for hits."
    remedy = (
        "Check the dispensing and the seal. Exclude wells that failed, and measure their candidates again."
    )
    grave = found["live_elsewhere"] | (found["share_of_run"] >= LARGE_PART)
    return Check(name, "fail" if grave.any() else "warn", finding, remedy, table)


def _dead_block(
    evidence: Evidence, wells: np.ndarray, signal: np.ndarray, shortfall: np.ndarray, alarm: float
) -> tuple | None:
    screen = evidence.screen
    y, signal, shortfall = screen.y[wells], signal[wells], shortfall[wells]
    row, column = screen.index.row[wells], screen.index.column[wells]
    # The upper part of the run sets the standard, since half of it may be dead.
    lower, live, upper = np.quantile(y, [0.6, 0.75, 0.9])
    dim = (y < live - 4 * (upper - lower)) | (signal < 2 * DEAD * np.quantile(signal, 0.75))
    fewest = max(FEWEST_WELLS, SMALLEST_PART * len(wells))
    if dim.sum() < fewest:
        return None
    inside, place, blocks = _darkest_block(row, column, dim)
    if inside.sum() < fewest or (~inside).sum() < FEWEST_WELLS:
        return None
    # Replicates side by side are dim together, so count labels and not wells.
    repeats = inside.sum() / len(np.unique(screen.index.label[wells][inside]))
    if _log_chance(dim, inside) / repeats + np.log(blocks) > np.log(alarm):
        return None
    # The first threshold may cut through the block. Halfway to the rest gives its true outline.
    midway = (np.median(y[~inside]) + np.median(y[inside])) / 2
    outline, outline_place, _ = _darkest_block(row, column, (y < midway) | (dim & inside))
    if inside.sum() < outline.sum() <= len(wells) - FEWEST_WELLS:
        inside, place = outline, outline_place
    drop = np.median(y[~inside]) - np.median(y[inside])
    has_zero = np.quantile(signal[~inside], 0.25) > 0
    left = max(0, np.median(signal[inside]) / np.median(signal[~inside])) if has_zero else np.nan
    known = ~np.isnan(shortfall)
    live_elsewhere = bool(
        2 * known[inside].sum() > inside.sum()
        and (known & ~inside).any()
        and np.median(shortfall[known & inside]) - np.median(shortfall[known & ~inside]) > 0.6 * drop
    )
    clear = drop > CLEAR * robust.spread(y[~inside])
    if left <= DEAD or (not left > DIM and (clear or live_elsewhere)):
        return screen.index.run[wells[0]], place, int(inside.sum()), inside.mean(), left, live_elsewhere
    return None


def _log_chance(dim: np.ndarray, inside: np.ndarray) -> float:
    """The log hypergeometric chance of so many dim wells inside a block, were they shuffled."""

    def log_choose(n: int, k: np.ndarray | int) -> np.ndarray:
        return -np.log(n + 1) - betaln(n - k + 1, k + 1)

    total, dark, size = len(dim), int(dim.sum()), int(inside.sum())
    caught = np.arange((dim & inside).sum(), min(dark, size) + 1)
    ways = log_choose(dark, caught) + log_choose(total - dark, size - caught)
    return float(np.logaddexp.reduce(ways) - log_choose(total, size))


def _darkest_block(row: np.ndarray, column: np.ndarray, dim: np.ndarray) -> tuple[np.ndarray, str, float]:
    """The wells of the rectangle that best holds dim wells and no others, its name, and the number tried."""
    grid = np.zeros((row.max() + 2, column.max() + 2))
    np.add.at(grid, (row, column), np.where(dim, 1, -LIVE_WELL_COST))
    best, tried = -np.inf, 0.0
    for down, across in LATTICES:
        # Kadane's method, for every band of rows at once.
        sums = np.pad(grid[down, across].cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
        top, bottom = np.triu_indices(len(sums), 1)
        running = sums[bottom] - sums[top]
        gain = running - np.minimum.accumulate(running, axis=1)
        band, right = np.unravel_index(gain.argmax(), gain.shape)
        tried += gain.size * gain.shape[1] / 2
        if gain[band, right] > best:
            best = gain[band, right]
            rows = range(len(grid))[down][top[band] : bottom[band]]
            columns = range(grid.shape[1])[across][running[band, : right + 1].argmin() : right]
    inside = np.isin(row, rows) & np.isin(column, columns)
    parts = []
    for axis, lines, step in ("row", row[inside], rows.step), ("column", column[inside], columns.step):
        first, last = line_name(axis, lines.min()), line_name(axis, lines.max())
        span = f"every other {axis} from" if step > 1 else f"{axis}s"
        parts.append(f"{axis} {first}" if first == last else f"{span} {first} to {last}")
    return inside, ", ".join(parts), tried
