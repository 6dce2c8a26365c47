"""Step 4: the scale and tail of the noise, then fresh mixing weights."""

import math

import numpy as np

from screening.compiled import kernel
from screening.models.gibbs.layout import NOISE, Wells
from screening.models.gibbs.metropolis import accept, log_prior, propose, sum_of_logs
from screening.models.gibbs.state import NOISE_SCALE, NOISE_TAIL, Prior, State
from screening.models.priors import TAIL_RATE, TAIL_SHAPE


@kernel
def update_noise_tails(
    wells: Wells, prior: Prior, state: State, tuning: float, rng: np.random.Generator
) -> None:
    residual, weight, precision, variance = state.residual, state.weight, state.precision, state.variance
    tail, step = state.tails[0], state.step
    squares, scratch = np.empty(len(residual)), np.empty(len(residual))
    for well in range(len(residual)):
        squares[well] = residual[well] * residual[well] * precision[well]
    current = log_prior(variance, prior) + _log_t(squares, variance[NOISE], tail, scratch)
    for move in (NOISE_TAIL, NOISE_SCALE, NOISE_TAIL):
        old, new_tail = variance[NOISE], tail
        change = math.exp(propose(step[move], rng))
        if move == NOISE_TAIL:
            # scale (df + 1) / df is uncorrelated with df, so hold it still.
            new_tail = 1 + (tail - 1) * change
            change = (new_tail * (tail + 1) / (tail * (new_tail + 1))) ** 2
        variance[NOISE] = old * change
        proposed = log_prior(variance, prior) + _log_t(squares, variance[NOISE], new_tail, scratch)
        if accept(proposed - current, step, move, tuning, rng):
            current, tail = proposed, new_tail
        else:
            variance[NOISE] = old
    state.tails[0] = tail
    _draw_weights(squares, variance[NOISE], tail, rng)
    for well in range(len(residual)):
        weight[well] = precision[well] * squares[well]


@kernel
def _log_t(squares: np.ndarray, variance: float, tail: float, scratch: np.ndarray) -> float:
    """The t's log likelihood, plus the prior density of log(df - 1)."""
    inverse = 1 / (tail * variance)
    for i in range(len(squares)):
        scratch[i] = 1 + squares[i] * inverse
    constant = math.lgamma(0.5 * (tail + 1)) - math.lgamma(0.5 * tail) + 0.5 * math.log(inverse)
    likelihood = len(squares) * constant - 0.5 * (tail + 1) * sum_of_logs(scratch, len(squares))
    return likelihood + TAIL_SHAPE * math.log(tail - 1) - TAIL_RATE * tail


@kernel
def _draw_weights(squares: np.ndarray, variance: float, tail: float, rng: np.random.Generator) -> None:
    """Replace each squared value with its mixing weight, Gamma((df + 1) / 2, (df + z^2) / 2).

    Marsaglia and Tsang's method is spelt out, as all the draws share a shape and so its constants.
    """
    mode = 0.5 * (tail + 1) - 1 / 3
    slope = 1 / math.sqrt(9 * mode)
    for i in range(len(squares)):
        while True:
            normal = rng.standard_normal()
            cube = (1 + slope * normal) ** 3
            if cube <= 0:
                continue
            uniform = rng.random()
            log_ratio = 0.5 * normal * normal + mode * (1 - cube)
            if uniform < 1 - 0.0331 * normal**4 or math.log(uniform) < log_ratio + mode * math.log(cube):
                break
        squares[i] = 2 * mode * cube / (tail + squares[i] / variance)
