"""Gather a screen's readings from its files or from a DataFrame."""

from pathlib import Path

import pandas as pd

from screening.errors import ScreenError
from screening.files import sha256
from screening.reading.cells import fold
from screening.reading.from_grids import PlacedGrid, grid_parts, place_grids
from screening.reading.from_tables import frame_part, table_parts
from screening.reading.limits import require_size
from screening.reading.maps import named_by, read_map
from screening.reading.plates import grids_in
from screening.reading.readings import Readings, Source
from screening.reading.roles import NoSuchColumn
from screening.reading.rows import Origin, Part
from screening.reading.settle import settle
from screening.reading.sheets import Sheet, read_sheets
from screening.settings.input import InputSettings


def load_readings(settings: InputSettings, frame: pd.DataFrame | None = None) -> Readings:
    """Read the tables, exports and maps that `settings` names, with `frame` in place of the data files.

    Raises:
        ScreenError: The input is faulty or could mean two things. The message says where and what to do.
    """
    if frame is not None:
        settings = settings.model_copy(update={"data": (), "plates": ()})
    elif not settings.plate_files():
        raise ScreenError("No data file is named. Give one, or set data or plates in screen.yml.")
    files = _Files(settings)
    parts = _file_parts(files, settings) if frame is None else [frame_part(frame, settings)]
    _require_one_readout(parts)
    for path in dict.fromkeys(part.map for part in parts if part.map):
        parts = [part for part in parts if part.map != path] + [_named(path, parts, files, settings)]
    return settle(_joined(parts), settings, files.sources(), files.notes)


class _Files:
    """Opens the screen's files, under names that tell apart those with the same base name."""

    def __init__(self, settings: InputSettings) -> None:
        self._settings = settings
        self._last: tuple[object, list[Sheet]] = (None, [])
        paths = settings.files()
        self.names = _short_names(paths)
        self.stems = _short_names([path.with_suffix("") for path in paths], paths)
        self.notes: list[str] = []

    def sheets(self, path: Path, wanted: tuple[str, ...] = ()) -> list[Sheet]:
        if self._last[0] != (path, wanted):
            self._last = (path, wanted), read_sheets(path, wanted, self._settings.encoding, self.names[path])
            if self._last[1][0].encoding == "cp1252" and not self._settings.encoding:
                self.notes.append(
                    "Text that is not Unicode was read as Windows-1252. If names look wrong, set encoding."
                )
        return self._last[1]

    def sources(self) -> tuple[Source, ...]:
        data = {entry.file for entry in self._settings.plate_files()}
        sources, seen = [], dict[str, str]()
        for path, name in self.names.items():
            sources.append(Source(name, sha256(path)))
            if path in data and seen.setdefault(sources[-1].sha256, name) != name:
                raise ScreenError(
                    f"{name} is a copy of {seen[sources[-1].sha256]}, so its readings would count twice. "
                    "Give only one of them."
                )
        return tuple(sources)


def _short_names(paths: list[Path], owners: list[Path] | None = None) -> dict[Path, str]:
    """For each path, or its owner, as few of its last parts as no other path ends with."""
    names: dict[Path, str] = {}
    for depth in range(1, max((len(path.parts) for path in paths), default=0) + 1):
        ends = ["/".join(path.parts[-depth:]) for path in paths]
        shared = pd.Index([fold(end) for end in ends]).duplicated(keep=False)
        for owner, end, clashes in zip(owners or paths, ends, shared, strict=True):
            if not clashes:
                names.setdefault(owner, end)
    return {owner: names.get(owner, owner.name) for owner in owners or paths}


def _file_parts(files: _Files, settings: InputSettings) -> list[Part]:
    entries = settings.plate_files()
    several = len({entry.file for entry in entries}) > 1
    parts: list[Part] = []
    placed: list[PlacedGrid] = []
    seen = set()
    for entry in entries:
        origin = Origin(entry, files.names[entry.file], files.stems[entry.file])
        sheets = files.sheets(entry.file, entry.sheet)
        grids = grids_in(sheets) if entry.map else []
        is_own_map = several and entry.file == entry.map
        # A map of numbered candidates would pass for a plate of readings.
        if is_own_map and len({grid.read for grid in grids}) == 1:
            raise _map_among_data(origin)
        if reads := [grid for grid in grids if grid.holds_readings]:
            placed += place_grids(origin, reads, settings, several)
            continue
        for sheet in sheets:
            if sheet.where in seen:
                raise ScreenError(
                    f"{sheet.where} is given twice, so its readings would count twice. Give it once."
                )
            seen.add(sheet.where)
        try:
            parts += table_parts(origin, sheets, settings, several)
        except NoSuchColumn as error:
            raise (_map_among_data(origin) if is_own_map else error) from None
        require_size("The screen", rows=sum(len(part.rows) for part in parts))
    return parts + (grid_parts(placed, settings) if placed else [])


def _map_among_data(origin: Origin) -> ScreenError:
    return ScreenError(
        f"{origin.name} is the map, and is also among the data files. "
        "Give only the readings as data, with a narrower pattern such as day*.csv."
    )


def _require_one_readout(parts: list[Part]) -> None:
    readouts = {fold(part.columns["value"]): part for part in parts}
    if len(readouts) > 1:
        found = (f"{part.rows['file'].iloc[0]} holds '{part.columns['value']}'" for part in readouts.values())
        raise ScreenError(
            f"{' and '.join(found)}. If these are the same measurement, give them the same name. "
            "Otherwise give only one of them, or choose with the sheet setting."
        )


def _named(path: Path, parts: list[Part], files: _Files, settings: InputSettings) -> Part:
    """The parts that use the map at `path`, as one part whose wells have their names."""
    layout = read_map(files.names[path], files.sheets(path), settings)
    part = _joined([part for part in parts if part.map == path])
    rows, notes = named_by(layout, part.rows)
    return Part(rows, layout.columns | part.columns, part.notes + notes, layout.extras)


def _joined(parts: list[Part]) -> Part:
    if len(parts) == 1:
        return parts[0]
    extras = [part.extras for part in parts if part.extras is not None]
    return Part(
        pd.concat([part.rows for part in parts], ignore_index=True),
        {role: name for part in reversed(parts) for role, name in part.columns.items()},
        [note for part in parts for note in part.notes],
        pd.concat(extras) if extras else None,
    )
