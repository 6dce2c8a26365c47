"""Step 4, last part: the readings that lay beyond the reader's range.

Each is past its limit by a half-normal distance on the scale `Wells.reach`.
"""

import math

import numpy as np

from screening.compiled import inlined, kernel
from screening.models.gibbs.layout import NOISE, Wells
from screening.models.gibbs.state import State


@kernel
def impute_censored(wells: Wells, state: State, rng: np.random.Generator) -> None:
    censored, limit, y, residual, weight = wells.censored, wells.y, state.y, state.residual, state.weight
    for well in range(len(y)):
        side = censored[well]
        if side:
            expected, variance = y[well] - residual[well], state.variance[NOISE] / weight[well]
            kept = wells.reach**2 / (wells.reach**2 + variance)
            beyond, spread = kept * side * (expected - limit[well]), math.sqrt(kept * variance)
            y[well] = limit[well] + side * (beyond + spread * _normal_above(-beyond / spread, rng))
            residual[well] = y[well] - expected


@inlined
def carry_gain(beyond: float, jump: float, side: int, reach: float) -> float:
    """The change in log density when a censored reading, this far from its limit, moves by `jump`."""
    if side * (beyond + jump) < 0:
        return -math.inf
    return 0.5 * (beyond**2 - (beyond + jump) ** 2) / reach**2


@inlined
def _normal_above(bound: float, rng: np.random.Generator) -> float:
    """A standard normal draw beyond `bound`; in the tail, by Robert's exponential rejection."""
    rate = 0.5 * (bound + math.sqrt(bound * bound + 4))
    while True:
        if bound < 0:
            value = rng.standard_normal()
            if value > bound:
                return value
        else:
            value = bound + rng.standard_exponential() / rate
            if not 0.5 * (value - rate) ** 2 > rng.standard_exponential():
                return value
