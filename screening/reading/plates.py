"""Plate-reader exports as a table of wells."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from screening.errors import ScreenError
from screening.reading.corrections import with_limits
from screening.reading.grids import Grid, find_grids
from screening.reading.numbers import parse_readings
from screening.reading.sheets import Sheet, read_sheets
from screening.reading.wells import name_wells
from screening.settings.input import DecimalMark


def read_plates(
    path: str | PathLike[str],
    sheet: str | None = None,
    *,
    decimal: DecimalMark = "auto",
    encoding: str | None = None,
) -> pd.DataFrame:
    """Every filled well of every plate grid in a file, from 6 to 1536 wells a plate.

    Args:
        path: An export or a plate map, as text or as a workbook.
        sheet: The one sheet to read. By default, all.
        decimal: The decimal mark, where the file leaves it in doubt.
        encoding: That of a text file which is neither Unicode nor Western.

    Returns:
        The columns `plate`, `read`, `well`, `value`, `censored`, `row` and `column` (from zero), the
        cell's own `text`, and its `line` in the file. `censored` is 1 where the truth lies above `value`
        and -1 where it lies below; OVER has the highest value in its grid. A grid of names has no values.

    Raises:
        ScreenError: The file has no grid, or a reading that is no number.
    """
    path = Path(path)
    sheets = read_sheets(path, [sheet] if sheet else [], encoding)
    grids = grids_in(sheets)
    if not grids:
        raise ScreenError(
            f"{path.name} has no plate grid: column numbers along the top, and row letters down the side. "
            "Export it as a plate or a matrix. A table with a row for each well goes to `read` as it is."
        )
    sizes = [len(grid.text) for grid in grids]
    owner = np.repeat(np.arange(len(grids)), sizes)
    value, censored = np.full(len(owner), np.nan), np.zeros(len(owner), np.int64)
    numeric = [grid.holds_readings for grid in grids]
    cells = np.repeat(numeric, sizes)
    value[cells], censored[cells] = parse_grids(
        [g for g, n in zip(grids, numeric, strict=True) if n], decimal
    )
    row, column, text, line = (stacked(grids, name) for name in ("row", "column", "text", "line"))
    wells = pd.DataFrame(
        {
            "plate": pd.array([name or path.stem for name in plate_names(grids)], dtype="str").take(owner),
            "read": pd.array([grid.read for grid in grids], dtype="str").take(owner),
            "well": name_wells(row, column),
            "value": with_limits(value, censored, owner),
            "censored": censored,
            "row": row,
            "column": column,
            "text": text,
            "line": line,
        }
    )
    return wells[text != ""].reset_index(drop=True)


def grids_in(sheets: Sequence[Sheet]) -> list[Grid]:
    return [grid for sheet in sheets for grid in find_grids(sheet) if (grid.text != "").any()]


def stacked(grids: Sequence[Grid], name: str) -> np.ndarray:
    return np.concatenate([getattr(grid, name) for grid in grids])


def plate_names(grids: Sequence[Grid]) -> list[str]:
    """For each grid of one file, a name for its plate that no other plate there has; or none at all."""
    plates = {(grid.sheet.name, grid.plate) for grid in grids}
    if len({plate or sheet for sheet, plate in plates}) == len(plates):
        return [grid.plate or grid.sheet.name for grid in grids]
    if len({sheet for sheet, _ in plates}) == len(plates):
        return [grid.sheet.name for grid in grids]
    return [f"{grid.sheet.name} {grid.plate}".strip() for grid in grids]


def parse_grids(grids: Sequence[Grid], decimal: DecimalMark) -> tuple[np.ndarray, np.ndarray]:
    """The values and the censoring of the grids' cells, end to end."""
    ends = np.cumsum([0, *(len(grid.text) for grid in grids)])
    value, censored = np.empty(ends[-1]), np.empty(ends[-1], np.int64)
    # A sheet's grids of one read are parsed together: one may show the decimal mark for all.
    alike: dict[tuple[Sheet, str], list[int]] = {}
    for number, grid in enumerate(grids):
        alike.setdefault((grid.sheet, grid.read), []).append(number)
    for (sheet, _), numbers in alike.items():
        group = [grids[number] for number in numbers]
        cells = np.concatenate([np.arange(ends[number], ends[number + 1]) for number in numbers])
        text = pd.Series(stacked(group, "text"), stacked(group, "line"), dtype="str")
        value[cells], censored[cells] = parse_readings(text, sheet.where, decimal, sheet.numerals)
    return value, censored
