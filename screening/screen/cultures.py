"""Replicates that are separate cultures, each measured in several wells.

Those wells share their culture's quirks, so they are not independent. The model allows for that between
batches, so such replicates become batches.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from screening.reading.readings import FIRST_ROUND
from screening.screen.design import residual_df
from screening.screen.indices import group_mean
from screening.screen.screen import Screen

# Batches allow for more than runs do, so the evidence need not be strong.
CHANCE = 0.05
# `batches_as_read` looks for this sentence, in saved fits too, so its wording must stay.
NOTE = (
    "A candidate's wells agree better within a replicate than between replicates, as wells from one culture "
    "do. So each replicate counts as a batch. Exclusions still go by the names in your files."
)
_ROUNDS = 30


def with_cultures_as_batches(screen: Screen) -> Screen:
    """The screen with a batch for each run, if its runs show preparations that its batches cannot."""
    index = screen.index
    # A retest's plates are batches of one run, and must not undo this for the first round.
    several = np.bincount(index.run_batch) > 1
    spans = np.bincount(index.cell_label, several[index.cell_batch])[: index.n_candidates]
    used = several[index.batch] & (index.label < index.n_candidates)
    if spans.max() != 1 or not _runs_differ(screen.y[used], index.label[used], index.run[used]):
        return screen
    wells = screen.readings.wells
    split = wells["batch"].isin(screen.batches[several])
    # A batch's candidates stay together as a library.
    libraries = dict(zip(screen.candidates, screen.libraries[index.library], strict=True))
    wells = wells.assign(
        library=wells["candidate"].map(libraries).replace("", FIRST_ROUND).fillna(""),
        batch=wells["batch"].mask(split, (wells["batch"] + " run " + wells["replicate"]).str.strip()),
        replicate=wells["replicate"].mask(split, ""),
    )
    readings = replace(screen.readings, wells=wells, notes=(*screen.readings.notes, NOTE))
    return Screen.from_readings(readings, screen.settings, screen.scale)


def batches_as_read(screen: Screen) -> pd.Index:
    """For each batch, its name before any run became one."""
    if NOTE not in screen.readings.notes:
        return screen.batches
    return screen.batches.str.replace(r"^(?:(.*) )?run .*", r"\1", regex=True)


def first_of_its_runs(screen: Screen) -> np.ndarray:
    """Shape (batches,). Each batch itself, or the first of those that were read as one with it."""
    _, first, which = np.unique(batches_as_read(screen), return_index=True, return_inverse=True)
    return first[which]


def _runs_differ(y: np.ndarray, label: np.ndarray, run: np.ndarray) -> bool:
    """An F test of candidate by run, against the scatter among a candidate's wells in one run."""
    label, run = (np.unique(codes, return_inverse=True)[1] for codes in (label, run))
    pairs, pair = np.unique(label * (run.max() + 1) + run, return_inverse=True)
    within_df = len(y) - len(pairs)
    if 2 * within_df < len(pairs) or (between_df := residual_df(run, label) - within_df) < 1:
        return False
    means = group_mean(y, pair)[pair]
    within = ((y - means) ** 2).sum() / within_df
    for group in (label, run) * _ROUNDS:
        means = means - group_mean(means, group)[group]
    return bool(within > 0 and fdtrc(between_df, within_df, means @ means / between_df / within) < CHANCE)
