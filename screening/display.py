"""How a result shows itself: a sentence and its table, in a terminal or in Jupyter."""

from abc import ABC, abstractmethod
from html import escape

import pandas as pd

ROWS_SHOWN = 12


def as_html(table: pd.DataFrame, sentence: str = "", *, rows: int = 60, numbers: str = "{:.3g}") -> str:
    """A table for Jupyter, cut to its first and last `rows`, in which every label stays text."""
    above = f"<p>{escape(sentence)}</p>" if sentence else ""
    shown = table.to_html(index=False, border=0, max_rows=rows, float_format=numbers.format)
    return no_maths(above + shown)


def no_maths(html: str) -> str:
    """Keep MathJax from reading dollar signs in a label as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


class Tabular(ABC):
    @abstractmethod
    def table(self) -> pd.DataFrame:
        """The result as a new DataFrame."""

    @abstractmethod
    def summary(self) -> str:
        """What was found, in a sentence or two."""

    def __repr__(self) -> str:
        shown = self.table().to_string(max_rows=ROWS_SHOWN, index=False, float_format="{:.4g}".format)
        return f"{self.summary()}\n{shown}"

    def _repr_html_(self) -> str:
        return as_html(self.table(), self.summary(), rows=ROWS_SHOWN, numbers="{:.4g}")
