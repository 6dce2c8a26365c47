"""A screen arranged for the sampler.

The unknowns shared by many wells (mean, batches, runs, libraries, rows, columns, edge) are *nodes*. Each has
a normal prior around its parent node. They are drawn together from one Cholesky factor, which is stored by
rows from each row's first non-zero entry. Nodes of one batch sit together and nodes that touch many batches
come last, so with hundreds of plates the factor stays thin.

Labels, batches and runs are ordered by their readings, so that renaming them changes no draw.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from screening.models import priors
from screening.models.problem import Problem
from screening.screen.design import TERMS
from screening.screen.indices import Indices, group_mean

BATCH, RUN, LIBRARY, CANDIDATE, CELL, POSITION = range(len(TERMS))
NOISE = len(TERMS)
STANDOUT = NOISE + 1  # The variance that a standout has beyond an ordinary candidate's.
FIXED = -1  # The term of a node whose prior variance is a constant.
NONE = -1

# A label in more batches than this would fill the factor if it were eliminated, so it becomes a node: a hub.
HUB_SPAN = 12


class Wells(NamedTuple):
    """Wells sorted by label and cell. Labels in one cell come first and controls last."""

    y: np.ndarray  # Less the contrast.
    censored: np.ndarray
    reach: float
    contrast: np.ndarray
    precision: np.ndarray  # 1 / relative noise squared
    noisiness: np.ndarray  # (cells,)
    width: np.ndarray  # (cells,)
    nodes: np.ndarray  # (wells, 1 or 4): the run; then row, column, and edge or NONE
    cell_start: np.ndarray  # (cells + 1,) into wells
    label_start: np.ndarray  # (labels + 1,) into cells
    library: np.ndarray  # (labels,) node or NONE
    hub: np.ndarray  # (labels,) node or NONE
    follows: np.ndarray  # This and the next five are `Followers`.
    level: np.ndarray
    origin: np.ndarray
    batch_noise: np.ndarray
    knots: np.ndarray
    curve: np.ndarray
    singles: int
    candidates: int


class Nodes(NamedTuple):
    parent: np.ndarray
    term: np.ndarray
    multiple: np.ndarray  # Prior variance, as a multiple of the term's.
    label: np.ndarray  # A hub candidate's label, or NONE.
    first: np.ndarray  # The first stored column of each row.
    row: np.ndarray  # Entry (i, j) is stored at row[i] + j.
    entries: int


class Outputs(NamedTuple):
    """Where results go: the screen's index of each label and cell, and the node of each run and position."""

    label: np.ndarray
    cell: np.ndarray
    run: np.ndarray
    position: np.ndarray
    source: np.ndarray


def arrange(problem: Problem) -> tuple[Wells, Nodes, Outputs]:
    index, y, followers = problem.index, problem.y, problem.followers
    span = np.bincount(index.cell_label)
    hubs = span > HUB_SPAN
    hubs &= hubs.sum() <= 2 * index.n_batches
    batch_rank = _order_batches(index, y, hubs)
    run_rank = _rank(batch_rank[index.run_batch], _signature(y, index.run))
    labels = np.arange(index.n_labels)
    label_rank = _rank(
        np.maximum(labels - index.n_candidates, -1),
        span > 1,
        group_mean(batch_rank[index.cell_batch], index.cell_label),
        _signature(y, index.label),
    )
    label_order = np.argsort(label_rank)
    cell_order = np.lexsort((batch_rank[index.cell_batch], label_rank[index.cell_label]))
    order = np.lexsort((run_rank[index.run], label_rank[index.label]))

    tree = _Tree(problem, batch_rank, run_rank, label_rank, hubs)
    wells = Wells(
        y=(y - problem.contrast)[order],
        censored=problem.censored[order],
        reach=problem.reach,
        contrast=problem.contrast[order],
        precision=problem.relative_noise[order] ** -2.0,
        noisiness=problem.noisiness[cell_order],
        width=problem.noise.width[index.cell_batch][cell_order],
        nodes=np.ascontiguousarray(tree.of_well[order], np.int32),
        cell_start=_starts(np.bincount(index.cell)[cell_order]),
        label_start=_starts(span[label_order]),
        library=tree.library[label_order].astype(np.int32),
        hub=tree.hub[label_order].astype(np.int32),
        follows=followers.label[label_order],
        level=followers.level[cell_order],
        origin=followers.origin[cell_order],
        batch_noise=followers.batch[cell_order],
        knots=followers.knots,
        curve=followers.curve,
        singles=int((span[: index.n_candidates] == 1).sum()),
        candidates=index.n_candidates,
    )
    first = _first_columns(wells, tree.parent)
    width = np.arange(len(first)) - first + 1
    row = np.cumsum(width) - width - first
    nodes = Nodes(tree.parent, tree.term, tree.multiple, tree.label, first, row, int(width.sum()))
    source = np.array([*(TERMS.index(term) for term in problem.terms), NOISE])
    return wells, nodes, Outputs(label_order, cell_order, tree.run, tree.position, source)


class _Tree:
    """The nodes of a problem, numbered in the order of the factor."""

    def __init__(
        self,
        problem: Problem,
        batch_rank: np.ndarray,
        run_rank: np.ndarray,
        label_rank: np.ndarray,
        hubs: np.ndarray,
    ) -> None:
        index, terms, last = problem.index, problem.terms, problem.index.n_batches
        self._rows: list[np.ndarray] = []
        mean = self._add(last + 1, [0], NONE, FIXED, priors.MEAN_SD**2)
        batch = self._add(batch_rank, batch_rank, mean, BATCH) if "batch" in terms else mean
        run = batch[index.run_batch]
        if "run" in terms:
            run = self._add(batch_rank[index.run_batch], run_rank - index.n_runs, run, RUN)

        library, hub = np.full((2, index.n_labels), NONE)
        if "library" in terms:
            ranked = index.cell_label < index.n_candidates
            of_cell, home = index.library[index.cell_label[ranked]], batch_rank[index.cell_batch[ranked]]
            latest = _group_max(home, of_cell)
            place = np.where(-_group_max(-home, of_cell) == latest, latest, last)
            tiebreak = last + _group_max(label_rank[: index.n_candidates], index.library)
            library[: index.n_candidates] = self._add(place, tiebreak, NONE, LIBRARY)[index.library]
        ranked_hubs, control_hubs = (np.flatnonzero(hubs & side) for side in _sides(index))
        tiebreak = last + index.n_labels + label_rank
        hub[ranked_hubs] = self._add(
            last, tiebreak[ranked_hubs], library[ranked_hubs], CANDIDATE, label=label_rank[ranked_hubs]
        )
        hub[control_hubs] = self._add(last, tiebreak[control_hubs], NONE, FIXED, priors.CONTROL_SD**2)

        of_well, position = [run[index.run]], np.empty(0, np.int64)
        if "position" in terms:
            rows, columns = index.row.max() + 1, index.column.max() + 1
            multiple = np.r_[np.full(rows + columns, priors.LINE_VARIANCE), priors.EDGE_VARIANCE]
            position = self._add(last + 1, 1 + np.arange(len(multiple)), NONE, POSITION, multiple)
            edge = np.where(index.edge, position[-1], NONE)
            of_well += [position[index.row], position[rows + index.column], edge]

        place, tiebreak, parent, term, multiple, label = np.concatenate(self._rows, axis=1)
        order = np.lexsort((tiebreak, place))
        number = np.r_[np.argsort(order), NONE]  # Indexing with NONE gives NONE.
        self.parent = number[parent.astype(np.int64)[order]]
        self.term, self.label = term.astype(np.int64)[order], label.astype(np.int64)[order]
        self.multiple = multiple[order]
        self.run, self.position = number[run], number[position]
        self.library, self.hub = number[library], number[hub]
        self.of_well = number[np.column_stack(of_well)]

    def _add(
        self,
        place: np.ndarray | int,
        tiebreak: np.ndarray | list[int],
        parent: np.ndarray | int,
        term: int,
        multiple: np.ndarray | float = 1.0,
        label: np.ndarray | int = NONE,
    ) -> np.ndarray:
        start = sum(rows.shape[1] for rows in self._rows)
        self._rows.append(
            np.array(np.broadcast_arrays(place, tiebreak, parent, term, multiple, label), float)
        )
        return start + np.arange(len(tiebreak))


def _sides(index: Indices) -> tuple[np.ndarray, np.ndarray]:
    ranked = np.arange(index.n_labels) < index.n_candidates
    return ranked, ~ranked


def _signature(y: np.ndarray, group: np.ndarray) -> np.ndarray:
    """A number that tells groups apart by their readings alone, whatever the order of the sum."""
    return np.bincount(group, np.round(np.sin(1 + y) * 2**30))


def _rank(*keys: np.ndarray) -> np.ndarray:
    return np.argsort(np.lexsort(keys[::-1]))


def _starts(counts: np.ndarray) -> np.ndarray:
    return np.r_[0, np.cumsum(counts)].astype(np.int32)


def _group_max(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    largest = np.full(group.max() + 1, values.min())
    np.maximum.at(largest, group, values)
    return largest


def _order_batches(index: Indices, y: np.ndarray, hubs: np.ndarray) -> np.ndarray:
    """Each batch's place, with batches that share candidates near each other."""
    rank = _rank(_signature(y, index.batch))
    if index.n_batches <= HUB_SPAN:
        return rank
    eliminated = ~hubs[index.cell_label]
    presence = csr_array(
        (np.ones(eliminated.sum()), (index.cell_label[eliminated], rank[index.cell_batch[eliminated]])),
        shape=(index.n_labels, index.n_batches),
    )
    shared = (presence.T @ presence).tocsr().sorted_indices()
    return np.argsort(reverse_cuthill_mckee(shared, symmetric_mode=True))[rank]


def _first_columns(wells: Wells, parent: np.ndarray) -> np.ndarray:
    """The first node that each node meets, through a parent or through an eliminated label or cell."""
    count = len(parent)
    cell_label = np.repeat(np.arange(len(wells.hub)), np.diff(wells.label_start))
    cell = np.repeat(np.arange(len(cell_label)), np.diff(wells.cell_start))
    label = cell_label[cell]
    is_hub = wells.hub[label] != NONE
    touched = np.column_stack([wells.nodes, np.where(is_hub, wells.hub[label], wells.library[label])])
    touched[touched == NONE] = count
    block = np.where(is_hub, cell, wells.label_start[label])
    earliest = -_group_max(-touched.min(axis=1), block)[block]
    first = np.arange(count + 1)
    for column in touched.T:
        np.minimum.at(first, column, earliest)
    child = np.flatnonzero(parent != NONE)
    np.minimum.at(first, np.maximum(child, parent[child]), np.minimum(child, parent[child]))
    return first[:count]
