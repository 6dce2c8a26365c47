"""Step 3: moves between the modes that heavy tails make, with the mixing weights integrated out.

When a candidate's wells disagree, either may be the bad one. Gibbs steps alone would keep to one story.
"""

import math
from typing import NamedTuple

import numpy as np

from screening.compiled import inlined, kernel
from screening.models.gibbs.censoring import carry_gain
from screening.models.gibbs.layout import CANDIDATE, CELL, NOISE, STANDOUT, Wells
from screening.models.gibbs.standouts import candidate_prior, log_mixture, preparation_prior
from screening.models.gibbs.state import State
from screening.models.priors import CONTROL_SD

DISAGREEMENT = 16.0  # Squared distance, in units of noise, past which a second mode may exist.


class Readings(NamedTuple):
    residual: np.ndarray
    precision: np.ndarray
    censored: np.ndarray
    limit: np.ndarray
    y: np.ndarray
    noise: float
    tail: float
    reach: float


@kernel
def hop_between_modes(wells: Wells, state: State, rng: np.random.Generator) -> None:
    residual, precision, censored = state.residual, wells.precision, wells.censored
    noise, cell_variance, candidate = state.variance[NOISE], state.variance[CELL], state.variance[CANDIDATE]
    readings = Readings(residual, precision, censored, wells.y, state.y, noise, state.tails[0], wells.reach)
    label_start, cell_start, effect, preparation = (
        wells.label_start,
        wells.cell_start,
        state.effect,
        state.preparation,
    )
    standout_share, added, follows = state.tails[1], state.variance[STANDOUT], wells.follows
    breadth, library, multiple = state.breadth, wells.library, state.cell_multiple
    for label in range(len(effect)):
        if follows[label]:
            continue
        first, last = label_start[label], label_start[label + 1]
        ranked = label < wells.candidates
        variance, share = (candidate, standout_share) if ranked else (CONTROL_SD**2, 0.0)
        start, stop = cell_start[first], cell_start[last]
        gap, distance, hidden = _survey(
            residual, precision, censored, start, stop, effect[label], variance, noise
        )
        if gap or distance or hidden:
            prior = candidate_prior(variance, share, added, breadth[library[label]])
            effect[label] = _hop(readings, start, stop, effect[label], prior, gap, distance, hidden, rng)
        if cell_variance == 0 or (last - first == 1 and not hidden):
            continue
        can_spoil = last - first > 1 and standout_share > 0
        for cell in range(first, last):
            cell_prior = preparation_prior(cell_variance * multiple[cell], can_spoil)
            start, stop, own = cell_start[cell], cell_start[cell + 1], preparation[cell]
            gap, distance, hidden = _survey(
                residual, precision, censored, start, stop, own, cell_prior[0], noise
            )
            if gap or distance or hidden:
                preparation[cell] = _hop(readings, start, stop, own, cell_prior, gap, distance, hidden, rng)


@inlined
def _survey(
    residual: np.ndarray,
    precision: np.ndarray,
    censored: np.ndarray,
    start: int,
    stop: int,
    value: float,
    variance: float,
    noise: float,
) -> tuple[float, float, bool]:
    """The jumps worth trying: between the wells, and from them to the prior's centre; zero where none is.

    A jump changes neither, which keeps the proposals symmetric. Also says whether a well is censored.
    """
    low, high, hidden = math.inf, -math.inf, False
    for well in range(start, stop):
        low, high, hidden = min(low, residual[well]), max(high, residual[well]), hidden or censored[well] != 0
    own_noise = noise / precision[start]
    gap, distance = high - low, value + (high + low) / 2
    return (
        gap if gap * gap > DISAGREEMENT * own_noise else 0.0,
        distance
        if stop - start <= 3 and 2 * distance * distance > DISAGREEMENT * (own_noise + variance)
        else 0.0,
        hidden,
    )


@kernel
def _hop(
    readings: Readings,
    start: int,
    stop: int,
    value: float,
    prior: tuple[float, float, float],
    gap: float,
    distance: float,
    hidden: bool,
    rng: np.random.Generator,
) -> float:
    """Try each jump on an effect, and return its new value. `prior` is as for `log_mixture`.

    On the last jump censored readings move too, or a candidate wholly below detection would only creep.
    """
    residual, precision, censored, limit, y, noise, noise_tail, reach = readings
    # Among several wells the modes lie inside the extremes.
    between = gap if stop - start == 2 else gap * (0.4 + 0.6 * rng.random())
    stroll = 2 * reach * rng.random() ** 3 if hidden else 0.0
    for size, carried in ((between, False), (distance, False), (stroll, True)):
        if size == 0:
            continue
        jump = size if rng.random() < 0.5 else -size
        log_ratio = log_mixture((value + jump) ** 2, *prior) - log_mixture(value**2, *prior)
        for well in range(start, stop):
            if not (carried and censored[well]):
                scale = precision[well] / noise
                log_ratio += _gain(
                    residual[well] ** 2 * scale, (residual[well] - jump) ** 2 * scale, noise_tail
                )
            else:
                log_ratio += carry_gain(y[well] - limit[well], jump, censored[well], reach)
        if log_ratio > -rng.standard_exponential():
            value += jump
            for well in range(start, stop):
                if not (carried and censored[well]):
                    residual[well] -= jump
                else:
                    y[well] += jump
    return value


@inlined
def _gain(before: float, after: float, tail: float) -> float:
    """The change in the log density of a Student t, from two squared standardised values."""
    if tail == math.inf:
        return 0.5 * (before - after)
    return 0.5 * (tail + 1) * math.log((tail + before) / (tail + after))
