"""`screening example`: the report on a real, public screen."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from screening.cli.report import BriefOption, Format, FormatOption


def example(
    name: Annotated[Literal["biofilm", "nuclease"], typer.Argument(help="Which screen.", show_default=False)],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Folder for the report.", show_default="NAME-report")
    ] = None,
    format: FormatOption = Format.both,
    brief: BriefOption = False,
) -> None:
    """Download a real, public screen and write its report."""
    from screening.analysis.cache import cache_folder
    from screening.analysis.pipeline import Analysis
    from screening.cli.console import say, say_findings, say_screen
    from screening.reading.examples import fetch_example
    from screening.report.build.render import render_report

    settings = fetch_example(name, cache_folder() / "examples")
    say(f"{settings.title}, in {settings.data[0]}\nData: {settings.credit}")
    analysis, out = Analysis(settings), out or Path(f"{name}-report")
    say_screen(analysis.screen)
    render_report(analysis, out, formats=format.value, brief=brief)
    say_findings(analysis)
    say(f"Wrote the report in {out}")
