"""Step 5: how many candidates stand out, how far, and which ones."""

import math

import numpy as np

from screening.compiled import inlined, kernel
from screening.models.gibbs.layout import CANDIDATE, STANDOUT
from screening.models.gibbs.metropolis import accept, half_normal, propose, sum_of_logs
from screening.models.gibbs.state import STANDOUT_SHARE, STANDOUT_VARIANCE, State
from screening.models.priors import STANDOUT_SD, STANDOUT_SHARE_PRIOR


@inlined
def normal_density(square: float, variance: float) -> float:
    return math.exp(-0.5 * square / variance) / math.sqrt(2 * math.pi * variance)


@inlined
def standout_density(square: float, variance: float) -> float:
    """Student's t on 3 degrees of freedom, which needs no power function."""
    return 2 / (math.pi * math.sqrt(3 * variance)) / (1 + square / (3 * variance)) ** 2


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
        wide = share * standout_density(effect[i] ** 2, core + added)
        stretch[i], extra[i] = 1.0, 0.0
        if rng.random() * (wide + (1 - share) * ordinary[i]) < wide:
            gamma = rng.standard_exponential() + rng.standard_exponential()
            stretch[i] = 0.5 * (3 + effect[i] ** 2 / (core + added)) / gamma
            extra[i] = stretch[i]


@inlined
def _log_prior(share: float, added: float) -> float:
    """The density of logit(share) and log(added)."""
    a, b = STANDOUT_SHARE_PRIOR
    return a * math.log(share) + b * math.log(1 - share) + half_normal(added, STANDOUT_SD)
