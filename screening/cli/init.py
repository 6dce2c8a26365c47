"""`screening init`: a copy of the book to edit, set up for your screen."""

from pathlib import Path
from typing import Annotated

import typer

from screening.cli.options import takes_settings
from screening.settings.settings import Settings


@takes_settings
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Folder for the book.", show_default=False)],
    settings: Settings,
) -> None:
    """Write a copy of the book to edit, and a commented screen.yml for your data. Overwrites nothing."""
    from screening.cli.console import say, say_screen
    from screening.report.build.starter import start_book
    from screening.screen.read import read

    screen = read(settings)
    say_screen(screen)
    described = start_book(screen, folder)
    say(
        f"Wrote the book in {folder}. Its settings are in {described}, which points to your data.\n"
        f"To render it, give that file to `screening report`, or run `quarto render` in {folder}."
    )
