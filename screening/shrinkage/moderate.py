"""Variance moderation, as in limma: each noisy variance borrows from all the others."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr

from screening.display import Tabular
from screening.errors import ScreenError
from screening.shrinkage.evidence import column, refuse
from screening.shrinkage.frozen import freeze
from screening.shrinkage.variance_prior import (
    fit_by_likelihood,
    fit_by_moments,
    fit_robustly,
    outlier_df,
    trend_basis,
)

LEAST_ROWS = 3


@dataclass(frozen=True, eq=False, repr=False)
class Moderation(Tabular):
    """Moderated variances. Arrays have a value for each row, in the order given.

    Attributes:
        raw_variance, raw_df: The raw evidence.
        prior_df: How many degrees of freedom the ensemble is worth. Infinite if the variances look equal.
        prior_variance: Where variances are pulled to: one number or, with a trend, one for each row.
        row_prior_df: `prior_df` for each row. The robust fit lowers it for outliers.
        variance: The moderated variance.
        df: Its degrees of freedom, which never exceed those of all the rows together.
    """

    labels: pd.Index
    raw_variance: np.ndarray
    raw_df: np.ndarray
    prior_df: float
    prior_variance: float | np.ndarray
    row_prior_df: np.ndarray
    variance: np.ndarray
    df: np.ndarray

    def __post_init__(self) -> None:
        freeze(self)

    def t_test(self, estimate: ArrayLike, unscaled_se: ArrayLike) -> pd.DataFrame:
        """The moderated t and its two-sided p-value. The estimate itself is not shrunk.

        Args:
            estimate: Each row's contrast.
            unscaled_se: Its standard error if the variance were one: 1 / sqrt(n) for a mean of n.
        """
        values = column(estimate, "estimate", len(self.df))
        unscaled = column(unscaled_se, "unscaled_se", len(self.df))
        refuse(unscaled <= 0, unscaled, "'unscaled_se' must be above zero")
        se = unscaled * np.sqrt(self.variance)
        p = 2 * stdtr(self.df, -np.abs(values / se))
        return pd.DataFrame(
            {"estimate": values, "se": se, "df": self.df, "t": values / se, "p": p}, self.labels
        )

    def table(self) -> pd.DataFrame:
        raw = {"label": self.labels, "raw_variance": self.raw_variance, "raw_df": self.raw_df}
        prior = {"prior_variance": self.prior_variance, "prior_df": self.row_prior_df}
        return pd.DataFrame(raw | prior | {"variance": self.variance, "df": self.df})

    def summary(self) -> str:
        target = "a trend" if np.ndim(self.prior_variance) else f"{self.prior_variance:.4g}"
        if np.isinf(self.prior_df):
            return f"The variances differ no more than chance explains, so they are set to {target}."
        return f"The variances are pulled towards {target}, which counts as {self.prior_df:.3g} df."


def moderate(
    variances: ArrayLike,
    df: ArrayLike,
    *,
    trend: ArrayLike | None = None,
    robust: bool = False,
    pool: bool = False,
) -> Moderation:
    """Fit the prior s^2 ~ s0^2 F(df, d0) to all the variances, and pull each one towards it.

        variance = (d0 * s0^2 + df * s^2) / (d0 + df),    on d0 + df degrees of freedom

    A missing variance, or one with no df, gets the prior. A variance of zero is moderated but kept out of
    the fit, where its log would swamp the rest. Fewer than three usable variances are simply pooled.

    Args:
        variances: Each row's residual variance, s^2. A Series gives its index as the labels.
        df: Their degrees of freedom, or one number for all.
        trend: A covariate, such as mean intensity, of which s0^2 is a smooth function.
        robust: Whether to keep a few wild variances from weakening the prior, and to moderate them less.
        pool: Whether to take the variances for equal, and fit no prior.

    Example:
        >>> result = moderate([0.02, 0.05, 0.11, 0.3, 0.04, 0.9, 0.07, 0.15, 0.01, 0.5, 0.08, 2.1], df=3)
        >>> round(result.prior_df, 4), round(result.prior_variance, 4)
        (2.1123, 0.1022)
    """
    raw = column(variances, "variances")
    raw_df = column(df, "df", len(raw))
    refuse((raw < 0) | np.isinf(raw), raw, "A variance must be finite, and zero or more")
    refuse((raw_df < 0) | np.isinf(raw_df), raw_df, "Degrees of freedom must be finite, and zero or more")
    covariate = None if trend is None else column(trend, "trend", len(raw))
    if covariate is not None:
        refuse(~np.isfinite(covariate), covariate, "The trend's covariate must be finite")
    own_df = np.where(np.isnan(raw + raw_df), 0.0, raw_df)
    used = (own_df > 0) & (raw > 0)
    if not used.any():
        raise ScreenError("No variance is above zero and has degrees of freedom. Measure some rows twice.")

    pool = pool or bool(used.sum() < LEAST_ROWS)
    if pool:
        prior_df, level = np.inf, np.full(len(raw), np.average(raw[used], weights=own_df[used]))
    else:
        basis = trend_basis(covariate, used)
        fit = fit_robustly if robust else fit_by_likelihood if np.ptp(own_df[used]) else fit_by_moments
        prior_df, terms = fit(raw[used], own_df[used], basis[used])
        level = np.exp(basis @ terms)
    row_df = np.full(len(raw), prior_df)
    if robust and not pool:
        row_df[used] = outlier_df((raw / level)[used], own_df[used], prior_df)
    own_share = own_df / np.maximum(own_df + row_df, 1e-300)
    return Moderation(
        labels=variances.index.to_flat_index()
        if isinstance(variances, pd.Series)
        else pd.RangeIndex(len(raw)),
        raw_variance=raw,
        raw_df=raw_df,
        prior_df=float(prior_df),
        prior_variance=float(level[0]) if covariate is None else level,
        row_prior_df=row_df,
        variance=own_share * np.nan_to_num(raw) + (1 - own_share) * level,
        df=np.minimum(own_df + row_df, own_df.sum()),
    )
