"""Readings from plate grids: which grid is which run, and which read counts."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from screening.errors import ScreenError
from screening.reading.cells import fold
from screening.reading.grids import Grid
from screening.reading.limits import require_size
from screening.reading.maps import plate_key
from screening.reading.plates import parse_grids, plate_names, stacked
from screening.reading.roles import FILE, NONE
from screening.reading.rows import Origin, Part, some
from screening.reading.wells import MAX_COLUMNS, MAX_ROWS
from screening.settings.input import InputSettings


@dataclass(frozen=True, eq=False)
class PlacedGrid:
    grid: Grid
    origin: Origin
    plate: str
    batch: str
    replicate: str

    @property
    def where(self) -> str:
        return self.grid.sheet.where + f" ({self.grid.plate})" * bool(self.grid.plate)


def place_grids(
    origin: Origin, grids: list[Grid], settings: InputSettings, several: bool
) -> list[PlacedGrid]:
    """Give each grid of a file its batch and replicate. By default each plate is a batch."""
    entry = origin.entry
    by_batch, by_replicate = fold(settings.batch or ""), fold(settings.replicate or "")
    for role, wanted in (("batch", by_batch), ("replicate", by_replicate)):
        if wanted not in ("", NONE, FILE, "plate") and not getattr(entry, role):
            raise ScreenError(
                f"{origin.name} holds plate grids, which have no column '{getattr(settings, role)}'. "
                f"Give each file its {role} under plates in screen.yml, or set {role} to file."
            )
    names = plate_names(grids)
    plates = list(dict.fromkeys(names))
    placed = []
    for grid, name in zip(grids, names, strict=True):
        if entry.plate and plate_key(entry.plate) != plate_key(name):
            continue
        label = origin.stem if len(plates) == 1 else f"{origin.stem * several} {name}".strip() or origin.stem
        replicate = entry.replicate or origin.stem * (by_replicate == FILE)
        if entry.batch or by_batch in (NONE, FILE) or by_replicate == "plate":
            batch = entry.batch or origin.stem * (by_batch == FILE)
            replicate = replicate or label * (label != batch)
        else:
            batch = name * (len(plates) > 1) if replicate else label
        placed.append(PlacedGrid(grid, origin, name, batch, replicate))
    if not placed:
        raise ScreenError(f"{origin.name} has no plate '{entry.plate}'. Its plates are {some(plates, 20)}.")
    return placed


def grid_parts(placed: list[PlacedGrid], settings: InputSettings) -> list[Part]:
    """A part for each map, from the chosen read of each run."""
    _require_each_once(placed)
    runs: dict[tuple[str, str], list[PlacedGrid]] = {}
    for one in placed:
        runs.setdefault((one.batch, one.replicate), []).append(one)
    reads = [_choose(run, run[0].origin.entry.read or settings.value, "read") for run in runs.values()]
    if not settings.value:
        _require_one_read_a_file(reads)
    if len({batch for batch, _ in runs}) == len(runs) and not any(
        one.origin.entry.replicate for one in reads
    ):
        reads = [replace(one, replicate="") for one in reads]
    require_size("The screen", rows=sum(len(one.grid.text) for one in reads))
    read_names = list(dict.fromkeys(one.grid.read for one in reads))
    value = read_names[0] if len(read_names) == 1 and read_names != ["read"] else "Reading"
    columns = {"value": value, "batch": "Batch", "well": "Well"}
    columns |= {"replicate": "Replicate"} if any(one.replicate for one in reads) else {}
    batches = list(dict.fromkeys(batch for batch, _ in runs))
    listed = f"the batch{'es' * (len(batches) > 1)} {some(batches)}" if any(batches) else "one batch"
    notes = [f"{len(runs):,} plate{'s' * (len(runs) > 1)} gave the read {some(read_names)}, in {listed}."]
    divisors = {}
    if settings.divide_by:
        divisors = {
            read: _choose(run, settings.divide_by, "divide_by")
            for read, run in zip(reads, runs.values(), strict=True)
        }
        if any(read.grid is divisor.grid for read, divisor in divisors.items()):
            raise ScreenError(f"read and divide_by both name '{read_names[0]}'. Name two different reads.")
        columns["divide_by"] = divisors[reads[0]].grid.read
    maps = dict.fromkeys(one.origin.entry.map for one in reads)
    return [
        Part(
            _rows([one for one in reads if one.origin.entry.map == map_], divisors, settings),
            columns,
            notes,
            map=map_,
        )
        for map_ in maps
    ]


def _choose(run: list[PlacedGrid], wanted: str | None, setting: str) -> PlacedGrid:
    """The grid that has `wanted` for its name, its number, or part of its name, its sheet's or its file's."""
    found = run
    if wanted:
        key = fold(wanted)
        found = (
            [one for one in run if fold(one.grid.read) == key]
            or [one for number, one in enumerate(run, 1) if str(number) == key]
            or [one for one in run if key in fold(one.grid.read) and not (key.isdigit() and len(key) < 3)]
            or [one for one in run if key in fold(one.grid.sheet.where) and not key.isdigit()]
        )
    if len(found) == 1:
        return found[0]
    plates = list(dict.fromkeys(one.where for one in found))
    if len(plates) > 1:
        raise ScreenError(
            f"{plates[0]} and {plates[1]} have the same batch and replicate. Give each plate an entry of its "
            f"own under plates, or if they are reads of one plate, set {setting} to a file or a sheet."
        )
    reads = some([one.grid.read for one in run], 20)
    trouble = (
        f"has {'several reads like' if found else 'no read'} '{wanted}'" if wanted else "has several reads"
    )
    raise ScreenError(
        f"{run[0].where} {trouble}. Choose one with the {setting} setting, by name or by number: {reads}. "
        "If the grids are different plates, write a name such as Plate 2 above each."
    )


def _require_each_once(placed: list[PlacedGrid]) -> None:
    seen = set()
    for one in placed:
        if (key := (one.grid.sheet.where, one.grid.plate, one.grid.read, one.origin.entry.read)) in seen:
            raise ScreenError(f"{key[0]} is given twice. Give each plate once, under data or plates.")
        seen.add(key)


def _require_one_read_a_file(reads: list[PlacedGrid]) -> None:
    """Sheets titled OD and GFP are two reads of a plate, and must not pass for two plates."""
    names: dict[str, str] = {}
    for one in reads:
        file, read = one.origin.name, one.grid.read
        if not one.origin.entry.read and names.setdefault(file, read) != read:
            raise ScreenError(
                f"{file} has the reads '{names[file]}' and '{read}' on different plates or sheets. If they "
                "are the same measurement, set read to 1. Otherwise choose with sheet, or give the file one "
                "batch and replicate under plates and choose with read."
            )


def _rows(
    reads: list[PlacedGrid], divisors: dict[PlacedGrid, PlacedGrid], settings: InputSettings
) -> pd.DataFrame:
    grids = [one.grid for one in reads]
    owner = np.repeat(np.arange(len(grids)), [len(grid.text) for grid in grids])
    labels = {
        "file": [grid.sheet.where for grid in grids],
        "batch": [one.batch for one in reads],
        "replicate": [one.replicate for one in reads],
        "by_batch": [one.batch for one in reads],
        "by_plate": [one.plate for one in reads],
        "by_file": [one.origin.stem for one in reads],
        "by_sheet": [grid.sheet.name for grid in grids],
    }
    rows = pd.DataFrame({name: pd.array(values, dtype="str").take(owner) for name, values in labels.items()})
    for name in ("line", "row", "column"):
        rows[name] = stacked(grids, name)
    rows["value"], rows["censored"] = parse_grids(grids, settings.decimal)
    if divisors:
        others = [divisors[one].grid for one in reads]
        value, censored = parse_grids(others, settings.decimal)
        at = pd.Index(_well_keys(others)).get_indexer(_well_keys(grids))
        rows["divisor"], rows["divisor_censored"] = np.append(value, np.nan)[at], np.append(censored, 0)[at]
    return rows


def _well_keys(grids: list[Grid]) -> np.ndarray:
    return np.concatenate(
        [(number * MAX_ROWS + grid.row) * MAX_COLUMNS + grid.column for number, grid in enumerate(grids)]
    )
