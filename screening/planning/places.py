"""What candidates gain over the control from their place on the plate.

Where candidates keep their wells, the model has no position term, or one that takes out only part of a
pattern. An edge effect or a gradient that dims the control then lifts most candidates above it, and a faulty
channel of a pipette lifts its whole row or column.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from screening.models.rounds import in_a_retest
from screening.screen.indices import group_mean, group_median
from screening.screen.screen import Screen

LEAST_CANDIDATES = 12
STANDARD_ERRORS = 3.0
# The crowd starts within this many errors of the control, and takes in all within this many median misses.
NEAR, REACH = 8.0, 5.0
# A large screen shows patterns far smaller than this many errors, which change no pick.
MATTERS = 0.5
_ROUNDS = 5
# The share of sound screens in which a row or a column may seem to lead, in one batch or over all.
FALSE_LINES = 0.02


def place_advantage(screen: Screen, gain: np.ndarray, error: np.ndarray) -> np.ndarray:
    """Shape (candidates,). The part of each `gain` that the edge, or a slope along rows or columns, explains.

    It is zero unless the candidates clearly show such a pattern, and never negative: they may have been
    placed by merit, so a place can cost a candidate its pick but not earn it one. For the same reason it
    is no more than an ordinary candidate gains in that place.
    """
    index, count = screen.index, len(gain)
    wanted = screen.settings.position != "off"
    if not (wanted and screen.controls and count >= LEAST_CANDIDATES and (index.row >= 0).all()):
        return np.zeros(count)
    place = np.column_stack(
        [group_mean(1.0 * part, index.label) for part in (index.edge, index.row, index.column)]
    )
    x = np.column_stack([place[:count], np.ones(count)])
    # The crowd at the control shows the pattern. Hits and the dead would drown it, or pass for one.
    crowd = np.abs(gain) <= max(NEAR * np.median(error), np.sort(np.abs(gain))[LEAST_CANDIDATES - 1])
    for _ in range(_ROUNDS):
        miss = np.abs(gain - x @ np.linalg.lstsq(x[crowd], gain[crowd])[0])
        crowd = miss <= max(REACH * np.median(miss[crowd]), np.sort(miss)[LEAST_CANDIDATES - 1])
    x = place[:count] - place[:count][crowd].mean(axis=0)
    solver = np.linalg.pinv(x[crowd], rtol=1e-8)
    slope = solver @ gain[crowd]
    doubt = np.linalg.norm(solver, axis=1) * np.std((gain - x @ slope)[crowd], ddof=4)
    slope *= np.abs(slope) > STANDARD_ERRORS * doubt
    ordinary = gain[crowd].mean() + x @ slope
    advantage = np.minimum((place[:count] - place[count]) @ slope, ordinary).clip(0)
    return advantage * (advantage.max() > MATTERS * np.median(error))


def line_advantage(screen: Screen, reading: np.ndarray) -> np.ndarray:
    """Shape (candidates,). What each owes to a row or a column that leads, in its batch or in all of them.

    Args:
        reading: Shape (wells,). Gains over the reference.
    """
    index, owed = screen.index, np.zeros(len(reading))
    used = (index.label < index.n_candidates) & (index.row >= 0) & ~in_a_retest(screen)
    if screen.settings.position != "off" and used.any():
        label, batch = index.label[used], index.batch[used]
        row, column = index.row[used], index.column[used]
        # The tips of a pipette serve every other row or column of a denser plate.
        for line in (row % 2, column % 2, row, column):
            left = (reading - owed)[used]
            owed[used] += np.maximum(*(_line_leads(left, label, by, line) for by in (batch, 0 * batch)))
    return group_mean(owed, index.label)[: index.n_candidates]


def _line_leads(reading: np.ndarray, label: np.ndarray, batch: np.ndarray, line: np.ndarray) -> np.ndarray:
    """For each well, how far its line's median candidate leads both the other lines' and the reference.

    It is zero unless the line's ranks are too high for chance, which a few hits do not bring about.
    """
    entry = pd.DataFrame({"batch": batch, "line": line, "label": label}).groupby(["batch", "line", "label"])
    entry = entry.ngroup().to_numpy()
    first, level = np.unique(entry, return_index=True)[1], group_mean(reading, entry)
    batch = np.unique(batch[first], return_inverse=True)[1]
    line = np.unique(batch * (line.max() + 1) + line[first], return_inverse=True)[1]
    members, peers = np.bincount(line)[line], np.bincount(batch)[batch]
    score = ndtri((pd.Series(level).groupby(batch).rank().to_numpy() - 0.5) / peers)
    # Ties move the scores' mean, and then every line could seem to lead.
    score = score - group_mean(score, batch)[batch]
    limit = -ndtri(FALSE_LINES / 8 / (line.max() + 1))
    clear = group_mean(score, line)[line] > limit * np.sqrt(1 / members - 1 / peers) + 1e-9
    median = group_median(level, line)[line]
    rest = pd.Series(level).mask(clear).groupby(batch).transform("median").to_numpy()
    return (clear * np.minimum(median, median - rest).clip(0))[entry]
