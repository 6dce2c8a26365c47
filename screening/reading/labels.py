"""Checks that labels, and the runs they form, mean what they seem to."""

import re

import numpy as np
import pandas as pd

from screening.errors import ScreenError
from screening.reading.cells import fold
from screening.reading.rows import fault, group_codes, place
from screening.reading.wells import MAX_COLUMNS, MAX_ROWS

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mrz|mär|okt|dez)"
_DATE = re.compile(
    rf"\d\d?[-. ]+{_MONTH}(-\d\d)?|{_MONTH}-\d\d|(19|20)\d\d-[01]\d-[0-3]\d|\d\d?[/.]\d\d?[/.](19|20)\d\d",
    re.I,
)
_DITTO_MARKS = ['"', '""', "''", "“", "”", "″", "〃", '-"-', "ditto", "Ditto"]


def respellings(rows: pd.DataFrame, role: str, merge: bool) -> dict[str, str]:
    """For labels that differ only in case or spacing, the commonest spelling. Unless `merge`, an error."""
    spellings: dict[str, list[str]] = {}
    for label in rows[role].unique().tolist():
        spellings.setdefault(fold(label), []).append(label)
    alike = [labels for folded, labels in spellings.items() if folded and len(labels) > 1]
    if alike and not merge:
        first, second = (int((rows[role] == label).argmax()) for label in alike[0][:2])
        raise ScreenError(
            f"{place(rows, second)}: the {role} '{alike[0][1]}' is spelled '{alike[0][0]}' in "
            f"{place(rows, first)}. Correct one, or set labels to merge if they are the same, "
            "or to keep if they are not."
        )
    counts = rows[role].value_counts().to_dict() if alike else {}
    usual = [max(sorted(labels), key=counts.__getitem__) for labels in alike]
    return {
        label: best for labels, best in zip(alike, usual, strict=True) for label in labels if label != best
    }


def require_no_dates(rows: pd.DataFrame) -> None:
    """Spreadsheets turn SEPT2 and MARCH1 into dates, and may so join two genes under one label."""
    labels = list(filter(None, rows["candidate"].unique().tolist()))
    dates = list(filter(_DATE.fullmatch, labels))
    if 0 < len(dates) < len(labels):
        raise fault(
            rows,
            (rows["candidate"] == dates[0]).to_numpy(),
            "the candidate '{candidate}' is a date. Spreadsheets do that to names such as SEPT2 and MARCH1. "
            "Restore the name in a column formatted as text, or set labels to keep.",
        )


def require_written_out(rows: pd.DataFrame) -> None:
    """People write a name once, and leave ditto marks or empty cells under it."""
    remedy = "Write the name in every row (in a spreadsheet, fill down), or set labels to keep."
    for role in ("candidate", "batch", "replicate", "library"):
        if (ditto := rows[role].isin(_DITTO_MARKS).to_numpy()).any():
            raise fault(rows, ditto, f"the {role} is a ditto mark. {remedy}")
    unnamed = (rows["candidate"] == "").to_numpy()
    if not unnamed.any():
        return
    # On a plate, a reading without a name is an empty well, unless nothing in its run has a name.
    run = group_codes(rows, "batch", "replicate")
    empty_well = (rows["row"].to_numpy() >= 0) & np.isin(run, run[~unnamed])
    under_a_name = np.append(False, unnamed[1:] & ~unnamed[:-1]) & ~empty_well
    if under_a_name.sum() > max(2, (~unnamed).sum() / 2):
        raise fault(
            rows, under_a_name, f"this reading has no candidate, like the one under most names. {remedy}"
        )


def repeats(rows: pd.DataFrame) -> list[str]:
    """Refuse readings that would count twice; and note wells that a run uses twice for other reasons."""
    run = group_codes(rows, "batch", "replicate")
    if rows["file"].nunique() > 1:
        _require_separate_runs(rows, run)
    placed = rows["row"].to_numpy() >= 0
    if not placed.any():
        return []
    well = (run * MAX_ROWS + rows["row"].to_numpy()) * MAX_COLUMNS + rows["column"].to_numpy()
    shared = pd.Index(np.where(placed, well, -1 - np.arange(len(rows)))).duplicated(keep=False)
    if not shared.any():
        return []
    twice = rows[shared].assign(at=well[shared])
    again = twice.duplicated(["at", "candidate"], keep=False).to_numpy()
    copied = twice.duplicated(["at", "candidate", "value"]).to_numpy()
    if copied.any() or again.sum() > placed.sum() / 2:
        second = int((copied if copied.any() else twice.duplicated(["at", "candidate"]).to_numpy()).argmax())
        one = twice.iloc[second]
        first = ((twice["at"] == one["at"]) & (twice["candidate"] == one["candidate"])).argmax()
        raise ScreenError(
            f"{place(twice, second)}: '{one['candidate']}' was already read in this well of this run, in "
            f"{place(twice, first)}. Keep one reading a well, or set batch and replicate to the columns that "
            "tell the plates apart. If these are separate measurements, set well to none."
        )
    return [
        f"Some wells occur more than once in a run, first in {place(twice, 0)}. If a run spans several "
        "plates, make each plate a batch."
    ]


def _require_separate_runs(rows: pd.DataFrame, run: np.ndarray) -> None:
    """Two files that both call their plate 1 and hold the same candidates are not one run."""
    cells = pd.DataFrame(
        {"run": run, "label": group_codes(rows, "candidate"), "file": group_codes(rows, "file")}
    )
    distinct = cells.drop_duplicates()
    again = distinct.duplicated(["run", "label"])
    overlap = again.groupby([distinct["run"], distinct["file"]]).transform("mean") > 0.5
    if (clashes := again & overlap).any():
        second = clashes.idxmax()
        first = (run == run[second]).argmax()
        raise ScreenError(
            f"{place(rows, second)} repeats the batch, the replicate and the candidates of "
            f"{place(rows, first)}. If each file or sheet is a run of its own, set replicate to file; if it "
            "is a batch of its own, add +file to the batch column's name. Otherwise give only one of them."
        )
