"""What the checks share: runs put on one level, and how far each well lies from its replicates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from screening.checks import robust
from screening.checks.record import FALSE_ALARM
from screening.models.rounds import in_a_retest, without_retests
from screening.screen.screen import Screen

NEAREST_OUTLIER = 5.0
LEVEL_BANDS = 12
DF_FOR_OWN_NOISE = 12


@dataclass(frozen=True, eq=False)
class Evidence:
    """Quick robust fits of one screen. Arrays have a value for each well unless they say otherwise."""

    screen: Screen

    @cached_property
    def ranked(self) -> np.ndarray:
        """Whether the well holds a candidate, and not a control."""
        return self.screen.index.label < self.screen.index.n_candidates

    @cached_property
    def measured(self) -> np.ndarray:
        return self.screen.wells["censored"].to_numpy() == 0

    @cached_property
    def retested(self) -> np.ndarray:
        """Whether the well is part of a retest, whose leaders are no sample of the library."""
        return in_a_retest(self.screen)

    @cached_property
    def of_the_library(self) -> Evidence:
        """That of the first round alone, if it has repeats."""
        first = without_retests(self.screen)
        return self if first is self.screen or not first.design.replicated else Evidence(first)

    def offsets(self, unit: np.ndarray, used: np.ndarray) -> np.ndarray:
        """Shape (runs,): each run's level, judged by the `used` wells of units that recur."""
        index = self.screen.index
        return robust.run_offsets(self.screen.y[used], index.run[used], unit[used], index.n_runs)

    @cached_property
    def relative(self) -> np.ndarray:
        """The reading less that of its run's median candidate."""
        index, y = self.screen.index, self.screen.y
        typical = robust.medians(np.where(self.ranked, y, np.nan), index.run)
        return y - np.where(np.isnan(typical), robust.medians(y, index.run), typical)[index.run]

    @cached_property
    def candidate_spread(self) -> float:
        """How much the candidates in a run differ, noise included: the yardstick of what matters."""
        return robust.spread(self.relative[self.ranked & ~self.retested]) or float(self.screen.y.std())

    @cached_property
    def alone(self) -> np.ndarray:
        """Whether the well has no replicate in its batch, so that only other batches can check it."""
        cell = self.screen.index.cell
        return np.bincount(cell)[cell] == 1

    @cached_property
    def unit(self) -> np.ndarray:
        """Wells that should agree: a label's wells in one batch, or else its lone wells in several."""
        index = self.screen.index
        return robust.codes(np.where(self.alone, index.n_cells + index.label, index.cell))

    @cached_property
    def levelled(self) -> np.ndarray:
        """The reading less its run's level, comparable within a unit. Missing if censored."""
        offset = self.offsets(self.unit, self.measured)
        return np.where(self.measured, self.screen.y - offset[self.screen.index.run], np.nan)

    @cached_property
    def linked(self) -> np.ndarray:
        """The reading less its run's level, comparable among all the wells of a label."""
        index = self.screen.index
        return self.screen.y - self.offsets(index.label, self.measured)[index.run]

    def errors(self, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Residuals of the `used` wells, rescaled to have the noise's variance, and each one's df."""
        freedom = np.zeros(len(used))
        if used.any():
            freedom[used] = robust.residual_freedom(self.screen.index.run[used], self.unit[used])
        freedom[freedom < 0.05] = 0
        values = np.where(used, self.levelled, np.nan)
        return robust.ratio(values - robust.means(values, self.unit)[self.unit], np.sqrt(freedom)), freedom

    @cached_property
    def _all_errors(self) -> tuple[np.ndarray, np.ndarray]:
        return self.errors(self.measured)

    @cached_property
    def kept_errors(self) -> tuple[np.ndarray, np.ndarray]:
        """`errors` without the outlying wells."""
        return self.errors(self.measured & ~self.outlying)

    @cached_property
    def residual(self) -> np.ndarray:
        """The levelled reading less the median of its unit, which one bad well in three cannot move."""
        residual = self.levelled - robust.medians(self.levelled, self.unit)[self.unit]
        return np.where(self._all_errors[1] > 0, residual, np.nan)

    @cached_property
    def noise_factors(self) -> tuple[np.ndarray, np.ndarray]:
        """Typical noise, and shape (2, wells): the factors on it for the well's level and for its batch."""
        error, freedom = self._all_errors
        size, kind = np.abs(error), self.alone.astype(int)
        typical = np.nan_to_num(robust.MAD_TO_SD * robust.medians(size, kind))[kind]
        level = np.where(freedom > 0, robust.medians(self.relative, self.unit)[self.unit], np.nan)
        bands = int(np.clip(freedom.sum() // (2 * DF_FOR_OWN_NOISE), 1, LEVEL_BANDS))
        # Bands narrow towards the ends, where the dead and the hits are and noise changes fastest.
        place = np.nan_to_num(robust.quantiles(level, np.zeros_like(kind)), nan=0.5)
        place = np.arccos(1 - 2 * place) / np.pi if freedom.sum() > 1000 else place
        size, factors = robust.ratio(size, typical), []
        for group in (place * bands).astype(int), self.screen.index.batch:
            factor = robust.MAD_TO_SD * robust.medians(size, group)
            known = (np.bincount(group, freedom) >= DF_FOR_OWN_NOISE) & ~np.isnan(factor)
            factors.append(np.where(known, factor, 1)[group])
            size = robust.ratio(size, factors[-1])
        return typical, np.array(factors)

    @cached_property
    def noise(self) -> np.ndarray:
        """A generous standard deviation for each well: never below the typical, nor below the rounding."""
        typical, factors = self.noise_factors
        distinct, position = np.unique(self.screen.y, return_inverse=True)
        gap = np.diff(distinct, prepend=-np.inf, append=np.inf)
        # Readings that tie are rounded, and the gap to the next reading is the rounding step.
        rounded = np.bincount(position) > np.where(2 * len(distinct) < len(position), 0, 2)
        step = np.where(rounded & (len(distinct) > 1), np.minimum(gap[:-1], gap[1:]), 0)[position]
        least = np.maximum(step, robust.medians(step, self.unit)[self.unit] / 2)
        least = np.maximum(least, 1e-6 * self.screen.y.std())
        noise = typical * np.maximum(factors, 1).prod(axis=0)
        if self.screen.scale == "log":
            # Small counts have a long lower tail on this scale: a count of n scatters by 1 / sqrt(n).
            least = np.maximum(least, np.minimum(np.sqrt(step), 2 * noise))
        return np.maximum(noise, least)

    @cached_property
    def z(self) -> np.ndarray:
        """The residual in units of noise."""
        pair = np.bincount(self.unit, self.measured)[self.unit] == 2
        return self.residual / (self.noise * np.where(pair, np.sqrt(0.5), 1.1))

    @cached_property
    def outlying(self) -> np.ndarray:
        """Whether the well is further from its replicates than chance would put any well of the screen."""
        freedom, kind = self._all_errors[1], self.alone.astype(int)
        df = np.maximum(robust.MAD_EFFICIENCY * np.bincount(kind, freedom), 0.5)
        limit = -stdtrit(df, FALSE_ALARM / 2 / max(1, int((freedom > 0).sum())))
        return np.abs(self.z) > np.maximum(limit, NEAREST_OUTLIER)[kind]

    def noise_variance(self, among: np.ndarray) -> tuple[float, float]:
        """The noise variance `among` some wells, outliers aside, and its df. Missing where the df is zero."""
        error, freedom = self.kept_errors
        df = float(freedom[among].sum())
        return (float(np.nansum((freedom * error**2)[among])) / df if df else np.nan), df

    @cached_property
    def well_variance(self) -> tuple[float, float]:
        """The noise variance and its df, within batches if anything was repeated there."""
        within = self.noise_variance(~self.alone)
        return within if within[1] else self.noise_variance(self.alone)

    def elsewhere(self, group: np.ndarray, trusted: np.ndarray | None = None) -> np.ndarray:
        """The mean `linked` reading of the well's group in other runs (of those `trusted`), if it has any."""
        run = self.screen.index.run
        weight = np.ones(len(run)) if trusted is None else trusted[run].astype(float)
        here = robust.codes(group, run)
        total, wells = (
            np.bincount(group, values)[group] - np.bincount(here, values)[here]
            for values in (weight * self.linked, weight)
        )
        return robust.ratio(total, wells)
