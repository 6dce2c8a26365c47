"""Cells as text, whatever held them."""

import datetime
import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u2060\ufeff]")
_SPACE = re.compile("[\xa0\u2007\u2009\u202f]")


def cell_text(cell: Any) -> str:
    """A typed cell as a spreadsheet shows it: 7.0 is 7, and a day has no time.

    Example:
        >>> cell_text(7.0), cell_text(0.1), cell_text(datetime.datetime(2024, 9, 2))
        ('7', '0.1', '2024-09-02')
    """
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float | np.floating):
        return str(cell).removesuffix(".0")
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime.datetime) else str(cell)


def tidy(text: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    """Text without what no eye can see: outer spaces, control characters, and two spellings of an accent."""
    text = pc.fill_null(text, "")
    odd = pc.invert(pc.ascii_is_printable(text))
    if pc.any(odd).as_py():
        found = pc.unique(text.filter(odd))
        mended = [
            unicodedata.normalize("NFC", _SPACE.sub(" ", _INVISIBLE.sub("", cell)))
            for cell in found.to_pylist()
        ]
        text = pc.coalesce(pa.array(mended, text.type).take(pc.index_in(text, found)), text)
    return pa.chunked_array(pc.utf8_trim_whitespace(text))


def text_column(column: pd.Series) -> pd.Series:
    """Any column as tidy text, in which a missing cell is empty."""
    if isinstance(column.dtype, pd.StringDtype):
        text = pa.array(column.array, pa.large_string())
    elif column.dtype.kind in "iu":
        text = pa.array(column.array).cast(pa.large_string())
    else:
        codes, unique = pd.factorize(column)
        text = pa.array(map(cell_text, unique), pa.large_string()).take(pa.array(codes, mask=codes < 0))
    return pd.Series(pd.array(tidy(text), dtype="str"), column.index, name=column.name)


def fold(text: str) -> str:
    """What is left of a name when case, spacing and a closing full stop are set aside."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
