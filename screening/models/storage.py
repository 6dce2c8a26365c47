"""Save a fit as one NetCDF file, and load it whole.

ArviZ reads the groups `posterior` and `observed_data`. The groups under `screening` hold the rest.
"""

import json
from dataclasses import asdict
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from screening.errors import ScreenError
from screening.files import replacing
from screening.models.noise import NoiseProfile
from screening.models.result import Fit
from screening.reading.readings import Readings, Source
from screening.screen.screen import Screen
from screening.settings.settings import Settings

FORMAT_VERSION = 3
_TABLES = ("wells", "left_out", "annotations")
_NOISE_ARRAYS = ("level", "knots", "curve", "batch", "contrast", "width")


def save_fit(fit: Fit, path: str | Path) -> None:
    """Write the draws, the data and the settings. The file appears only once it is whole."""
    readings, tree = fit.screen.readings, fit.to_datatree()
    tree["screening/posterior"] = fit.posterior.drop_vars(list(tree["posterior"].data_vars), errors="ignore")
    tree["screening/noise"] = xr.Dataset(
        {name: (f"{name}_at", getattr(fit.noise, name)) for name in _NOISE_ARRAYS}
    )
    tables = {name: getattr(readings, name) for name in _TABLES} | {"convergence": fit.convergence}
    # Parquet keeps each column's type, which NetCDF does not.
    tree["screening/tables"] = xr.Dataset(
        {
            name: (f"{name}_byte", np.frombuffer(table.to_parquet(), np.uint8))
            for name, table in tables.items()
        }
    )
    facts = {
        "settings": fit.screen.settings.model_dump(mode="json"),
        "scale": fit.screen.scale,
        "columns": readings.columns,
        "sources": [asdict(source) for source in readings.sources],
        "notes": readings.notes,
        "typical_noise": fit.noise.typical,
        "divergences": fit.divergences,
    }
    tree.attrs = {"screening_format": FORMAT_VERSION, "screening_facts": json.dumps(facts)}
    with replacing(Path(path)) as scratch:
        tree.to_netcdf(scratch, engine="h5netcdf")


def load_fit(path: str | Path) -> Fit:
    """Read what `save_fit` wrote. It needs none of the data files, and runs no code from the file."""
    try:
        tree = xr.load_datatree(path, engine="h5netcdf")
        version, facts = tree.attrs["screening_format"], json.loads(tree.attrs["screening_facts"])
    except OSError, KeyError:
        raise ScreenError(f"{path} is missing, damaged, or not a fit that `save_fit` wrote.") from None
    if version > FORMAT_VERSION:
        raise ScreenError(f"{path} was saved by a later version of screening. Upgrade to open it.")
    tables = {
        name: pd.read_parquet(BytesIO(stored.to_numpy().tobytes()))
        for name, stored in tree["screening/tables"].data_vars.items()
    }
    readings = Readings(
        **{name: tables[name] for name in _TABLES},
        columns=facts["columns"],
        sources=tuple(Source(**source) for source in facts["sources"]),
        notes=tuple(facts["notes"]),
    )
    screen = Screen.from_readings(readings, Settings.checked(**facts["settings"]), facts["scale"])
    posterior = (
        tree["posterior"].to_dataset().drop_vars("r2").assign(tree["screening/posterior"].to_dataset())
    )
    posterior = posterior.assign_coords(tree["screening/posterior"].to_dataset().coords)
    arrays = {str(name): stored.to_numpy() for name, stored in tree["screening/noise"].data_vars.items()}
    if version < 2:
        arrays["contrast"] = np.zeros(screen.index.n_runs)
    if version < 3:
        arrays["width"] = np.ones(screen.index.n_batches)
    noise = NoiseProfile(facts["typical_noise"], **arrays)
    return Fit(screen, posterior, noise, tables["convergence"], facts["divergences"])
