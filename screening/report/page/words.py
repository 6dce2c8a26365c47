"""Numbers and names as the book says them. Each function gives plain text."""

from collections.abc import Sequence

import numpy as np

from screening.checks.wording import batch_name, listed, number
from screening.screen.screen import Screen

SOURCES = {
    "batch": "Batch",
    "run": "Run",
    "library": "Library",
    "candidate": "Candidate",
    "candidate:batch": "Preparation",
    "position": "Position",
    "noise": "Noise",
}
"""The book's name for each term of the model."""


def chance(probability: float) -> str:
    """A probability from draws, which never claims certainty.

    >>> chance(0.4321), chance(1.0), chance(0.001)
    ('43%', '>99%', '<1%')
    """
    return ">99%" if probability >= 0.995 else "<1%" if probability <= 0.005 else f"{probability:.0%}"


def share(part: float) -> str:
    """A share of variance, which is never quite none or all."""
    return chance(part)


def level(screen: Screen) -> str:
    """The probability inside each interval, such as "95%"."""
    return f"{100 * screen.settings.interval:g}%"


def readout(screen: Screen) -> str:
    """The user's name for the readings."""
    return screen.readings.columns.get("value", "reading")


def reference(screen: Screen) -> str:
    """What effects are relative to: "the control", "the control (WT)" or "the median candidate"."""
    if screen.control is None:
        return "the median candidate"
    return "the control" if screen.control.lower() == "control" else f"the control ({screen.control})"


def effect(screen: Screen, value: float) -> str:
    """An effect on the analysis scale as the lab reads it: "1.52×", or "+0.31" on the linear scale."""
    if screen.scale == "log":
        return f"{_digits(np.exp(value))}×"
    return f"{'−' if value < 0 else '+'}{_digits(abs(value))}"


def against_reference(screen: Screen, value: float) -> str:
    """Such as "1.52× the control" or "0.31 below the median candidate"."""
    if screen.scale == "log":
        return f"{effect(screen, value)} {reference(screen)}"
    return f"{_digits(abs(value))} {'below' if value < 0 else 'above'} {reference(screen)}"


def goal(screen: Screen) -> str:
    """What a good candidate does: "beats the control", or "beats the control by 20%"."""
    margin = screen.settings.margin
    by = f"{100 * margin:g}%" if screen.scale == "log" else f"{margin:g}"
    return f"beats {reference(screen)}{f' by {by}' if margin else ''}"


def effect_range(screen: Screen, lower: float, upper: float) -> str:
    return f"{effect(screen, lower).removesuffix('×')} to {effect(screen, upper)}"


def batches(screen: Screen, which: Sequence[int] | np.ndarray) -> str:
    """The first few of these batches, by their numbers from zero."""
    return listed([batch_name(screen, batch) for batch in which[:4]], total=len(which))


def named(label: str, opening: bool = False) -> str:
    """A candidate in a sentence, where a bare "5" would read as a count."""
    return f"{'C' if opening else 'c'}andidate {label}" if label.isdigit() or len(label) == 1 else label


def agree(count: int, one: str, several: str) -> str:
    return one if count == 1 else several


def _digits(value: float) -> str:
    return number(value) if value >= 99.95 or value == 0 else f"{value:#.3g}"
