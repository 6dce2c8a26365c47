"""`screening shrink`: empirical-Bayes shrinkage for any table of estimates and standard errors."""

import csv
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from screening.cli.console import say
from screening.errors import ScreenError
from screening.settings.base import INTERVAL

LEADERS = 10
_HEADER_LETTERS = 10_000


def _column(text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=text, rich_help_panel="Input", show_default=False)


def _replaceable(out: Path) -> bool:
    """Whether `out` is empty, or an earlier result to which no column has been added."""
    from screening.shrinkage.result import COLUMNS

    with out.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        header = next(csv.reader(file.read(_HEADER_LETTERS).splitlines()), None)
    return header is None or {"p_wrong_or_small"} <= set(header[1:]) <= {"group", *COLUMNS}


def shrink(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A table with a row for each estimate.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="CSV file to write.", show_default="TABLE-shrunk.csv, here"),
    ] = None,
    estimate: Annotated[str | None, _column("The raw estimates. A name such as logFC needs no flag.")] = None,
    se: Annotated[str | None, _column("Their standard errors. A name such as lfcSE needs no flag.")] = None,
    df: Annotated[str | None, _column("Their degrees of freedom, or one number: a t likelihood.")] = None,
    label: Annotated[str | None, _column("The rows' names. By default, the first other column.")] = None,
    group: Annotated[str | None, _column("Groups of rows that each get their own prior.")] = None,
    sheet: Annotated[
        str | None, typer.Option(help="The sheet of a workbook.", rich_help_panel="Input")
    ] = None,
    decimal: Annotated[
        Literal["auto", "point", "comma"], typer.Option(help="The decimal mark.", rich_help_panel="Input")
    ] = "auto",
    prior: Annotated[
        str,
        typer.Option(
            help="adaptive, normal, normal-mixture, uniform-mixture, half-uniform-mixture or cauchy."
        ),
    ] = "adaptive",
    centre: Annotated[
        str | None,
        typer.Option(metavar="NUMBER|fit", help="The prior's centre.", show_default="fit if adaptive, or 0"),
    ] = None,
    point_mass: Annotated[
        bool | None,
        typer.Option(help="Whether a mixture has effects exactly at its centre.", show_default=False),
    ] = None,
    se_power: Annotated[float, typer.Option(help="From 0 to 1: how effects grow with their errors.")] = 0.0,
    margin: Annotated[float, typer.Option(help="Effects up to this size count as too small.")] = 0.0,
    interval: Annotated[float, typer.Option(help="Probability inside each interval.")] = INTERVAL,
) -> None:
    """Shrink a table of estimates by their standard errors, and say which signs are sure."""
    from screening.report.export import write_csv
    from screening.shrinkage.from_file import read_estimates
    from screening.shrinkage.shrink import shrink as shrink_estimates

    out = out or Path(f"{table.stem}-shrunk.csv")
    if out.suffix.lower() != ".csv" or (out.exists() and out.samefile(table)):
        raise ScreenError(f"The result cannot go to {out}. Give --out a .csv file that is not the input.")
    if out.exists() and not _replaceable(out):
        raise ScreenError(
            f"{out} is a file of your own, not an earlier result. Move it, or give another --out."
        )
    place: Any = centre
    if centre not in (None, "fit"):
        try:
            place = float(place)
        except ValueError:
            raise ScreenError(f"The centre cannot be '{centre}'. Give a number, or fit.") from None
    rows = read_estimates(table, estimate, se, df, label, group, sheet, decimal)
    result = shrink_estimates(
        rows.estimate,
        rows.se,
        prior,
        df=rows.df,
        centre=place,
        point_mass=point_mass,
        groups=rows.groups,
        se_power=se_power,
        margin=margin,
        interval=interval,
    )
    shrunk = result.table()
    write_csv(shrunk, out)
    leaders = shrunk.loc[shrunk["mean"].abs().nlargest(LEADERS).index, :"lfsr"]
    shown = leaders.to_string(index=False, float_format="{:.4g}".format)
    say("\n".join([*rows.notes, result.summary(), "", "The largest effects:", shown, "", f"Wrote {out}"]))
