"""Who is measured where in a simulated screen."""

import numpy as np
import pandas as pd

from screening.errors import ScreenError
from screening.reading.wells import PLATE_SHAPES, name_wells

CONTROL = "Control"


def lay_out(
    rng: np.random.Generator,
    *,
    candidates: int,
    batches: int,
    replicates: int,
    crossovers: int,
    control_wells: int,
    plate: int | None,
    shuffle: bool,
) -> pd.DataFrame:
    """A row for each well: the control and the crossovers in every run, each other protein in one batch."""
    if min(candidates, batches, replicates) < 1 or min(crossovers, control_wells) < 0:
        raise ScreenError("A simulated screen needs a candidate, a batch and a replicate at least.")
    shared = [CONTROL] * control_wells + [f"Crossover_{number + 1}" for number in range(crossovers)]
    runs = []
    for batch, members in enumerate(np.array_split(np.arange(candidates), batches)):
        names = shared + [f"Protein_{number + 1}" for number in members]
        wells = _random_wells(rng, plate, len(names)) if plate else []
        for replicate in range(replicates):
            run = {"Experiment": f"Exp_{batch + 1}", "Replicate": f"Rep_{replicate + 1}", "Protein": names}
            if plate:
                run["Well"] = _random_wells(rng, plate, len(names)) if shuffle else wells
            runs.append(pd.DataFrame(run))
    return pd.concat(runs, ignore_index=True)


def _random_wells(rng: np.random.Generator, plate: int, count: int) -> list[str]:
    if plate not in PLATE_SHAPES or count > plate:
        raise ScreenError(
            f"A run of {count} wells does not fit a plate of {plate}. Add batches, or take a plate of "
            f"{', '.join(map(str, PLATE_SHAPES))} wells."
        )
    rows, columns = np.divmod(rng.permutation(plate)[:count], PLATE_SHAPES[plate][1])
    return name_wells(rows, columns).tolist()
