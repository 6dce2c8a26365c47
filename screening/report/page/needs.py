"""What a section needs of a screen, and the line that stands in its place otherwise."""

from collections.abc import Callable
from typing import Literal

from screening.screen.screen import Screen

type Need = Literal["batches", "runs", "control", "wells", "fit", "bridges", "rivals", "log"]

_NEEDS: dict[str, tuple[Callable[[Screen], object], str]] = {
    "batches": (lambda screen: len(screen.batches) > 1, "this screen has one batch"),
    "runs": (lambda screen: len(screen.runs) > len(screen.batches), "each batch of this screen has one run"),
    "control": (lambda screen: screen.controls, "this screen names no control"),
    "wells": (lambda screen: (screen.index.row >= 0).any(), "the data give no well positions"),
    "fit": (
        lambda screen: screen.design.replicated,
        "no repeated measurement shows the noise, so no model was fitted",
    ),
    "bridges": (lambda screen: len(screen.design.bridges), "nothing was measured in more than one batch"),
    "rivals": (lambda screen: len(screen.candidates) > 2, "this screen has only two candidates"),
    "log": (lambda screen: screen.scale == "log", "this screen is analysed on the linear scale"),
}


class NotApplicable(Exception):
    """Ends a cell of a chapter. The page shows "Not shown here:" and this reason."""


def has(screen: Screen, need: Need) -> bool:
    return bool(_NEEDS[need][0](screen))


def needs(screen: Screen, *wanted: Need) -> None:
    """End the cell, with a line that says why, unless the screen has all of these."""
    for need in wanted:
        if not has(screen, need):
            raise NotApplicable(_NEEDS[need][1])
