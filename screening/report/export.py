"""Tables of results as CSV files and workbooks, in which no label can become a formula."""

import codecs
import csv
import io
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from screening.errors import ScreenError

SHEET_ROWS = 1_048_575
_FORMULA = r"\s*[=+\-@]|[\t\r]"
_HARMLESS = r"[+\-/]+|[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except PermissionError:
        raise ScreenError(f"{path} cannot be written. Close it if it is open, or write elsewhere.") from None
    finally:
        scratch.unlink(missing_ok=True)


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
    """Write a sheet for each frame, with labels stored as text exactly as they are."""
    import xlsxwriter

    with replacing(Path(path)) as scratch, xlsxwriter.Workbook(scratch, {"constant_memory": True}) as book:
        for title, frame in frames.items():
            names, columns = _columns(frame)
            sheet = book.add_worksheet(title)
            for number, name in enumerate(names):
                sheet.write_string(0, number, name)
            writers = [
                {"b": sheet.write_boolean, "O": sheet.write_string}.get(column.dtype.kind, sheet.write_number)
                for column in columns
            ]
            cells = [c.replace([np.inf, -np.inf], np.nan).to_numpy(object, na_value=None) for c in columns]
            for row, values in enumerate(zip(*cells, strict=True), 1):
                for number, value in enumerate(values):
                    if value is not None:
                        writers[number](row, number, value)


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
