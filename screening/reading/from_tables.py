"""Readings from long and wide tables."""

import re

import numpy as np
import pandas as pd

from screening.errors import ScreenError
from screening.reading.cells import cell_text, fold, text_column
from screening.reading.columns import extras, joined, with_wells
from screening.reading.grids import find_grids
from screening.reading.limits import require_size
from screening.reading.numbers import READING, parse_readings
from screening.reading.roles import FILE, NONE, NoSuchColumn, Roles
from screening.reading.rows import Origin, Part, some
from screening.reading.sheets import Sheet
from screening.reading.tables import Misaligned, distinct_names, is_summary, require_rows, table_in
from screening.reading.wells import locate_well, parse_wells
from screening.settings.input import InputSettings, PlateFile

ROLES = ("candidate", "value", "divide_by", "batch", "replicate", "well", "library")


def frame_part(frame: pd.DataFrame, settings: InputSettings) -> Part:
    """The readings in a DataFrame, whose rows count from 2 as they would in its CSV file."""
    where = "The table"
    require_size(where, rows=len(frame))
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    names = distinct_names([cell_text(name) for name in frame.columns])
    table = frame.set_axis(names, axis=1).set_axis(pd.RangeIndex(2, len(frame) + 2))
    if not len(table):
        raise ScreenError(f"{where} has no rows.")
    entry = PlateFile.model_construct(map=settings.map)
    roles = table_roles(table, settings, where, mapped=bool(settings.map))
    return _part(table, roles, Origin(entry, "table", ""), None, settings, several=False)


def table_parts(origin: Origin, sheets: list[Sheet], settings: InputSettings, several: bool) -> list[Part]:
    """A part for each sheet that holds readings. With `several` files, each is a batch by default."""
    expected = [getattr(settings, role) or "" for role in ROLES] + list(settings.wide)
    usable, passed_over = [], []
    for sheet in sheets:
        names = set()
        try:
            table = table_in(sheet, expected)
            names = set(table.columns)
            roles = table_roles(table, settings, sheet.where, mapped=bool(origin.entry.map))
        except (NoSuchColumn, Misaligned) as error:
            passed_over.append((sheet, names, error))
            continue
        if roles.wide and "value" in roles.guessed and roles.columns["value"][0].isdigit():
            _require_no_grid(sheet)
        require_rows(table, sheet.where)
        usable.append((sheet, table, roles))
    for sheet, names, complaint in sorted(passed_over, key=lambda passed: -len(passed[0].lines)):
        # A sheet that is one misspelt header away from the others is data, not notes.
        near = any(len(names) == t.shape[1] > 2 and len(names - set(t.columns)) == 1 for _, t, _ in usable)
        if not usable or near or origin.entry.sheet:
            for other in sheets if not usable else [sheet]:
                _require_no_grid(other)
            raise complaint
    if len({frozenset(roles.columns) for _, _, roles in usable}) > 1 and not origin.entry.sheet:
        names_ = some([sheet.name for sheet, _, _ in usable])
        raise ScreenError(
            f"{origin.name}: the sheets {names_} have different columns. Choose with the sheet setting."
        )
    parts = [
        _part(table, roles, origin, sheet, settings, several, len(usable) > 1)
        for sheet, table, roles in usable
    ]
    if passed_over:
        skipped = some([sheet.name for sheet, _, _ in passed_over])
        parts[0].notes.append(
            f"Sheets of {origin.name} without the screen's columns were not read: {skipped}."
        )
    return parts


def _require_no_grid(sheet: Sheet) -> None:
    if any(grid.holds_readings and np.ptp(grid.row) for grid in find_grids(sheet)):
        raise ScreenError(
            f"{sheet.where} holds plate grids, which do not say what is in each well. Give a plate map with "
            "the map setting (--map map.csv): a grid of the same shape that holds names, or a table with "
            "columns Well and Candidate. `screening.read_plates` shows the readings alone."
        ) from None


def table_roles(table: pd.DataFrame, settings: InputSettings, where: str, mapped: bool) -> Roles:
    """The roles of a table's columns. If it is `mapped`, a map gives its candidates and libraries."""
    roles = [role for role in ROLES if not (mapped and role in ("candidate", "library"))]
    return with_wells(table, settings, where, roles, ["value"] if mapped else ["candidate", "value"], mapped)


def _part(
    table: pd.DataFrame,
    roles: Roles,
    origin: Origin,
    sheet: Sheet | None,
    settings: InputSettings,
    several: bool,
    several_sheets: bool = False,
) -> Part:
    entry, columns = origin.entry, roles.columns
    where, sheet_name = (sheet.where, sheet.name) if sheet else ("The table", "")
    own_name = f"{origin.stem * several} {sheet_name}".strip() if several_sheets else origin.stem
    text = {
        role: joined(table, columns[role], own_name)
        for role in ("candidate", "batch", "replicate", "library", "well")
        if role in columns
    }
    named = ~is_summary(table) if sheet else np.ones(len(table), bool)
    notes = (
        []
        if named.all()
        else [f"{where}, row {table.index[named.argmin()]}: summaries at the foot were not used."]
    )
    if "candidate" in text:
        text["candidate"] = text["candidate"] if named.all() else text["candidate"].where(named, "")
        named = (text["candidate"] != "").to_numpy()
    else:
        named &= (text["well"] != "").to_numpy()
    if "well" in text and not named.all():
        # Units, totals and footnotes have no candidate, and nothing else need make sense in their rows.
        wells = {name: name * bool(locate_well(name)) for name in text["well"][~named].unique()}
        text["well"] = text["well"].mask(~named, text["well"][~named].map(wells))

    rows = dict.fromkeys(("candidate", "batch", "replicate", "library"), pd.Series("", table.index))
    rows |= {role: labels for role, labels in text.items() if role != "well"}
    for role in ("batch", "replicate"):
        if getattr(entry, role):
            rows[role] = pd.Series(getattr(entry, role), table.index)
    unsorted = fold(settings.batch or "") != NONE and FILE not in columns.get("replicate", ())
    if (several or several_sheets) and not ("batch" in text and (text["batch"] != "").any()):
        if unsorted and not entry.batch and not entry.replicate:
            rows["batch"] = pd.Series(own_name, table.index)
            notes.append("Each file or sheet is a batch.")
        elif "replicate" not in text and not entry.replicate:
            rows["replicate"] = pd.Series(own_name, table.index)
    unplaced = np.full(len(table), -1)
    row, column = parse_wells(text["well"], where) if "well" in text else (unplaced, unplaced)
    fixed = {
        "file": where if sheet else origin.name,
        "line": table.index.to_numpy(),
        "row": row,
        "column": column,
    }
    fixed |= {role: labels.array for role, labels in rows.items()}
    if entry.map:
        fixed |= {"by_batch": fixed["batch"], "by_plate": (text if "batch" in text else rows)["batch"].array}
        fixed |= {"by_file": origin.stem, "by_sheet": sheet_name}

    def numbers(names: list[str]) -> tuple[np.ndarray, np.ndarray]:
        cells = [_without_words(table[name], named) for name in names]
        stored = any(cell.dtype != "str" for cell in cells)
        numerals = sheet.numerals if sheet else "stored" if stored else "text"
        if len(cells) > 1 and not stored:
            # Together, so that one column can show the decimal mark for all.
            cells = [pd.concat(cells).rename(None)]
        parsed = [parse_readings(one, where, settings.decimal, numerals) for one in cells]
        return np.concatenate([value for value, _ in parsed]), np.concatenate([side for _, side in parsed])

    if "divide_by" in columns:
        fixed["divisor"], fixed["divisor_censored"] = numbers(columns["divide_by"])
    frame = pd.DataFrame(fixed)
    if roles.wide:
        require_size(where, rows=len(frame) * len(columns["value"]))
        prefix = frame["replicate"].where(frame["replicate"] == "", frame["replicate"] + " / ")
        frame = pd.concat(
            [frame.assign(replicate=prefix + name) for name in columns["value"]], ignore_index=True
        )
    frame["value"], frame["censored"] = numbers(columns["value"])
    return Part(
        frame,
        _column_names(roles),
        notes + _choices(roles),
        extras(table, roles, rows["candidate"]),
        entry.map,
    )


def _without_words(column: pd.Series, named: np.ndarray) -> pd.Series:
    """A column of readings, without the units and footnotes in rows that have no candidate."""
    if named.all() or column.dtype.kind in "fiu":
        return column
    column = text_column(column)
    return column.where(named | column.str.fullmatch(f"(?i:{READING.pattern})"), "")


def _column_names(roles: Roles) -> dict[str, str]:
    names = {role: "+".join(names) for role, names in roles.columns.items()}
    if roles.wide:
        stem = re.sub(
            r"(?i)[\s_.#-]*(r|rep|replicate|run|repeat)?[\s_.#-]*\d+$", "", roles.columns["value"][0]
        )
        shared = all(name.startswith(stem) for name in roles.columns["value"])
        names |= {
            "value": stem if stem and shared else "Reading",
            "replicate": names.get("replicate", "Replicate"),
        }
    return names


def _choices(roles: Roles) -> list[str]:
    chosen = "; ".join(f"{role} {some(roles.columns[role])}" for role in ROLES if role in roles.guessed)
    return [f"Columns chosen by their names: {chosen}."] if chosen else []
