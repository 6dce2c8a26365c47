"""Write a chain's state out as one draw."""

import numpy as np

from screening.compiled import kernel
from screening.models.draws import Draws
from screening.models.gibbs.layout import (
    BATCH,
    CANDIDATE,
    CELL,
    LIBRARY,
    NOISE,
    NONE,
    POSITION,
    RUN,
    STANDOUT,
    Nodes,
    Outputs,
    Wells,
)
from screening.models.gibbs.state import State


@kernel
def record(
    wells: Wells, nodes: Nodes, outputs: Outputs, state: State, draws: Draws, draw: int, stride: int
) -> None:
    """Fill row `draw` of one chain's arrays. Without a control, the caller centres them on the median."""
    node, library, effect = state.node, wells.library, state.effect
    reference = effect[wells.candidates] if len(effect) > wells.candidates else 0.0
    effects, label_out = draws.effect[draw], outputs.label
    for label in range(wells.candidates, len(effect)):
        draws.control[draw, label - wells.candidates] = effect[label] - reference
    for label in range(wells.candidates):
        shared = 0.0 if library[label] == NONE else node[library[label]]
        effects[label_out[label]] = shared + effect[label] - reference
    for run in range(len(outputs.run)):
        draws.run[draw, run] = node[outputs.run[run]] + reference
    for place in range(len(outputs.position)):
        draws.position[draw, place] = node[outputs.position[place]]
    if draw % stride == 0:
        for cell in range(draws.preparation.shape[1]):
            draws.preparation[draw // stride, outputs.cell[cell]] = state.preparation[cell]
    realised = _realised_variances(wells, nodes, state)
    total = 0.0
    for term in outputs.source:
        total += realised[term]
    for source in range(len(outputs.source)):
        draws.variance[draw, source] = state.variance[outputs.source[source]]
        draws.shares[draw, source] = realised[outputs.source[source]] / total
    draws.tails[draw, 0], draws.tails[draw, 1] = state.tails[0], state.tails[1]
    draws.tails[draw, 2], draws.coupling[draw] = state.variance[STANDOUT], state.coupling[0]


@kernel
def _realised_variances(wells: Wells, nodes: Nodes, state: State) -> np.ndarray:
    """The variance of each term's part of the reading, over the candidates' wells."""
    label_start, cell_start, well_nodes, library = (
        wells.label_start,
        wells.cell_start,
        wells.nodes,
        wells.library,
    )
    node, parent, residual, effect, preparation = (
        state.node,
        nodes.parent,
        state.residual,
        state.effect,
        state.preparation,
    )
    censored, limit, y, contrast = wells.censored, wells.y, state.y, wells.contrast
    has_runs, widths = state.variance[RUN] > 0, wells.width
    sums, squares, part = np.zeros(NOISE + 1), np.zeros(NOISE + 1), np.zeros(NOISE + 1)
    origin = node[well_nodes[0, 0]]
    for label in range(wells.candidates):
        shared = 0.0 if library[label] == NONE else node[library[label]]
        for cell in range(label_start[label], label_start[label + 1]):
            width = widths[cell]
            part[LIBRARY], part[CANDIDATE] = width * shared, width * effect[label]
            part[CELL] = width * preparation[cell]
            for well in range(cell_start[cell], cell_start[cell + 1]):
                run = well_nodes[well, 0]
                batch = parent[run] if has_runs else run
                position = 0.0
                for slot in range(1, well_nodes.shape[1]):
                    if well_nodes[well, slot] != NONE:
                        position += node[well_nodes[well, slot]]
                part[BATCH], part[RUN] = (
                    node[batch] - origin,
                    node[run] - node[batch] + width * contrast[well],
                )
                part[POSITION], part[NOISE] = width * position, width * residual[well]
                if censored[well]:
                    # Only the miss that was seen counts: an imputed one can be of any size.
                    miss = limit[well] - (y[well] - residual[well])
                    part[NOISE] = width * miss if censored[well] * miss > 0 else 0.0
                for term in range(NOISE + 1):
                    sums[term] += part[term]
                    squares[term] += part[term] * part[term]
    count = cell_start[label_start[wells.candidates]]
    for term in range(NOISE + 1):
        squares[term] = max(squares[term] / count - (sums[term] / count) ** 2, 0.0)
    return squares
