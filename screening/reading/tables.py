"""Tables in files: the header under any titles, and the rows under the header."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from screening.errors import ScreenError
from screening.reading.cells import fold
from screening.reading.numbers import READING
from screening.reading.roles import CENTRES, SPREADS, meaning
from screening.reading.sheets import Sheet, read_sheets

HEADER_DEPTH = 100
"""The header is among this many rows that are not empty."""
UNNAMED = "(column "


def read_table(path: Path | str, sheet: str | None = None) -> pd.DataFrame:
    """A CSV, TSV, xlsx, xls, ods or Parquet file as text cells, indexed by row in the file.

    Titles above the header and empty rows are dropped. A column without a name is called `(column 1)`.

    Args:
        path: The file.
        sheet: Which sheet of a workbook. It is needed only where several hold a table.
    """
    sheets = read_sheets(Path(path), [sheet] if sheet else [])
    tables = [one for one in sheets if len(one.lines) > 1 and len(one.columns) > 1] or sheets[:1]
    if len(tables) > 1:
        names = ", ".join(one.name for one in tables)
        raise ScreenError(f"{Path(path).name} has tables on several sheets: {names}. Choose a sheet.")
    table = table_in(tables[0])
    require_rows(table, tables[0].where)
    return table


def require_rows(table: pd.DataFrame, where: str) -> None:
    if not len(table):
        raise ScreenError(f"{where} has a header and no rows. Save or export it again.")


def table_in(sheet: Sheet, expected: Collection[str] = ()) -> pd.DataFrame:
    """The table in a sheet. Column names that are `expected` help to find its header."""
    start, header = 0, sheet.header
    if header is None:
        top = sheet.cells(HEADER_DEPTH)
        start = _header_row(top, {fold(name) for name in expected}) + 1
        header = top[start - 1].tolist()
        _require_aligned(sheet, start)
    body = {
        number: column[start:]
        for number, column in enumerate(sheet.columns)
        if header[number] or pc.any(pc.not_equal(column[start:], "")).as_py()
    }
    names = distinct_names([header[number] or f"{UNNAMED}{number + 1})" for number in body])
    table = pd.DataFrame(
        {name: pd.array(column, dtype="str") for name, column in zip(names, body.values(), strict=True)},
        index=pd.Index(sheet.lines[start:], name="row"),
    )
    # Files that were joined end to end repeat their header.
    repeated = np.ones(len(table), bool)
    for number, column in body.items():
        if repeated.any():
            repeated &= pc.equal(column, header[number]).to_numpy()
    return table[~repeated] if repeated.any() else table


def is_summary(table: pd.DataFrame) -> np.ndarray:
    """Rows at the foot that start with a word such as Total or Mean, which no row above them has."""
    words: list[str] = []
    for at in range(len(table) - 1, max(len(table) - 9, 0), -1):
        name, first = next(((name, cell) for name, cell in table.iloc[at].items() if cell), ("", ""))
        word = fold(first).rstrip(":")
        if word not in CENTRES | SPREADS or (table[name] == first).sum() > 1:
            break
        words.append(word)
    # MAX and SD alone may be genes.
    return np.arange(len(table)) >= len(table) - len(words) * bool(CENTRES.intersection(words))


def distinct_names(names: list[str]) -> list[str]:
    """Names on one line each, where those that occur twice become `Rep 1` and `Rep 2`."""
    names = [" ".join(name.split()) for name in names]
    total, seen, taken = Counter(names), Counter[str](), set(names)
    distinct = []
    for name in names:
        numbered = name
        while total[name] > 1 and numbered in taken:
            seen[name] += 1
            numbered = f"{name} {seen[name]}"
        taken.add(numbered)
        distinct.append(numbered)
    return distinct


def _header_row(top: np.ndarray, expected: set[str]) -> int:
    """The first row that is as full, as wordy and as like a header as any."""
    filled = top != ""
    body = filled[len(top) // 2 :].mean(axis=0) >= 0.5

    def score(row: np.ndarray) -> int:
        cells = row[body].tolist()
        words = {cell for cell in cells if not READING.fullmatch(cell)}
        known = sum(
            len(word) < 80 and (meaning(word) is not None or fold(word) in expected) for word in words
        )
        row_names = len(cells) > 1 and not cells[0] and all(cell in words for cell in cells[1:])
        return len(cells) - cells.count("") + len(words) + 2 * (known + row_names)

    # The header lies above the data, which have begun once several full rows in a row hold numbers.
    scores, streak = [], 0
    for row in top:
        scores.append(score(row))
        cells = row[body].tolist()
        streak = streak + 1 if all(cells) and any(map(READING.fullmatch, cells)) else 0
        if streak == 12:
            break
    return int(np.argmax(scores))


def _require_aligned(sheet: Sheet, start: int) -> None:
    """A row with more cells than its header has slipped sideways, and its readings with it."""
    width = sheet.lengths[start - 1]
    if not any(column[start - 1].as_py() for column in sheet.columns[1:]):
        return
    for column in sheet.columns[width:]:
        if (row := pc.index(pc.not_equal(column[start:], ""), True).as_py()) >= 0:
            raise Misaligned(
                f"{sheet.where}, row {sheet.lines[start + row]} has more cells than the {width} of the "
                f"header in row {sheet.lines[start - 1]}. Name every column, and put quotes round labels "
                "and numbers that hold the separator."
            )


class Misaligned(ScreenError):
    """The rows do not fit the header, so this may be no table at all."""
