"""Write simulated plate-reader exports, their map and their truth: `python data/plates/make_plates.py`.

Each of three days grows its own variants, four shared ones and the control on two plates. The reader takes
OD600 and GFP. GFP is the true brightness times the cells in the well, plus the glow of the medium.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import screening as sc
from screening.reading.wells import PLATE_SHAPES, ROW_NAMES, locate_well

SHAPE = PLATE_SHAPES[96]
BLANKS = 6
MEDIUM_OD, MEDIUM_GFP = 0.04, 900.0
GAIN, SATURATION = 58.0, 65_535

folder = Path(__file__).parent
rng = np.random.default_rng(7)
simulation = sc.simulate(225, plate=96, control_wells=6, preparation_sd=0.03, seed=11)


def on_plate(wells: pd.Series, values: pd.Series, empty: object) -> np.ndarray:
    plate = np.full(SHAPE, empty, type(empty) if isinstance(empty, float) else object)
    plate[tuple(np.transpose(wells.map(locate_well).tolist()))] = values
    return plate


def grid(title: str, cells: np.ndarray) -> str:
    header = ",".join(["", *map(str, range(1, SHAPE[1] + 1))])
    rows = [",".join([ROW_NAMES[number], *row]) for number, row in enumerate(cells)]
    return "\n".join([title, header, *rows, "", ""])


maps = []
for day, (_, experiment) in enumerate(simulation.table.groupby("Experiment"), 1):
    names = on_plate(experiment["Well"], experiment["Protein"], "")
    names.flat[rng.choice(np.flatnonzero(names == ""), BLANKS, replace=False)] = "Blank"
    maps.append(grid(f"Day {day}", names))
    for replicate, (_, run) in enumerate(experiment.groupby("Replicate"), 1):
        brightness = on_plate(run["Well"], run["Fluorescence"], 0.0)
        cells = (brightness > 0) * rng.lognormal(np.log(0.6), 0.12, SHAPE)
        od = MEDIUM_OD + cells + rng.normal(0, 0.001, SHAPE)
        gfp = MEDIUM_GFP + GAIN * brightness * cells + rng.normal(0, 25, SHAPE)
        if (day, replicate) == (2, 1):
            od[2, 6] += 0.9  # A bubble in C07, which screen.yml excludes.
        export = (
            f"Instrument,Simulated reader\nProtocol,OD600 and GFP\nDate,2025-03-{2 + day:02d}\n\n"
            + grid("OD600", np.char.mod("%.3f", od))
            + grid("GFP", np.where(gfp > SATURATION, "OVRFLW", np.char.mod("%.0f", gfp)))
        )
        (folder / f"day{day}-rep{replicate}.csv").write_text(export.rstrip() + "\n")
(folder / "map.csv").write_text("".join(maps).rstrip() + "\n")
simulation.truth.to_csv(folder / "truth.csv", float_format="%.4f")
