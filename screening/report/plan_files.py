"""A plan as files: what to pipette, and a `screen.yml` that joins the second round to the first."""

import os
import tempfile
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from screening.errors import ScreenError
from screening.planning.results import Plan
from screening.reading.plates import read_plates
from screening.reading.readings import EMPTY_WELL, FIRST_ROUND
from screening.reading.roles import NONE
from screening.reading.wells import PLATE_SHAPES, ROW_NAMES, name_wells
from screening.report.export import write_csv, write_workbook
from screening.screen.cultures import batches_as_read
from screening.screen.screen import Screen
from screening.settings.input import InputSettings, PlateFile, with_files

_ROLES = {role: role.title() for role in ("batch", "replicate", "well", "candidate", "library")}


def write_plan(plan: Plan, out: Path | str) -> str:
    """Write the plan's files into the folder `out`, and return what the lab should do with them.

    Raises:
        ScreenError: The folder already holds a file. Readings may have been typed into an earlier plan.
    """
    out = Path(out).resolve()
    require_free(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    layout, screen = plan.layout(), plan.screen
    exported = bool(screen.readings.sources) and any(entry.map for entry in screen.settings.plate_files())
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".") as scratch:
        folder = Path(scratch) / "plan"
        write_csv(plan.table(), folder / "plan.csv")
        write_csv(
            layout[["plate", "well", "candidate", "role"]].rename(columns=str.title), folder / "map.csv"
        )
        write_workbook(_grids(plan), folder / "grids.xlsx")
        values, step = _join_exports(plan, folder, out) if exported else _join_tables(plan, folder)
        gain = "Read them at the first round's gain. " if screen.scale == "linear" else ""
        advice = (
            f"Fill the plates as grids.xlsx shows, or map.csv lists. Prepare each batch afresh: plate "
            f"{layout['plate'][0]} is run 1 of the batch {layout['batch'][0]}. {gain}{step} "
            "Then `screening analyze` or `screening report` on this folder's screen.yml reads both rounds."
        )
        comment = "".join(f"# {line}\n" for line in textwrap.wrap(advice, 100))
        text = yaml.safe_dump({"version": plan.settings.version} | values, sort_keys=False)
        (folder / "screen.yml").write_text(comment + text, encoding="utf-8")
        # A lab's data are not for git unless the lab says so.
        (folder / ".gitignore").write_text("*\n")
        out.mkdir(exist_ok=True)
        require_free(out)
        for file in sorted(folder.iterdir()):
            file.rename(out / file.name)
    return advice


def require_free(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise ScreenError(f"{out} is not an empty folder, and a plan replaces nothing. Give a new folder.")


def _grids(plan: Plan) -> dict[str, pd.DataFrame]:
    height, width = PLATE_SHAPES[plan.plate]
    grids = {}
    for name, wells in plan.layout().groupby("plate", sort=False):
        cells = np.full((height, width), "", object)
        cells[wells["row"], wells["column"]] = wells["candidate"]
        grids[str(name)] = pd.DataFrame(cells, pd.Index(ROW_NAMES[:height], name="Row"), range(1, width + 1))
    return grids


def _every_well(plan: Plan) -> pd.DataFrame:
    """The layout with its empty wells, row by row, since a reader measures whole plates."""
    layout = plan.layout()
    wells = pd.DataFrame({"well": name_wells(*np.indices(PLATE_SHAPES[plan.plate]).reshape(2, -1))})
    plates = layout[["plate", "batch", "replicate"]].drop_duplicates().merge(wells, how="cross")
    return plates.merge(layout, how="left").fillna({"candidate": EMPTY_WELL})


def _join_tables(plan: Plan, folder: Path) -> tuple[dict[str, Any], str]:
    """Copy the first round as it was read, so that both rounds have one shape whatever its files had.

    Both are workbooks, since a spreadsheet that opens a CSV file rewrites labels such as 001 and SEPT2.
    """
    screen = plan.screen
    value = _readout(screen)
    libraries = _libraries(screen)
    first = screen.wells.assign(batch=screen.wells["batch"].replace("", FIRST_ROUND))
    first["replicate"] = first["replicate"].replace("", "1")
    second, blank, ratio = _every_well(plan), screen.settings.blank[:1], screen.settings.divide_by
    if ratio:
        second.loc[second["role"] == "blank", "candidate"] = EMPTY_WELL
    elif blank:
        # The copy has had its blanks subtracted, so its own read zero. The new readings can then stay raw.
        zeros = first.drop_duplicates("batch").assign(candidate=blank[0], well="", value=0.0, censored=0)
        first = pd.concat([first, zeros], ignore_index=True)
    reading = first["value"]
    if first["censored"].any():
        reading = first["censored"].map({-1: "<", 0: "", 1: ">"}) + reading.map("{:.15e}".format)

    def table(wells: pd.DataFrame, readings: pd.Series | float) -> pd.DataFrame:
        wells = wells.assign(library=wells["candidate"].map(libraries).astype(str).fillna(""))
        return wells[list(_ROLES)].rename(columns=_ROLES).assign(**{value: readings})

    taken = {name: f"{name}_input" for name in (*_ROLES.values(), value)}
    described = table(first, reading).join(screen.readings.annotations.rename(columns=taken), on="Candidate")
    write_workbook({FIRST_ROUND: described}, folder / "round-one.xlsx")
    write_workbook({"Retest": table(second, np.nan)}, folder / "readings.xlsx")
    values = {"data": ["round-one.xlsx", "readings.xlsx"], **_ROLES, "value": value}
    kept = {"control", "labels"} | (set() if ratio else {"saturation"})
    values |= _settings(plan, without=set(InputSettings.model_fields) - kept)
    values |= {"blank": list(blank)} if blank and not ratio else {}
    corrected = ", corrected as its heading says" if ratio else ", as the reader gives it"
    return values, f"Type or paste each well's reading into the last column of readings.xlsx{corrected}."


def _readout(screen: Screen) -> str:
    """The heading of the readings, which says what was done to those of the first round."""
    name = screen.readings.columns.get("value", "Reading")
    if screen.settings.blank and screen.settings.divide_by:
        return f"{name}, after subtracting blanks"
    return f"{name} reading" if name.strip().title() in _ROLES.values() else name


def _join_exports(plan: Plan, folder: Path, out: Path) -> tuple[dict[str, Any], str]:
    """Keep the first round's own files and settings, and add an export for each new plate."""
    settings, layout = plan.settings, _every_well(plan)
    headings = {"plate": "Plate"}
    for role in ("well", "candidate", "library"):
        given = getattr(settings, role)
        headings[role] = given if given and given.lower() != NONE else _ROLES[role]
    layout["library"] = layout["candidate"].map(_libraries(plan.screen)).astype(str).fillna("")
    write_workbook({"Map": layout[list(headings)].rename(columns=headings)}, folder / "map.xlsx")

    entries = _pinned(plan.screen)
    first = next(entry for entry in entries if entry.map)
    added = [
        {"file": plate + first.file.suffix, "map": "map.xlsx", "batch": batch, "replicate": replicate}
        | ({"read": first.read} if first.read else {})
        for plate, batch, replicate in layout[["plate", "batch", "replicate"]].drop_duplicates().to_numpy()
    ]
    earlier = [entry.model_dump(mode="json", exclude_defaults=True) for entry in entries]
    values = _settings(plan, without={"data", "plates", "map", "sheet", "read"})
    values["plates"] = with_files(earlier, lambda _, file: _relative(file, out)) + added
    example = added[0]["file"]
    return values, f"Export each plate as in the first round, into this folder, under its name: {example}."


def _pinned(screen: Screen) -> list[PlateFile]:
    """The first round's files, with the names of its batches fixed.

    The reader names a lone file's batches differently once other files join it, and libraries and
    exclusions go by those names.
    """
    entries, batches = screen.settings.plate_files(), batches_as_read(screen).unique().tolist()
    if len(batches) == 1:
        return [entry.model_copy(update={"batch": batches[0] or FIRST_ROUND}) for entry in entries]
    if len(entries) > 1:
        return entries
    if "batch" not in screen.readings.columns:
        return [entries[0].model_copy(update={"sheet": (name,), "batch": name}) for name in batches]
    with suppress(ScreenError):
        if set(batches) <= set(read_plates(entries[0].file)["plate"]):
            return [entries[0].model_copy(update={"plate": name, "batch": name}) for name in batches]
    return entries


def _libraries(screen: Screen) -> pd.Series:
    """Each candidate's library. A retested winner must stay in it, to be shrunk towards the same peers."""
    return pd.Series(screen.libraries[screen.index.library], screen.candidates).replace("", FIRST_ROUND)


def _settings(plan: Plan, without: set[str]) -> dict[str, Any]:
    """The first round's settings. Its scale is fixed, so that new readings cannot change it."""
    values = plan.settings.model_dump(mode="json", exclude_defaults=True, exclude=without)
    return values | {"scale": plan.screen.scale}


def _relative(file: Any, folder: Path) -> Any:
    """`file` named from `folder`, so that both rounds can be moved together."""
    if Path(file).drive == folder.drive:
        return Path(os.path.relpath(file, folder)).as_posix()
    return file
