"""A screen's layout as integers."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Indices:
    """Who was measured where. A cell is one label in one batch; wells are sorted by label, then by cell.

    Attributes:
        label, batch, run, cell: Shape (wells,). Labels count the candidates first and then the controls.
        row, column: Shape (wells,). Plate position from zero, or -1 where it is unknown.
        run_batch: Shape (runs,).
        cell_label, cell_batch: Shape (cells,).
        library: Shape (candidates,).
    """

    label: np.ndarray
    batch: np.ndarray
    run: np.ndarray
    cell: np.ndarray
    row: np.ndarray
    column: np.ndarray
    run_batch: np.ndarray
    cell_label: np.ndarray
    cell_batch: np.ndarray
    library: np.ndarray

    @property
    def n_candidates(self) -> int:
        return len(self.library)

    @property
    def n_labels(self) -> int:
        return int(self.cell_label[-1]) + 1

    @property
    def n_batches(self) -> int:
        return int(self.run_batch[-1]) + 1

    @property
    def n_runs(self) -> int:
        return len(self.run_batch)

    @property
    def n_cells(self) -> int:
        return len(self.cell_label)

    @property
    def first_batch(self) -> np.ndarray:
        """Shape (candidates,). The first batch that holds each."""
        return self.cell_batch[np.searchsorted(self.cell_label, np.arange(self.n_candidates))]

    @property
    def edge(self) -> np.ndarray:
        return self.on_edge(self.row, self.column)

    def on_edge(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        """Whether each position lies on the outer ring of the part of the plate that the screen uses."""
        placed = self.row >= 0
        if not placed.any():
            return np.zeros(len(row), bool)
        rows, columns = self.row[placed], self.column[placed]
        inside = (rows.min() < row) & (row < rows.max()) & (columns.min() < column) & (column < columns.max())
        return (row >= 0) & ~inside


def group_mean(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The mean of `values` in each of the groups 0, 1, ...; zero for a group without members."""
    return np.bincount(group, values) / np.maximum(np.bincount(group), 1)


def group_median(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The median of `values` in each of the groups 0, 1, ..., all of which must have members."""
    ordered = values[np.lexsort((values, group))]
    count = np.bincount(group)
    start = np.cumsum(count) - count
    return (ordered[start + (count - 1) // 2] + ordered[start + count // 2]) / 2
