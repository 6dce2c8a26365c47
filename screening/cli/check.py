"""`screening check`: the quality checks, without a fit."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from screening.cli.console import printable, say_screen
from screening.cli.options import takes_settings
from screening.settings.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

COLOURS = {"pass": "green", "warn": "yellow", "fail": "bold red", "skipped": "dim"}


@takes_settings
def check(
    settings: Settings,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Folder to write checks.csv in.")] = None,
) -> None:
    """Check the plates and replicates, in seconds and without fitting a model."""
    from rich.console import Console
    from rich.padding import Padding
    from rich.text import Text

    from screening.checks.run import check as run_checks
    from screening.screen.read import read

    screen = read(settings)
    checks = run_checks(screen)
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=not Console().is_terminal)

    def say(sentence: str) -> None:
        plain = printable(sentence)
        console.print(Padding.indent(plain, 9) if console.is_terminal else f"{'':9}{plain}")

    say_screen(screen)
    print()
    # What needs attention comes last, where a terminal leaves it in view.
    for verdict in "skipped", "pass", "warn", "fail":
        for result in (result for result in checks if result.verdict == verdict):
            console.print(Text.assemble((f"{verdict.upper():9}", COLOURS[verdict]), (result.name, "bold")))
            say(result.finding)
            if result.remedy:
                say(f"What to do: {result.remedy}")
    console.print(f"\n{checks.tally}.")
    if out:
        _write(checks.table(), settings, out)
        console.print(f"Wrote {out / 'checks.csv'}")


def _write(table: pd.DataFrame, settings: Settings, out: Path) -> None:
    from screening.analysis.pipeline import Analysis
    from screening.report.export import write_csv
    from screening.report.publish import MANIFEST, publishing

    # The checks.csv of an earlier analysis is ours to replace, and a quick check must not cost its report.
    if (out / MANIFEST).is_file() and (out / "results.xlsx").is_file():
        write_csv(table, out / "checks.csv")
        return
    with publishing(Analysis(settings), out) as folder:
        write_csv(table, folder / "checks.csv")
