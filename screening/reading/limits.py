"""How much input is accepted, and checks that refuse more before it fills the memory."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from string import ascii_letters, digits

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from screening.errors import ScreenError

MAX_BYTES = 1_000_000_000
"""For a file, and for what a workbook or a Parquet file unpacks to."""
MAX_ROWS = 5_000_000
"""For the rows of a file, and for the readings of a screen."""
MAX_CELLS = 50_000_000
"""For the rectangle from a sheet's first cell to its last filled one."""

_BLOCK = 1 << 23
_XLSX_FILLED_CELL = re.compile(rb"""c (?:[^>]*? )??r=["']([A-Za-z]+\d+)[^>]*+(?<!/)>""")
_XLSX_TEXT = re.compile(rb"<(?:\w+:)?si[ >/]")
_XLSX_TEXT_USE = re.compile(rb"""t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d{1,9})<""")
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(?=[\s>/])([^>]*)>")
_ODS_REPEAT = re.compile(rb"""-repeated=["'](\d+)""")


def require_size(where: str, *, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    """Refuse input of `size` bytes, or of `rows` by `columns` cells, if that is past a limit."""
    if size > MAX_BYTES:
        raise ScreenError(
            f"{where} holds more than the limit of {MAX_BYTES // 10**6:,} MB. "
            "Remove the sheets and columns that the analysis does not need, or split it."
        )
    if rows > MAX_ROWS:
        raise ScreenError(f"{where} has more than the limit of {MAX_ROWS:,} rows. Analyse it in parts.")
    if rows * columns > MAX_CELLS:
        raise ScreenError(
            f"{where} spans {rows:,} rows by {columns:,} columns, past the limit of {MAX_CELLS:,} cells. "
            "Delete stray cells far from the data, and columns that the analysis does not need."
        )


def require_few_lines(path: Path, where: str) -> None:
    feeds = returns = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            feeds, returns = feeds + block.count(b"\n"), returns + block.count(b"\r")
            require_size(where, rows=max(feeds, returns))


def require_modest_workbook(path: Path, where: str) -> None:
    """Measure a zipped workbook as a stream, since its reader fills a dense rectangle for each sheet."""
    with zipfile.ZipFile(path) as archive:
        require_size(f"{where}, unpacked,", size=sum(member.file_size for member in archive.infolist()))
        names = archive.namelist()
        if any(name.endswith("workbook.bin") for name in names):
            raise ScreenError(f"{where} is a binary workbook. Save it as xlsx or CSV.")
        if "content.xml" in names:
            _measure_ods(_blocks(archive, "content.xml", b"<table:"), where)
        else:
            _measure_xlsx(archive, where)


def _blocks(archive: zipfile.ZipFile, name: str, boundary: bytes) -> Iterator[bytes]:
    """A member in pieces that each end just before a `boundary`."""
    rest = b""
    with archive.open(name) as member:
        while block := member.read(_BLOCK):
            block = rest + block
            cut = block.rfind(boundary)
            cut = cut if cut > 0 else len(block)
            yield block[:cut]
            rest = block[cut:]
    yield rest


def _measure_xlsx(archive: zipfile.ZipFile, where: str) -> None:
    # A text is stored once, and copied into each cell that uses it.
    lengths = [0]
    for name in archive.namelist():
        if name.lower().endswith("sharedstrings.xml"):
            for block in _blocks(archive, name, b"<si>"):
                carried, *texts = _XLSX_TEXT.split(block)
                lengths[-1] += len(carried)
                lengths.extend(map(len, texts))
                require_size(where, rows=len(lengths) // 2)
    length = np.array([*lengths[1:], 0])
    copied = cells = 0
    for name in archive.namelist():
        if "sheets/" not in name.lower():
            continue
        rows = columns = 0
        for block in _blocks(archive, name, b"<row"):
            names = pa.array(_XLSX_FILLED_CELL.findall(block), pa.string())
            letters = pc.unique(pc.ascii_rtrim(names, digits)).to_pylist()
            numbers = pc.unique(pc.ascii_ltrim(names, ascii_letters)).to_pylist()
            rows, columns = max([rows, *map(int, numbers)]), max([columns, *map(_column_number, letters)])
            require_size(where, rows=rows, columns=columns)
            # Counting is slow, and needless while even the longest text in every cell would fit.
            if length.max() * rows * columns > MAX_BYTES // len(archive.namelist()):
                uses = np.array(_XLSX_TEXT_USE.findall(block)).astype(int)
                copied += length.take(uses, mode="clip").sum()
                require_size(f"{where}, unpacked,", size=copied)
        cells += rows * columns
        require_size(f"{where}, over its sheets,", rows=cells // max(columns, 20), columns=max(columns, 20))


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _measure_ods(blocks: Iterator[bytes], where: str) -> None:
    row = column = rows = columns = 0
    for block in blocks:
        for tag, attributes in _ODS_TAG.findall(block):
            repeat = _ODS_REPEAT.search(attributes)
            count = int(repeat[1]) if repeat else 1
            if tag == b"table":
                row = rows
            elif tag == b"table-row":
                row, column = row + count, 0
            else:
                column += count
                if b"value" in attributes:
                    rows, columns = row, max(columns, column)
        require_size(where, rows=rows, columns=columns)
