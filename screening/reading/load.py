"""Gather a screen's readings from its files or from a DataFrame."""

from hashlib import sha256

import pandas as pd

from screening.reading.readings import PLACE, Readings, Source
from screening.settings.input import InputSettings

ROLES = ("candidate", "value", "batch", "replicate", "well", "library")


def load_readings(settings: InputSettings, frame: pd.DataFrame | None = None) -> Readings:
    """Read the clean long tables that `settings` names, or `frame` in their place."""
    sources = tuple(Source(file.name, sha256(file.read_bytes()).hexdigest()) for file in settings.data)
    if frame is None:
        frame = pd.concat(
            pd.read_csv(file, sep="\t" if file.suffix == ".tsv" else ",", dtype=str, keep_default_na=False)
            for file in settings.data
        )
    frame = frame.reset_index(drop=True)
    columns = {role: getattr(settings, role) for role in ROLES if getattr(settings, role)}
    wells = pd.DataFrame(
        {role: frame[columns[role]].astype(str) if role in columns else "" for role in ROLES}
    )
    wells["value"] = pd.to_numeric(wells["value"].replace({"": None, "NA": None}))
    wells = wells.assign(file=sources[0].name if sources else "table", line=frame.index + 2, censored=0)
    wells["row"] = [ord(well[0]) - ord("A") if well else -1 for well in wells["well"]]
    wells["column"] = [int(well[1:]) - 1 if well else -1 for well in wells["well"]]
    unused = wells["value"].isna() | (wells["candidate"] == "")
    left_out = wells.loc[unused, PLACE].assign(reason="no candidate or no reading")
    return Readings(wells[~unused], left_out, pd.DataFrame(), columns, sources, ())
