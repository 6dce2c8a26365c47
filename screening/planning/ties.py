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
# However tight, a crowd further off than this many of those errors is not level with the control.
_MOST_SHIFT = 6.0
# However many wells there are, standard errors are not trusted to better than a tenth.
_LEAST_DOUBT = 0.1
# Bins are fine near zero, where a tie is decided, and coarse in the tails.
_BINS_PER_UNIT = 20
# With more candidates than this, the groups would compete on details of shape that neither gets right.
_MOST_EVIDENCE = 1000
_STEPS = 40
# A screen may also have a group far below the rest, such as the dead, one far above, or both.
_FAR_GROUPS = np.array([[0, 1, 0, 1], [0, 0, 1, 1]])
_FAR_DF = 5.0
# Such a group lies at least this many errors, and this many of its own spreads, to its side of the control.
_FAR_ERRORS, _FAR_SPREADS = 5.0, 2.0
# Beside far hits a crowd is most often inert, and scattered by quirks that the design cannot show.
# It is taken for a real spread from about this multiple of its errors.
_QUIRKS = 2.5


def tie_probability(z: np.ndarray, shared_error: float, error_draws: np.ndarray) -> np.ndarray:
    """P(effect is exactly zero), from a two-group model of the unpooled estimates.

        z ~ share t(shift, error) + (1 - share) t(centre, spread)        spread >= error

    The model is also tried with far groups beside these two. Without them a cluster of dead candidates would
    take up the second group, and leave all the living to be ties.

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

    def refit(
        member: np.ndarray, pull: np.ndarray, spread: np.ndarray, error: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A free group's centre and spread. An imagined candidate keeps it from closing round an outlier."""
        centre = total(member * pull * at) / (total(member * pull) + 1e-300)
        squares = total(member * pull * (at - centre) ** 2) + spread**2 + error**2
        return centre, np.maximum(np.sqrt(squares / (total(member) + 1)), error)

    # Axes: a far group's side, which far groups there are, the share, the tails of the untied, the bin.
    share, df, present = TIED_SHARES[:, None, None], _OTHERS_DF[:, None], _FAR_GROUPS[..., None, None, None]
    plain, width = ~present.any(axis=0), np.hypot(z.std(), 1)
    shift, log_error = np.zeros(1), usual
    # Beside far groups, the untied start as the crowd around the control.
    centre, spread = (
        np.where(plain, z.mean(), 0),
        np.where(plain, width, np.hypot(np.quantile(abs(z), 0.25), 1)),
    )
    side, far_centre = np.reshape([[-1, 1], [z.min(), z.max()]], (2, 2, 1, 1, 1, 1))
    far_spread, far_share = width, 0.1 * present
    for _ in range(_STEPS):
        error, near = np.exp(log_error), 1 - far_share.sum(axis=0)
        as_tied, pull_tied = _student(at, shift, error, _TIED_DF)
        as_other, pull_other = _student(at, centre, spread, df)
        as_far, pull_far = _student(at, far_centre, far_spread, _FAR_DF)
        parts = near * share * as_tied, near * (1 - share) * as_other, far_share * as_far
        density = parts[0] + parts[1] + parts[2].sum(axis=0)
        tied, other, far = (part / density for part in parts)
        ties, others, far_share = total(tied), total(other), total(far) / (weights.sum() + 1)
        pull_tied = tied * pull_tied / error**2
        pull_home = _student(shift, 0.0, shift_sd, _SHIFT_DF)[1] / shift_sd**2
        shift = total(pull_tied * at) / (total(pull_tied) + pull_home)
        shift = shift.clip(-_MOST_SHIFT * shift_sd, _MOST_SHIFT * shift_sd)
        misfit = total(pull_tied * (at - shift) ** 2)
        log_error = log_error + (misfit - ties - (log_error - usual) / doubt**2) / (misfit + ties + doubt**-2)
        centre, spread = refit(other, pull_other, spread, error)
        far_centre, far_spread = refit(far, pull_far, far_spread, error)
        far_centre = side * np.maximum(side * far_centre, _FAR_ERRORS * error)
        far_spread = np.minimum(far_spread, side * far_centre / _FAR_SPREADS)

    misfit = (_SHIFT_DF + 1) * np.log1p((shift / shift_sd) ** 2 / _SHIFT_DF) + (
        (log_error - usual) / doubt
    ) ** 2
    misfit += present[1] * (np.log(_QUIRKS) / doubt) ** 2
    # Each fitted parameter pays for how much narrower the data make it than its prior.
    narrowing = (1 + ties * (shift_sd / error) ** 2) * (1 + 2 * ties * doubt**2) * (1 + others) ** 2
    narrowing *= (1 + weights.sum()) ** (3 * present.sum(axis=0))
    evidence = total(np.log(density)) - (misfit + np.log(narrowing)) / 2
    weight = softmax(evidence + np.log(_SHARE_PRIOR)[:, None, None])
    return (weight * tied).sum(axis=(0, 1, 2)).clip(0, 1)[which]


def _student(
    at: np.ndarray, centre: np.ndarray | float, scale: np.ndarray | float, df: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The t density, and the weight that each point has in fitting it."""
    tail = 1 + ((at - centre) / scale) ** 2 / df
    height = np.exp(gammaln((df + 1) / 2) - gammaln(df / 2)) / np.sqrt(df * np.pi) / scale
    return height * tail ** (-(df + 1) / 2), (df + 1) / df / tail
