"""Self-tuning Metropolis steps on log variances, and the R2D2 prior in those coordinates."""

import math

import numpy as np

from screening.compiled import inlined, kernel
from screening.models.gibbs.layout import CELL, NOISE, STANDOUT
from screening.models.gibbs.state import Prior
from screening.models.priors import NOISE_SD, STANDOUT_SD

LEAST_VARIANCE = 1e-11  # Below this the Cholesky factor loses its precision; the prior has next to no mass.
ACCEPTANCE = 0.3
FULL_TUNING = 0.5  # The rate at which steps adapt in the first sweeps. It then falls to zero.


@inlined
def propose(step: float, rng: np.random.Generator) -> float:
    """A symmetric step that is seldom tiny, which mixes faster than a normal one (Yang and Rodriguez)."""
    uniform = rng.random() - 0.5
    return step * (math.copysign(0.5, uniform) + 2 * uniform)


@inlined
def accept(log_ratio: float, step: np.ndarray, move: int, tuning: float, rng: np.random.Generator) -> bool:
    accepted = log_ratio > -rng.standard_exponential()
    if tuning > 0:
        step[move] = min(step[move] * math.exp(tuning * (accepted - ACCEPTANCE)), 8.0)
    return accepted


@kernel
def log_prior(variance: np.ndarray, prior: Prior) -> float:
    """The density of the log variances that R2 ~ Beta, phi ~ Dirichlet and sigma ~ HalfNormal imply."""
    noise = variance[NOISE]
    if noise < prior.least_noise_variance:
        return -math.inf
    total = 0.0
    for term in range(NOISE):
        total += variance[term]
    shares = 0.0
    for term in range(NOISE):
        if variance[term] != 0:
            if variance[term] < LEAST_VARIANCE:
                return -math.inf
            shares += prior.concentration[term] * math.log(variance[term] / total)
    r2 = total / (total + noise)
    return (
        prior.r2_a * math.log(r2)
        + prior.r2_b * math.log(noise / (total + noise))
        + shares
        + half_normal(noise, NOISE_SD)
        - (2 * math.log1p(variance[CELL] / noise) if prior.bounded else 0.0)
        + (half_normal(variance[STANDOUT], STANDOUT_SD) if prior.student else 0.0)
    )


@inlined
def half_normal(variance: float, scale: float) -> float:
    """The density of a log variance whose root is half-normal."""
    return 0.5 * (math.log(variance) - variance / scale**2)


@kernel
def sum_of_logs(values: np.ndarray, count: int) -> float:
    """The sum of the logs of `values[:count]`, with one log for each 16: logs cost most of a sweep."""
    total = 0.0
    whole = count - count % 16
    for start in range(0, whole, 16):
        block = values[start : start + 16]
        product = 1.0
        for i in range(16):
            product *= block[i]
        total += math.log(product)
    product = 1.0
    for i in range(whole, count):
        product *= values[i]
    return total + math.log(product)
