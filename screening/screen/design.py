"""What a layout can show: which batches are linked, and which terms of the model can be told apart."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from screening.screen.indices import Indices

TERMS = ("batch", "run", "library", "candidate", "candidate:batch", "position")

# Where candidates keep their wells, a pattern counts as position only if it recurs under this many of them.
OCCUPANTS_FOR_POSITION = 8
MOVERS_FOR_POSITION = 0.25


@dataclass(frozen=True, eq=False)
class Design:
    """The terms that a layout supports.

    Attributes:
        terms: The terms of the model, in the order of `TERMS`.
        dropped: For each other term, a sentence on why it is absent and where its variance goes.
        caveats: For a term that the layout supports only through an assumption, a sentence that states it.
        noise_df: Wells left over to measure noise. At zero nothing was measured twice.
        component: Shape (batches,). Batches with the same number are joined by shared labels.
        linked: Shape (batches,). Whether each batch is in the main group: the control's, or else the largest.
        bridges: The labels measured in more than one batch.
        presence: Sparse, shape (labels, batches). One where the label was measured in the batch.
    """

    terms: tuple[str, ...]
    dropped: dict[str, str]
    caveats: dict[str, str]
    noise_df: int
    component: np.ndarray
    linked: np.ndarray
    bridges: np.ndarray
    presence: csr_array

    @property
    def replicated(self) -> bool:
        return self.noise_df > 0

    def shared_labels(self) -> np.ndarray:
        """Shape (batches, batches): how many labels each pair of batches has in common."""
        return (self.presence.T @ self.presence).toarray()


def describe_design(index: Indices, position: str = "auto") -> Design:
    """Count the degrees of freedom that each term would have, and keep the terms that have some."""
    n_components, component = _components(index.cell_batch, index.cell_label)
    within_cells = residual_df(index.run, index.cell)
    between_cells = index.n_cells - index.n_labels - index.n_batches + n_components
    dropped, caveats = {}, {}
    if index.n_batches == 1:
        dropped["batch"] = "There is one batch, so nothing shows how batches differ."
    if index.n_runs == index.n_batches:
        dropped["run"] = "Each batch has one run, so a run's effect counts as its batch's."
    if index.library.max() == 0:
        dropped["library"] = "The candidates form one library, so they share one mean."
    elif n_components == index.n_batches > 1:
        caveats["library"] = (
            "No label links any two batches, so only the prior tells a better library from a brighter batch."
        )
    if between_cells == 0:
        dropped["candidate:batch"] = (
            "No two labels were remeasured across the same batches, so the quirks of a candidate's "
            "preparation count as part of its effect, and intervals leave them out."
        )
    elif within_cells == 0:
        dropped["candidate:batch"] = (
            "Nothing was measured twice within a batch, so the quirks of a preparation count as noise."
        )
    fitted, remark = _position(index, position)
    if remark:
        (caveats if fitted else dropped)["position"] = remark
    spans = np.bincount(index.cell_label)
    return Design(
        terms=tuple(term for term in TERMS if term not in dropped),
        dropped=dropped,
        caveats=caveats,
        noise_df=residual_df(index.run, index.label) if "candidate:batch" in dropped else within_cells,
        component=component,
        linked=_main_group(index, component),
        bridges=np.flatnonzero(spans > 1),
        presence=csr_array((np.ones(index.n_cells, np.int64), (index.cell_label, index.cell_batch))),
    )


def _components(left: np.ndarray, right: np.ndarray) -> tuple[int, np.ndarray]:
    """The connected parts of the graph that joins each `left` to its `right`, and each left's part."""
    n_left = left.max() + 1
    size = n_left + right.max() + 1
    graph = coo_array((np.ones(len(left)), (left, n_left + right)), shape=(size, size))
    count, part = connected_components(graph, directed=False)
    return count, part[:n_left]


def residual_df(left: np.ndarray, right: np.ndarray) -> int:
    """Degrees of freedom left by an additive fit of two factors."""
    return int(len(left) - (left.max() + 1) - (right.max() + 1) + _components(left, right)[0])


def _main_group(index: Indices, component: np.ndarray) -> np.ndarray:
    has_control = index.n_labels > index.n_candidates
    if has_control:
        return component == component[index.batch[index.label == index.n_candidates][0]]
    wells = np.bincount(component[index.batch])
    # Groups of equal size have no main one, and their names must not choose it.
    return (component == wells.argmax()) & ((wells == wells.max()).sum() == 1)


def _position(index: Indices, setting: str) -> tuple[bool, str]:
    """Whether to fit row, column and edge effects, and what a reader should know about that."""
    if (index.row < 0).any():
        lacking = "The readings have" if (index.row < 0).all() else "Some readings have"
        return False, f"{lacking} no well positions, so any effect of position is left in the other terms."
    if setting == "off":
        return False, "The position setting is off, so any effect of position is left in the other terms."
    ranked = index.label < index.n_candidates
    label = index.label[ranked]
    place = index.row[ranked] * (index.column.max() + 1) + index.column[ranked]
    placed_label, used = np.divmod(np.unique(label * (place.max() + 1) + place), place.max() + 1)

    def movers(coordinate: np.ndarray) -> float:
        first = coordinate[np.searchsorted(label, label)]
        return len(np.unique(label[coordinate != first])) / index.n_candidates

    # Replicates side by side in one row say nothing about rows, so candidates must move both ways.
    if min(movers(index.row[ranked]), movers(index.column[ranked])) >= MOVERS_FOR_POSITION:
        return True, ""
    if setting == "on" or len(placed_label) / len(np.unique(used)) >= OCCUPANTS_FOR_POSITION:
        return True, (
            "Most candidates keep their rows or columns, so a pattern that recurs across plates is taken for "
            "position. If better candidates were put in the same rows or columns on purpose, they cannot "
            "be told from position: set position to off."
        )
    return False, (
        "Most candidates keep their rows or columns, so their effects cannot be told from position, "
        "and include any effect of it."
    )
