"""Step 3, for the labels whose noise follows their own effect as it is sampled.

Their likelihood is not Gaussian under any weights, so steps 1 and 2 hold their cells' totals still, and
Metropolis moves them here.
"""

import math

import numpy as np

from screening.compiled import inlined, kernel
from screening.models.gibbs.censoring import carry_gain
from screening.models.gibbs.layout import CANDIDATE, CELL, NOISE, STANDOUT, Wells
from screening.models.gibbs.standouts import (
    candidate_prior,
    cauchy_density,
    log_mixture,
    normal_density,
    preparation_prior,
)
from screening.models.gibbs.state import State
from screening.models.noise import BOUNDS


@kernel
def move_followers(wells: Wells, state: State, rng: np.random.Generator) -> None:
    residual, censored, limit, y, precision = (
        state.residual,
        wells.censored,
        wells.y,
        state.y,
        state.precision,
    )
    cell_start, effect, preparation, curve = wells.cell_start, state.effect, state.preparation, wells.curve
    noise, tail, cell_variance = state.variance[NOISE], state.tails[0], state.variance[CELL]
    origin, batch_noise, knots = wells.origin, wells.batch_noise, wells.knots
    core, share, added = state.variance[CANDIDATE], state.tails[1], state.variance[STANDOUT]
    breadth, library, multiple = state.breadth, wells.library, state.cell_multiple
    for label in range(wells.candidates):
        if not wells.follows[label]:
            continue
        first, last = wells.label_start[label], wells.label_start[label + 1]
        own_prior = candidate_prior(core, share, added, breadth[library[label]])
        can_spoil = last - first > 1 and tail < math.inf
        # Two tries at the effect, one that carries censored readings along, then one at each preparation.
        for attempt in range(3 + (last - first if cell_variance > 0 else 0)):
            low, high = (first, last) if attempt < 3 else (first + attempt - 3, first + attempt - 2)
            cell_prior = preparation_prior(cell_variance * multiple[low], can_spoil)
            value, prior = (effect[label], own_prior) if attempt < 3 else (preparation[low], cell_prior)
            start, stop, carried = cell_start[low], cell_start[high], attempt == 2
            if carried:
                jump, log_ratio = wells.reach * rng.standard_normal() * rng.random(), 0.0
            else:
                target = value + residual[start + int(rng.random() * (stop - start))]
                jump, log_ratio = _propose(value, prior[0], target, noise / wells.precision[start], rng)
            log_ratio += log_mixture((value + jump) ** 2, *prior) - log_mixture(value**2, *prior)
            for cell in range(low, high):
                level = origin[cell] + effect[label] + preparation[cell]
                old = _precision(level, batch_noise[cell], knots, curve) / noise
                new = _precision(level + jump, batch_noise[cell], knots, curve) / noise
                for well in range(cell_start[cell], cell_start[cell + 1]):
                    moved = residual[well] if carried and censored[well] else residual[well] - jump
                    log_ratio += _log_t(moved, new, tail) - _log_t(residual[well], old, tail)
                    if carried and censored[well]:
                        log_ratio += carry_gain(y[well] - limit[well], jump, censored[well], wells.reach)
            if log_ratio > -rng.standard_exponential():
                if attempt < 3:
                    effect[label] += jump
                else:
                    preparation[low] += jump
                for well in range(start, stop):
                    if carried and censored[well]:
                        y[well] += jump
                    else:
                        residual[well] -= jump
        for cell in range(first, last):
            new = _precision(
                origin[cell] + effect[label] + preparation[cell], batch_noise[cell], knots, curve
            )
            for well in range(cell_start[cell], cell_start[cell + 1]):
                precision[well] = state.weight[well] = new


@kernel
def noise_gain(wells: Wells, state: State, label: int, jump: float) -> float:
    """The change in a follower's log likelihood if its level moves by `jump` and its residuals stay."""
    noise, tail, gain = state.variance[NOISE], state.tails[0], 0.0
    for cell in range(wells.label_start[label], wells.label_start[label + 1]):
        level = wells.origin[cell] + state.effect[label] + state.preparation[cell]
        old = _precision(level, wells.batch_noise[cell], wells.knots, wells.curve) / noise
        new = _precision(level + jump, wells.batch_noise[cell], wells.knots, wells.curve) / noise
        for well in range(wells.cell_start[cell], wells.cell_start[cell + 1]):
            gain += _log_t(state.residual[well], new, tail) - _log_t(state.residual[well], old, tail)
    return gain


@inlined
def _propose(
    value: float, variance: float, target: float, noise: float, rng: np.random.Generator
) -> tuple[float, float]:
    """A jump to the prior's core or to near a well's reading, and the log ratio of the proposal densities."""
    if rng.random() < 0.5:
        new = math.sqrt(variance) * rng.standard_normal()
    else:
        new = target + math.sqrt(noise) * rng.standard_normal() / rng.standard_normal()
    back = normal_density(value**2, variance) + cauchy_density((value - target) ** 2, noise)
    forth = normal_density(new**2, variance) + cauchy_density((new - target) ** 2, noise)
    return new - value, math.log(back / forth)


@inlined
def _precision(level: float, offset: float, knots: np.ndarray, curve: np.ndarray) -> float:
    """`NoiseProfile.relative` to the power of -2, for one level."""
    height = curve[0]
    for knot in range(1, len(knots)):
        if level >= knots[knot]:
            height = curve[knot]
        elif level > knots[knot - 1]:
            height += (curve[knot] - height) * (level - knots[knot - 1]) / (knots[knot] - knots[knot - 1])
    return min(max(math.exp(height + offset), BOUNDS[0]), BOUNDS[1]) ** -2


@inlined
def _log_t(residual: float, precision: float, tail: float) -> float:
    square = residual * residual * precision
    misfit = square if tail == math.inf else (tail + 1) * math.log1p(square / tail)
    return 0.5 * (math.log(precision) - misfit)
