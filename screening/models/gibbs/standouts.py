"""Step 5: how many candidates stand out, how far, and which ones; and which preparations failed."""

import math

import numpy as np

from screening.compiled import inlined, kernel
from screening.models.gibbs.layout import CANDIDATE, CELL, LIBRARY, STANDOUT, Nodes, Wells
from screening.models.gibbs.metropolis import accept, half_normal, propose, sum_of_logs
from screening.models.gibbs.state import STANDOUT_SHARE, STANDOUT_VARIANCE, State
from screening.models.priors import SPOILED_SHARE, SPOILED_VARIANCE, STANDOUT_SD, STANDOUT_SHARE_PRIOR


@inlined
def normal_density(square: float, variance: float) -> float:
    return math.exp(-0.5 * square / variance) / math.sqrt(2 * math.pi * variance)


@inlined
def cauchy_density(square: float, variance: float) -> float:
    return math.sqrt(variance) / (math.pi * (variance + square))


@inlined
def log_mixture(square: float, variance: float, share: float, added: float) -> float:
    """The log density, up to a constant, of a normal core and a `share` of Cauchy's with `added` variance."""
    if share == 0:
        return -0.5 * square / variance
    return math.log(
        (1 - share) * normal_density(square, variance) + share * cauchy_density(square, variance + added)
    )


@inlined
def in_library(share: float, added: float, breadth: float) -> tuple[float, float]:
    """The share of standouts and their added variance, in a library of this breadth."""
    return share * breadth / (1 - share + share * breadth), added * breadth**2


@inlined
def candidate_prior(
    variance: float, share: float, added: float, breadth: float
) -> tuple[float, float, float]:
    """The last three arguments of `log_mixture` for a candidate."""
    share, added = in_library(share, added, breadth)
    return variance, share, added


@inlined
def preparation_prior(variance: float, can_spoil: bool) -> tuple[float, float, float]:
    """The last three arguments of `log_mixture` for a preparation."""
    return variance, SPOILED_SHARE if can_spoil else 0.0, (SPOILED_VARIANCE - 1) * variance


@kernel
def update_standouts(
    wells: Wells, nodes: Nodes, state: State, tuning: float, rng: np.random.Generator
) -> None:
    effect, stretch, extra, step = state.effect, state.stretch, state.extra, state.step
    candidates, core = wells.candidates, state.variance[CANDIDATE]
    ordinary, reference, ratio = np.empty(candidates), np.empty(candidates), np.empty(candidates)
    for i in range(candidates):
        ordinary[i] = normal_density(effect[i] ** 2, core)
    if state.variance[LIBRARY] > 0:
        _update_breadths(wells, nodes, state, ordinary, rng)
    share, added, breadth = state.tails[1], state.variance[STANDOUT], np.empty(candidates)
    for i in range(candidates):
        breadth[i] = state.breadth[wells.library[i]]
    for i in range(candidates):
        reference[i] = 1 / _density(effect[i] ** 2, ordinary[i], core, share, added, breadth[i])

    # Densities are taken over their starting values, so that their products cannot underflow.
    current = _log_prior(share, added)
    for move in (STANDOUT_SHARE, STANDOUT_VARIANCE, STANDOUT_SHARE):
        change = math.exp(propose(step[move], rng))
        new_share = share * change / (1 - share + share * change) if move == STANDOUT_SHARE else share
        new_added = added * change if move == STANDOUT_VARIANCE else added
        for i in range(candidates):
            ratio[i] = (
                _density(effect[i] ** 2, ordinary[i], core, new_share, new_added, breadth[i]) * reference[i]
            )
        proposed = _log_prior(new_share, new_added) + sum_of_logs(ratio, candidates)
        if accept(proposed - current, step, move, tuning, rng):
            current, share, added = proposed, new_share, new_added
    state.tails[1], state.variance[STANDOUT] = share, added

    for i in range(candidates):
        own_share, own_added = in_library(share, added, breadth[i])
        drawn = _draw_stretch(effect[i] ** 2, ordinary[i], own_share, core + own_added, rng)
        stretch[i], extra[i] = drawn if drawn else 1.0, drawn * breadth[i] ** 2


@kernel
def _update_breadths(
    wells: Wells, nodes: Nodes, state: State, ordinary: np.ndarray, rng: np.random.Generator
) -> None:
    """A Metropolis step for every library's breadth at once, then one for what they have in common."""
    effect, breadth, library, term = state.effect, state.breadth, wells.library, nodes.term
    share, core, added = state.tails[1], state.variance[CANDIDATE], state.variance[STANDOUT]
    proposed, log_ratio, ratio = breadth.copy(), np.zeros(len(term)), np.ones(len(term))
    for node in range(len(term)):
        if term[node] == LIBRARY:
            proposed[node] *= math.exp(propose(1.5 * rng.random(), rng))
    for i in range(wells.candidates):
        node, given = library[i], (effect[i] ** 2, ordinary[i], core, share, added)
        ratio[node] *= _density(*given, proposed[node]) / _density(*given, breadth[node])
        if not 1e-100 < ratio[node] < 1e100:
            log_ratio[node], ratio[node] = log_ratio[node] + math.log(ratio[node]), 1.0

    # The second step leaves every library as it is, so only the priors judge it.
    change = math.exp(propose(rng.random(), rng))
    new_share, new_added = in_library(share, added, change)
    gain = _log_prior(new_share, new_added) - _log_prior(share, added)
    for node in range(len(term)):
        if term[node] == LIBRARY:
            odds = ratio[node] * _half_cauchy(proposed[node]) / _half_cauchy(breadth[node])
            if log_ratio[node] + math.log(odds) > -rng.standard_exponential():
                breadth[node] = proposed[node]
            gain += math.log(_half_cauchy(breadth[node] / change) / _half_cauchy(breadth[node]))
    if gain > -rng.standard_exponential():
        state.tails[1], state.variance[STANDOUT] = new_share, new_added
        for node in range(len(term)):
            breadth[node] /= change


@inlined
def _density(
    square: float, ordinary: float, core: float, share: float, added: float, breadth: float
) -> float:
    """A candidate's prior density, given its density as an ordinary one."""
    share, added = in_library(share, added, breadth)
    return (1 - share) * ordinary + share * cauchy_density(square, core + added)


@inlined
def _half_cauchy(value: float) -> float:
    """The density, up to a constant, of the log of a half-Cauchy value."""
    return value / (1 + value**2)


@kernel
def update_spoiled_preparations(wells: Wells, state: State, rng: np.random.Generator) -> None:
    label_start, preparation, cell_stretch, core = (
        wells.label_start,
        state.preparation,
        state.cell_stretch,
        state.variance[CELL],
    )
    multiple = state.cell_multiple
    for label in range(wells.singles, len(label_start) - 1):
        if core == 0 or label_start[label + 1] - label_start[label] == 1:
            continue
        for cell in range(label_start[label], label_start[label + 1]):
            square = preparation[cell] ** 2 / multiple[cell]
            stretch = _draw_stretch(
                square, normal_density(square, core), SPOILED_SHARE, SPOILED_VARIANCE * core, rng
            )
            cell_stretch[cell] = multiple[cell] * (SPOILED_VARIANCE * stretch if stretch else 1.0)


@inlined
def flip_standout(
    stretch: float,
    share: float,
    core: float,
    added: float,
    precision: float,
    weighted: float,
    rng: np.random.Generator,
) -> float:
    """Metropolis between ordinary (stretch zero) and standing out, with the effect integrated out.

    The data's likelihood of the effect u is exp(weighted u - precision u^2 / 2).
    """
    wide = stretch if stretch else 1 / rng.standard_normal() ** 2
    near, far = 1 + core * precision, 1 + (core + added) * wide * precision
    gain = 0.5 * weighted * weighted / precision * (1 / near - 1 / far)
    odds = share / (1 - share) * math.sqrt(near / far) * math.exp(min(gain, 200.0))
    if stretch:
        return 0.0 if rng.random() * odds < 1 else stretch
    return wide if rng.random() < odds else 0.0


@inlined
def _draw_stretch(
    square: float, ordinary: float, share: float, variance: float, rng: np.random.Generator
) -> float:
    """Zero if a value is drawn as ordinary, given that density; or else its multiple of that variance."""
    wide = share * cauchy_density(square, variance)
    if rng.random() * (wide + (1 - share) * ordinary) >= wide:
        return 0.0
    return 0.5 * (1 + square / variance) / rng.standard_exponential()


@inlined
def _log_prior(share: float, added: float) -> float:
    """The density of logit(share) and log(added)."""
    a, b = STANDOUT_SHARE_PRIOR
    return a * math.log(share) + b * math.log(1 - share) + half_normal(added, STANDOUT_SD)
