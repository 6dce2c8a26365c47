"""Each label's batch-adjusted level, with the noise and the preparation variance that its error needs."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr

from screening.screen.indices import Indices, group_mean
from screening.shrinkage.adjust import Adjustment, Layout, adjust
from screening.shrinkage.moderate import Moderation
from screening.shrinkage.noise import log_density
from screening.shrinkage.preparation import preparation_variance
from screening.shrinkage.well_noise import moderated_noise, residual_variances

CENSORED_PASSES = 5
# Doubt about preparations may lower a candidate's df to this, or to half of that of their own estimate.
LEAST_DF = 10


@dataclass(frozen=True, eq=False)
class Levels:
    """The fit for each label.

    Attributes:
        fit: Levels and their errors.
        noise: The moderated variance of a well, by label. None if nothing shows the noise.
        preparation: The variance of a candidate between batches, beyond its noise.
        df: Shape (labels,). The degrees of freedom of each label's own variance.
        own_df: Shape (labels,). Those that it would have if the variances that labels share were known.
    """

    fit: Adjustment
    noise: Moderation | None
    preparation: float
    df: np.ndarray
    own_df: np.ndarray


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
    y: np.ndarray,
    censored: np.ndarray,
    index: Indices,
    layout: Layout,
    preparations: bool,
    trend: bool,
    known_noise: tuple[float, float] | None,
) -> Levels:
    """Alternate between the levels, and the variances and censored values that weight them.

    A label whose wells are all censored stays at its limits, and informs neither the runs nor the noise.

    Args:
        y, censored: Shape (wells,). A censored well holds its limit.
        index, layout: Where the wells are.
        preparations: Whether the design can tell a preparation's variance from noise.
        trend: Whether noise may vary with the reading.
        known_noise: A well's variance and its df, to use instead of what these wells show.
    """
    label, readings = index.label, _Readings(y, censored)
    links = np.bincount(label, censored == 0) > 0
    # Noise is what differs within a preparation if preparations can be seen, and else within a label.
    unit = np.arange(index.n_cells) if preparations else index.cell_label
    seen = np.bincount(unit[index.cell], censored == 0) > 0
    beside_readings = (censored != 0) & seen[unit[index.cell]]
    height = np.bincount(label, y) / np.bincount(label) if trend else None
    # Censoring hides part of a label's noise, and further controls, such as dead cells, have their own.
    atypical = (np.bincount(label, censored != 0) > 0) | (np.arange(index.n_labels) > index.n_candidates)
    variance, noise = np.full(len(y), layout.spread), None
    for _ in range(CENSORED_PASSES if beside_readings.any() else 3):
        within = adjust(readings.y, readings.worth / variance, layout, unit, seen)
        at_limits = within.residual + y - readings.y
        # A limit that the well was expected to pass anyway is no sign of noise.
        at_limits[censored * at_limits < 0] = 0
        raw, df = residual_variances(at_limits, readings.worth / variance, within, layout, index, unit, seen)
        cells = within.level[unit] + group_mean(within.residual, index.cell)
        noise = moderated_noise(raw, df, atypical, height, cells, index, known_noise)
        if noise is None:
            fit = adjust(y, 1 / variance, layout, index.cell_label, links)
            return Levels(fit, None, 0.0, *np.zeros((2, index.n_labels)))
        variance = np.maximum(noise.variance, 1e-8 * layout.spread)[label]
        readings.update(beside_readings, within, variance)
    assert noise is not None

    apart = (censored != 0) & links[label] & ~beside_readings
    preparation, doubt, bridge_df = np.zeros(index.n_labels), 0.0, 0
    for _ in range(CENSORED_PASSES if apart.any() else 1):
        precision = readings.worth / variance
        if preparations:
            preparation, doubt, bridge_df = preparation_variance(readings.y, precision, layout, index, links)
        fit = adjust(readings.y, precision, layout, index.cell_label, links, preparation[index.cell_label])
        readings.update(apart, fit, variance + preparation[label])
    # Satterthwaite's df for the sum of the two variances.
    exposure = np.bincount(index.cell_label, fit.cell_share**2)
    from_noise = fit.own_variance - exposure * preparation
    # With many wells that doubt dwarfs the variance, and the df would fall to where a hit ten errors out
    # passes for luck. But the variance can only be somewhat larger, so it is raised instead.
    least = exposure * np.sqrt(doubt / 2 * min(bridge_df / 2, LEAST_DF))
    least[index.n_candidates :] = 0
    fit = replace(fit, own_variance=np.maximum(fit.own_variance, least))
    df = fit.own_variance**2 / (from_noise**2 / noise.df.clip(1) + exposure**2 * doubt / 2)
    own_df = (noise.raw_df + noise.row_prior_df).clip(1) * (fit.own_variance / from_noise) ** 2
    return Levels(fit, noise, preparation[0], df.clip(1, max(noise.raw_df.sum(), 1)), own_df)
