"""Which book this is: the tutorial, on the shipped screen, or a lab's report on any other."""

import hashlib
from pathlib import Path

import pandas as pd

from screening.screen.screen import Screen

SETTINGS_FILE = Path("data/screen.yml")
TUTORIAL_TITLE = "A simulated protein screen"
# Of the wells and not the file, whose line endings git may change.
SHIPPED_DIGEST = "7cb988b3b2065725"
_MOST_SHIPPED_WELLS = 10_000


def book_sources() -> Path:
    """The folder with `_quarto.yml`: inside an installed package, or else the root of the checkout."""
    package = Path(__file__).parents[1]
    return package / "book" if (package / "book" / "_quarto.yml").is_file() else package.parent


def screen_digest(screen: Screen) -> str:
    wells = screen.wells[["candidate", "batch", "replicate", "well", "value", "censored"]]
    facts = (wells.to_numpy().tolist(), screen.controls, screen.scale, screen.settings.better)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def is_tutorial(screen: Screen) -> bool:
    return len(screen.wells) <= _MOST_SHIPPED_WELLS and screen_digest(screen) == SHIPPED_DIGEST


def title(screen: Screen) -> str:
    """The screen's name. The shipped title is ignored where the shipped data have been replaced."""
    given = screen.settings.title
    if given and given != TUTORIAL_TITLE:
        return given
    if is_tutorial(screen):
        return TUTORIAL_TITLE
    names = [source.name for source in screen.readings.sources]
    return f"The screen in {names[0]}{' and other files' * (len(names) > 1)}" if names else "A screen"


def shipped_truth() -> tuple[pd.Series, pd.Series]:
    """The true effects and the true shares of variance of the shipped screen."""
    data = book_sources() / "data"
    effects, shares = (pd.read_csv(data / name, index_col=0) for name in ("truth.csv", "truth-shares.csv"))
    return effects["effect"], shares["share"]
