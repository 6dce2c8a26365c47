"""From rows as they were read to `Readings`: each is used, or left out for a reason."""

import re

import numpy as np
import pandas as pd

from screening.errors import ScreenError
from screening.reading import corrections, labels
from screening.reading.cells import fold, text_column
from screening.reading.readings import EMPTY_WELL, PLACE, SUMMARY_ROW, UNNAMED_WELL, Readings, Source
from screening.reading.roles import CENTRES, NONE, SPREADS
from screening.reading.rows import Ledger, Part, fault, group_codes, some
from screening.reading.wells import name_wells
from screening.settings.input import InputSettings

_COLUMNS = [
    "file",
    "line",
    "candidate",
    "batch",
    "replicate",
    "well",
    "library",
    "row",
    "column",
    "value",
    "censored",
]
_NOT_CANDIDATES = [
    spell(word)
    for word in ("blank", "empty", "media", "medium", "buffer")
    for spell in (str.lower, str.title, str.upper)
]
_CONDITION = re.compile(
    r"(dose|conc|concentration|dilution|time ?point|time|day|condition|treatment)(?![a-z])", re.I
)


def settle(part: Part, settings: InputSettings, sources: tuple[Source, ...], notes: list[str]) -> Readings:
    """Check the labels, apply the exclusions and corrections, and account for every reading."""
    rows, notes, columns = part.rows, notes + part.notes, dict(part.columns)
    unnamed = (rows["candidate"] == "").to_numpy()
    void = unnamed & np.isnan(rows["value"].to_numpy()) & (rows["censored"].to_numpy() == 0)
    if (void := void | (rows["candidate"] == EMPTY_WELL).to_numpy()).any():
        rows, unnamed = rows[~void].reset_index(drop=True), unnamed[~void]
    rows["well"] = name_wells(rows["row"].to_numpy(), rows["column"].to_numpy())
    respelled = _check_labels(rows, settings.labels, notes)

    ledger = Ledger(rows)
    for exclusion in settings.exclude:
        ledger.leave_out(corrections.excluded(rows, exclusion), exclusion.reason)
    summaries = [name for name in rows["replicate"].unique().tolist() if fold(name) in CENTRES | SPREADS]
    if summaries:
        ledger.leave_out(rows["replicate"].isin(summaries).to_numpy(), SUMMARY_ROW)
    _set_limits(ledger, settings, notes)
    ledger.leave_out(unnamed, UNNAMED_WELL)
    ledger.leave_out(np.isnan(rows["value"].to_numpy()), "no reading")
    ledger.leave_out(np.isinf(rows["value"].to_numpy()), "the reading is infinite")
    _require_runs(ledger)
    if NONE not in (fold(settings.batch or ""), fold(settings.replicate or "")):
        notes += labels.repeats(rows if ledger.kept.all() else rows[ledger.kept])
    _correct(ledger, settings, columns, notes)

    kept = ledger.kept
    reasons = pd.array(ledger.reasons, dtype="str").take(ledger.code[~kept])
    if not kept.any():
        where = ", ".join(source.name for source in sources[:3]) or "The table"
        why = (
            f"Rows were left out for {some(reasons.unique().tolist())}."
            if len(rows)
            else "Its columns are empty."
        )
        raise ScreenError(
            f"{where}: no reading is left to analyse. {why} Check the candidate and value columns."
        )
    wells = rows[_COLUMNS] if kept.all() else rows.loc[kept, _COLUMNS].reset_index(drop=True)
    left_out = rows.loc[~kept, PLACE].assign(reason=reasons).reset_index(drop=True)
    present = wells["candidate"].unique()
    if odd := sorted(set(_NOT_CANDIDATES).intersection(present.tolist()).difference(settings.control)):
        notes.append(
            f"Ranked like any candidate: {some(odd)}. To leave such wells out, set blank or exclude."
        )
    annotations = _annotations(part.extras, pd.Index(present, name="candidate"), respelled)
    notes += _pooled_conditions(part.extras, annotations, columns)
    return Readings(wells, left_out, annotations, columns, sources, tuple(dict.fromkeys(notes)))


def _check_labels(rows: pd.DataFrame, setting: str, notes: list[str]) -> dict[str, str]:
    """Merge or refuse labels that look alike, and return the candidates' new spellings."""
    merged: dict[str, str] = {}
    if setting == "keep":
        return merged
    labels.require_no_dates(rows)
    labels.require_written_out(rows)
    for role in ("batch", "replicate", "library", "candidate"):
        if merged := labels.respellings(rows, role, merge=setting == "merge"):
            rows[role] = rows[role].map(merged).fillna(rows[role])
            notes.append(f"Merged with a label that differs only in case or spacing: {some(list(merged))}.")
    return merged


def _set_limits(ledger: Ledger, settings: InputSettings, notes: list[str]) -> None:
    rows, saturation = ledger.rows, settings.saturation
    if saturation is not None:
        value, censored = rows["value"].to_numpy(), rows["censored"].to_numpy()
        saturated = (value >= saturation) & np.isfinite(value) | (np.isnan(value) & (censored > 0))
        rows["value"], rows["censored"] = (
            np.where(saturated, saturation, value),
            np.where(saturated, 1, censored),
        )
    elif (tied := corrections.piled_up(ledger, settings.control)).any():
        rows["censored"] = np.where(tied, 1, rows["censored"])
        notes.append(f"So many readings tie at {rows['value'][tied].max():g} that it counts as a ceiling.")
    for name, sides in (("value", "censored"), ("divisor", "divisor_censored")):
        if name in rows and (censored := rows[sides].to_numpy() * ledger.kept).any():
            value = np.where(ledger.kept, rows[name].to_numpy(), np.nan)
            rows[name] = corrections.with_limits(value, censored, group_codes(rows, "batch", "replicate"))
            if name == "value" and (np.isnan(value) & (censored > 0)).any():
                notes.append(
                    "An overflow counts as above the highest reading of its run. "
                    "Set saturation to the reader's top reading for a sharper limit."
                )


def _require_runs(ledger: Ledger) -> None:
    """Where some readings name their batch or replicate, the others of that file cannot go without."""
    rows = ledger.rows
    for role in ("batch", "replicate"):
        empty = (rows[role] == "").to_numpy()
        if (empty & ledger.kept).any() and not empty.all():
            file = group_codes(rows, "file")
            if (lacking := empty & ledger.kept & np.isin(file, file[~empty & ledger.kept])).any():
                raise fault(
                    rows, lacking, f"'{{candidate}}' has no {role}, though other rows do. Fill it in."
                )


def _correct(ledger: Ledger, settings: InputSettings, columns: dict[str, str], notes: list[str]) -> None:
    rows, blank_sd = ledger.rows, 0.0
    if settings.blank:
        blank = corrections.blank_wells(ledger, settings.blank)
        rows["value"], _ = corrections.less_blank(ledger, blank, "value", rows["censored"].to_numpy())
        if settings.divide_by:
            censored = rows["divisor_censored"].to_numpy()
            rows["divisor"], blank_sd = corrections.less_blank(ledger, blank, "divisor", censored)
        ledger.leave_out(blank, "a blank, subtracted from the other wells")
        notes.append(f"The median of the {some(list(settings.blank))} wells was subtracted from their run.")
    if settings.divide_by:
        divisor = columns.pop("divide_by")
        rows["value"], rows["censored"] = corrections.divided(ledger, divisor, blank_sd)
        notes.append(f"'{columns['value']}' was divided by '{divisor}'.")
        columns["value"] = f"{columns['value']} / {divisor}"
    censored = rows["censored"].to_numpy()[ledger.kept]
    if censored.any():
        above, below = (censored > 0).sum(), (censored < 0).sum()
        notes.append(f"Readings known only by a limit: {above:,} above it and {below:,} below.")


def _annotations(
    extras: pd.DataFrame | None, candidates: pd.Index, respelled: dict[str, str]
) -> pd.DataFrame:
    """The columns that say at most one thing about each candidate."""
    columns = {}
    if extras is not None:
        owner = candidates.get_indexer(extras.rename(respelled).index if respelled else extras.index)
        for name, column in extras.items():
            column = column.reset_index(drop=True)
            if column.dtype.kind != "f":
                column = text_column(column.astype(str) if column.dtype == object else column)
            said = np.flatnonzero((owner >= 0) & (column.notna() & (column != "")).to_numpy(bool))
            at = np.full(len(candidates), -1)
            at[owner[said]] = said
            if len(said) and (column.array.take(said) == column.array.take(at[owner[said]])).all():
                columns[name] = text_column(pd.Series(column.array.take(at, allow_fill=True))).array
    return pd.DataFrame(columns, index=candidates)


def _pooled_conditions(
    extras: pd.DataFrame | None, annotations: pd.DataFrame, columns: dict[str, str]
) -> list[str]:
    """A note on each column, such as Dose, by which a candidate's wells may be no replicates."""
    if extras is None:
        return []
    return [
        f"A candidate's wells differ in '{name}', and count as replicates all the same. If these are "
        f"different conditions, analyse one at a time, or set candidate to '{columns['candidate']}+{name}'. "
        f"If they are separate runs, name '{name}' with the replicate setting."
        for name in extras.columns.difference(annotations.columns)
        if _CONDITION.match(name) and text_column(extras[name]).replace("", None).nunique() > 1
    ]
