"""`screening report`: the book, on your screen."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from screening.cli.options import takes_settings
from screening.settings.settings import SETTINGS_SUFFIXES, Settings


class Format(StrEnum):
    html = "html"
    pdf = "pdf"
    both = "both"


FormatOption = Annotated[Format, typer.Option(help="What to write.")]
BriefOption = Annotated[bool, typer.Option("--brief", help="Write the summary page alone.")]


@takes_settings
def report(
    context: typer.Context,
    settings: Settings,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the report.")] = Path("results"),
    format: FormatOption = Format.both,
    brief: BriefOption = False,
    chapter: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Write only this chapter and the summary, in HTML."),
    ] = None,
) -> None:
    """Write the report: web pages, a PDF and the tables."""
    from screening.analysis.pipeline import Analysis
    from screening.cli.console import say, say_findings, say_screen
    from screening.report.build.render import render_report

    if chapter:
        # A PDF cannot be built with references to chapters that it lacks.
        format = Format.html
    analysis = Analysis(settings)
    say_screen(analysis.screen)
    book = _book_beside([Path(file) for file in context.params["files"]])
    if book:
        say(f"Using the book in {book}")
    render_report(analysis, out, book=book, formats=format.value, brief=brief, pages=chapter or ())
    say_findings(analysis)
    names = (
        {"html": "summary.html", "pdf": "summary.pdf"}
        if brief
        else {"html": "index.html", "pdf": "report.pdf"}
    )
    written = [str(out / name) for kind, name in names.items() if format in (kind, Format.both)]
    say(f"Wrote {' and '.join(written)}{'' if brief else ', with the tables beside'}")


def _book_beside(files: list[Path]) -> Path | None:
    """The book whose `data/screen.yml` is among `files`, if there is one."""
    for file in files:
        folder = file.absolute().parent.parent
        is_book = (folder / "_quarto.yml").is_file() and (folder / "theme" / "before_render.py").is_file()
        if file.suffix.lower() in SETTINGS_SUFFIXES and is_book:
            return folder
    return None
