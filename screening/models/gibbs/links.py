"""Step 3, for bridges: when preparations disagree, any of them may be the spoiled one.

A batch's level, its library's mean and its bridges' preparations can shift together without changing any
expected reading. So can a label's effect and its preparations. Only the priors decide on such a shift, so it
is cheap to try.
"""

from typing import NamedTuple

import numpy as np

from screening.compiled import inlined, kernel
from screening.models.gibbs.hops import DISAGREEMENT
from screening.models.gibbs.layout import BATCH, CANDIDATE, CELL, LIBRARY, NONE, RUN, STANDOUT, Nodes, Wells
from screening.models.gibbs.standouts import candidate_prior, log_mixture, preparation_prior
from screening.models.gibbs.state import State
from screening.models.priors import CONTROL_SD


class Links(NamedTuple):
    """The batches that hold one library of their own, and otherwise only bridges."""

    batch: np.ndarray  # Its node.
    library: np.ndarray  # Its library's node.
    start: np.ndarray  # (batches + 1,) into cells
    cells: np.ndarray  # Its bridges' cells.


def find_links(wells: Wells, nodes: Nodes) -> Links:
    span = np.diff(wells.label_start)
    label = np.repeat(np.arange(len(span)), span)
    run = wells.nodes[wells.cell_start[:-1], 0]
    batch, library = np.where(nodes.term[run] == RUN, nodes.parent[run], run), wells.library[label]
    bridge, count = span[label] > 1, len(nodes.parent)
    own = np.full(count, NONE)
    own[batch[~bridge]] = library[~bridge]
    member = ~bridge & (library == own[batch])
    members = np.bincount(batch[member], minlength=count)
    strangers = np.bincount(batch[~member & (~bridge | wells.follows[label])], minlength=count)
    whole = np.bincount(library[library != NONE], minlength=count)[own] == members
    chosen = (own != NONE) & whole & (strangers == 0)
    cells = np.flatnonzero(bridge & chosen[batch])
    bridges = np.bincount(batch[cells], minlength=count)[chosen]
    cells = cells[np.argsort(batch[cells], kind="stable")]
    return Links(np.flatnonzero(chosen), own[chosen], np.r_[0, np.cumsum(bridges)], cells)


@kernel
def shift_links(links: Links, nodes: Nodes, state: State, rng: np.random.Generator) -> None:
    node, parent, preparation, variance = state.node, nodes.parent, state.preparation, state.variance
    if variance[CELL] == 0 or variance[BATCH] == 0:
        return
    multiple, start, cells = state.cell_multiple, links.start, links.cells
    ends = np.empty(2)
    for link in range(len(links.batch)):
        batch, library, count = links.batch[link], links.library[link], start[link + 1] - start[link]
        if count == 0:
            continue
        # Trade the places of two bridges, or of one and the library: the gap between them stays as it is.
        for end in range(2):
            choice = int(rng.random() * (count + 1))
            ends[end] = node[library] if choice == count else preparation[cells[start[link] + choice]]
        shift, level = ends[0] - ends[1], node[batch] - node[parent[batch]]
        log_ratio = 0.5 * (level**2 - (level + shift) ** 2) / variance[BATCH]
        log_ratio += 0.5 * (node[library] ** 2 - (node[library] - shift) ** 2) / variance[LIBRARY]
        for entry in range(start[link], start[link + 1]):
            log_ratio += _gain(preparation[cells[entry]], shift, variance[CELL] * multiple[cells[entry]])
        if log_ratio > -rng.standard_exponential():
            node[library] -= shift
            node[batch] += shift
            # A batch's runs come just before it.
            run = batch - 1
            while run >= 0 and parent[run] == batch:
                node[run] += shift
                run -= 1
            for entry in range(start[link], start[link + 1]):
                preparation[cells[entry]] -= shift


@kernel
def shift_bridges(wells: Wells, state: State, rng: np.random.Generator) -> None:
    effect, preparation, variance, breadth = state.effect, state.preparation, state.variance, state.breadth
    label_start, library, multiple = wells.label_start, wells.library, state.cell_multiple
    for label in range(wells.singles, len(effect)):
        first, last = label_start[label], label_start[label + 1]
        if variance[CELL] == 0 or last - first == 1:
            continue
        one = int(rng.random() * (last - first))
        other = (one + 1 + int(rng.random() * (last - first - 1))) % (last - first)
        shift = preparation[first + one] - preparation[first + other]
        if shift**2 < DISAGREEMENT * variance[CELL]:
            continue
        prior = CONTROL_SD**2, 0.0, 0.0
        if label < wells.candidates:
            prior = candidate_prior(
                variance[CANDIDATE], state.tails[1], variance[STANDOUT], breadth[library[label]]
            )
        log_ratio = log_mixture((effect[label] + shift) ** 2, *prior) - log_mixture(
            effect[label] ** 2, *prior
        )
        for cell in range(first, last):
            log_ratio += _gain(preparation[cell], shift, variance[CELL] * multiple[cell])
        if log_ratio > -rng.standard_exponential():
            effect[label] += shift
            for cell in range(first, last):
                preparation[cell] -= shift


@inlined
def _gain(preparation: float, shift: float, variance: float) -> float:
    """The change in a bridge's log prior when its preparation falls by `shift`."""
    prior = preparation_prior(variance, True)
    return log_mixture((preparation - shift) ** 2, *prior) - log_mixture(preparation**2, *prior)
