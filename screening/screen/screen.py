"""The `Screen`, and the one place where labels become indices."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from screening.display import as_html
from screening.errors import ScreenError, suggestion
from screening.reading.readings import Readings
from screening.screen.design import Design, describe_design
from screening.screen.indices import Indices, group_mean
from screening.screen.scale import Scale, choose_scale, to_scale
from screening.settings.settings import Settings

SHARED_LIBRARY = "(several batches)"
MARGIN_LIKE_A_PERCENTAGE = 5
_DIGITS = re.compile(r"(\d+)")
_CONTROL_NAMES = {"control", "ctrl", "wt", "wild type", "wildtype", "wild-type", "dmso", "parent"}


@dataclass(frozen=True, eq=False)
class Screen:
    """The wells of one screen, in an order that does not depend on the order of the file.

    Attributes:
        wells: The columns of `Readings.wells`, plus `y`, the reading on the analysis scale.
        candidates: Labels that are pooled and ranked, in natural order.
        controls: Labels that are neither. Effects are relative to the first.
        batches: Batch labels. A screen without a batch column has one, with an empty label.
        runs: A (batch, replicate) pair for each run.
        libraries: Groups of candidates that share a mean.
        index: The integer form of all of these, for numerical code.
        readings: What the reader returned: sources, column names, annotations and rows left out.
    """

    wells: pd.DataFrame
    candidates: pd.Index
    controls: tuple[str, ...]
    batches: pd.Index
    runs: pd.MultiIndex
    libraries: pd.Index
    index: Indices
    scale: Scale
    settings: Settings
    readings: Readings

    @classmethod
    def from_readings(cls, readings: Readings, settings: Settings, scale: Scale | None = None) -> Self:
        """The screen of a reader's result. `read` calls this."""
        wells = readings.wells
        controls = tuple(dict.fromkeys(settings.control))
        names = wells["candidate"].unique().tolist()
        _require_a_comparison(readings, names, controls)
        candidates = _natural_order([name for name in names if name not in controls], "candidate")
        batches = _natural_order(wells["batch"].unique().tolist(), "batch")
        replicates = _natural_order(wells["replicate"].unique().tolist(), "replicate")
        label = candidates.append(pd.Index(controls, dtype=str)).get_indexer(wells["candidate"])
        batch = batches.get_indexer(wells["batch"])
        run_key = batch * len(replicates) + replicates.get_indexer(wells["replicate"])

        value, control = wells["value"].to_numpy(float), label == len(candidates)
        scale = scale or choose_scale(value, control, settings.scale)
        y, censored = to_scale(value, wells["censored"].to_numpy(), control, scale)
        order = np.lexsort((censored, wells["column"], wells["row"], y, run_key, label))
        wells = wells.assign(y=y, censored=censored).iloc[order].reset_index(drop=True)
        label, batch = label[order], batch[order]
        run_keys, run = np.unique(run_key[order], return_inverse=True)
        run_batch, run_replicate = np.divmod(run_keys, len(replicates))
        _require_shared_runs(readings, label, run)
        runs = pd.MultiIndex.from_arrays(
            [batches[run_batch], replicates[run_replicate]], names=["batch", "replicate"]
        )
        cell_keys, cell = np.unique(label * len(batches) + batch, return_inverse=True)
        cell_label, cell_batch = np.divmod(cell_keys, len(batches))

        homes = batches.append(pd.Index([SHARED_LIBRARY]))[
            _home_batches(cell_label, cell_batch, len(candidates))
        ]
        library_names = _library_names(wells, label, homes)
        libraries = _natural_order(library_names.unique().tolist(), "library")
        index = Indices(
            label=label,
            batch=batch,
            run=run,
            cell=cell,
            row=wells["row"].to_numpy(np.int64),
            column=wells["column"].to_numpy(np.int64),
            run_batch=run_batch,
            cell_label=cell_label,
            cell_batch=cell_batch,
            library=libraries.get_indexer(library_names),
        )
        return cls(wells, candidates, controls, batches, runs, libraries, index, scale, settings, readings)

    @property
    def y(self) -> np.ndarray:
        """Each well's reading on the analysis scale; for a censored well, its limit."""
        return self.wells["y"].to_numpy()

    @property
    def labels(self) -> pd.Index:
        """The candidates, then the controls: what `index.label` points into."""
        return self.candidates.append(pd.Index(self.controls, dtype=str)).rename("candidate")

    @property
    def control(self) -> str | None:
        """The label that effects are relative to. Without one they are relative to the median candidate."""
        return self.controls[0] if self.controls else None

    @cached_property
    def design(self) -> Design:
        """Which batches are linked, and which terms of the model the layout supports."""
        return describe_design(self.index, self.settings.position)

    @property
    def unlinked_batches(self) -> list[str]:
        """Batches that no chain of shared candidates or controls joins to the main group."""
        return self.batches[~self.design.linked].tolist()

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on the choices made between the file and the analysis."""
        notes = list(self.readings.notes)
        undetected = self.wells["censored"][self.wells["value"] <= 0] < 0
        if len(undetected) and undetected.all():
            notes.append(f"Readings at or below zero count as below detection: {len(undetected)} of them.")
        if self.scale == "log":
            limit = np.exp(self.y.min())
            if faint := self.wells["value"].between(0, 0.999 * limit, "neither").sum():
                notes.append(f"So do {faint:,} more under {limit:.3g}, which is the noise about zero.")
        if self.scale == "linear" and self.settings.scale == "auto":
            notes.append(
                "The scale is linear, because readings at or below zero are an ordinary part of the readout."
            )
        if self.scale == "log" and (margin := self.settings.margin) >= MARGIN_LIKE_A_PERCENTAGE:
            notes.append(f"A margin of {margin:g} is {margin:,.0%}. For {margin:g}%, give {margin / 100:g}.")
        if not self.controls:
            likely = self.candidates[self.candidates.str.lower().isin(_CONTROL_NAMES)]
            hint = (
                f" If '{likely[0]}' is the control, name it with the control setting." if len(likely) else ""
            )
            notes.append(f"No control is named, so effects are relative to the median candidate.{hint}")
        return tuple(notes)

    def locate(self, wells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The label, run and cell index of rows like those of `wells`; -1 for one that this screen lacks."""
        label = self.labels.get_indexer(wells["candidate"])
        run = self.runs.get_indexer(pd.MultiIndex.from_frame(wells[["batch", "replicate"]]))
        cells = pd.MultiIndex.from_arrays([self.index.cell_label, self.index.cell_batch])
        batch = self.batches.get_indexer(wells["batch"])
        return label, run, cells.get_indexer(pd.MultiIndex.from_arrays([label, batch]))

    def with_wells(self, wells: pd.DataFrame) -> Self:
        """The screen made of other wells (a subset, say), on the same scale and with the same settings."""
        readings = replace(self.readings, wells=wells.drop(columns="y", errors="ignore"))
        return self.from_readings(readings, self.settings, self.scale)

    def with_settings(self, **settings: object) -> Self:
        """The same readings under other model or decision settings."""
        changed = self.settings.changed(**settings)
        if (changed.scale, changed.control) == (self.settings.scale, self.settings.control):
            return replace(self, settings=changed)
        return self.from_readings(self.readings, changed)

    def __repr__(self) -> str:
        return (
            f"<Screen: {len(self.wells):,} wells, {len(self.candidates):,} candidates, "
            f"{len(self.batches):,} batches, control {self.control!r}, {self.scale} scale>"
        )

    def _repr_html_(self) -> str:
        wells = self.wells[["candidate", "batch", "replicate", "well", "value", "censored"]]
        return as_html(wells, repr(self)[1:-1], rows=10, numbers="{:g}")


def _natural_order(labels: list[str], name: str) -> pd.Index:
    """Sort as people do: P2 before P10."""

    def key(label: str) -> tuple[str, str]:
        return _DIGITS.sub(lambda digits: digits[0].zfill(20), label), label

    return pd.Index(sorted(labels, key=key), name=name, dtype=str)


def _origin(readings: Readings) -> str:
    return ", ".join(source.name for source in readings.sources[:3]) or "The table"


def _require_a_comparison(readings: Readings, names: list[str], controls: tuple[str, ...]) -> None:
    for control in controls:
        if control not in names:
            remedy = suggestion(control, names) or f" Labels there include {', '.join(names[:5])}."
            raise ScreenError(f"{_origin(readings)}: the control '{control}' has no reading.{remedy}")
    if len(names) < 2 or len(names) == len(controls):
        raise ScreenError(
            f"{_origin(readings)}: there is nothing to compare. A screen needs two labels or more, "
            "and one that is no control. Check the candidate column."
        )
    value = readings.wells["value"]
    if value.min() == value.max():
        raise ScreenError(
            f"{_origin(readings)}: every reading is {value.min():g}, so no candidate differs from another. "
            "Check the value column."
        )


def _require_shared_runs(readings: Readings, label: np.ndarray, run: np.ndarray) -> None:
    if len(np.unique(label * (run.max() + 1) + run)) == run.max() + 1:
        columns = " and ".join(
            f"'{readings.columns[role]}'" for role in ("batch", "replicate") if role in readings.columns
        )
        raise ScreenError(
            f"{_origin(readings)}: by {columns or 'file'}, no two labels were ever measured in the same run, "
            "so a candidate cannot be told from its run. If a column only numbers the wells, set batch or "
            "replicate to none."
        )


def _home_batches(cell_label: np.ndarray, cell_batch: np.ndarray, candidates: int) -> np.ndarray:
    """The batch that screened each candidate, or -1 where several did.

    A batch made mostly of candidates seen elsewhere is a retest. Were it to move its candidates to a
    library of their own, the winners of the first round would no longer be shrunk towards their peers.
    """
    label, batch = cell_label[cell_label < candidates], cell_batch[cell_label < candidates]
    alone = np.bincount(label)[label] == 1
    screened = alone | (group_mean(alone, batch)[batch] >= 0.5)
    homes = np.bincount(label, screened)
    return np.where(homes == 1, np.bincount(label, screened * batch), -1).astype(int)


def _library_names(wells: pd.DataFrame, label: np.ndarray, homes: pd.Index) -> pd.Series:
    """Each candidate's library: the one that its column names, or else its entry in `homes`."""
    candidates = len(homes)
    ranked = wells[label < candidates]
    named = ranked.loc[ranked["library"] != "", ["candidate", "library"]].drop_duplicates()
    clashes = named["candidate"].duplicated()
    if clashes.any():
        well = ranked.loc[clashes.idxmax()]
        raise ScreenError(
            f"{well['file']}, row {well['line']}: '{well['candidate']}' is in more than one library. "
            "Give each candidate one library."
        )
    first = ranked.drop_duplicates("candidate")
    given = first["candidate"].map(named.set_index("candidate")["library"]).astype(str)
    return given.fillna(pd.Series(homes, first.index, str))
