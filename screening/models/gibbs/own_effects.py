"""Step 2: given the shared effects, each label's effect, its preparations, and their variances."""

import math
from typing import NamedTuple

import numpy as np

from screening.compiled import kernel
from screening.models.gibbs.layout import CANDIDATE, CELL, NOISE, NONE, STANDOUT, Wells
from screening.models.gibbs.metropolis import FULL_TUNING, accept, log_prior, propose, sum_of_logs
from screening.models.gibbs.standouts import flip_standout, in_library
from screening.models.gibbs.state import COUPLING, NOISE_TRADE, TRADE, Prior, State
from screening.models.priors import CONTROL_SD

WEAK_DATA = 2.0  # Below this ratio of core variance to error, an effect says little about standing out.
EXACT = 1e-7  # The variance, over sigma^2, that stands for none.


class Cells(NamedTuple):
    """What the wells say: each cell's weighted mean, its variance over sigma^2, and the scatter within."""

    mean: np.ndarray
    variance: np.ndarray
    scatter: float
    df: int
    label_start: np.ndarray
    stretch: np.ndarray
    extra: np.ndarray
    cell_stretch: np.ndarray
    singles: int
    candidates: int


@kernel
def update_own_effects(
    wells: Wells, prior: Prior, state: State, tuning: float, rng: np.random.Generator
) -> None:
    cells = _summarise(wells, state)
    _update_variances(cells, prior, state.variance, state.step, tuning, rng)
    if prior.coupled:
        _update_coupling(cells, wells.noisiness, state, tuning, rng)

    noise, cell_variance, candidate = state.variance[NOISE], state.variance[CELL], state.variance[CANDIDATE]
    label_start, cell_start, residual = wells.label_start, wells.cell_start, state.residual
    mean, variance, stretch, cell_stretch = cells.mean, cells.variance, state.stretch, state.cell_stretch
    effects, preparations, extra, added = (
        state.effect,
        state.preparation,
        state.extra,
        state.variance[STANDOUT],
    )
    share, breadth, library = state.tails[1], state.breadth, wells.library
    for label in range(len(effects)):
        precision, weighted = 0.0, 0.0
        for cell in range(label_start[label], label_start[label + 1]):
            weight = 1 / (noise * variance[cell] + cell_variance * cell_stretch[cell])
            precision += weight
            weighted += weight * mean[cell]
        if label >= wells.candidates:
            precision += CONTROL_SD**-2
        else:
            if share > 0 and candidate * precision < WEAK_DATA:
                now, times = stretch[label] if extra[label] else 0.0, breadth[library[label]]
                own_share, own_added = in_library(share, added, times)
                drawn = flip_standout(now, own_share, candidate, own_added, precision, weighted, rng)
                stretch[label], extra[label] = drawn if drawn else 1.0, drawn * times**2
            precision += 1 / (candidate * stretch[label] + added * extra[label])
        effects[label] = effect = (weighted + rng.standard_normal() * math.sqrt(precision)) / precision
        for cell in range(label_start[label], label_start[label + 1]):
            if cell_variance > 0:
                own = cell_variance * cell_stretch[cell]
                kept = own / (own + noise * variance[cell])
                spread = math.sqrt(kept * noise * variance[cell])
                preparations[cell] = kept * (mean[cell] - effect) + spread * rng.standard_normal()
            for well in range(cell_start[cell], cell_start[cell + 1]):
                residual[well] -= effect + preparations[cell]


@kernel
def _summarise(wells: Wells, state: State) -> Cells:
    """Take the shared effects from the readings, into `state.residual`, and reduce them to cells."""
    label_start, cell_start, well_nodes, library = (
        wells.label_start,
        wells.cell_start,
        wells.nodes,
        wells.library,
    )
    node, residual, weight, y = state.node, state.residual, state.weight, state.y
    count = len(cell_start) - 1
    mean, variance, scatter = np.empty(count), np.empty(count), 0.0
    follows, effect, preparation, df = wells.follows, state.effect, state.preparation, len(y) - count
    for label in range(len(library)):
        shared = 0.0 if library[label] == NONE else node[library[label]]
        for cell in range(label_start[label], label_start[label + 1]):
            total, weighted, squares = 0.0, 0.0, 0.0
            for well in range(cell_start[cell], cell_start[cell + 1]):
                value = y[well] - shared
                for slot in range(well_nodes.shape[1]):
                    if well_nodes[well, slot] != NONE:
                        value -= node[well_nodes[well, slot]]
                residual[well] = value
                total += weight[well]
                weighted += weight[well] * value
                squares += weight[well] * value * value
            variance[cell] = 1 / total
            mean[cell] = weighted * variance[cell]
            scatter += squares - weighted * mean[cell]
            if follows[label]:
                # Its total is held: that is an exact reading, and its wells' distance from it is scatter.
                held = effect[label] + preparation[cell]
                scatter += total * (mean[cell] - held) ** 2
                # Without preparations a label's cells have one total, which must count once.
                counts = state.variance[CELL] > 0 or cell == label_start[label]
                mean[cell], variance[cell] = held, EXACT if counts else 1 / EXACT
                df += counts
    return Cells(
        mean,
        variance,
        scatter,
        df,
        label_start,
        state.stretch,
        state.extra,
        state.cell_stretch,
        wells.singles,
        wells.candidates,
    )


@kernel
def _update_variances(
    cells: Cells,
    prior: Prior,
    variance: np.ndarray,
    step: np.ndarray,
    tuning: float,
    rng: np.random.Generator,
) -> None:
    scratch = np.empty(len(cells.mean) + len(cells.stretch))
    noise_part = len(cells.mean) / (len(cells.mean) + cells.df)
    current = log_prior(variance, prior) + _log_likelihood(cells, variance, scratch)
    for move in (TRADE, CANDIDATE, CELL, NOISE, STANDOUT, TRADE, NOISE_TRADE, CANDIDATE, TRADE):
        term = CELL if move == TRADE else NOISE if move == NOISE_TRADE else move
        old, old_candidate = variance[term], variance[CANDIDATE]
        # Preparations wait until the candidates' own spread has been found: see `starting_state`.
        if old == 0 or (term == CELL and tuning == FULL_TUNING):
            continue
        variance[term] = old * math.exp(propose(step[move], rng))
        jacobian = 0.0
        if move != term:
            # Candidates seen in one batch fix only the sum of their variance and this one's part in
            # their mean reading, so move along that ridge.
            part = 1.0 if move == TRADE else noise_part
            variance[CANDIDATE] = max(old_candidate + part * (old - variance[term]), 1e-300)
            jacobian = math.log(old_candidate / variance[CANDIDATE])
        proposed = log_prior(variance, prior)
        if proposed > -math.inf:
            proposed += _log_likelihood(cells, variance, scratch)
        if accept(proposed - current + jacobian, step, move, tuning, rng):
            current = proposed
        else:
            variance[CANDIDATE] = old_candidate
            variance[term] = old


@kernel
def _update_coupling(
    cells: Cells, noisiness: np.ndarray, state: State, tuning: float, rng: np.random.Generator
) -> None:
    scratch, change = np.empty(len(cells.mean) + len(cells.stretch)), np.empty(len(noisiness))
    # Folded back at 0 and 1, which keeps the step symmetric.
    proposed = 1 - abs((state.coupling[0] + propose(state.step[COUPLING], rng)) % 2 - 1)
    log_ratio = -_log_likelihood(cells, state.variance, scratch)
    for cell in range(cells.singles, len(change)):
        change[cell] = math.exp(2 * proposed * noisiness[cell]) / state.cell_multiple[cell]
        cells.cell_stretch[cell] *= change[cell]
    log_ratio += _log_likelihood(cells, state.variance, scratch)
    if accept(log_ratio, state.step, COUPLING, tuning, rng):
        state.coupling[0] = proposed
        for cell in range(cells.singles, len(change)):
            state.cell_multiple[cell] *= change[cell]
    else:
        for cell in range(cells.singles, len(change)):
            cells.cell_stretch[cell] /= change[cell]


@kernel
def _log_likelihood(cells: Cells, variances: np.ndarray, determinants: np.ndarray) -> float:
    """The likelihood of the noise, cell and candidate variances, with effects and cells integrated out."""
    noise, cell_variance, candidate = variances[NOISE], variances[CELL], variances[CANDIDATE]
    mean, variance, stretch, label_start = cells.mean, cells.variance, cells.stretch, cells.label_start
    extra, added, misfit = cells.extra, variances[STANDOUT], cells.scatter / noise
    # Labels in one cell are most of a screen, and this plain loop runs on vector instructions.
    for label in range(cells.singles):
        determinants[label] = total = (
            noise * variance[label] + cell_variance + candidate * stretch[label] + added * extra[label]
        )
        misfit += mean[label] * mean[label] / total
    count, cell_stretch = cells.singles, cells.cell_stretch
    for label in range(cells.singles, len(stretch)):
        precision, weighted = 0.0, 0.0
        for cell in range(label_start[label], label_start[label + 1]):
            determinants[count] = total = noise * variance[cell] + cell_variance * cell_stretch[cell]
            count += 1
            precision += 1 / total
            weighted += mean[cell] / total
            misfit += mean[cell] * mean[cell] / total
        own = candidate * stretch[label] + added * extra[label] if label < cells.candidates else CONTROL_SD**2
        determinants[count] = total = 1 + own * precision
        count += 1
        misfit -= own * weighted * weighted / total
    return -0.5 * (misfit + cells.df * math.log(noise) + sum_of_logs(determinants, count))
