"""What candidates gain from lying inside the plate when the control lies on its edge, or the reverse.

Where candidates keep their wells on a few plates, the model has no position term. An edge effect that
dims the control then lifts every inner candidate above it.
"""

import numpy as np

from screening.screen.indices import group_mean
from screening.screen.screen import Screen

LEAST_EACH_SIDE = 8
STANDARD_ERRORS = 3.0


def edge_advantage(screen: Screen, gain: np.ndarray) -> np.ndarray:
    """Shape (candidates,). The part of each `gain` over the control that the edge could explain.

    It is zero unless the candidates on the edge clearly differ from those inside, and never negative:
    they may have been placed by merit, so position can cost a candidate its pick but not earn it one.
    """
    index, none = screen.index, np.zeros(len(gain))
    if not screen.controls or "position" in screen.design.terms or screen.settings.position == "off":
        return none
    on_edge = group_mean(index.edge.astype(float), index.label)
    own, control = on_edge[: len(gain)], on_edge[len(gain)]
    sides = gain[own > 0.5], gain[own < 0.5]
    if min(map(len, sides)) < LEAST_EACH_SIDE:
        return none
    effect = np.median(sides[0]) - np.median(sides[1])
    # A median's standard error is 1.86 times the median absolute deviation over the root of the count.
    error = np.hypot(*(1.86 * np.median(np.abs(side - np.median(side))) / len(side) ** 0.5 for side in sides))
    return (effect * (own - control)).clip(0) if abs(effect) > STANDARD_ERRORS * error else none
