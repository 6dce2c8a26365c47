"""What the checks saw, laid out by plate and by run."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from screening.analysis.pipeline import Analysis
from screening.checks.record import Checks
from screening.checks.wording import run_table
from screening.reading.wells import PLATE_SHAPES, smallest_plate
from screening.screen.screen import Screen

MOST_PLATES = 600
_COLOURED_SHARE = 0.98


@dataclass(frozen=True, eq=False)
class PlateMaps:
    """Runs as grids, on the analysis scale. A place without a well is NaN.

    Attributes:
        runs: The screen's numbers of the runs drawn, in order. Past `MOST_PLATES`, the most suspect.
        readings: Shape (runs, rows, columns). Each reading less its run's median candidate.
        residuals: The same shape: less what the model expects, or without a fit, what its replicates do.
        suspects: Positions in `runs`: first those that a check flags, then by their mean absolute residual.
        flagged: Whether a check names each of `runs`.
        stacked: Shape (2, rows, columns). The candidates' median reading and residual over every run.
        total: How many runs have well positions.
    """

    runs: np.ndarray
    readings: np.ndarray
    residuals: np.ndarray
    suspects: np.ndarray
    flagged: np.ndarray
    stacked: np.ndarray
    total: int


def plate_maps(screen: Screen, checks: Checks) -> PlateMaps:
    """The heat maps of a screen that has well positions."""
    index, wells = screen.index, checks.wells
    residual = wells.get("model_residual", wells["residual"])
    placed = wells[["row", "column", "relative"]].assign(residual=residual, run=index.run)[index.row >= 0]
    shape = PLATE_SHAPES[smallest_plate(index.row, index.column)]
    misfit = placed["residual"].abs().groupby(placed["run"]).mean().fillna(0)
    flagged = flagged_runs(screen, checks)
    worst = misfit.index.to_numpy()[np.lexsort((-misfit.round(9), ~flagged[misfit.index]))][:MOST_PLATES]
    runs = np.sort(worst)
    shown = placed[placed["run"].isin(runs)]
    grids = np.full((2, len(runs), *shape), np.nan)
    grids[:, np.searchsorted(runs, shown["run"]), shown["row"], shown["column"]] = shown[
        ["relative", "residual"]
    ].T
    ranked = placed[index.label[index.row >= 0] < index.n_candidates]
    medians = ranked.groupby(["row", "column"], as_index=False)[["relative", "residual"]].median()
    stacked = np.full((2, *shape), np.nan)
    stacked[:, medians["row"], medians["column"]] = medians[["relative", "residual"]].T
    return PlateMaps(
        runs, grids[0], grids[1], np.searchsorted(runs, worst), flagged[runs], stacked, len(misfit)
    )


def flagged_runs(screen: Screen, checks: Checks) -> np.ndarray:
    """Whether each run is named as shifted, partly dead, or at odds with its replicates."""
    flagged = np.zeros(len(screen.runs), bool)
    for name, column in ("Shifted or rotated runs", "move"), ("Replicate agreement", "flagged"):
        if checks[name].verdict in ("warn", "fail"):
            flagged |= checks[name].evidence[column].to_numpy().astype(bool)
    if len(dead := checks["Dead part of a plate"].evidence):
        flagged |= screen.runs.isin(pd.MultiIndex.from_frame(dead[["batch", "replicate"]]))
    return flagged


def colour_limit(values: np.ndarray) -> float:
    """The size that nearly all values stay within, so that a few hits do not wash out the rest."""
    sizes = np.abs(values[np.isfinite(values)])
    return float(np.quantile(sizes, _COLOURED_SHARE) or sizes.max() or 1) if len(sizes) else 1.0


def run_levels(analysis: Analysis) -> pd.DataFrame:
    """For each run: its `median` candidate, its `control`, its rank `correlation`, and if it is `flagged`."""
    screen, checks, index = analysis.screen, analysis.checks, analysis.screen.index

    def median(wells: np.ndarray) -> np.ndarray:
        by_run = pd.Series(screen.y[wells]).groupby(index.run[wells]).median()
        return by_run.reindex(range(index.n_runs)).to_numpy()

    return run_table(
        screen,
        median=median(index.label < index.n_candidates),
        control=median(index.label == index.n_candidates),
        correlation=checks["Replicate agreement"].evidence.get("correlation", np.nan),
        flagged=flagged_runs(screen, checks),
    )
