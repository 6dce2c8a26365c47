"""The prior of a set of variances: s^2 ~ s0^2 F(df, d0), fitted on the log scale."""

import numpy as np
from scipy import special
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq, minimize_scalar

# The shares of the smallest and the largest variances that the robust fit pulls in.
WINSOR = (0.05, 0.10)
MOST_DF = 1e4
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(32)


def trend_basis(covariate: np.ndarray | None, used: np.ndarray) -> np.ndarray:
    """Shape (rows, terms): a natural cubic spline with up to four terms, flat past the rows in use."""
    count = used.sum()
    if covariate is not None:
        terms = 1 + int(count >= 3) + int(count >= 6) + int(count >= 30)
        knots = np.unique(np.quantile(covariate[used], np.linspace(0, 1, terms)))
        if len(knots) > 1:
            spline = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
            return spline(covariate.clip(knots[0], knots[-1]))
    return np.ones((len(used), 1))


def fit_by_moments(variance: np.ndarray, df: np.ndarray, basis: np.ndarray) -> tuple[float, np.ndarray]:
    """Smyth (2004), for equal df: match the mean and variance of log s^2. Gives d0 and log s0^2's terms."""
    logs = np.log(variance) - _log_bias(df)
    terms = _regress(logs, basis)
    scatter = ((logs - basis @ terms) ** 2).sum() / (len(logs) - len(terms))
    excess = scatter - special.polygamma(1, df[0] / 2)
    if excess <= 1e-12:
        return np.inf, np.log([variance.mean()]) if len(terms) == 1 else terms
    prior_df = 2 * np.exp(brentq(lambda half: special.polygamma(1, np.exp(half)) - excess, -20, 30))
    return prior_df, terms + _log_bias(prior_df)


def fit_by_likelihood(variance: np.ndarray, df: np.ndarray, basis: np.ndarray) -> tuple[float, np.ndarray]:
    """For unequal df: s0^2 from the precision-weighted mean of log s^2, and d0 by maximum likelihood."""
    terms = _regress(np.log(variance) - _log_bias(df), basis, 1 / special.polygamma(1, df / 2))
    relative = variance / np.exp(basis @ terms)
    distinct, counts = np.unique(df, return_counts=True)

    def cost(share: float) -> float:
        prior_df = 2 * share / (1 - share)
        mass = prior_df * np.exp(_log_bias(prior_df))
        fit = ((df + prior_df) * np.log1p(df * relative / mass)).sum() + df.sum() * np.log(mass)
        return fit / 2 + counts @ special.betaln(distinct / 2, prior_df / 2)

    share = minimize_scalar(cost, bounds=(0.5, 0.9998), method="bounded", options={"xatol": 1e-9}).x
    prior_df = 2 * share / (1 - share)
    return prior_df, terms + _log_bias(prior_df)


def fit_robustly(variance: np.ndarray, df: np.ndarray, basis: np.ndarray) -> tuple[float, np.ndarray]:
    """Phipson et al. (2016): match Winsorised moments, so that a few wild variances cannot lower d0.

    Rows with other df are first moved to the same quantile under the median df.
    """
    common = float(np.median(df))
    odd = df != common
    prior_df, terms = (fit_by_likelihood if odd.any() else fit_by_moments)(variance, df, basis)
    for _ in range(3 if odd.any() or len(terms) > 1 else 1):
        level, finite_df = basis @ terms, min(prior_df, MOST_DF)
        ratio = variance / np.exp(level)
        tail = special.fdtrc(df[odd], finite_df, ratio[odd]).clip(1e-10, 1 - 1e-10)
        ratio[odd] = special.fdtri(common, finite_df, 1 - tail)
        logs = np.log(ratio)
        logs = logs.clip(*np.quantile(logs, [WINSOR[0], 1 - WINSOR[1]]))
        prior_df = _match_winsorised(common, logs.var(ddof=1))
        terms = terms + _regress(logs, basis) - _winsorised_moments(common, prior_df)[0]
    return prior_df, terms


def outlier_df(ratio: np.ndarray, df: np.ndarray, prior_df: float) -> np.ndarray:
    """Each row's d0: lower where its s^2 / s0^2 is larger than its rank among the rows can explain."""
    rows = len(ratio)
    tail = special.chdtrc(df, df * ratio) if np.isinf(prior_df) else special.fdtrc(df, prior_df, ratio)
    order = np.lexsort((-ratio, tail))
    ordinary = np.minimum(tail[order] / ((np.arange(rows) + 0.5) / rows), 1)
    if (ordinary == 1).all():
        return np.full(rows, prior_df)
    if np.isinf(prior_df):
        graded = np.where(ordinary < 1, ordinary * df.sum(), np.inf)
    else:
        # An outlier's d0 is the one under which the most extreme variance would be the median.
        wildest, least = order[0], prior_df
        for _ in range(2):
            chance = max(special.fdtrc(df[wildest], least, ratio[wildest]), 1e-300)
            least *= np.log(0.5) / np.log(min(chance, 0.5))
        graded = ordinary * prior_df + (1 - ordinary) * least
        leading = graded.cumsum() / np.arange(1, rows + 1)
        graded[: leading.argmin() + 1] = leading.min()
    result = np.empty(rows)
    result[order] = np.maximum.accumulate(graded)
    return result


def _log_bias(df: np.ndarray | float) -> np.ndarray:
    """The mean of log(chi-squared / df)."""
    return special.digamma(df / 2) - np.log(df / 2)


def _regress(values: np.ndarray, basis: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Least-squares terms. Each row of `basis` sums to one, so a number added to them lifts the curve."""
    root = np.ones(len(values)) if weights is None else np.sqrt(weights)
    return np.linalg.lstsq(basis * root[:, None], values * root)[0]


def _match_winsorised(df: float, scatter: float) -> float:
    def gap(log_df: float) -> float:
        return _winsorised_moments(df, np.exp(log_df))[1] - scatter

    low, high = np.log([0.1, MOST_DF])
    if gap(high) >= 0:
        return np.inf
    return float(np.exp(low if gap(low) <= 0 else brentq(gap, low, high)))


def _winsorised_moments(df: float, prior_df: float) -> tuple[float, float]:
    """The mean and variance of log F(df, prior_df), Winsorised, by integrating its quantile function."""
    inner = 1 - sum(WINSOR)
    p = np.r_[WINSOR[0], WINSOR[0] + inner * (_NODES + 1) / 2, 1 - WINSOR[1]]
    weights = np.r_[WINSOR[0], inner * _NODE_WEIGHTS / 2, WINSOR[1]]
    logs = np.log(special.chdtri(df, 1 - p) / df if np.isinf(prior_df) else special.fdtri(df, prior_df, p))
    mean = weights @ logs
    return mean, weights @ (logs - mean) ** 2
