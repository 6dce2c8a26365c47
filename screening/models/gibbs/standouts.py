"""Step 5: how many candidates stand out, how far, and which ones; and which preparations failed."""

import math

import numpy as np

from screening.compiled import inlined, kernel
from screening.models.gibbs.layout import CANDIDATE, CELL, STANDOUT, Wells
from screening.models.gibbs.metropolis import accept, half_normal, propose, sum_of_logs
from screening.models.gibbs.state import STANDOUT_SHARE, STANDOUT_VARIANCE, State
from screening.models.priors import SPOILED_SHARE, SPOILED_VARIANCE, STANDOUT_SD, STANDOUT_SHARE_PRIOR


@inlined
def normal_density(square: float, variance: float) -> float:
    return math.exp(-0.5 * square / variance) / math.sqrt(2 * math.pi * variance)


@inlined
def standout_density(square: float, variance: float) -> float:
    """Student's t on 3 degrees of freedom, which needs no power function."""
    return 2 / (math.pi * math.sqrt(3 * variance)) / (1 + square / (3 * variance)) ** 2


@inlined
def log_mixture(square: float, variance: float, share: float, added: float) -> float:
    """The log density, up to a constant, of a normal core and a `share` of t's with `added` variance."""
    if share == 0:
        return -0.5 * square / variance
    return math.log(
        (1 - share) * normal_density(square, variance) + share * standout_density(square, variance + added)
    )


@inlined
def preparation_prior(variance: float, can_spoil: bool) -> tuple[float, float, float]:
    """The last three arguments of `log_mixture` for a preparation."""
    return variance, SPOILED_SHARE if can_spoil else 0.0, (SPOILED_VARIANCE - 1) * variance


@kernel
def update_standouts(candidates: int, state: State, tuning: float, rng: np.random.Generator) -> None:
    effect, stretch, extra, step, core = (
        state.effect,
        state.stretch,
        state.extra,
        state.step,
        state.variance[CANDIDATE],
    )
    share, added = state.tails[1], state.variance[STANDOUT]
    ordinary, reference, ratio = np.empty(candidates), np.empty(candidates), np.empty(candidates)
    for i in range(candidates):
        ordinary[i] = normal_density(effect[i] ** 2, core)
    for i in range(candidates):
        reference[i] = 1 / (
            (1 - share) * ordinary[i] + share * standout_density(effect[i] ** 2, core + added)
        )

    # Densities are taken over their starting values, so that their products cannot underflow.
    current = _log_prior(share, added)
    for move in (STANDOUT_SHARE, STANDOUT_VARIANCE, STANDOUT_SHARE):
        change = math.exp(propose(step[move], rng))
        new_share = share * change / (1 - share + share * change) if move == STANDOUT_SHARE else share
        new_added = added * change if move == STANDOUT_VARIANCE else added
        for i in range(candidates):
            wide = standout_density(effect[i] ** 2, core + new_added)
            ratio[i] = ((1 - new_share) * ordinary[i] + new_share * wide) * reference[i]
        proposed = _log_prior(new_share, new_added) + sum_of_logs(ratio, candidates)
        if accept(proposed - current, step, move, tuning, rng):
            current, share, added = proposed, new_share, new_added
    state.tails[1], state.variance[STANDOUT] = share, added

    for i in range(candidates):
        extra[i] = _draw_stretch(effect[i] ** 2, ordinary[i], share, core + added, rng)
        stretch[i] = extra[i] if extra[i] else 1.0


@kernel
def update_spoiled_preparations(wells: Wells, state: State, rng: np.random.Generator) -> None:
    label_start, preparation, cell_stretch, core = (
        wells.label_start,
        state.preparation,
        state.cell_stretch,
        state.variance[CELL],
    )
    for label in range(wells.singles, len(label_start) - 1):
        if core == 0 or label_start[label + 1] - label_start[label] == 1:
            continue
        for cell in range(label_start[label], label_start[label + 1]):
            square = preparation[cell] ** 2
            stretch = _draw_stretch(
                square, normal_density(square, core), SPOILED_SHARE, SPOILED_VARIANCE * core, rng
            )
            cell_stretch[cell] = SPOILED_VARIANCE * stretch if stretch else 1.0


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
    wide = stretch if stretch else 1.5 / (rng.standard_exponential() + 0.5 * rng.standard_normal() ** 2)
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
    """Zero if a value is drawn as ordinary, given that density; or else the t's multiple of its variance."""
    wide = share * standout_density(square, variance)
    if rng.random() * (wide + (1 - share) * ordinary) >= wide:
        return 0.0
    return 0.5 * (3 + square / variance) / (rng.standard_exponential() + rng.standard_exponential())


@inlined
def _log_prior(share: float, added: float) -> float:
    """The density of logit(share) and log(added)."""
    a, b = STANDOUT_SHARE_PRIOR
    return a * math.log(share) + b * math.log(1 - share) + half_normal(added, STANDOUT_SD)
