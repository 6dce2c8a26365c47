"""The scale on which effects add up."""

from typing import Literal

import numpy as np

from screening.errors import ScreenError

type Scale = Literal["log", "linear"]

# Past this share, negative readings are part of the readout and not a detection limit.
COMMON_NEGATIVES = 0.05
# A control that reads zero this often has no level to take ratios to.
COMMON_ZEROS = 0.2


def choose_scale(value: np.ndarray, control: np.ndarray, setting: str) -> Scale:
    """Log for a positive readout; linear where negatives, or zeros in the `control` wells, are ordinary."""
    if setting == "log" and not (value > 0).any():
        raise ScreenError("No reading is above zero, so there is no log scale. Set scale to linear.")
    if setting != "auto":
        return "log" if setting == "log" else "linear"
    negatives = (value < 0).sum()
    ordinary = negatives > max(1, COMMON_NEGATIVES * value.size) or np.unique(value[value > 0]).size < 2
    return "linear" if ordinary or _at_the_floor(value[control]) else "log"


def to_scale(
    value: np.ndarray, censored: np.ndarray, control: np.ndarray, scale: Scale
) -> tuple[np.ndarray, np.ndarray]:
    """Readings on the analysis scale, and their censoring.

    On the log scale a reading at or below zero is known only to lie below the smallest positive one. On the
    linear scale zeros are censored too, if the `control` wells show that the readout was cut off there.
    """
    if scale == "linear":
        clipped = value.min() == 0 and _at_the_floor(value[control])
        return value, np.where(clipped & (value == 0), -1, censored)
    undetected = value <= 0
    limit = value[~undetected].min()
    return np.log(np.where(undetected, limit, value)), np.where(undetected, -1, censored)


def _at_the_floor(control: np.ndarray) -> bool:
    """Whether the control often reads zero or less, though not always."""
    return bool(max(2, COMMON_ZEROS * control.size) <= (control <= 0).sum() < control.size)
