"""Finds plate grids in a sheet by their shape alone: numbers along the top and letters down the side."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from screening.errors import ScreenError
from screening.reading.captions import Captions
from screening.reading.numbers import READING
from screening.reading.sheets import Sheet
from screening.reading.tables import distinct_names
from screening.reading.wells import MAX_COLUMNS, PLATE_SHAPES, ROW_NAMES, ROW_NUMBERS

FIRST_GRID_DEPTH = 5000
"""A sheet's first grid is within this many rows that are not empty."""

_ROWS_FOR_COLUMNS = {columns: rows for rows, columns in PLATE_SHAPES.values()}
_COLUMN_NUMBERS = {
    form.format(number): number
    for number in range(1, MAX_COLUMNS + 1)
    for form in ("{}", "{:02d}", "{}.0", "{},0")
}
_LETTERS = ROW_NUMBERS | {name.lower(): number for name, number in ROW_NUMBERS.items()}


@dataclass(frozen=True, eq=False)
class Grid:
    """One read of one plate, or one layer of a map. The arrays have an entry for each cell, empty or not.

    Attributes:
        plate: The plate's name in the sheet, if it has one.
        read: The read's name, which no other grid of that plate has.
        row, column: Position on the plate, from zero.
        line: Row in the file.
    """

    sheet: Sheet
    plate: str
    read: str
    row: np.ndarray
    column: np.ndarray
    line: np.ndarray
    text: np.ndarray

    @property
    def holds_readings(self) -> bool:
        """As against names: exports often repeat the layout beside the reads."""
        filled = self.text[self.text != ""]
        sample = filled[:: len(filled) // 16 + 1]
        return sum(cell != "-" and bool(READING.fullmatch(cell)) for cell in sample) > len(sample) / 4


@dataclass(frozen=True)
class _Header:
    """A run of column numbers.

    Attributes:
        top, cells: Its row and its columns in the sheet.
        columns: Its columns on the plate, from zero.
        side: The sheet's column in which to look for row letters, or -1.
    """

    top: int
    cells: list[int]
    columns: list[int]
    side: int


type _Block = tuple[list[int], list[int]]
"""The rows of one grid in the sheet, and on the plate."""


def find_grids(sheet: Sheet) -> list[Grid]:
    """Every grid in a sheet, in reading order. The letters may also run along the top."""
    if sheet.header is not None:
        return []
    for turned in (False, True):
        # Looking at the top first spares a long table the whole search.
        if _Finder(sheet, FIRST_GRID_DEPTH, turned).has_grid():
            return _Finder(sheet, None, turned).grids()
    return []


class _Finder:
    def __init__(self, sheet: Sheet, rows: int | None, turned: bool) -> None:
        cells = sheet.cells(rows)
        lines = np.broadcast_to(sheet.lines[: len(cells), None], cells.shape)
        cells, lines = (cells.T, lines.T) if turned else (cells, lines)
        self.sheet, self.cells, self.lines, self.turned = sheet, cells, lines, turned
        self.number, self.letter = _looked_up(cells, _COLUMN_NUMBERS), _looked_up(cells, _LETTERS)
        self.filled = cells != ""
        self.used = np.zeros(cells.shape, bool)

    def has_grid(self) -> bool:
        return any(self._lettered(header) or self._unlettered(header) for header in self._headers())

    def grids(self) -> list[Grid]:
        found, widths = [], dict[tuple[int, int], int]()
        captions = Captions(self.cells, self.used)
        for header in self._headers():
            blocks = self._lettered(header) or self._unlettered(header)
            if not blocks:
                continue
            plate, title = captions.above(header.top, header.side, header.cells[-1])
            span = slice(max(header.side, 0), header.cells[-1] + 1)
            self.used[header.top, span] = True
            for rows, plate_rows in blocks:
                self.used[rows, span] = True
                read = captions.beside(rows, header.cells[-1]) or title or "read"
                found.append((plate, read, (header, rows, plate_rows)))
                width = self.filled[rows, span].sum(axis=1).max()
                widths[span.start, span.stop] = max(widths.get((span.start, span.stop), 0), width)
        self._require_no_strays(widths)
        by_plate: dict[str, list[str]] = {}
        for plate, read, _ in found:
            by_plate.setdefault(plate, []).append(read)
        reads = {plate: iter(distinct_names(names)) for plate, names in by_plate.items()}
        return [self._grid(plate, next(reads[plate]), *place) for plate, _, place in found]

    def _grid(self, plate: str, read: str, header: _Header, rows: list[int], plate_rows: list[int]) -> Grid:
        at = np.ix_(rows, header.cells)
        row, column = np.repeat(plate_rows, len(header.cells)), np.tile(header.columns, len(rows))
        return Grid(self.sheet, plate, read, row, column, self.lines[at].ravel(), self.cells[at].ravel())

    def _headers(self) -> Iterator[_Header]:
        """Runs of rising numbers that start with two in sequence, outside the grids found so far."""
        number = self.number
        for top, start in np.argwhere((number[:, :-1] > 0) & (number[:, 1:] == number[:, :-1] + 1)).tolist():
            if self.used[top, start] or (start and (self.letter[top, start - 1] >= 0)):
                continue
            row = [*number[top, start : start + 2 * MAX_COLUMNS].tolist(), -1, -1]
            cells, columns, at = [start], [row[0] - 1], 0
            while True:
                if row[at + 1] > row[at]:
                    at += 1
                elif row[at + 1] < 0 and row[at + 2] - row[at] in (1, 2):
                    # A spacer between two columns, or a column whose number was typed over.
                    if row[at + 2] - row[at] == 2:
                        cells.append(start + at + 1)
                        columns.append(row[at])
                    at += 2
                else:
                    break
                cells.append(start + at)
                columns.append(row[at] - 1)
            if top + 1 < len(number):
                # The letters may stand a little apart from a grid that starts at its first column.
                near = range(start - 1, max(start - 4, -1), -1) if columns[0] == 0 else ()
                free = (side for side in near if self.letter[top, side] < 0 and not self.used[top, side])
                lettered = (side for side in free if self.letter[top + 1, side] >= 0)
                yield _Header(top, cells, columns, next(lettered, start - 1))

    def _lettered(self, header: _Header) -> list[_Block]:
        """Rows named by letters. Each letter may have a row for each of several reads."""
        side = header.side
        if side < 0 or self.letter[header.top + 1, side] < 0:
            return []
        groups: dict[str, list[int]] = {}
        name = ""
        for row in range(header.top + 1, len(self.cells)):
            label = self.cells[row, side]
            if self.letter[row, side] < 0 and (label or self._starts_again(row, header, groups)):
                break
            if label not in ("", name) and label in groups:
                break
            name = label or name
            groups.setdefault(name, []).append(row)
        plate_rows = _row_numbers(list(groups), header.columns[-1] >= PLATE_SHAPES[384][1])
        *upper, last = groups.values()
        if not upper:
            upper = [
                [row for at, row in enumerate(last) if self.lines[row, 0] - self.lines[last[0], 0] == at]
            ]
        # A letter without readings may have lost its rows, being empty; and anything may follow the last.
        full = [rows for rows in upper if self.filled[np.ix_(rows, header.cells)].any()] or upper
        depth = len(full[0])
        chosen = {}
        for number, rows in zip(plate_rows, groups.values(), strict=True):
            rows = rows[:depth] if rows is last else rows
            if number in chosen or (len(rows) != depth and self.filled[np.ix_(rows, header.cells)].any()):
                raise ScreenError(
                    f"{self.sheet.where}, row {self.lines[rows[-1], side]}: near {ROW_NAMES[number]}, the "
                    "grid's rows do not match its letters. Give each letter once, with a row for each read."
                )
            if len(rows) == depth:
                chosen[number] = rows
        return [([rows[read] for rows in chosen.values()], list(chosen)) for read in range(depth)]

    def _starts_again(self, row: int, header: _Header, groups: dict[str, list[int]]) -> bool:
        numbers = self.number[row, header.cells]
        if (numbers == self.number[header.top, header.cells]).all():
            return True
        follows = row + 1 < len(self.cells) and self.cells[row + 1, header.side] in groups
        return bool(follows and numbers[0] > 0 and numbers[1] == numbers[0] + 1)

    def _unlettered(self, header: _Header) -> list[_Block]:
        """Whole plates whose rows are known only by their order. Further reads follow after an empty row."""
        height = _ROWS_FOR_COLUMNS.get(len(header.columns))
        if self.turned or height is None or header.columns[-1] + 1 != len(header.columns):
            return []
        lines, blocks = self.lines[:, 0], list[_Block]()
        top, after = header.top, header.cells[-1] + 1
        # A table's row may read 1, 2, 3 by chance, but it has neighbours.
        under_numbers = top and lines[top - 1] == lines[top] - 1 and self._has_numbers(top - 1, header)
        if self.filled[top, after : after + 1].any() or (under_numbers and not self.used[top - 1].any()):
            return []
        row, first = header.top + 1, lines[header.top] + 1
        while True:
            rows = [at for at in range(row, min(row + height, len(lines))) if lines[at] < first + height]
            plate_rows = (lines[rows] - first).tolist()
            if not rows or not self._is_bare(header, rows, plate_rows):
                return blocks
            blocks.append((rows, plate_rows))
            row = rows[-1] + 1
            if row == len(lines) or not self._has_numbers(row, header):
                return blocks
            if lines[row] == first + height or not self.filled[row, : header.cells[0]].any():
                if len(rows) == height and self.filled[row, : header.cells[0]].any():
                    return blocks if self._is_footer(row, header) else []
                raise ScreenError(
                    f"{self.sheet.where}, row {lines[row]}: this grid has no row letters and runs past "
                    f"{height} rows, so its wells cannot be named. Put the letters beside it."
                )
            first = lines[row]

    def _is_bare(self, header: _Header, rows: list[int], plate_rows: list[int]) -> bool:
        """Whether the side holds only row numbers, or only a time or a temperature beside the first row."""
        if header.side < 0 or not self.filled[rows[1:], header.side].any():
            return (
                len(rows) > 1
                or header.side < 0
                or READING.fullmatch(self.cells[rows[0], header.side]) is not None
            )
        return bool((self.number[rows, header.side] == np.array(plate_rows) + 1).all())

    def _is_footer(self, row: int, header: _Header) -> bool:
        return not READING.fullmatch(self.cells[row, header.side]) or not self.filled[row, header.side]

    def _has_numbers(self, row: int, header: _Header) -> bool:
        cells = [cell for cell in self.cells[row, header.cells] if cell]
        is_header = (self.number[row, header.cells] == self.number[header.top, header.cells]).all()
        return bool(cells) and not is_header and all(map(READING.fullmatch, cells))

    def _require_no_strays(self, widths: dict[tuple[int, int], int]) -> None:
        """A full, lettered row outside every grid is data that would otherwise be lost in silence."""
        for (side, stop), width in widths.items():
            full = self.filled[:, side:stop].sum(axis=1) >= max(width, 3)
            strays = np.flatnonzero(full & (self.letter[:, side] >= 0) & ~self.used[:, side])
            if len(strays):
                row = strays[0]
                raise ScreenError(
                    f"{self.sheet.where}, row {self.lines[row, side]}: row {self.cells[row, side]} belongs "
                    "to no grid. Give each grid its column numbers, and each letter once."
                )


def _looked_up(cells: np.ndarray, numbers: dict[str, int]) -> np.ndarray:
    found = pd.Index(list(numbers), dtype=object).get_indexer(pd.Index(cells.ravel(), dtype=object))
    return np.array([*numbers.values(), -1], np.int8)[found].reshape(cells.shape)


def _row_numbers(names: list[str], wide: bool) -> list[int]:
    """On 1536 wells, a to f after the capitals are the rows past Z. Otherwise case means nothing."""
    numbers = [_LETTERS[name] for name in names]
    capitals = sum(name.isupper() for name in names)
    tail = names[capitals:]
    if wide and capitals and all("a" <= name <= "f" and len(name) == 1 for name in tail):
        numbers[capitals:] = [ROW_NUMBERS["AA"] + number for number in numbers[capitals:]]
    return numbers
