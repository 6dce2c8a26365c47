"""What each candidate's own wells say, and how far such wells can be trusted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from screening.models.prediction import OUTLIER_Z
from screening.models.priors import concentrations
from screening.models.result import Fit
from screening.screen.indices import group_mean, group_median

# Tails heavier than this come from bad wells, which say nothing of an ordinary well's spread.
LEAST_DF = 4.0
# A well counts as this many standard deviations from its candidate at most.
REACH = 3.0
# A batch denies an effect if it falls this many standard errors short of it.
FLAT_DENIAL = 3.0
# Keeps a few draws in which candidates barely differ from taking all the weight.
LEAST_PART = 0.01
# Wells with this multiple of the others' noise would add more error to a plain mean than they take away.
FAR_NOISIER = 2.5


@dataclass(frozen=True, eq=False)
class Scatter:
    """Standard deviations on the analysis scale.

    Attributes:
        typical: Shape (draws,). Of a typical well.
        preparation: Shape (draws,). Of a candidate between batches; zero where the screen cannot show it.
        relative: Shape (labels,). Each label's noise, at its level in a usual batch, over `typical`.
    """

    typical: np.ndarray
    preparation: np.ndarray
    relative: np.ndarray

    @classmethod
    def of(cls, fit: Fit) -> Self:
        typical = source_scale(fit, "noise")
        if "noise_df" in fit.posterior:
            df = np.maximum(fit.posterior["noise_df"].to_numpy().ravel(), LEAST_DF)
            typical = typical * np.sqrt(df / (df - 2))
        level = group_mean(fit.noise.level, fit.screen.index.cell_label)
        return cls(typical, source_scale(fit, "candidate:batch"), fit.noise.relative(level) * fit.noise.usual)

    @classmethod
    def doubting(cls, fit: Fit) -> Self:
        """As if the prior had not favoured candidates over preparations, by resampling the draws.

        To ask whether candidates differ at all, their errors must not assume that they do.
        """
        scatter, own = cls.of(fit), source_scale(fit, "candidate") ** 2
        favour = np.ptp(concentrations(("candidate", "candidate:batch"), fit.screen.settings.share_prior))
        weight = np.cumsum((own / (own + scatter.preparation**2)).clip(min=LEAST_PART) ** -favour)
        kept = np.searchsorted(weight, (np.arange(len(own)) + 0.5) / len(own) * weight[-1])
        return cls(scatter.typical[kept], scatter.preparation[kept], scatter.relative)

    @property
    def well_sd(self) -> np.ndarray:
        """Shape (labels,). The noise of one well of each label."""
        return _root_mean_square(self.typical) * self.relative

    @property
    def preparation_sd(self) -> float:
        return _root_mean_square(self.preparation)


def source_scale(fit: Fit, source: str) -> np.ndarray:
    """Shape (draws,). The scale of one term of the model; zero if the design has no such term."""
    return fit.posterior["scale"].reindex(source=[source], fill_value=0.0).to_numpy().ravel().astype(float)


def _root_mean_square(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


@dataclass(frozen=True, eq=False)
class OwnWells:
    """Each candidate's unpooled evidence, as gains over the reference. Arrays have shape (candidates,).

    Attributes:
        mean: The mean of its wells, with outliers reined in.
        error: That mean's standard error if the candidate were a tie, and so had the reference's noise.
        error_draws: Shape (draws,). How that error varies over the posterior, as a multiple of itself.
        best: Its best well.
        runner_up: Its second best well; minus infinity if it has one well.
        well_error: The standard error of one well, preparation included.
        disagree: Whether its best well is further from the second best than noise allows.
    """

    mean: np.ndarray
    error: np.ndarray
    error_draws: np.ndarray
    best: np.ndarray
    runner_up: np.ndarray
    well_error: np.ndarray
    disagree: np.ndarray

    @classmethod
    def of(cls, fit: Fit, gain: np.ndarray, sign: int) -> Self:
        """`gain` is each candidate's posterior mean effect times `sign`."""
        index, scatter = fit.screen.index, Scatter.doubting(fit)
        ranked = (index.label < index.n_candidates) & _worth_hearing(fit)
        label, cell = index.label[ranked], index.cell[ranked]
        reading = sign * adjusted_readings(fit)[ranked]

        def noise_at(level: np.ndarray) -> np.ndarray:
            in_cell = fit.noise.relative(level, index.cell_batch)[cell]
            return _root_mean_square(scatter.typical) * np.sqrt(group_mean(in_cell**2, label))

        noise, if_tied = noise_at(fit.noise.level), noise_at(-fit.batch_medians[index.cell_batch])
        wells = np.bincount(label)
        # One over the effective number of batches, which may hold unequal numbers of its wells.
        unshared = np.bincount(label, np.bincount(cell)[cell]) / wells**2
        well_error = np.hypot(noise, scatter.preparation_sd)
        reach = REACH * well_error[label]
        typical = np.sqrt(
            scatter.typical**2 / np.median(wells) + scatter.preparation**2 * np.median(unshared)
        )

        order = np.lexsort((-reading, label))
        start = np.cumsum(wells) - wells
        best, second = order[start], order[start + (wells > 1)]
        apart = np.sqrt(2) * np.where(cell[best] == cell[second], noise, well_error)
        return cls(
            mean=gain + group_mean(np.clip(reading - gain[label], -reach, reach), label),
            error=np.sqrt(if_tied**2 / wells + scatter.preparation_sd**2 * unshared),
            error_draws=typical / _root_mean_square(typical),
            best=reading[best],
            runner_up=np.where(wells > 1, reading[second], -np.inf),
            well_error=well_error,
            disagree=reading[best] - reading[second] > REACH * apart,
        )

    def striking(self, level: np.ndarray) -> np.ndarray:
        """Whether the best well is far past `level`, and the second best far behind it.

        A failed plate makes its whole batch seem noisy, so no error counts as larger than the usual one.
        """
        error = np.minimum(self.well_error, np.median(self.well_error))
        return (self.best > level + OUTLIER_Z * error) & (self.best - self.runner_up > REACH * 2**0.5 * error)


def disputed(fit: Fit, gain: np.ndarray, sign: int, threshold: float) -> np.ndarray:
    """Shape (candidates,). Whether half or more of a candidate's batches flatly deny its `gain`.

    There it is not clearly past the `threshold` over the control, and too far below `gain` for chance.
    The fit has then set a preparation aside, its own or the control's, and may have chosen wrongly.
    """
    index, scatter, count = fit.screen.index, Scatter.of(fit), len(gain)
    reading = sign * group_median(adjusted_readings(fit), index.cell)
    noise = _root_mean_square(scatter.typical) * fit.noise.relative(fit.noise.level, index.cell_batch)
    variance = noise**2 / np.bincount(index.cell) + scatter.preparation_sd**2

    def of_control(values: np.ndarray) -> np.ndarray:
        return np.bincount(index.cell_batch, values * (index.cell_label == count))[index.cell_batch]

    ranked = index.cell_label < count
    label, shown = index.cell_label[ranked], (reading - of_control(reading))[ranked]
    error = np.sqrt(variance + of_control(variance))[ranked]
    denies = shown < np.minimum(threshold + 2 * error, gain[label] - FLAT_DENIAL * error)
    return group_mean(1.0 * denies, label) >= 0.5


def _worth_hearing(fit: Fit) -> np.ndarray:
    """Shape (wells,). False in a far noisier batch than the rest, unless the label has no other wells."""
    index, batch = fit.screen.index, fit.noise.evened_batch
    sound = (batch < np.median(batch) + np.log(FAR_NOISIER))[index.batch]
    return sound | (np.bincount(index.label, sound) == 0)[index.label]


def adjusted_readings(fit: Fit) -> np.ndarray:
    """Shape (wells,). Each reading above what the reference would read there, in a usual batch."""
    index = fit.screen.index

    def mean(name: str) -> np.ndarray:
        return fit.posterior[name].to_numpy().mean(axis=(0, 1), dtype=float)

    reading = (fit.screen.y - mean("baseline")[index.run]) / fit.noise.width[index.batch]
    reading -= fit.noise.contrast_at(fit.noise.level[index.cell], index.run)
    if "edge_effect" in fit.posterior:
        reading -= mean("row_effect")[index.row] + mean("column_effect")[index.column]
        reading -= mean("edge_effect") * index.edge
    return reading
