"""The plates of a retest: how many, what every one of them carries, and who goes in which well."""

import math
import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from screening.errors import ScreenError
from screening.reading.wells import PLATE_SHAPES, name_wells, smallest_plate
from screening.screen.screen import Screen

USUAL_PLATE = 96
BLANKS = 3
WELLS_FOR_A_BRIDGE, MOST_BRIDGES = 24, 4


@dataclass(frozen=True, eq=False)
class Plates:
    """Plates of one kind, the same number in each batch.

    Attributes:
        size: Wells on such a plate.
        rows, columns: The part of it that is used.
        shared: The `candidate` and `role` of each well that every plate carries.
        room: Wells left for candidates, on all plates together.
    """

    size: int
    rows: range
    columns: range
    batches: int
    per_batch: int
    shared: pd.DataFrame
    room: int

    @classmethod
    def of(cls, screen: Screen, wells: int, batches: int, size: int | None, contested: bool = False) -> Self:
        """`contested` says that the cut is the control itself, which then needs wells as a candidate does."""
        size, rows, columns = _usable(screen, size)
        per_batch = math.ceil(wells / batches / (len(rows) * len(columns)))
        shared = _shared(screen, wells // (batches * per_batch), contested)
        return cls(size, rows, columns, batches, per_batch, shared, wells - batches * per_batch * len(shared))

    @property
    def count(self) -> int:
        return self.batches * self.per_batch

    def lay_out(self, screen: Screen, given: np.ndarray, seed: int) -> pd.DataFrame:
        """A row for each well. A candidate's `given` wells go to different batches first, then plates."""
        # Each round has its own layout, or the controls would keep their wells.
        rng = np.random.default_rng([seed, _first_free_number(screen)])
        order = rng.permutation(len(given))
        names = screen.candidates[np.repeat(order, given[order])]
        own = pd.DataFrame({"candidate": names, "role": "retest", "at": np.arange(len(names)) % self.count})
        shared = self.shared.merge(pd.DataFrame({"at": range(self.count)}), how="cross")
        wells = pd.concat([shared, own]).sort_values("at", kind="stable", ignore_index=True)
        usable = len(self.rows) * len(self.columns)
        place = np.concatenate([rng.permutation(usable)[:filled] for filled in np.bincount(wells["at"])])
        row, column = np.divmod(place, len(self.columns))
        row, column = row + self.rows.start, column + self.columns.start
        replicate, batch = np.divmod(wells["at"].to_numpy(), self.batches)
        number = pd.Series(batch + _first_free_number(screen)).astype(str)
        run = pd.Series(replicate + 1).astype(str)
        libraries = pd.Series(screen.libraries[screen.index.library], screen.candidates)
        layout = pd.DataFrame(
            {
                "plate": "retest-" + number + "-" + run,
                "batch": "Retest " + number,
                "replicate": run,
                "well": name_wells(row, column),
                "candidate": wells["candidate"],
                "role": wells["role"],
                "library": wells["candidate"].map(libraries).astype(str).fillna(""),
                "row": row,
                "column": column,
            }
        )
        return layout.iloc[np.lexsort((column, row, replicate, batch))].reset_index(drop=True)


def _usable(screen: Screen, size: int | None) -> tuple[int, range, range]:
    """By default the screen's own plate, without the outer wells if the screen left those empty."""
    if size is not None and size not in PLATE_SHAPES:
        raise ScreenError(f"There is no plate of {size} wells. Choose {', '.join(map(str, PLATE_SHAPES))}.")
    placed = screen.index.row >= 0
    row, column = screen.index.row[placed], screen.index.column[placed]
    border = 0
    if size is None and placed.any():
        size = max(smallest_plate(row, column), USUAL_PLATE)
        height, width = PLATE_SHAPES[size]
        border = min(row.min(), column.min(), height - 1 - row.max(), width - 1 - column.max(), 2)
    height, width = PLATE_SHAPES[size or USUAL_PLATE]
    return size or USUAL_PLATE, range(border, height - border), range(border, width - border)


def _shared(screen: Screen, wells: int, contested: bool) -> pd.DataFrame:
    """The controls, bridges and blanks for a plate that holds this many wells."""
    index, count = screen.index, len(screen.candidates)
    # The best bridges are those that the first round measured in most batches, and then most often.
    # Among equals, each batch gives one in turn.
    turn = pd.Series(index.first_batch).groupby(index.first_batch).cumcount()
    known = np.lexsort((turn, -np.bincount(index.label)[:count], -np.bincount(index.cell_label)[:count]))
    bridges = screen.candidates[known[: np.clip(wells // WELLS_FOR_A_BRIDGE, 1, MOST_BRIDGES)]]
    reference = list(screen.controls[:1]) * max(2, round(math.sqrt(wells) / (1 if contested else 2)))
    roles = {
        "control": reference + list(screen.controls[1:]),
        "bridge": bridges.tolist(),
        "blank": list(screen.settings.blank[:1]) * BLANKS,
    }
    rows = [(name, role) for role, names in roles.items() for name in names]
    return pd.DataFrame(rows, columns=["candidate", "role"])


def _first_free_number(screen: Screen) -> int:
    """A third round must not take the names of the second."""
    taken = (re.fullmatch(r"retest\s*(\d{1,6})", batch, re.I) for batch in screen.batches)
    return 1 + max((int(match[1]) for match in taken if match), default=0)
