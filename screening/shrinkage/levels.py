"""Each label's batch-adjusted level, with the noise and the preparation variance that its error needs."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_ndtr

from screening.screen.indices import Indices
from screening.shrinkage.adjust import Adjustment, Layout, adjust, gram, row_variances
from screening.shrinkage.moderate import Moderation, moderate
from screening.shrinkage.noise import log_density

LABELS_FOR_TREND = 100
LABELS_FOR_ROBUST = 20
CENSORED_PASSES = 5


@dataclass(frozen=True, eq=False)
class Levels:
    """The fit for each label.

    Attributes:
        fit: Levels and their errors.
        noise: The moderated variance of a well, by label. None if nothing shows the noise.
        preparation: The variance of a label between batches, beyond its noise.
        df: Shape (labels,). The degrees of freedom of each label's own variance.
    """

    fit: Adjustment
    noise: Moderation | None
    preparation: float
    df: np.ndarray


class _Readings:
    """Readings in which a censored well stands as its working value in a Tobit fit, worth part of a well."""

    def __init__(self, limits: np.ndarray, censored: np.ndarray) -> None:
        self.limits, self.censored = limits, censored
        self.y, self.worth = limits.copy(), np.ones(len(limits))

    def update(self, wells: np.ndarray, fit: Adjustment, variance: np.ndarray) -> None:
        """Take a Newton step for the censored `wells`, from what `fit` predicts for them."""
        side, sd, predicted = self.censored[wells], np.sqrt(variance[wells]), (self.y - fit.residual)[wells]
        shortfall = (side * (self.limits[wells] - predicted) / sd).clip(-30, 1e3)
        hazard = np.exp(log_density(shortfall, None) - log_ndtr(-shortfall))
        self.worth[wells] = np.clip(hazard * (hazard - shortfall), 1e-3, 1)
        self.y[wells] = predicted + side * sd * hazard / self.worth[wells]


def fit_levels(
    y: np.ndarray, censored: np.ndarray, index: Indices, layout: Layout, preparations: bool, trend: bool
) -> Levels:
    """Alternate between the levels, and the variances and censored values that weight them.

    A label whose wells are all censored stays at its limits, and informs neither the runs nor the noise.

    Args:
        y, censored: Shape (wells,). A censored well holds its limit.
        index, layout: Where the wells are.
        preparations: Whether the design can tell a preparation's variance from noise.
        trend: Whether noise may vary with the reading.
    """
    label, readings = index.label, _Readings(y, censored)
    links = np.bincount(label, censored == 0) > 0
    # Noise is what differs within a preparation if preparations can be seen, and else within a label.
    unit = np.arange(index.n_cells) if preparations else index.cell_label
    seen = np.bincount(unit[index.cell], censored == 0) > 0
    beside_readings = (censored != 0) & seen[unit[index.cell]]
    height = np.bincount(label, y) / np.bincount(label) if trend else None
    variance, noise = np.full(len(y), layout.spread), None
    for _ in range(CENSORED_PASSES if beside_readings.any() else 3):
        within = adjust(readings.y, readings.worth / variance, layout, unit, seen)
        noise = _noise(within, readings.worth, variance, layout, index, unit, seen, height)
        if noise is None:
            fit = adjust(y, 1 / variance, layout, index.cell_label, links)
            return Levels(fit, None, 0.0, np.zeros(index.n_labels))
        variance = np.maximum(noise.variance, 1e-8 * layout.spread)[label]
        readings.update(beside_readings, within, variance)
    assert noise is not None

    apart = (censored != 0) & links[label] & ~beside_readings
    preparation = doubt = 0.0
    for _ in range(CENSORED_PASSES if apart.any() else 1):
        precision = readings.worth / variance
        if preparations:
            preparation, doubt = _preparation(readings.y, precision, layout, index, links)
        fit = adjust(readings.y, precision, layout, index.cell_label, links, preparation)
        readings.update(apart, fit, variance + preparation)
    # Satterthwaite's df for the sum of the two variances.
    exposure = np.bincount(index.cell_label, fit.cell_share**2)
    from_noise = fit.own_variance - exposure * preparation
    df = fit.own_variance**2 / (from_noise**2 / noise.df.clip(1) + exposure**2 * doubt / 2)
    return Levels(fit, noise, preparation, df.clip(1, max(noise.raw_df.sum(), 1)))


def _noise(
    within: Adjustment,
    worth: np.ndarray,
    variance: np.ndarray,
    layout: Layout,
    index: Indices,
    unit: np.ndarray,
    seen: np.ndarray,
    height: np.ndarray | None,
) -> Moderation | None:
    """Moderate each label's residual variance. Its df allow for what its wells spent on the nuisance terms."""
    well_unit = unit[index.cell]
    spent = np.bincount(well_unit, worth / variance * row_variances(layout.nuisance, within.covariance))
    spent -= row_variances(within.loadings, within.covariance) / within.own_variance
    unit_df = seen * np.maximum(np.bincount(well_unit, worth) - 1 - spent, 0)
    unit_label = np.zeros(len(seen), int)
    unit_label[unit] = index.cell_label
    df = np.bincount(unit_label, unit_df).round(6)
    squares = np.bincount(index.label, seen[well_unit] * worth * within.residual**2)
    df[df < 0.01] = 0
    squares[squares < 1e-18 * layout.spread] = 0
    usable = int(((df > 0) & (squares > 0)).sum())
    if df.sum() < 0.5 or not usable:
        return None
    raw = np.where(df > 0, squares / df.clip(0.01), np.nan)
    covariate = height if usable >= LABELS_FOR_TREND else None
    return moderate(raw, df, trend=covariate, robust=usable >= LABELS_FOR_ROBUST)


def _preparation(
    y: np.ndarray, precision: np.ndarray, layout: Layout, index: Indices, links: np.ndarray
) -> tuple[float, float]:
    """Henderson's third method: the preparation variance, and the variance of that estimate.

    Giving each cell its own mean lowers the weighted sum of squares by df + reach * preparation on average.
    """
    of_label = index.cell_label
    by_label = adjust(y, precision, layout, of_label, links)
    by_cell = adjust(y, precision, layout, np.arange(index.n_cells), links[of_label])
    df = int(links[of_label].sum() - links.sum()) - by_cell.parts + by_label.parts
    if df <= 0:
        return 0.0, 0.0
    drop = (precision * links[index.label]) @ (by_label.residual**2 - by_cell.residual**2)
    weight = np.bincount(index.cell, precision) * (links & (np.bincount(of_label) > 1))[of_label]
    summed = csr_array((weight**2, (of_label, np.arange(index.n_cells)))) @ by_label.cell_loadings
    absorbed = (
        gram(by_label.cell_loadings, weight**2)
        - 2 * (summed.T @ by_label.loadings).toarray()
        + gram(by_label.loadings, np.bincount(of_label, weight**2))
    )
    reach = weight @ (1 - by_label.cell_share) - (absorbed * by_label.covariance).sum()
    if reach <= 0:
        return 0.0, 0.0
    return max(drop - df, 0) / reach, 2 * max(drop, df) ** 2 / df / reach**2
