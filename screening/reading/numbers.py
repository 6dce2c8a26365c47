"""Numbers as people and plate readers write them."""

import re
from typing import Literal, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from screening.errors import ScreenError
from screening.reading.cells import text_column
from screening.settings.input import DecimalMark

_MISSING = r"|-+|—|\.|\?+|n/?a|n\.a\.|nan|null|none|<na>|missing|masked|#(n/a|div/0!|value!|num!|ref!|name\?)"
_ABOVE = r"over|ovrflw|ovrflow|ovfl|overflow|#?sat|saturated|> ?(max|u?lo[dq])"
_BELOW = r"under|underflow|bdl|blq|< ?(min|l?lo[dq])"
_EXPONENT = r"(e[+-]?\d+)?"
_PLAIN = rf"[+-]?(\d+\.?\d*|\.\d+){_EXPONENT}"
_WITH_POINT = rf"{_PLAIN}|[+-]?([1-9]\d{{0,2}}([, '’]\d{{3}})+(\.\d*)?|inf|infinity)"
_WITH_COMMA = rf"[+-]?((\d+,?\d*|,\d+){_EXPONENT}|[1-9]\d{{0,2}}([. '’]\d{{3}})+(,\d*)?|inf|infinity)"
_BOUND = r"[<>≤≥]=? ?"

type Numerals = Literal["text", "commas", "stored"]
"""Where cells came from: text, text that has decimal commas elsewhere, or text and stored numbers alike."""

READING = re.compile(f"{_MISSING}|{_ABOVE}|{_BELOW}|({_BOUND})?({_WITH_POINT}|{_WITH_COMMA}) ?%?", re.I)
"""Matches in full any cell that could be a reading, or the lack of one."""


def parse_numbers(column: pd.Series, where: str, decimal: DecimalMark = "auto") -> np.ndarray:
    """The numbers in a column, with NaN where a cell is empty or says NA.

    Args:
        column: Text or numbers, named by its header and indexed by row in the file.
        where: The file, for messages.
        decimal: The decimal mark. By default the column shows it.

    Raises:
        ScreenError: A cell is no number, or could be two.

    Example:
        >>> parse_numbers(pd.Series(["1,5", "NA", "1.234,5"]), "a.csv").tolist()
        [1.5, nan, 1234.5]
    """
    value, censored = parse_readings(column, where, decimal)
    if censored.any():
        _refuse(column, where, censored != 0, "is a limit, not a number. Type a number or leave it empty.")
    return value


def parse_readings(
    column: pd.Series, where: str, decimal: DecimalMark = "auto", numerals: Numerals = "text"
) -> tuple[np.ndarray, np.ndarray]:
    """Like `parse_numbers`, but also gives each cell's censoring: -1 for `<0.1`, 1 for `>5` and for OVER.

    A word such as OVER has no limit of its own, so its value is NaN.
    """
    censored = np.zeros(len(column), np.int64)
    if column.dtype.kind in "fiu":
        return column.to_numpy(float, na_value=np.nan, copy=True), censored
    text = pc.utf8_lower(pa.array(text_column(column).array, pa.large_string()))
    missing = np.zeros(len(column), bool)
    point = _matches(text, _PLAIN)
    if point.all():
        comma = _matches(text, r"[^.]*|[+-]?[1-9]\d{0,2}\.\d{3}")
    else:
        censored += _matches(text, f"{_ABOVE}|[>≥].+")
        censored -= _matches(text, f"{_BELOW}|[<≤].+") & ~_matches(text, "<na>")
        missing = _matches(text, f"{_MISSING}|{_ABOVE}|{_BELOW}")
        text = pc.replace_substring_regex(pc.replace_substring(text, "−", "-"), f"^{_BOUND}", "")
        if (missing | _matches(text, ".*%")).all():
            text = pc.utf8_rtrim(text, " %")
        point, comma = _matches(text, _WITH_POINT), _matches(text, _WITH_COMMA)
        if (unread := ~(point | comma | missing)).any():
            _refuse(column, where, unread, "is not a number. Correct it, or leave the cell empty.")
    comma = _takes_comma(column, where, text, point, comma, decimal, numerals)
    if not pc.all(pc.invert(pc.match_substring_regex(text, "[, '’]"))).as_py() or comma.any():
        swapped = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
        text = pc.replace_substring_regex(pc.if_else(comma, swapped, text), "[, '’]", "")
    return np.array(pc.if_else(missing, "nan", text).cast(pa.float64())), censored


def _takes_comma(
    column: pd.Series,
    where: str,
    text: pa.Array,
    point: np.ndarray,
    comma: np.ndarray,
    decimal: DecimalMark,
    numerals: Numerals,
) -> np.ndarray:
    """Which cells have a decimal comma, given which could be read with a `point` and which with a `comma`."""
    only_point, only_comma = point & ~comma, comma & ~point
    dotted = point & comma & np.asarray(pc.match_substring(text, "."))
    either = dotted | (point & comma & np.asarray(pc.match_substring(text, ",")))
    if decimal == "auto" and only_point.any() != only_comma.any():
        decimal = "comma" if only_comma.any() else "point"
    if decimal == "comma" and numerals == "stored" and dotted.any():
        advice = "stands among numbers typed as text with commas. Store the whole column as numbers."
        _refuse(column, where, dotted, advice)
    if decimal != "auto" or not either.any():
        return only_comma | (either & (decimal == "comma"))
    if numerals == "commas" or only_comma.any() or (either & ~dotted).any() or _like_thousands(text, dotted):
        advice = "could have a decimal mark or a thousands mark. Set decimal to point or to comma."
        _refuse(column, where, either, advice)
    return only_comma


def _like_thousands(text: pa.Array, dotted: np.ndarray) -> bool:
    """Whether cells such as 1.234 sit better among the whole numbers, such as 987, when read as 1234."""
    whole = _matches(text, r"[1-9]\d*")
    if not whole.any():
        return False
    small, large = (np.abs(text.filter(cells).cast(pa.float64())) for cells in (dotted, whole))
    # Whoever writes 987 without decimals also writes 1.23 for 1.230, and would have done so by now.
    return len(small) >= 50 or bool(np.median(large) / np.median(small) > 1000**0.5)


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def _refuse(column: pd.Series, where: str, faulty: np.ndarray, advice: str) -> NoReturn:
    first = int(faulty.argmax())
    place = f" in column '{column.name}'" if column.name is not None else ""
    raise ScreenError(f"{where}, row {column.index[first]}: '{str(column.iloc[first])[:60]}'{place} {advice}")
