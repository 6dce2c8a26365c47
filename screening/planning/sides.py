"""The chance that a candidate is on the better side of the control, in a lopsided library.

The screen model takes effects to spread evenly about their mean. Most mutations do harm, though, and then
a reading just above the control is far more often a slight loss with luck than a slight gain.
"""

import numpy as np
from scipy.special import log_ndtr, softmax

# Imagined candidates on each side, which keep a small library from seeming lopsided by chance.
IMAGINED = 1.0
# Beyond this many errors the side is not in doubt.
_FAR = 40.0
_SCALES = 2.0 ** np.arange(6)
_BINS_PER_UNIT = 20
_STEPS = 200


def better_side(z: np.ndarray) -> np.ndarray:
    """P(effect > 0), where effects are a mixture of half-normals with its own weights on each side of zero.

    Args:
        z: Shape (candidates,). Unpooled gains over their standard errors.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> z = np.r_[1.5, rng.normal(-rng.exponential(6, 500))]
        >>> bool(better_side(z)[0] < 0.3), bool(better_side(np.r_[z, -z])[0] > 0.8)
        (True, True)
    """
    bins, which, counts = np.unique(
        np.round(z.clip(-_FAR, _FAR) * _BINS_PER_UNIT), return_inverse=True, return_counts=True
    )
    scale = np.r_[_SCALES, -_SCALES]
    width = np.hypot(1, scale)
    at = bins[:, None] / _BINS_PER_UNIT / width
    # A half-normal effect plus a normal error is skew-normal.
    likelihood = softmax(log_ndtr(at * scale) - at**2 / 2 - np.log(width), axis=1)
    weight = np.ones(len(scale))
    for _ in range(_STEPS):
        weight = weight * ((counts / (likelihood @ weight)) @ likelihood) + IMAGINED / len(_SCALES)
    return (likelihood @ (weight * (scale > 0)) / (likelihood @ weight))[which]
