"""The one table helper: a Markdown table serves HTML and PDF alike."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from screening.checks.wording import number
from screening.report.page.text import Markdown, escape

MOST_ROWS = 40
_FIGURE = re.compile(r"[<>+−-]?[\d.,]+(e[+-]?\d+)?[%×]?( \(?(to )?.*\d.*)?|–")


def table(
    frame: pd.DataFrame,
    label: str | None = None,
    caption: str = "",
    formats: Mapping[str, Callable[[Any], str]] | None = None,
    most: int = MOST_ROWS,
) -> Markdown:
    """A table of `frame`, without its index. Headers and cells stay text unless they are `Markdown`.

    Args:
        frame: Its column names are the headers. The first column is set left, and columns of figures right.
        label: Such as "tbl-leaders", for cross-references. A table without one has no caption.
        caption: What the table shows.
        formats: A function for each column that should not get three significant digits.
        most: Further rows are left off, and the caption says so.

    Example:
        >>> print(table(pd.DataFrame({"Name": ["a|b"], "Wells": [1200]})))
        | Name | Wells |
        |:--|--:|
        | a&#124;b | 1,200 |
    """
    headers, rules = [], []
    columns: list[list[str]] = []
    for name, values in frame.head(most).items():
        write = (formats or {}).get(str(name), _cell)
        cells = ["–" if pd.isna(value) else write(value) for value in values.tolist()]
        is_figures = values.dtype.kind in "iuf" or (bool(columns) and all(map(_FIGURE.fullmatch, cells)))
        headers.append(name)
        columns.append(cells)
        rules.append("--:" if is_figures else ":--")
    rows = [f"| {' | '.join(map(escape, row))} |" for row in (headers, *zip(*columns, strict=True))]
    body = "\n".join([rows[0], f"|{'|'.join(rules)}|", *rows[1:]])
    cut = f" The first {most:,} of {len(frame):,} rows are shown." if len(frame) > most else ""
    if label is None:
        return Markdown(f"{body}\n\n{cut.strip()}" if cut else body)
    return Markdown(f"::: {{#{label}}}\n{body}\n\n{escape(caption)}{cut}\n:::")


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else number(value).replace("-", "−", value < 0)
