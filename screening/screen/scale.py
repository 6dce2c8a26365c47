"""The scale on which effects add up."""

from typing import Literal

import numpy as np

from screening.errors import ScreenError

type Scale = Literal["log", "linear"]

# Past this share, negative readings are part of the readout and not a detection limit.
COMMON_NEGATIVES = 0.05
# Unless nine in ten of them lie within this share of the control's level from zero, as the dead do
# once a blank is subtracted. A plate's gain may still multiply such a readout.
NEAR_ZERO = 1 / 3
# That shows in a control that scatters by this many of their median sizes: twice as much as the dead do.
GROWING_SCATTER = 3.0
# A control that reads zero this often has no level to take ratios to.
COMMON_ZEROS = 0.2


def choose_scale(value: np.ndarray, control: np.ndarray, setting: str) -> Scale:
    """Log for a positive readout; linear where negatives, or zeros in the `control` wells, are ordinary."""
    if setting == "log" and not (value > 0).any():
        raise ScreenError("No reading is above zero, so there is no log scale. Set scale to linear.")
    if setting != "auto":
        return "log" if setting == "log" else "linear"
    noise = _noise_about_zero(value, control)
    ordinary = _many_negatives(value) and not (noise and value[control].std() > GROWING_SCATTER * noise)
    no_ratios = np.unique(value[value > 0]).size < 2 or _at_the_floor(value[control])
    return "linear" if ordinary or no_ratios else "log"


def to_scale(
    value: np.ndarray, censored: np.ndarray, control: np.ndarray, scale: Scale
) -> tuple[np.ndarray, np.ndarray]:
    """Readings on the analysis scale, and their censoring.

    On the log scale a reading at or below zero is known only to lie below the smallest positive one, and one
    within the noise about zero only to lie below that noise. On the linear scale zeros are censored too, if
    the `control` wells show that the readout was cut off there.
    """
    if scale == "linear":
        clipped = value.min() == 0 and _at_the_floor(value[control])
        return value, np.where(clipped & (value == 0), -1, censored)
    limit = max(value[value > 0].min(), _noise_about_zero(value, control))
    return np.log(np.maximum(value, limit)), np.where(value < limit, -1, censored)


def _many_negatives(value: np.ndarray) -> bool:
    return bool((value < 0).sum() > max(1, COMMON_NEGATIVES * value.size))


def _noise_about_zero(value: np.ndarray, control: np.ndarray) -> float:
    """The median size of the negative readings, if they are many and all small beside the control; else 0."""
    if not (_many_negatives(value) and control.any()):
        return 0.0
    usual, large = np.quantile(-value[value < 0], [0.5, 0.9])
    return float(usual) if large <= NEAR_ZERO * np.median(value[control]) else 0.0


def _at_the_floor(control: np.ndarray) -> bool:
    """Whether the control often reads zero or less, though not always."""
    return bool(max(2, COMMON_ZEROS * control.size) <= (control <= 0).sum() < control.size)
