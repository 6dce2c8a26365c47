"""How much each label's wells differ from one another, once runs are taken out."""

from dataclasses import replace

import numpy as np

from screening.screen.indices import Indices, group_mean
from screening.shrinkage.adjust import Adjustment, Layout, row_variances
from screening.shrinkage.moderate import Moderation, moderate
from screening.shrinkage.preparation import spread_within_batches

LABELS_FOR_TREND = 100
LABELS_FOR_ROBUST = 20
# With fewer df in all, a fitted prior is so uncertain that intervals fall short.
DF_FOR_PRIOR = 30


def residual_variances(
    residual: np.ndarray,
    precision: np.ndarray,
    within: Adjustment,
    layout: Layout,
    index: Indices,
    unit: np.ndarray,
    seen: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each label's variance within units, and df that allow for what its wells spent on the nuisance terms.

    Args:
        residual, precision: Shape (wells,). The residuals, and the weights that the wells had in `within`.
        within, layout, index: The fit of a level for each unit, and where the wells are.
        unit: Shape (cells,). Wells of one unit differ by noise alone.
        seen: Shape (units,). Whether any of the unit's wells is not censored.
    """
    well_unit = unit[index.cell]
    spent = np.bincount(well_unit, precision * row_variances(layout.nuisance, within.covariance))
    spent -= row_variances(within.loadings, within.covariance) / within.own_variance
    unit_label = np.zeros(len(seen), int)
    unit_label[unit] = index.cell_label
    df = np.bincount(unit_label, seen * np.maximum(np.bincount(well_unit) - 1 - spent, 0)).round(6)
    squares = np.bincount(
        index.label, seen[well_unit] * (residual - group_mean(residual, well_unit)[well_unit]) ** 2
    )
    df[df < 0.01] = 0
    squares[squares < 1e-18 * layout.spread] = 0
    return np.where(df > 0, squares / df.clip(0.01), np.nan), df


def moderated_noise(
    raw: np.ndarray,
    df: np.ndarray,
    atypical: np.ndarray,
    height: np.ndarray | None,
    cells: np.ndarray,
    index: Indices,
    known: tuple[float, float] | None,
) -> Moderation | None:
    """Each label's noise, or None if nothing shows it.

    Args:
        raw, df: Shape (labels,). From `residual_variances`.
        atypical: Shape (labels,). These speak for the others only if nothing else shows the noise, and
            get the larger of their own variance and the others'.
        height: Shape (labels,). The mean readings, if noise may vary with them.
        cells, index: Each cell's adjusted mean, and where the cells are.
        known: A well's variance and its df, to use instead of a fitted prior.
    """
    speaks = df * ~atypical if df[~atypical & (raw > 0)].sum() >= 2 else df
    usable = int(((speaks > 0) & (raw > 0)).sum())
    if known:
        noise = moderate(np.full(len(df), known[0]), known[1] / len(df), pool=True)
    elif speaks.sum() < 0.5 or not usable:
        return None
    else:
        trend = height if usable >= LABELS_FOR_TREND else None
        robust, pool = usable >= LABELS_FOR_ROBUST, bool(speaks.sum() < DF_FOR_PRIOR)
        noise = moderate(raw, speaks, trend=trend, robust=robust, pool=pool)
    variance = np.where(atypical, np.fmax(raw, noise.variance), noise.variance)
    if (df[: index.n_candidates] == 0).mean() > 0.5:
        variance = np.where(df > 0, variance, np.minimum(variance, spread_within_batches(cells, index)))
    return replace(noise, variance=variance)
