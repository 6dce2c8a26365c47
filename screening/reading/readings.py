"""What every reader returns."""

from dataclasses import dataclass

import pandas as pd

PLACE = ["file", "line", "candidate", "batch", "replicate", "well"]
UNNAMED_WELL, SUMMARY_ROW = "no candidate", "a summary of other rows"
"""The reasons in `Readings.left_out` that the checks tell apart from the rest."""
FIRST_ROUND = "Round 1"
"""The name for a batch or a library that had none, once it needs one."""
EMPTY_WELL = "(empty)"
"""The name of a well that holds nothing. Its reading is no part of the screen."""


@dataclass(frozen=True)
class Source:
    name: str
    sha256: str


@dataclass(frozen=True)
class Readings:
    """A screen's readings, before any scale is chosen.

    Attributes:
        wells: A row a reading. Text columns `file`, `candidate`, `batch`, `replicate`, `well` and `library`
            (empty where the data have none); `line` in the file; plate `row` and `column` from zero (-1
            without a well); a finite `value`; and `censored`, which is -1 where the truth lies below
            `value`, 1 where it lies above, and otherwise 0.
        left_out: A row for each reading not used: the `PLACE` columns and a `reason`.
        annotations: Other columns that describe a candidate, indexed by its label.
        columns: The user's column name for each role that has one, such as `{"value": "TIR"}`.
        sources: Each file read.
        notes: Sentences on the choices made while reading.
    """

    wells: pd.DataFrame
    left_out: pd.DataFrame
    annotations: pd.DataFrame
    columns: dict[str, str]
    sources: tuple[Source, ...]
    notes: tuple[str, ...]
