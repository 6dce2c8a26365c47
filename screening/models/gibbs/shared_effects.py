"""Step 1: the effects that many wells share, and their variances, with every candidate integrated out."""

import math

import numpy as np

from screening.compiled import inlined, kernel
from screening.models.gibbs.layout import (
    BATCH,
    CANDIDATE,
    CELL,
    FIXED,
    LIBRARY,
    NOISE,
    NONE,
    POSITION,
    RUN,
    STANDOUT,
    Nodes,
    Wells,
)
from screening.models.gibbs.metropolis import accept, log_prior, propose
from screening.models.gibbs.state import Prior, State
from screening.models.priors import CONTROL_SD


@kernel
def update_shared_effects(
    wells: Wells, nodes: Nodes, prior: Prior, state: State, tuning: float, rng: np.random.Generator
) -> None:
    count, variance, step, stretch, extra = (
        len(nodes.parent),
        state.variance,
        state.step,
        state.stretch,
        state.extra,
    )
    precision, shift = _schur_complement(wells, nodes, state)
    factor, solved = np.empty(nodes.entries), np.empty(count)
    new_factor, new_solved = np.empty(nodes.entries), np.empty(count)
    current = _log_evidence(nodes, variance, stretch, extra, precision, shift, factor, solved)
    current += log_prior(variance, prior)
    # Small factors are cheap beside a pass over the wells, so they get more tries.
    for _ in range(3 if nodes.entries < len(wells.y) else 1):
        for term in (BATCH, RUN, LIBRARY, POSITION):
            old = variance[term]
            if old == 0:
                continue
            variance[term] = old * math.exp(propose(step[term], rng))
            proposed = log_prior(variance, prior)
            if proposed > -math.inf:
                proposed += _log_evidence(
                    nodes, variance, stretch, extra, precision, shift, new_factor, new_solved
                )
            if accept(proposed - current, step, term, tuning, rng):
                current = proposed
                factor, new_factor, solved, new_solved = new_factor, factor, new_solved, solved
            else:
                variance[term] = old

    node, row, first = state.node, nodes.row, nodes.first
    for i in range(count):
        node[i] = solved[i] + rng.standard_normal()
    for i in range(count - 1, -1, -1):
        node[i] *= factor[row[i] + i]
        for j in range(first[i], i):
            node[j] -= factor[row[i] + j] * node[i]


@kernel
def _schur_complement(wells: Wells, nodes: Nodes, state: State) -> tuple[np.ndarray, np.ndarray]:
    """The likelihood of the nodes as exp(shift'b - b'precision b / 2), cells and labels integrated out.

    Integrating out an effect of variance v, shared by wells of total weight W and weighted design row g,
    takes g g' v / (1 + v W) from the precision. That happens once for each cell and once for each label.
    """
    count, row, slots = len(nodes.parent), nodes.row, wells.nodes.shape[1]
    well_nodes, cell_start, label_start = wells.nodes, wells.cell_start, wells.label_start
    hubs, libraries, weights, y, stretch = wells.hub, wells.library, state.weight, state.y, state.stretch
    precision, shift = np.zeros(nodes.entries), np.zeros(count)
    cell_row, label_row = np.zeros(count), np.zeros(count)
    in_well, in_cell, in_label = (
        np.empty(slots + 1, np.int64),
        np.empty(count, np.int64),
        np.empty(count, np.int64),
    )
    inverse_noise, cell_variance = 1 / state.variance[NOISE], state.variance[CELL]
    candidate_variance, added, extra = state.variance[CANDIDATE], state.variance[STANDOUT], state.extra
    cell_stretch, follows, effect, preparation = (
        state.cell_stretch,
        wells.follows,
        state.effect,
        state.preparation,
    )
    for label in range(len(hubs)):
        own = (
            candidate_variance * stretch[label] + added * extra[label]
            if label < wells.candidates
            else CONTROL_SD**2
        )
        group = libraries[label]
        if hubs[label] != NONE:
            group, own = hubs[label], 0.0
        one_cell = label_start[label + 1] - label_start[label] == 1
        label_size, label_weight, label_sum = 0, 0.0, 0.0
        for cell in range(label_start[label], label_start[label + 1]):
            cell_size, cell_weight, cell_sum = 0, 0.0, 0.0
            held = effect[label] + preparation[cell] if follows[label] else 0.0
            for well in range(cell_start[cell], cell_start[cell + 1]):
                weight = weights[well] * inverse_noise
                cell_weight += weight
                cell_sum += weight * (y[well] - held)
                size = 0
                for slot in range(slots + 1):
                    i = well_nodes[well, slot] if slot < slots else group
                    if i == NONE:
                        continue
                    in_well[size] = i
                    size += 1
                    for other in range(size):
                        precision[_entry(row, i, in_well[other])] += weight
                    shift[np.uint64(i)] += weight * (y[well] - held)
                    cell_size = _gather(cell_row, in_cell, cell_size, i, weight)
            variance = cell_variance + own if one_cell else cell_variance * cell_stretch[cell]
            if follows[label]:
                variance, own = 0.0, 0.0
            kept = 1 / (1 + variance * cell_weight)
            if own > 0 and not one_cell:
                label_weight += kept * cell_weight
                label_sum += kept * cell_sum
                for a in range(cell_size):
                    label_size = _gather(
                        label_row, in_label, label_size, in_cell[a], kept * cell_row[in_cell[a]]
                    )
            _remove(precision, shift, row, cell_row, in_cell, cell_size, variance * kept, cell_sum)
        if label_size:
            _remove(
                precision,
                shift,
                row,
                label_row,
                in_label,
                label_size,
                own / (1 + own * label_weight),
                label_sum,
            )
    return precision, shift


@inlined
def _entry(row: np.ndarray, i: int, j: int) -> np.uint64:
    # Unsigned indices spare Numba its test for negative ones.
    return np.uint64(row[np.uint64(max(i, j))] + min(i, j))


@inlined
def _gather(sparse_row: np.ndarray, used: np.ndarray, size: int, node: int, amount: float) -> int:
    """Add a positive amount to a sparse row, and return its new number of entries."""
    if sparse_row[np.uint64(node)] == 0:
        used[np.uint64(size)] = node
        size += 1
    sparse_row[np.uint64(node)] += amount
    return size


@inlined
def _remove(
    precision: np.ndarray,
    shift: np.ndarray,
    row: np.ndarray,
    sparse_row: np.ndarray,
    used: np.ndarray,
    size: int,
    multiple: float,
    weighted_sum: float,
) -> None:
    """Subtract a multiple of the sparse row's outer product, and empty the row."""
    for a in range(size):
        i = used[a]
        scaled = multiple * sparse_row[np.uint64(i)]
        shift[np.uint64(i)] -= scaled * weighted_sum
        for b in range(a + 1):
            precision[_entry(row, i, used[b])] -= scaled * sparse_row[np.uint64(used[b])]
    for a in range(size):
        sparse_row[np.uint64(used[a])] = 0


@kernel
def _log_evidence(
    nodes: Nodes,
    variance: np.ndarray,
    stretch: np.ndarray,
    extra: np.ndarray,
    precision: np.ndarray,
    shift: np.ndarray,
    factor: np.ndarray,
    solved: np.ndarray,
) -> float:
    """The log likelihood of the variances with the nodes integrated out, up to a constant.

    Leaves the Cholesky factor L of their posterior precision in `factor`, with its diagonal inverted,
    and the solution of L x = shift in `solved`.
    """
    row, first, parent, term = nodes.row, nodes.first, nodes.parent, nodes.term
    for entry in range(len(factor)):
        factor[entry] = precision[entry]
    for i in range(len(row)):
        own = nodes.multiple[i] * (1.0 if term[i] == FIXED else variance[term[i]])
        if nodes.label[i] != NONE:
            own = own * stretch[nodes.label[i]] + variance[STANDOUT] * extra[nodes.label[i]]
        solved[i] = inverse = 1 / own
        factor[row[i] + i] += inverse
        if parent[i] != NONE:
            factor[row[parent[i]] + parent[i]] += inverse
            factor[_entry(row, i, parent[i])] -= inverse

    total, determinant = 0.0, 1.0
    for i in range(len(row)):
        left, pivot, remainder = row[i], factor[row[i] + i], shift[i]
        for j in range(first[i], i):
            above, value = row[j], factor[left + j]
            for k in range(max(first[i], first[j]), j):
                value -= factor[np.uint64(left + k)] * factor[np.uint64(above + k)]
            value *= factor[above + j]
            factor[left + j] = value
            pivot -= value * value
            remainder -= value * solved[j]
        if not pivot > 0:
            return -math.inf
        determinant *= solved[i] / pivot
        if determinant < 1e-200:
            total, determinant = total + math.log(determinant), 1.0
        factor[left + i] = 1 / math.sqrt(pivot)
        solved[i] = remainder * factor[left + i]
        total += solved[i] * solved[i]
    return 0.5 * (total + math.log(determinant))
