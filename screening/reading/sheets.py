"""Any table file as sheets of text cells, before anything is known about what they hold."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes

from screening.errors import ScreenError, suggestion
from screening.reading.cells import cell_text, fold, text_column, tidy
from screening.reading.limits import require_few_lines, require_modest_workbook, require_size
from screening.reading.numbers import Numerals

_UNICODE = ["utf_8", "utf_16"]
_DELIMITERS = "\t;,|"
_WHOLE_CELL = re.compile(r"[^\t;,|]*|[-+<> ]*[\d. ]+,\d+([eE][-+]?\d+)?")
_DECIMAL_COMMA = r"^-?(0,\d+|\d+,(\d\d?|\d{4,}))$"
_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of a text file, or of one sheet of a workbook, that hold anything.

    Attributes:
        name: The sheet's name; empty unless the workbook has several.
        where: The file and the sheet, for messages.
        columns: Text, with an entry for each of `lines`.
        lines: Each row's number in the file, from one.
        lengths: How many cells each row had in the file.
        typed: Whether the file can store numbers as numbers.
        header: The column names, where the format keeps them apart from the rows.
        encoding: That of a text file.
    """

    name: str
    where: str
    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    lengths: np.ndarray
    typed: bool
    header: list[str] | None = None
    encoding: str = ""

    @cached_property
    def numerals(self) -> Numerals:
        """What the sheet as a whole says about a cell such as 1.234."""
        if self.typed:
            return "stored"
        top = pa.chunked_array(
            [chunk for column in self.columns for chunk in column[:200].chunks], pa.large_string()
        )
        return "commas" if pc.any(pc.match_substring_regex(top, _DECIMAL_COMMA)).as_py() else "text"

    def cells(self, rows: int | None = None) -> np.ndarray:
        """The first `rows` rows, or all, as a matrix of strings."""
        return np.column_stack([column[:rows].to_numpy() for column in self.columns])


def read_sheets(
    path: Path, wanted: Sequence[str] = (), encoding: str | None = None, where: str | None = None
) -> list[Sheet]:
    """The `wanted` sheets of a file, or all visible ones that are not empty. Its content tells its format."""
    where = where or path.name
    if not path.is_file():
        near = suggestion(path.name, (file.name for file in islice(path.parent.glob("*"), 2000)))
        fault = "is a folder. Name the files in it." if path.is_dir() else f"does not exist.{near}"
        raise ScreenError(f"{path} {fault}")
    require_size(where, size=path.stat().st_size)
    with path.open("rb") as file:
        magic = file.read(4)
    if magic in (_ZIP, _OLD_EXCEL):
        sheets = _read_workbook(path, where, wanted, zipped=magic == _ZIP)
    else:
        sheets = [_read_parquet(path, where) if magic == _PARQUET else _read_text(path, where, encoding)]
    sheets = [sheet for sheet in sheets if len(sheet.lines)]
    if not sheets:
        raise ScreenError(f"{where} is empty. Save or export it again.")
    return sheets


def _read_text(path: Path, where: str, encoding: str | None) -> Sheet:
    require_few_lines(path, where)
    # Left to choose freely, the detector takes short Western files for Korean ones.
    matches = from_bytes(
        path.read_bytes(),
        cp_isolation=[*_UNICODE, encoding or "cp1252"],
        threshold=10,
        preemptive_behaviour=False,
        enable_fallback=False,
    )
    decoded = min(matches, key=lambda match: match.encoding not in _UNICODE, default=None)
    if decoded is None or re.match(r"\s*<(\?xml|html|!doctype|table)|%PDF|\x1f", str(decoded)[:99], re.I):
        raise ScreenError(
            f"{where} is not a workbook, Parquet or a table of {encoding or 'Unicode or Western'} text. "
            "Save it as xlsx or as CSV UTF-8, or name its encoding, such as shift_jis, in that setting."
        )
    text = str(decoded)
    reader = _records(text, _delimiter(text[:30_000]))
    try:
        columns, lines, lengths = _gather(reader, where)
    except csv.Error:
        raise _open_quote(where, reader.line_num) from None
    if len(lines) and reader.line_num > lines[-1]:
        # An open quote swallows the rows up to the next quote, so a cell has a line as wide as the table.
        gaps = min(max(int(np.median(lengths)) - 1, 1), 99)
        whole_row = f"[\r\n]([^\r\n]*[{reader.dialect.delimiter}]){{{gaps}}}"
        for column in columns:
            if (row := pc.index(pc.match_substring_regex(column, whole_row), True).as_py()) >= 0:
                raise _open_quote(where, lines[row])
    return Sheet("", where, columns, lines, lengths, typed=False, encoding=decoded.encoding)


def _open_quote(where: str, line: int) -> ScreenError:
    return ScreenError(f'{where}: a quote (") at or before row {line} is never closed. Close or remove it.')


def _records(text: str, delimiter: str) -> Any:
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _delimiter(sample: str) -> str:
    """The one that leaves the most whole cells. A decimal comma does not break a cell."""

    def whole_cells(delimiter: str) -> int:
        rows = (row for row in islice(_records(sample, delimiter), 120) if len(row) > 1)
        return sum(bool(_WHOLE_CELL.fullmatch(cell)) for row in rows for cell in row)

    present = [delimiter for delimiter in _DELIMITERS if delimiter in sample] or [","]
    return max(present, key=whole_cells) if len(present) > 1 else present[0]


def _gather(rows: Iterable[list[str]], where: str) -> tuple[list[pa.ChunkedArray], np.ndarray, np.ndarray]:
    """Rows of any lengths as columns, without the empty rows, and each row's number and length."""
    parts, counts = [pa.array([], pa.large_string())], [np.zeros(0, np.int64)]
    height = width = 0
    for batch in batched(rows, 512, strict=False):
        counts.append(np.fromiter(map(len, batch), np.int64))
        height, width = height + len(batch), max(width, int(counts[-1].max()))
        require_size(where, rows=height, columns=width)
        parts.append(pa.array(list(chain.from_iterable(batch)), pa.large_string()))
    cells = tidy(pa.concat_arrays([*parts, pa.array([""], pa.large_string())]))
    lengths = np.concatenate(counts)
    starts = np.cumsum(lengths) - lengths
    filled_before = np.append(0, np.cumsum(pc.not_equal(cells, "").to_numpy(), dtype=np.int32))
    kept = np.flatnonzero(filled_before[starts + lengths] > filled_before[starts])
    starts, lengths = starts[kept], lengths[kept]
    columns = [
        cells.take(np.where(column < lengths, starts + column, len(cells) - 1)) for column in range(width)
    ]
    return columns, kept + 1, lengths


def _read_workbook(path: Path, where: str, wanted: Sequence[str], zipped: bool) -> list[Sheet]:
    import python_calamine as calamine

    try:
        if zipped:
            require_modest_workbook(path, where)
        # From the open file, since readers save xlsx under the name of xls.
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
            visible = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
            names = [_sheet_named(name, [sheet.name for sheet in sheets], where) for name in wanted]
            merges = not zipped or not zipfile.Path(path, "content.xml").exists()
            found = [
                (name, *_gather(_sheet_rows(book.get_sheet_by_name(name, load_merged_cells=merges)), where))
                for name in dict.fromkeys(names or visible)
            ]
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ScreenError(
            f"{where} cannot be opened as a workbook ({error}). Save it again, without a password."
        ) from None
    several = bool(wanted) or sum(len(lines) > 0 for _, _, lines, _ in found) > 1
    return [
        Sheet(name * several, f"{where}, sheet {name}" if several else where, columns, lines, lengths, True)
        for name, columns, lines, lengths in found
    ]


def _sheet_named(name: str, names: list[str], where: str) -> str:
    for other in names:
        if fold(other) == fold(name):
            return other
    raise ScreenError(f"{where} has no sheet '{name}'. Its sheets are: {', '.join(names)}.")


def _sheet_rows(sheet: Any) -> Iterator[list[str]]:
    import python_calamine as calamine

    rows = sheet.to_python(skip_empty_area=False)
    try:
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotLoaded, calamine.MergedCellsNotSupported:
        merged = []
    # A merged cell speaks for every row and column that it covers.
    for (top, left), (bottom, right) in merged:
        for row in rows[top : bottom + 1]:
            row[left : right + 1] = rows[top][left : left + 1] * len(row[left : right + 1])
    return ([] if row.count("") == len(row) else list(map(cell_text, row)) for row in rows)


def _read_parquet(path: Path, where: str) -> Sheet:
    import pyarrow.parquet as pq

    try:
        about = pq.read_metadata(path)
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        require_size(f"{where}, unpacked,", size=size, rows=about.num_rows, columns=about.num_columns)
        with pq.ParquetFile(path) as file:
            plain = pa.schema(
                field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
                for field in file.schema_arrow
            )
            batches, size = [], 0
            for batch in file.iter_batches(4096):
                batches.append(batch.cast(plain))
                require_size(f"{where}, unpacked,", size=(size := size + batches[-1].nbytes))
            table = pa.Table.from_batches(batches, plain)
    except (pa.ArrowException, OSError) as error:
        raise ScreenError(f"{where} cannot be opened as Parquet ({error}). Write it again.") from None
    flat = [field.name for field in table.schema if not pa.types.is_nested(field.type)]
    names = [name for name in flat if not name.startswith("__index_level_")]
    columns = [
        pa.chunked_array(pa.array(text_column(_series(table[name])).array, pa.large_string()))
        for name in names
    ]
    lines = np.arange(table.num_rows) + 2
    return Sheet("", where, columns, lines, np.full(len(lines), len(names)), typed=True, header=names)


def _series(column: pa.ChunkedArray) -> pd.Series:
    numeric = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    return (column.cast(pa.large_string()) if numeric else column).to_pandas()
