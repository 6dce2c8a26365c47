"""Replicates that are separate cultures, each measured in several wells.

Those wells share their culture's quirks, so they are not independent. The model allows for that between
batches, so such replicates become batches.
"""

from dataclasses import replace

import numpy as np
from scipy.special import fdtrc

from screening.reading.readings import FIRST_ROUND
from screening.screen.design import residual_df
from screening.screen.indices import Indices, group_mean
from screening.screen.screen import Screen

# Taking runs for batches in vain costs little, so the evidence need not be strong.
CHANCE = 0.05
NOTE = (
    "A candidate's wells agree better within a replicate than between replicates, as wells from one culture "
    "do. So each replicate counts as a batch."
)
_ROUNDS = 30


def with_cultures_as_batches(screen: Screen) -> Screen:
    """The screen with a batch for each run, if its runs show preparations that its batches cannot."""
    index = screen.index
    if (screen.design.bridges < index.n_candidates).any() or not _runs_differ(screen.y, index):
        return screen
    wells = screen.readings.wells
    # A batch's candidates stay together as a library.
    libraries = dict(zip(screen.candidates, screen.libraries[index.library], strict=True))
    wells = wells.assign(
        library=wells["candidate"].map(libraries).replace("", FIRST_ROUND).fillna(""),
        batch=(wells["batch"] + " run " + wells["replicate"]).str.strip(),
        replicate="",
    )
    readings = replace(screen.readings, wells=wells, notes=(*screen.readings.notes, NOTE))
    return Screen.from_readings(readings, screen.settings, screen.scale)


def _runs_differ(y: np.ndarray, index: Indices) -> bool:
    """An F test of candidate by run, against the scatter among a candidate's wells in one run."""
    ranked = index.label < index.n_candidates
    y, label, run = y[ranked], index.label[ranked], np.unique(index.run[ranked], return_inverse=True)[1]
    pairs, pair = np.unique(label * index.n_runs + run, return_inverse=True)
    within_df = len(y) - len(pairs)
    if 2 * within_df < len(pairs) or (between_df := residual_df(run, label) - within_df) < 1:
        return False
    means = group_mean(y, pair)[pair]
    within = ((y - means) ** 2).sum() / within_df
    for group in (label, run) * _ROUNDS:
        means = means - group_mean(means, group)[group]
    return bool(within > 0 and fdtrc(between_df, within_df, means @ means / between_df / within) < CHANCE)
