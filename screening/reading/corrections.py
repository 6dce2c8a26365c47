"""What is done to readings before analysis: exclusions, limits, blanks and division."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from screening.errors import ScreenError, suggestion
from screening.reading.rows import Ledger, fault, group_codes, some
from screening.reading.wells import locate_well
from screening.settings.input import Exclusion

# A divisor must stand this many standard deviations of the blanks above them: the usual limit of detection.
DETECTION_SDS = 3
_MAD_TO_SD = 1.4826
# Among this many distinct readings, a last one this many times as common as those before it is a limit.
DISTINCT, PILE = 20, 5


def excluded(rows: pd.DataFrame, exclusion: Exclusion) -> np.ndarray:
    """The rows that match. A name that matches nothing is an error, or a typo would keep a bad well in."""
    about = f"The exclusion '{exclusion.reason}'"
    match = np.ones(len(rows), bool)
    for role in ("batch", "replicate", "candidate"):
        if wanted := getattr(exclusion, role):
            _require_labels(wanted, rows[role][match], f"{about} matches no {role}")
            match &= rows[role].isin(wanted).to_numpy()
    row, column = rows["row"].to_numpy(), rows["column"].to_numpy()
    in_wells = np.full(len(rows), not exclusion.well)
    for text in (part for wells in exclusion.well for part in wells.split(",")):
        corners = [locate_well(name.strip()) for name in re.split(r"(?<=\d)\s*[:–-]", text)]
        if None in corners or len(corners) > 2:
            raise ScreenError(f"{about}: '{text}' is neither a well, as in B07, nor a block, as in A01:H02.")
        (top, left), (bottom, right) = np.min(np.array(corners), 0), np.max(np.array(corners), 0)
        block = match & (top <= row) & (row <= bottom) & (left <= column) & (column <= right)
        if not block.any():
            raise ScreenError(f"{about} matches no reading in {text.strip()}. Check its wells and its batch.")
        in_wells |= block
    return match & in_wells


def _require_labels(wanted: Sequence[str], labels: pd.Series, complaint: str) -> None:
    known = labels.unique().tolist()
    for label in wanted:
        if label not in known:
            known = list(filter(None, known))
            there = f" There are {some(known)}." if known else " The screen has none."
            raise ScreenError(f"{complaint} '{label}'.{suggestion(label, known)}{there}")


def with_limits(value: np.ndarray, censored: np.ndarray, plate: np.ndarray) -> np.ndarray:
    """Give each OVER the highest value on its plate, and each UNDER the lowest: what it is known to pass.

    Example:
        >>> with_limits(np.array([2, 5, np.nan, 9]), np.array([0, 0, 1, 0]), np.array([0, 0, 0, 1])).tolist()
        [2.0, 5.0, 5.0, 9.0]
    """
    measured = np.where(np.isfinite(value), value, np.nan)
    for side, extreme in ((1, np.fmax), (-1, np.fmin)):
        open_ended = np.isnan(value) & (censored == side)
        if open_ended.any():
            limit = np.full(plate.max() + 1, np.nan)
            extreme.at(limit, plate, measured)
            limit[np.isnan(limit)] = extreme.reduce(limit)
            value = np.where(open_ended, limit[plate], value)
    return value


def piled_up(ledger: Ledger, controls: Sequence[str]) -> np.ndarray:
    """The highest readings, if so many tie there that they were cut off.

    A coarse score ties everywhere, and readings that were divided by a control's tie in that label alone.
    """
    rows = ledger.rows
    value = rows["value"].to_numpy()
    used = ledger.kept & np.isfinite(value) & (rows["censored"].to_numpy() == 0)
    tied = used & (value == value[used].max(initial=-np.inf))
    if tied.sum() >= PILE and rows["candidate"][tied].nunique() > 2:
        counts = np.unique(value[used], return_counts=True)[1]
        if len(counts) >= DISTINCT and counts[-1] >= PILE * counts[-PILE - 1 : -1].max():
            reference = rows["candidate"].isin(controls[:1]).to_numpy()
            # A reference that always reads the ceiling is what the readings were scaled to.
            return tied if (reference & used & ~tied).any() else tied & ~reference
    return np.zeros(len(rows), bool)


def blank_wells(ledger: Ledger, labels: Sequence[str]) -> np.ndarray:
    _require_labels(labels, ledger.rows["candidate"], "The blank setting matches no label")
    return ledger.rows["candidate"].isin(labels).to_numpy() & ledger.kept


def less_blank(
    ledger: Ledger, blank: np.ndarray, name: str, censored: np.ndarray
) -> tuple[np.ndarray, float]:
    """The column `name` less the median blank of its run, or else of its batch; and the blanks' spread.

    A limit moves with the readings, so censoring stays as it is.
    """
    rows = ledger.rows
    value = rows[name].to_numpy()
    blank = blank & np.isfinite(value)
    level, unmeasured = np.full(len(rows), np.nan), np.zeros(len(rows))
    for group in (group_codes(rows, "batch", "replicate"), group_codes(rows, "batch")):
        blanks = pd.DataFrame({"level": value[blank], "censored": censored[blank] != 0}).groupby(group[blank])
        lacking = np.isnan(level)
        level[lacking] = blanks["level"].median().reindex(group[lacking])
        unmeasured[lacking] = blanks["censored"].mean().reindex(group[lacking])
    if (bare := np.isnan(level) & ledger.kept).any():
        raise fault(
            rows, bare, "this reading's batch has no blank to subtract. Name one, or exclude the batch."
        )
    if (limits := (unmeasured >= 0.5) & blank).any():
        raise fault(
            rows,
            limits,
            "the blanks here are limits, not readings, so they cannot be subtracted. Unset blank.",
        )
    corrected = value - level
    # The median itself deviates by nothing, which says nothing about the spread.
    deviations = np.abs(corrected[blank & (corrected != 0)])
    return corrected, _MAD_TO_SD * float(np.median(deviations)) if len(deviations) else 0.0


def divided(ledger: Ledger, name: str, blank_sd: float) -> tuple[np.ndarray, np.ndarray]:
    """Each value over its divisor, and the ratio's censoring. Ratios that mean nothing are left out."""
    value, censored, divisor, divisor_censored = (
        ledger.rows[column].to_numpy() for column in ("value", "censored", "divisor", "divisor_censored")
    )
    ledger.leave_out(~np.isfinite(divisor), f"no reading of {name} to divide by")
    too_low = (divisor <= DETECTION_SDS * blank_sd) | (divisor_censored < 0)
    ledger.leave_out(too_low, f"{name} is too near {'the blank' if blank_sd else 'zero'} to divide by")
    # A divisor above its limit puts the ratio nearer to zero than it seems.
    pull = -divisor_censored * np.sign(np.nan_to_num(value)).astype(np.int64)
    ledger.leave_out(pull * censored < 0, f"both the reading and {name} are out of range")
    return value / np.where(ledger.kept, divisor, np.nan), np.sign(censored + pull)
