"""`screening analyze`: the tables, without Quarto."""

from pathlib import Path
from typing import Annotated

import typer

from screening.cli.options import takes_settings
from screening.settings.settings import Settings


@takes_settings
def analyze(
    settings: Settings,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the tables.")] = Path("results"),
) -> None:
    """Fit the model, rank the candidates, and write CSV files and a workbook."""
    from screening.analysis.pipeline import Analysis
    from screening.cli.console import say, say_findings, say_screen
    from screening.report.publish import publishing, write_tables

    analysis = Analysis(settings)
    say_screen(analysis.screen)
    with publishing(analysis, out) as folder:
        write_tables(analysis, folder)
    say_findings(analysis)
    say(f"Wrote candidates.csv, variance.csv, checks.csv and results.xlsx in {out}")
