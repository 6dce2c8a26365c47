"""Plates, and the names of their wells."""

import re
from string import ascii_uppercase

import numpy as np
import pandas as pd

from screening.errors import ScreenError

PLATE_SHAPES = {6: (2, 3), 12: (3, 4), 24: (4, 6), 48: (6, 8), 96: (8, 12), 384: (16, 24), 1536: (32, 48)}
MAX_ROWS, MAX_COLUMNS = PLATE_SHAPES[1536]
ROW_NAMES = [*ascii_uppercase, *(f"A{letter}" for letter in ascii_uppercase)][:MAX_ROWS]
ROW_NUMBERS = {name: number for number, name in enumerate(ROW_NAMES)}

_WELL = re.compile(r"([A-Z]{1,2})[\s:/_-]*0*([1-9][0-9]?)")
_NAMES = pd.array(
    [f"{row}{column + 1:02d}" for row in ROW_NAMES for column in range(MAX_COLUMNS)] + [""], dtype="str"
)


def name_wells(row: np.ndarray, column: np.ndarray) -> pd.api.extensions.ExtensionArray:
    """Names for rows and columns that count from zero; an empty name where the row is -1.

    Example:
        >>> name_wells(np.array([1, 26, -1]), np.array([6, 47, -1])).tolist()
        ['B07', 'AA48', '']
    """
    return _NAMES.take(np.where(row < 0, len(_NAMES) - 1, row * MAX_COLUMNS + column))


def smallest_plate(row: np.ndarray, column: np.ndarray) -> int:
    """The wells on the smallest plate that has all these positions.

    Example:
        >>> smallest_plate(np.array([0, 7]), np.array([0, 11])), smallest_plate(np.array([8]), np.array([0]))
        (96, 384)
    """
    last_row, last_column = row.max(), column.max()
    return min(size for size, shape in PLATE_SHAPES.items() if last_row < shape[0] and last_column < shape[1])


def locate_well(name: str) -> tuple[int, int] | None:
    """The row and column, from zero, of a name such as B7, b07 or B:7; None if it names no well."""
    match = _WELL.fullmatch(name.upper())
    if not match or match[1] not in ROW_NUMBERS or int(match[2]) > MAX_COLUMNS:
        return None
    return ROW_NUMBERS[match[1]], int(match[2]) - 1


def parse_wells(column: pd.Series, where: str) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of each well in a column of text; -1 for an empty cell."""
    codes, unique = pd.factorize(column)
    names = unique.tolist()
    places = [locate_well(name) if name else (-1, -1) for name in names]
    if None in places:
        code = places.index(None)
        raise ScreenError(
            f"{where}, row {column.index[np.argmax(codes == code)]}: '{names[code]}' is no well from A01 to "
            f"AF48. Correct it, or set well to none if '{column.name}' holds something else."
        )
    rows, columns = np.array(places, np.int64).reshape(-1, 2).T
    # Some readers letter the last six rows of 1536 wells a to f, after A to Z.
    if "Z" in {name[:1] for name in names} and rows.max() < len(ascii_uppercase):
        rows = rows + len(ascii_uppercase) * np.array(["a" <= name[:1] <= "f" for name in names])
    return rows[codes], columns[codes]
