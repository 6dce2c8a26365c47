"""What one chain holds between sweeps."""

from typing import NamedTuple

import numpy as np

from screening.models.gibbs.layout import CANDIDATE, CELL, NOISE, STANDOUT, Nodes, Outputs, Wells
from screening.models.problem import Problem

# Each kind of Metropolis move tunes its own step. Moves 0 to STANDOUT change that one variance.
TRADE, NOISE_TRADE = STANDOUT + 1, STANDOUT + 2
COUPLING, NOISE_SCALE, NOISE_TAIL, STANDOUT_SHARE, STANDOUT_VARIANCE = range(NOISE_TRADE + 1, NOISE_TRADE + 6)

TIGHT = 0.01  # The preparations' first variance, as a share of the noise's.
UNPOOLED = 100.0  # A multiple of the standouts' variance that leaves an effect all but free.


class Prior(NamedTuple):
    r2_a: float
    r2_b: float
    concentration: np.ndarray  # By term.
    least_noise_variance: float
    student: bool
    coupled: bool
    bounded: bool


class State(NamedTuple):
    variance: np.ndarray  # By term, then NOISE and STANDOUT. Zero for one that the model lacks.
    tails: np.ndarray  # The noise's degrees of freedom, and the share of standouts.
    step: np.ndarray  # By move.
    node: np.ndarray
    effect: np.ndarray  # By label, around its library's mean.
    stretch: np.ndarray  # By label. Its prior variance is stretch * CANDIDATE + extra * STANDOUT.
    extra: np.ndarray
    breadth: np.ndarray  # By library's node, then one for NONE.
    preparation: np.ndarray  # By cell.
    coupling: np.ndarray  # One number.
    cell_multiple: np.ndarray  # By cell: exp(2 coupling noisiness). Unspoiled, its variance is this * CELL.
    cell_stretch: np.ndarray  # By cell. Its prior variance, spoiled or not, is this * CELL.
    y: np.ndarray  # By well, with censored readings filled in.
    precision: np.ndarray  # By well: 1 / relative noise squared.
    weight: np.ndarray  # By well: that, times the t's mixing weight.
    residual: np.ndarray  # By well.


def starting_state(
    problem: Problem, wells: Wells, nodes: Nodes, outputs: Outputs, rng: np.random.Generator
) -> State:
    """A start scattered widely around a rough guess, so that R-hat can tell whether chains have met.

    Standouts start rare. With many, a large screen can sink into a state in which preparations hold all the
    candidates' spread: the bridges speak against it, but no small step leads out.

    Bridges start unpooled and their preparations alike, so that they line the batches up. Otherwise the hits
    of a retest can pass for ordinary candidates in a shifted batch, and their first readings for bad wells.
    """
    guess = np.full(NOISE + 1, 0.1)
    guess[NOISE] = (problem.noise.typical / problem.spread) ** 2
    guess[CELL] = guess[NOISE] * TIGHT
    guess[CANDIDATE] = max(float(problem.noise.level.var()) / problem.spread**2, guess[NOISE])
    variance = np.zeros(STANDOUT + 1)
    # Rounded like the readings, so that a change of units changes no draw.
    variance[outputs.source] = (guess.clip(max=10).astype(np.float16) * rng.lognormal(0, 1, NOISE + 1))[
        outputs.source
    ] + 1e-7
    variance[NOISE] += problem.least_noise**2
    variance[STANDOUT] = rng.uniform(0.2, 2) if problem.student else 0
    bridges = (np.diff(wells.label_start) > 1) & (np.arange(len(wells.hub)) < wells.candidates)
    return State(
        variance=variance,
        tails=rng.uniform((3, 0.001), (20, 0.01)) if problem.student else np.array([np.inf, 0]),
        step=np.full(STANDOUT_VARIANCE + 1, 0.5),
        node=np.zeros(len(nodes.parent)),
        effect=(wells.level - wells.origin)[wells.label_start[:-1]],
        stretch=np.ones(len(wells.hub)),
        extra=UNPOOLED * bridges,
        breadth=np.ones(len(nodes.parent) + 1),
        preparation=np.zeros(len(wells.cell_start) - 1),
        coupling=np.zeros(1),
        cell_multiple=np.ones(len(wells.cell_start) - 1),
        cell_stretch=np.ones(len(wells.cell_start) - 1),
        y=wells.y.copy(),
        precision=wells.precision.copy(),
        weight=wells.precision / (1 + (wells.y / 10) ** 4),  # An absurd reading starts as an outlier.
        residual=np.zeros(len(wells.y)),
    )
