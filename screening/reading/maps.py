"""Plate maps, as grids or as tables, and the names that they give to wells."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from screening.errors import ScreenError
from screening.reading.cells import fold
from screening.reading.columns import extras, joined, with_wells
from screening.reading.grids import Grid
from screening.reading.plates import grids_in, plate_names, stacked
from screening.reading.readings import EMPTY_WELL
from screening.reading.roles import NoSuchColumn, find_column, meaning
from screening.reading.rows import MAP_KEYS, group_codes, some
from screening.reading.sheets import Sheet
from screening.reading.tables import HEADER_DEPTH, Misaligned, table_in
from screening.reading.wells import MAX_COLUMNS, MAX_ROWS, name_wells, parse_wells
from screening.settings.input import InputSettings

_ROLES = ("candidate", "well", "library")
_PLATE, _WELL = "(column of plates)", "(column of wells)"


@dataclass(frozen=True, eq=False)
class PlateMap:
    """The names of the wells of one plate, or of several.

    Attributes:
        wells: The columns `plate` (empty if it has no name), `row`, `column`, `candidate`, `library`.
        columns, extras: As in `Part`.
    """

    name: str
    wells: pd.DataFrame
    columns: dict[str, str]
    extras: pd.DataFrame | None


def plate_key(name: str) -> str:
    """What 'Plate 01', 'plate_1' and '1' have in common."""
    return re.sub(r"^(plate[\s_#-]*)?0*(?=.)", "", fold(name))


def read_map(name: str, sheets: list[Sheet], settings: InputSettings) -> PlateMap:
    """The map in a file's sheets. Of several grids for one plate, one names the candidates."""
    if grids := grids_in(sheets):
        table, settings = _grids_as_table(name, grids, settings)
    else:
        # The well setting may speak of the readings' table, or of none.
        if not any(
            find_column(settings.well or "", sheet.header or sheet.cells(HEADER_DEPTH).flat)
            for sheet in sheets
        ):
            settings = settings.model_copy(update={"well": None})
        table = _map_table(sheets, settings)
    roles = with_wells(table, settings, name, _ROLES, ["candidate"], needs_wells=True)
    candidate = joined(table, roles.columns["candidate"])
    row, column = parse_wells(joined(table, roles.columns["well"]).where(candidate != "", ""), name)
    wells = pd.DataFrame({"plate": table[_PLATE], "row": row, "column": column, "candidate": candidate})
    wells["library"] = joined(table, roles.columns["library"]) if "library" in roles.columns else ""
    wells = wells[row >= 0].drop_duplicates()
    if wells.empty:
        raise ScreenError(f"{name} names no well. Give each well that was used a candidate.")
    clash = wells.assign(plate=_keys(wells["plate"])).duplicated(["plate", "row", "column"])
    if clash.any():
        one = wells[clash]
        well = name_wells(one["row"].to_numpy(), one["column"].to_numpy())[0]
        raise ScreenError(
            f"{name}, row {one.index[0]}: well {well} already has another candidate. "
            "Name each well once, or add a column Plate."
        )
    columns = {role: "+".join(names) for role, names in roles.columns.items() if role != "well"}
    return PlateMap(name, wells, columns, extras(table, roles, candidate))


def _grids_as_table(
    name: str, grids: list[Grid], settings: InputSettings
) -> tuple[pd.DataFrame, InputSettings]:
    """A column for each layer, and the settings that say which of them names the candidates."""
    plates, sizes = plate_names(grids), [len(grid.text) for grid in grids]
    layers = list(dict.fromkeys(grid.read for grid in grids))
    single = len(set(plates)) == len(grids)
    if single and not (len(layers) > 1 and any(meaning(layer) for layer in layers)):
        layers, titles = ["Candidate"], ["Candidate"] * len(grids)
    else:
        titles = [grid.read for grid in grids]
        plates = [""] * len(grids) if single else plates
    cells = pd.DataFrame(
        {
            _PLATE: np.repeat(plates, sizes),
            _WELL: name_wells(stacked(grids, "row"), stacked(grids, "column")),
            "layer": np.repeat(titles, sizes),
            "text": stacked(grids, "text"),
        }
    )
    if cells.duplicated([_PLATE, _WELL, "layer"]).any():
        raise ScreenError(f"{name} has grids that are neither plates nor layers. Title each, as in Plate 2.")
    table = (
        cells.pivot(index=[_PLATE, _WELL], columns="layer", values="text")[layers].fillna("").reset_index()
    )
    chosen = {"well": _WELL, "candidate": layers[0] if len(layers) == 1 else settings.candidate}
    return table, settings.model_copy(update=chosen)


def _map_table(sheets: list[Sheet], settings: InputSettings) -> pd.DataFrame:
    """The sheets that list wells, end to end, with each row's plate: from its column, or else its sheet."""
    tables, complaints = [], []
    for sheet in sheets:
        try:
            table = table_in(sheet, [settings.candidate or "", settings.well or ""])
            with_wells(table, settings, sheet.where, _ROLES, ["candidate"], needs_wells=True)
        except (NoSuchColumn, Misaligned) as error:
            complaints.append(error)
            continue
        keys = [name for name in table.columns if meaning(name) == ("batch", 0) or fold(name) == "barcode"]
        keys.sort(key=lambda name: "plate" not in fold(name))
        tables.append(
            table.rename(columns={keys[0]: _PLATE}) if keys else table.assign(**{_PLATE: sheet.name})
        )
    if not tables:
        raise complaints[0]
    return pd.concat(tables).fillna("")


def _keys(names: pd.Series) -> pd.Series:
    return names.map({name: plate_key(name) for name in names.unique()})


def named_by(layout: PlateMap, rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """`rows` with the candidate and the library of each well, and a note on any that the data lack."""
    own, plates = pd.factorize(_keys(layout.wells["plate"]))
    plate = _plates_of(rows, plates, layout) if any(plates) else np.zeros(len(rows), np.int64)

    def wells(plate: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
        return (plate * MAX_ROWS + frame["row"].to_numpy()) * MAX_COLUMNS + frame["column"].to_numpy()

    at = pd.Index(wells(own, layout.wells)).get_indexer(wells(plate, rows))
    at[rows["row"].to_numpy() < 0] = -1
    names = {
        role: layout.wells[role].array.take(at, allow_fill=True, fill_value="")
        for role in ("candidate", "library")
    }
    run = group_codes(rows, "batch", "replicate")
    filled = (layout.wells["candidate"] != EMPTY_WELL).to_numpy()
    expected = np.bincount(own, filled)[plate[np.unique(run, return_index=True)[1]]]
    absent = int(np.maximum(expected - np.bincount(run, (at >= 0) & filled[at]), 0).sum())
    notes = [f"Wells that {layout.name} names but the data lack: {absent:,}."] if absent else []
    return rows.drop(columns=[f"by_{key}" for key in MAP_KEYS]).assign(**names), notes


def _plates_of(rows: pd.DataFrame, plates: pd.Index, layout: PlateMap) -> np.ndarray:
    """Each row's plate in the map, by whichever kind of name covers all the rows and the most plates."""
    matches = [plates.get_indexer(_keys(rows[f"by_{key}"])) for key in MAP_KEYS]
    if len(plates) == 1 and all((match < 0).all() for match in matches):
        # A title that is no plate's name: one layout serves them all.
        return np.zeros(len(rows), np.int64)
    whole = [(len(pd.unique(match)), match) for match in matches if (match >= 0).all()]
    best = [match for count, match in whole if count == max(count for count, _ in whole)]
    known = some(layout.wells["plate"].unique().tolist())
    if not best:
        one = rows.iloc[min(matches, key=lambda match: (match < 0).sum()).argmin()]
        raise ScreenError(
            f"{layout.name} has no plate for {one['file']}, batch '{one['batch']}'. Its plates are {known}. "
            "Name each as its batch, its file, its sheet or its plate in the export is named, "
            "or name none if one layout serves them all."
        )
    if any((match != best[0]).any() for match in best):
        raise ScreenError(
            f"{layout.name}: the plates {known} fit the names of the batches, files, sheets or exported "
            "plates in different ways. Rename them after one of these alone, or give each file its own map."
        )
    return best[0]
