"""What a chapter imports: `open_book` and `show`."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from screening.analysis.pipeline import Analysis
from screening.report.edition import SETTINGS_FILE, is_tutorial
from screening.report.page.cells import govern_cells, show, source
from screening.report.page.needs import needs
from screening.report.page.style import use_style
from screening.settings.settings import Settings

if TYPE_CHECKING:
    from screening.models.result import Fit

__all__ = ["Book", "needs", "open_book", "show", "source"]


class Book(Analysis):
    """The analysis that the book describes. A cell that needs a fit where there is none says so."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._cells = govern_cells()

    @cached_property
    def tutorial(self) -> bool:
        """Whether this is the shipped screen. Any other is a lab's own."""
        return is_tutorial(self.screen)

    @cached_property
    def fit(self) -> Fit:
        needs(self.screen, "fit")
        return super().fit

    def begin_exercises(self) -> None:
        """The cells that follow run in the tutorial only."""
        self._cells.skipping = not self.tutorial


def open_book(settings: Path = SETTINGS_FILE) -> Book:
    """Open the analysis of the book's screen, as `screening.analyze("data/screen.yml")` does."""
    use_style()
    return Book(Settings.load(settings))
