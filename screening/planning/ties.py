"""The chance that a candidate is no different from the control at all.

The screen model gives no weight to an effect of exactly zero. So where many candidates are the control in
all but name, and the control's wells happen to read low, it is sure that all of them are a little better.
"""

import numpy as np
from scipy.special import gammaln, softmax

# One screen in three is taken to have ties, with any of these shares as likely as another.
TIED_SHARES = np.array([0.0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.82, 0.92, 0.97, 0.995, 0.9999])
_SHARE_PRIOR = np.r_[2 / 3, np.full(len(TIED_SHARES) - 1, 1 / 3 / (len(TIED_SHARES) - 1))]
_TIED_DF, _OTHERS_DF = 30.0, np.array([3.0, 30.0])
# The control's error rests on a few preparations, whose spread is itself a guess.
_SHIFT_DF = 4.0
# However many wells there are, standard errors are not trusted to better than a tenth.
_LEAST_DOUBT = 0.1
# Bins are fine near zero, where a tie is decided, and coarse in the tails.
_BINS_PER_UNIT = 20
# With more candidates than this, the groups would compete on details of shape that neither gets right.
_MOST_EVIDENCE = 1000
_STEPS = 40


def tie_probability(z: np.ndarray, shared_error: float, error_draws: np.ndarray) -> np.ndarray:
    """P(effect is exactly zero), from a two-group model of the unpooled estimates.

        z ~ share t(shift, error) + (1 - share) t(centre, spread)        spread >= error

    The shift is the control's own error, which all candidates share, so a crowd a little above the control
    is as likely to be tied as one right on it. For each share the rest is fitted by EM, and the shares are
    weighed by a Laplace approximation of their evidence. With few candidates the prior decides.

    Args:
        z: Shape (candidates,). Unpooled gains over their own standard errors.
        shared_error: Prior standard deviation of the shift, in the same units.
        error_draws: Draws of the factor by which those standard errors may be off: the prior of `error`.

    Example:
        >>> z = np.r_[np.random.default_rng(0).normal(1, 1, 200), 12]
        >>> tied = tie_probability(z, 0.6, np.ones(1))
        >>> bool(np.median(tied) > 0.9), bool(tied[-1] < 0.01)
        (True, True)
    """
    bins, which, counts = np.unique(
        np.round(np.arcsinh(z / 2) * _BINS_PER_UNIT), return_inverse=True, return_counts=True
    )
    at = 2 * np.sinh(bins / _BINS_PER_UNIT)
    usual = np.log(np.median(error_draws))
    doubt, shift_sd = max(np.log(error_draws).std(), _LEAST_DOUBT), max(shared_error, _LEAST_DOUBT)

    weights = counts * min(_MOST_EVIDENCE / len(z), 1)

    def total(values: np.ndarray) -> np.ndarray:
        return (values @ weights)[..., None]

    # Axes: the share, the tails of the untied, the bin.
    share, df = TIED_SHARES[:, None, None], _OTHERS_DF[:, None]
    shift, log_error, centre, spread = np.zeros(1), usual, z.mean(), np.hypot(z.std(), 1)
    for _ in range(_STEPS):
        error = np.exp(log_error)
        as_tied, pull_tied = _student(at, shift, error, _TIED_DF)
        as_other, pull_other = _student(at, centre, spread, df)
        density = share * as_tied + (1 - share) * as_other
        tied = share * as_tied / density
        ties, others = total(tied), total(1 - tied)
        pull_tied, pull_other = tied * pull_tied / error**2, (1 - tied) * pull_other
        pull_home = _student(shift, 0.0, shift_sd, _SHIFT_DF)[1] / shift_sd**2
        shift = total(pull_tied * at) / (total(pull_tied) + pull_home)
        misfit = total(pull_tied * (at - shift) ** 2)
        log_error = log_error + (misfit - ties - (log_error - usual) / doubt**2) / (misfit + ties + doubt**-2)
        centre = total(pull_other * at) / total(pull_other)
        # One imagined candidate keeps the untied group from closing round a single outlier.
        spread = np.sqrt((total(pull_other * (at - centre) ** 2) + spread**2 + error**2) / (others + 1))
        spread = np.maximum(spread, error)

    misfit = (_SHIFT_DF + 1) * np.log1p((shift / shift_sd) ** 2 / _SHIFT_DF) + (
        (log_error - usual) / doubt
    ) ** 2
    # Each fitted parameter pays for how much narrower the data make it than its prior.
    narrowing = (1 + ties * (shift_sd / error) ** 2) * (1 + 2 * ties * doubt**2) * (1 + others) ** 2
    evidence = total(np.log(density)) - (misfit + np.log(narrowing)) / 2
    weight = softmax(evidence + np.log(_SHARE_PRIOR)[:, None, None])
    return (weight * tied).sum(axis=(0, 1)).clip(0, 1)[which]


def _student(
    at: np.ndarray, centre: np.ndarray | float, scale: np.ndarray | float, df: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The t density, and the weight that each point has in fitting it."""
    tail = 1 + ((at - centre) / scale) ** 2 / df
    height = np.exp(gammaln((df + 1) / 2) - gammaln(df / 2)) / np.sqrt(df * np.pi) / scale
    return height * tail ** (-(df + 1) / 2), (df + 1) / df / tail
