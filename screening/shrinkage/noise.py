"""The standardised noise: Student's t, or normal where `df` is None."""

import numpy as np
from scipy import special

from screening.shrinkage.evidence import Evidence

type Freedom = np.ndarray | None

LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)
MOST_NODES = 400


def freedom(evidence: Evidence) -> Freedom:
    """The rows' df, moved a hair off 1 and 2, where the formulas for moments divide zero by zero."""
    if evidence.normal:
        return None
    df = np.minimum(evidence.df, 1e8)
    return df + 2e-6 * ((np.abs(df - 1) < 1e-6) | (np.abs(df - 2) < 1e-6))


def log_density(z: np.ndarray, df: Freedom) -> np.ndarray:
    if df is None:
        return -0.5 * z * z - LOG_ROOT_TWO_PI
    return -0.5 * (df + 1) * np.log1p(z * z / df) - 0.5 * np.log(df) - special.betaln(0.5, df / 2)


def cdf(z: np.ndarray, df: Freedom) -> np.ndarray:
    return special.ndtr(z) if df is None else special.stdtr(df, z)


def quantile(p: np.ndarray, df: Freedom) -> np.ndarray:
    return special.ndtri(p) if df is None else special.stdtrit(df, p)


def steepness(distance: np.ndarray, df: Freedom) -> np.ndarray:
    """How fast the log density falls at `distance` from zero."""
    return distance if df is None else (df + 1) * distance / (df + distance * distance)


def lever(z: np.ndarray, df: Freedom) -> np.ndarray | float:
    """The factor h for which the integral of z f(z) is -h(z) f(z)."""
    return 1.0 if df is None else (df + z * z) / (df - 1)


def scaled_tail(distance: np.ndarray, df: Freedom, log_scale: np.ndarray) -> np.ndarray:
    """P(noise > distance) / exp(log_scale), even where both underflow."""
    if not log_scale.any():
        return cdf(-distance, df)
    if df is None:
        return np.exp(special.log_ndtr(-distance) - log_scale)
    tail, far = cdf(-distance, df), np.maximum(distance, 1)
    mills = (df + far * far) / (df * far + df / far)
    with np.errstate(divide="ignore"):
        return np.exp(np.where(tail > 1e-290, np.log(tail), log_density(far, df) + np.log(mills)) - log_scale)


def as_normals(evidence: Evidence, conflict: np.ndarray | float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Each row's noise as a mixture of normals: log weights and variances, both of shape (nodes, rows).

    A t is a normal whose precision is gamma-distributed. The trapezoid rule on the log of that precision
    converges geometrically. `conflict` is the z that the noise may have to explain: it adds wider nodes.
    """
    if evidence.normal:
        return np.zeros((1, len(evidence))), evidence.se[None] ** 2
    half = np.minimum(evidence.df, 1e8) / 2
    low = np.log(special.gammaincinv(half, 1e-8) / half) - np.log1p(conflict**2 / (2 * half))
    high = np.log(special.gammainccinv(half + 0.5, 1e-8) / half)
    step = 1 / np.sqrt(half + 2)
    nodes = np.linspace(low, high, min(int(((high - low) / step).max()) + 2, MOST_NODES))
    log_weights = half * (nodes - np.expm1(nodes))
    log_weights -= log_weights.max(axis=0)
    return log_weights - np.log(np.exp(log_weights).sum(axis=0)), evidence.se**2 * np.exp(-nodes)
