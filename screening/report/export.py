"""Tables of results as CSV files and workbooks, in which no label can become a formula."""

import codecs
import csv
import io
import re
from itertools import chain, count
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from screening.files import replacing

SHEET_ROWS, CELL_LETTERS = 1_048_575, 32_767
_FORMULA = r"\s*[=+\-@]|[\t\r]"
_HARMLESS = r"[+\-/]+|[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"


def write_csv(frame: pd.DataFrame, path: Path | str) -> None:
    """Write `frame`, and its index if that has a name, as UTF-8.

    Text that a spreadsheet would compute, such as `=A1` or `+IPTG`, gets an apostrophe in front.
    """
    names, columns = _columns(frame)
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(_defused(pd.Series(names, dtype=str)))
    table = pa.table([pa.array(_defused(column)) for column in columns], names=names)
    body = io.BytesIO()
    pyarrow.csv.write_csv(table, body, pyarrow.csv.WriteOptions(include_header=False))
    content = header.getvalue().encode() + body.getvalue()
    with replacing(Path(path)) as scratch:
        # Excel needs the mark to show accents; some other programs trip on it, so plain files go without.
        scratch.write_bytes(content if content.isascii() else codecs.BOM_UTF8 + content)


def write_workbook(frames: dict[str, pd.DataFrame], path: Path | str) -> None:
    """Write a sheet for each frame, with labels stored as text exactly as they are.

    Rows past Excel's limit continue on further sheets, and a text past its limit is cut there.
    """
    from rustpy_xlsxwriter import FastExcel

    content = io.BytesIO()
    book = FastExcel(content).format(bold_headers=True, inf_value="inf").freeze(row=1, col=1)
    titles: set[str] = set()
    for title, frame in frames.items():
        names, columns = _columns(frame)
        columns = [column.str[:CELL_LETTERS] if column.dtype == "str" else column for column in columns]
        table = pa.table([pa.array(column) for column in columns], names=names)
        widths = [_width(name, column) for name, column in zip(names, columns, strict=True)]
        for start in range(0, max(len(table), 1), SHEET_ROWS):
            rows = table.slice(start, SHEET_ROWS)
            book.sheet(_new_title(title, titles), rows, column_widths=widths, autofilter=True)
    book.save()
    with replacing(Path(path)) as scratch:
        scratch.write_bytes(content.getvalue())


def _new_title(wanted: str, taken: set[str]) -> str:
    """A sheet name that Excel allows, and that is not yet `taken` in any case."""
    stem = re.sub(r"[\[\]:*?/\\']", " ", wanted).strip() or "Sheet"
    titles = chain([stem[:31]], (f"{stem[:26]} {number}" for number in count(2)))
    title = next(title for title in titles if title.lower() not in taken)
    taken.add(title.lower())
    return title


def _width(name: str, column: pd.Series) -> float:
    longest = column.str.len().max() if column.dtype == "str" and column.notna().any() else 0
    return float(min(max(len(name) + 4, longest + 2, 11), 60))


def _columns(frame: pd.DataFrame) -> tuple[list[str], list[pd.Series]]:
    """The names and the columns, each of numbers, truth values or text."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [column.infer_objects() for _, column in frame.items()]
    return list(map(str, frame.columns)), [c if c.dtype.kind in "biuf" else c.astype(str) for c in columns]


def _defused(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biuf":
        return column
    return column.mask(column.str.match(_FORMULA) & ~column.str.fullmatch(_HARMLESS), "'" + column)
