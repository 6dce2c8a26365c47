"""The entry point: the list of commands, and how their errors reach the user."""

import sys

import typer

from screening.cli.analyze import analyze
from screening.cli.check import check
from screening.cli.console import printable
from screening.cli.example import example
from screening.cli.init import init
from screening.cli.plan import plan
from screening.cli.report import report
from screening.cli.shrink import shrink
from screening.errors import ScreenError

app = typer.Typer(
    help="Is the assay measuring biology, and which candidates go on?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(report)
app.command()(analyze)
app.command()(check)
app.command()(plan)
app.command()(shrink)
app.command()(init)
app.command()(example)


def main() -> None:
    try:
        app()
    except ScreenError as error:
        sys.exit(printable(f"Error: {error}"))
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'a file could not be used'}: {error.strerror or error}.")
