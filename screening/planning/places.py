"""What candidates gain over the control from their place on the plate.

Where candidates keep their wells, the model has no position term, or one that takes out only part of a
pattern. An edge effect or a gradient that dims the control then lifts most candidates above it.
"""

import numpy as np

from screening.screen.indices import group_mean
from screening.screen.screen import Screen

LEAST_CANDIDATES = 12
STANDARD_ERRORS = 3.0
# The crowd starts within this many errors of the control, and takes in all within this many median misses.
NEAR, REACH = 8.0, 5.0
# A large screen shows patterns far smaller than this many errors, which change no pick.
MATTERS = 0.5
_ROUNDS = 5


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
