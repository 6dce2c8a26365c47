"""Readings on their way in, and the account of those that are left out."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from screening.errors import ScreenError
from screening.settings.input import PlateFile

MAP_KEYS = ("batch", "plate", "file", "sheet")
"""What a map of several plates may call a plate by."""


@dataclass(frozen=True)
class Origin:
    """A file to read: its entry in the settings, and a `name` and a `stem` that no other file has."""

    entry: PlateFile
    name: str
    stem: str


@dataclass(frozen=True, eq=False)
class Part:
    """The readings of one table, or of the grids that share a map.

    Attributes:
        rows: The columns of `Readings.wells` but `well`, with `divisor` and `divisor_censored` if asked for.
            A value may still be missing.
        columns: As in `Readings`.
        extras: Columns that might describe a candidate, indexed by each row's candidate; or None.
        map: The map that has yet to name the wells. Then `rows` has a column `by_...` for each of `MAP_KEYS`.
    """

    rows: pd.DataFrame
    columns: dict[str, str]
    notes: list[str]
    extras: pd.DataFrame | None = None
    map: Path | None = None


@dataclass
class Ledger:
    """Why each row is left out. The first reason given stands."""

    rows: pd.DataFrame
    reasons: list[str] = field(default_factory=lambda: [""])

    def __post_init__(self) -> None:
        self.code = np.zeros(len(self.rows), np.int64)

    @property
    def kept(self) -> np.ndarray:
        return self.code == 0

    def leave_out(self, which: np.ndarray, reason: str) -> None:
        self.code[which & self.kept] = len(self.reasons)
        self.reasons.append(reason)


def group_codes(rows: pd.DataFrame, *columns: str) -> np.ndarray:
    """A number from zero for each distinct combination of `columns`."""
    codes = np.zeros(len(rows), np.int64)
    for name in columns:
        own, unique = pd.factorize(rows[name])
        codes = pd.factorize(codes * len(unique) + own)[0]
    return codes


def place(rows: pd.DataFrame, at: int | np.integer) -> str:
    one = rows.iloc[at]
    return f"{one['file']}, row {one['line']}" + f" (well {one['well']})" * bool(one["well"])


def fault(rows: pd.DataFrame, which: np.ndarray, message: str) -> ScreenError:
    """An error at the first row of `which`. The message may use that row's columns, as in `{candidate}`."""
    at = which.argmax()
    return ScreenError(f"{place(rows, at)}: {message.format(**rows.iloc[at])}")


def some(names: list[str], limit: int = 8) -> str:
    """Names in quotes for a message, cut short if they are many."""
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(f"'{name}'" for name in names[:limit]) + rest
