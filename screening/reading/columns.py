"""What tables of readings and of maps share: their wells, their labels and their other columns."""

from collections.abc import Sequence
from functools import reduce

import pandas as pd

from screening.reading.cells import cell_text, text_column
from screening.reading.roles import NoSuchColumn, Roles, assign_roles, find_column
from screening.reading.rows import some
from screening.reading.tables import UNNAMED
from screening.reading.wells import ROW_NUMBERS, locate_well
from screening.settings.input import InputSettings


def with_wells(
    table: pd.DataFrame,
    settings: InputSettings,
    where: str,
    roles: Sequence[str],
    needed: Sequence[str],
    needs_wells: bool,
) -> Roles:
    """`assign_roles`, with wells guessed only from cells that look like wells, in one column or in two."""
    names = list(table.columns)
    if needs_wells and needed:
        with_wells(table, settings, where, ["well"], [], needs_wells)
    found = assign_roles(names, settings, where, roles, needed)
    columns, guessed = dict(found.columns), list(found.guessed)
    if "well" in guessed and not any(map(locate_well, _sample(table[columns["well"][0]]))):
        del columns["well"]
        guessed.remove("well")
    if "well" not in columns and not settings.well:
        row = find_column("row", table.columns)
        column = find_column("column", table.columns) or find_column("col", table.columns)
        if row and column and all(name.upper() in ROW_NUMBERS for name in _sample(table[row]) or [""]):
            columns["well"] = [row, column]
            guessed.append("well")
    if needs_wells and "well" not in columns:
        raise NoSuchColumn(
            f"{where} has neither a plate grid (column numbers along the top, row letters down the side) "
            f"nor a column of wells such as B07, and a map joins by well. If one of {some(names, 20)} holds "
            "the wells, name it with the well setting."
        )
    return Roles(columns, found.wide, tuple(guessed))


def _sample(column: pd.Series) -> list[str]:
    head = [cell_text(cell).strip() for cell in column.array[:50].tolist() if not pd.isna(cell)]
    return list(filter(None, head)) or list(filter(None, text_column(column).unique()[:50]))


def joined(table: pd.DataFrame, names: Sequence[str], file: str = "") -> pd.Series:
    """The text of one column, or of several side by side; empty where any of them is."""
    parts = [text_column(table[name]) if name in table else pd.Series(file, table.index) for name in names]
    whole = reduce(lambda left, right: (left + " / " + right).where((left != "") & (right != ""), ""), parts)
    return whole.rename("+".join(names))


def extras(table: pd.DataFrame, roles: Roles, candidate: pd.Series) -> pd.DataFrame | None:
    """The named columns without a role, beside each row's candidate."""
    taken = {name for names in roles.columns.values() for name in names}
    others = [name for name in table.columns if name not in taken and not name.startswith(UNNAMED)]
    if not others or "candidate" not in roles.columns:
        return None
    return table[others].set_axis(pd.Index(candidate.array, name="candidate"))
