"""How a result shows itself: a sentence and its table, in a terminal or in Jupyter."""

from abc import ABC, abstractmethod
from dataclasses import fields
from html import escape
from typing import Any

import numpy as np
import pandas as pd

ROWS_SHOWN = 12


class Tabular(ABC):
    @abstractmethod
    def table(self) -> pd.DataFrame:
        """The result as a new DataFrame."""

    @abstractmethod
    def summary(self) -> str:
        """What was found, in a sentence or two."""

    def __repr__(self) -> str:
        return f"{self.summary()}\n{self.table().to_string(**_LAYOUT)}"

    def _repr_html_(self) -> str:
        # The classes keep MathJax from reading dollar signs in a label as mathematics.
        shown = f"<p>{escape(self.summary())}</p>{self.table().to_html(escape=True, border=0, **_LAYOUT)}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{shown}</div>'


_LAYOUT: dict[str, Any] = {"max_rows": ROWS_SHOWN, "index": False, "float_format": "{:.4g}".format}


def read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def freeze(result: Any) -> None:
    """Make every array of a dataclass read-only."""
    for field in fields(result):
        if isinstance(value := getattr(result, field.name), np.ndarray):
            read_only(value)
