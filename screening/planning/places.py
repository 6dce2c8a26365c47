"""What candidates gain over the control from their place on the plate.

Where candidates keep their wells on a few plates, the model has no position term. An edge effect or a
gradient that dims the control then lifts most candidates above it.
"""

import numpy as np

from screening.screen.indices import group_mean
from screening.screen.screen import Screen

LEAST_CANDIDATES = 16
STANDARD_ERRORS = 3.0
# Hits and the dead count as this many median deviations at most.
REACH = 4.0


def place_advantage(screen: Screen, gain: np.ndarray) -> np.ndarray:
    """Shape (candidates,). The part of each `gain` that the edge, or a slope along rows or columns, explains.

    It is zero unless the candidates clearly show such a pattern, and never negative: they may have been
    placed by merit, so a place can cost a candidate its pick but not earn it one. For the same reason it
    is no more than an ordinary candidate gains in that place.
    """
    index, count = screen.index, len(gain)
    left_in = "position" not in screen.design.terms and screen.settings.position != "off"
    if not (left_in and screen.controls and count >= LEAST_CANDIDATES and (index.row >= 0).all()):
        return np.zeros(count)
    place = np.column_stack(
        [group_mean(1.0 * part, index.label) for part in (index.edge, index.row, index.column)]
    )
    x, y = place[:count] - place[:count].mean(axis=0), gain - np.median(gain)
    reach = REACH * np.median(np.abs(y))
    solver, y = np.linalg.pinv(x, rtol=1e-8), y.clip(-reach, reach)
    slope = solver @ y
    error = np.linalg.norm(solver, axis=1) * np.std(y - x @ slope, ddof=4)
    slope *= np.abs(slope) > STANDARD_ERRORS * error
    ordinary = np.median(gain - x @ slope) + x @ slope
    return np.minimum((place[:count] - place[count]) @ slope, ordinary).clip(0)
