"""The chance that a candidate is no different from the control at all.

The screen model gives no weight to an effect of exactly zero. So where many candidates are the control in
all but name, and the control's wells happen to read low, it is sure that all of them are a little better.
"""

from math import gamma

import numpy as np
from scipy.special import ndtri, softmax

# Half of the prior says that nothing ties. The rest is spread over these shares.
TIED_SHARES = np.array([0.0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.82, 0.92, 0.97, 0.995, 0.9999])
_SHARE_PRIOR = np.r_[0.5, np.full(len(TIED_SHARES) - 1, 0.5 / (len(TIED_SHARES) - 1))]
_SPREADS = 2.0 ** np.arange(-1, 6.5, 0.75)
_SHIFTS = np.linspace(-4, 4, 17)
_ERROR_QUANTILES, _ERROR_PRIOR = (0.1, 0.5, 0.85, 0.98), np.array([0.27, 0.43, 0.24, 0.06])
_CENTRES = ndtri((np.arange(9) + 0.5) / 9)
_TIED_DF, _OTHERS_DF = 30.0, 4.0
# Fine near zero, where a tie is decided, and coarse in the tails.
_BINS_PER_UNIT, _FURTHEST = 10, 300.0


def tie_probability(z: np.ndarray, shared_error: float, error_draws: np.ndarray) -> np.ndarray:
    """P(effect is exactly zero) in a two-group model, averaged over a grid of its parameters.

        z = shift + (0 with probability share, or else a draw from t(centre, spread)) + error

    The shift is the control's own error, which all candidates share, so a crowd a little above the control
    is as likely to be tied as one right on it. With few candidates the prior decides.

    Args:
        z: Shape (candidates,). Unpooled gains over their own standard errors.
        shared_error: Standard deviation of the shift, in the same units.
        error_draws: Draws of the factor by which those standard errors may be off.

    Example:
        >>> z = np.r_[np.random.default_rng(0).normal(1, 1, 200), 12]
        >>> tied = tie_probability(z, 0.6, np.ones(1))
        >>> bool(np.median(tied) > 0.9), bool(tied[-1] < 0.01)
        (True, True)
    """
    place = np.arcsinh(np.clip(z, -_FURTHEST, _FURTHEST) / 2) * _BINS_PER_UNIT
    bins, counts = np.unique(np.round(place), return_counts=True)
    at = 2 * np.sinh(bins / _BINS_PER_UNIT)
    # Axes: error, then shift (for the tied) or spread and centre (for the others), then bin.
    error = np.quantile(error_draws, _ERROR_QUANTILES)[:, None, None]
    tied = _student(at, shared_error * _SHIFTS[:, None], error, _TIED_DF)
    spread = np.repeat(_SPREADS, len(_CENTRES))[:, None]
    centre = np.mean(np.quantile(z, [0.1, 0.5, 0.9])) + 1.5 * spread * np.resize(_CENTRES, spread.shape)
    others = _student(at, centre, np.hypot(spread, error), _OTHERS_DF)

    share = TIED_SHARES[:, None, None, None, None].astype(np.float32)
    as_tied = share * tied[:, :, None]
    density = as_tied + (1 - share) * others[:, None]
    log_prior = np.log(_SHARE_PRIOR[:, None] * _ERROR_PRIOR)[..., None, None] - _SHIFTS[:, None] ** 2 / 2
    weight = softmax(np.log(density) @ counts.astype(float) + log_prior)
    return np.interp(place, bins, np.tensordot(weight, as_tied / density, 4)).clip(0, 1)


def _student(at: np.ndarray, centre: np.ndarray, scale: np.ndarray, df: float) -> np.ndarray:
    height = gamma((df + 1) / 2) / gamma(df / 2) / np.sqrt(df * np.pi) / scale
    return (height * (1 + ((at - centre) / scale) ** 2 / df) ** (-(df + 1) / 2)).astype(np.float32)
