"""How the size of the noise varies with a candidate's level and with the batch.

    log noise(cell) = log sigma + f(level of the cell) + g(batch)

f and g come from the scatter of replicates before the screen model is fitted, much as voom's weights do.
f is convex, as a noise floor and counting noise both are, or else it rises or falls in steps, as a constant
CV does on the linear scale. Each is zero unless the replicates demand it.
The level is read off the data, except for `followers`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from screening.errors import ScreenError
from screening.models.rounds import above_typical, in_first_round
from screening.screen.indices import Indices, group_mean, group_median

KNOT_QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
BOUNDS = (0.2, 20.0)
TAILS = 4.0  # Degrees of freedom of the t that keeps bad wells from steering the fit.
MOST_DF = 8.0  # No single much-repeated control may outvote the candidates.
SUSPECT = 4.0  # A well this many standard deviations from its repeats may be a bad one.
EVIDENCE = 9.0  # The chi-squared gain, three standard errors, that g or a bend in f must earn.
SLOPE_EVIDENCE = 4.0  # A straight f is common, and a chance one does little harm.


@dataclass(frozen=True, eq=False)
class NoiseProfile:
    """Noise relative to that of a typical well.

    Attributes:
        typical: A rough, robust standard deviation of repeated wells, on the analysis scale.
        level: Shape (cells,). Each cell's reading `above_typical`, guarded against one bad well.
        knots, curve: The log of relative noise at some levels. It is linear between them and flat outside.
        batch: Shape (batches,). What each batch adds to that log, as it was read.
        contrast: Shape (runs,). How much wider each run spreads the levels than its batch does.
        width: Shape (batches,). See `widths`. Levels and `relative` are those of readings evened by it.
    """

    typical: float
    level: np.ndarray
    knots: np.ndarray
    curve: np.ndarray
    batch: np.ndarray
    contrast: np.ndarray
    width: np.ndarray

    @property
    def evened_batch(self) -> np.ndarray:
        """`batch` once the widths are even: to stretch a batch is to stretch its noise."""
        return self.batch - np.log(self.width)

    @property
    def usual(self) -> float:
        """Relative noise of the median batch once the widths are even: what a new batch should expect."""
        return float(np.exp(np.median(self.evened_batch)))

    def relative(self, level: np.ndarray, batch: np.ndarray | None = None) -> np.ndarray:
        """Relative noise at these levels, in these batches or else from the level alone."""
        offset = 0.0 if batch is None else self.evened_batch[batch]
        return np.clip(np.exp(np.interp(level, self.knots, self.curve) + offset), *BOUNDS)

    def noisiness(self, index: Indices) -> np.ndarray:
        """Shape (cells,). The log of a bridge's noise over that of the average bridge; zero for other cells.

        It is taken at the label's level. At the cell's own, a low preparation would excuse itself. A quiet
        batch counts as a median one: it may only be narrow, and must not outvote the rest.
        """
        bridging = np.bincount(index.cell_label)[index.cell_label] > 1
        level = group_mean(self.level, index.cell_label)[index.cell_label]
        batch = np.maximum(self.evened_batch, np.median(self.evened_batch))[index.cell_batch]
        height = np.log(self.relative(level)) + batch
        return (height - height @ bridging / max(bridging.sum(), 1)) * bridging

    def contrast_at(self, level: np.ndarray, run: np.ndarray) -> np.ndarray:
        """What these runs add to readings at these levels."""
        return self.contrast[run] * np.clip(level, self.knots[0], self.knots[-1])

    @property
    def follows_level(self) -> bool:
        return bool(np.ptp(self.curve) > 0)

    @property
    def follows_batch(self) -> bool:
        return bool(np.ptp(self.batch) > 0)


def profile_noise(
    y: np.ndarray, observed: np.ndarray, index: Indices, width: np.ndarray, *, constant: bool
) -> NoiseProfile:
    """Estimate f and g by Fisher scoring on the residuals of repeated wells.

    Args:
        y: Shape (wells,). Evened readings on the analysis scale.
        observed: Shape (wells,). False for censored wells, which say nothing about scatter.
        index: The layout.
        width: Shape (batches,). What they were evened by.
        constant: Whether to leave f and g at zero.

    Raises:
        ScreenError: Repeated wells do not differ at all.
    """
    # A cell's own repeats show noise best. With few of those, a label's wells across batches must do.
    group = index.cell if 4 * (len(y) - index.n_cells) >= len(y) - index.n_labels else index.label
    profile = _profile(y, observed, group, index, width, None, constant=constant)
    if profile.follows_level or profile.follows_batch:
        # Only now can a noisy well be told from a bad one, and be kept from blurring its run's level.
        return _profile(y, observed, group, index, width, profile, constant=False)
    return profile


def _profile(
    y: np.ndarray,
    observed: np.ndarray,
    group: np.ndarray,
    index: Indices,
    width: np.ndarray,
    rough: NoiseProfile | None,
    *,
    constant: bool,
) -> NoiseProfile:
    relative = rough.relative(rough.level, index.cell_batch)[index.cell] if rough else 1 / width[index.batch]
    residual, df, run = _scatter(y, observed, group, index.run, relative)
    used = df > 0
    if not (np.abs(residual[used]) > 1e-7 * _usual_size(y - np.median(y))).any():
        if not observed.all() and used.sum() < (np.bincount(group)[group] > 1).sum():
            raise ScreenError(
                f"{(~observed).sum():,} of the {len(y):,} readings are zero or out of the reader's range, "
                "and the rest hold too few repeats to show the noise. Measure again within the range, or "
                "give the readings as they were before they were cut off."
            )
        raise ScreenError(
            "Repeated wells do not differ, so the noise cannot be measured. Give each well's own reading, "
            "not a copy or a mean, and check that no row or file appears twice."
        )
    as_read = (residual * width[index.batch])[used]
    typical = float(max(1.48 * np.median(np.abs(as_read)), 0.25 * _usual_size(as_read)))
    centred = above_typical(y - run, in_first_round(observed, index), index)
    level = _level(centred, group, ~observed | (np.abs(residual) > SUSPECT * typical * relative))
    cell_level = group_mean(level, index.cell)
    df, level, batch, group = (part[used] for part in (df, level, index.batch, group))
    knots = np.quantile(level, KNOT_QUANTILES)
    curve, offsets = np.zeros(len(knots)), np.zeros(index.n_batches)
    if not constant and knots[0] < knots[-1]:
        curve, offsets = _score(as_read / typical, df, group, level, knots, batch, index.n_batches)
    return NoiseProfile(typical, cell_level, knots, curve, offsets, np.zeros(index.n_runs), width)


def _scatter(
    y: np.ndarray, observed: np.ndarray, group: np.ndarray, run: np.ndarray, relative: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Residuals of group + run on a common scale, each well's degrees of freedom, and each well's run."""
    count = np.bincount(group, observed)[group]
    repeated = observed & (count > 1)
    weight = observed / relative**2
    weight /= np.bincount(group, weight)[group].clip(min=1e-9)
    in_run = np.maximum(np.bincount(run, repeated / relative**2), 1)
    offset = group_median(y, run)[run]
    for _ in range(8):
        centre = np.bincount(group, (y - offset) * weight)[group]
        residual = (y - offset - centre) * repeated
        standard = residual / relative
        reach = 3 * _usual_size(standard[repeated])
        offset = offset + (np.bincount(run, np.clip(standard, -reach, reach) / relative) / in_run)[run]
    spare = np.where(repeated, 1 - weight, 1)
    df = repeated * spare * np.minimum(MOST_DF / np.maximum(count - 1, 1), 1)
    return residual / np.sqrt(spare), df, offset


def _usual_size(values: np.ndarray) -> float:
    """The mean absolute value, which neither a few absurd values nor many exact ties can carry off."""
    sizes = np.abs(values)
    return float(np.minimum(sizes, np.quantile(sizes[sizes > 0], 0.8)).mean()) if sizes.any() else 0.0


def _level(centred: np.ndarray, group: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    """Each well's group median. The typical well, at zero, breaks ties, so a bad well of two loses.

    A pair with no suspect well keeps its mean. Breaking its tie would move every scattered pair towards
    the middle, and hide that the ends are noisy.
    """
    size = np.bincount(group)
    sound_pair = (size == 2) & (np.bincount(group, suspect) == 0)
    tied = np.flatnonzero((size % 2 == 0) & ~sound_pair)
    return group_median(np.r_[centred, np.zeros(len(tied))], np.r_[group, tied])[group]


def _score(
    residual: np.ndarray,
    df: np.ndarray,
    group: np.ndarray,
    level: np.ndarray,
    knots: np.ndarray,
    batch: np.ndarray,
    batches: int,
) -> tuple[np.ndarray, np.ndarray]:
    information = df * 2 * TAILS / (TAILS + 3)
    basis = _basis(np.clip(level, knots[0], knots[-1]), knots)
    centre = information @ basis / information.sum()
    basis -= centre
    # The identity is a weak prior that keeps the curve's coefficients from running away.
    root = np.linalg.cholesky((basis.T * information) @ basis + np.eye(basis.shape[1]))
    group_information = np.bincount(group, information)
    mean, curve, offsets = 0.0, np.zeros(basis.shape[1]), np.zeros(batches)
    for _ in range(8):
        fitted = basis @ curve + offsets[batch]
        squared = (residual * np.exp(-mean - fitted)) ** 2
        score = df * ((TAILS + 1) * squared / (TAILS + squared) - 1)
        # Wells of one group share their luck, so evidence is counted by groups.
        dispersion = max(1.0, (np.bincount(group, score) ** 2).sum() / group_information.sum())
        step = score.sum() / information.sum()
        mean += step
        working = fitted + score / information - step
        target = np.linalg.solve(root, basis.T @ (information * (working - offsets[batch])))
        curve = _earned_curve(root.T / np.sqrt(dispersion), target / np.sqrt(dispersion))
        offsets = pooled_offsets(working - basis @ curve, information / dispersion, batch, batches)
    return (_basis(knots, knots) - centre) @ curve, offsets


def _earned_curve(design: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The coefficients of `_basis`: steps, a bent curve, a straight line or nothing, as the evidence allows.

    Bends go one way only, so chance bends would make both ends noisier than they are.
    """

    def fitted(columns: slice, sign: int = 1) -> tuple[float, np.ndarray]:
        coefficients = np.zeros(design.shape[1])
        coefficients[columns], misfit = nnls(sign * design[:, columns], target)
        return misfit**2, sign * coefficients

    steps = len(KNOT_QUANTILES) - 1
    (line_misfit, line), (bent_misfit, bent) = fitted(slice(2)), fitted(slice(-steps))
    step_misfit, stepped = min(
        (fitted(slice(-steps, None), sign) for sign in (1, -1)), key=lambda fit: fit[0]
    )
    if bent_misfit - step_misfit > EVIDENCE:
        return stepped
    if line_misfit - bent_misfit > EVIDENCE:
        return bent
    gain = target @ target - line_misfit
    return line * (1 - 1 / gain if gain > SLOPE_EVIDENCE else 0)


def _basis(level: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Columns whose non-negative sums are the convex broken lines with these knots; then rising steps."""
    middle = len(knots) // 2
    falling = np.maximum(knots[1 : middle + 1] - level[:, None], 0)
    rising = np.maximum(level[:, None] - knots[middle:-1], 0)
    convex = np.column_stack([level, -level, falling, rising]) * 4 / np.ptp(knots)
    steps = np.clip((level[:, None] - knots[:-1]) / np.diff(knots).clip(1e-6 * np.ptp(knots)), 0, 1)
    return np.column_stack([convex, 2 * steps])


def pooled_offsets(values: np.ndarray, precision: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    """Group means shrunk to zero by DerSimonian and Laird's estimate of their spread, or else zeros."""
    weight = np.bincount(group, precision, groups)
    total = np.bincount(group, precision * (values - np.average(values, weights=precision)), groups)
    seen = weight > 0
    df = seen.sum() - 1
    excess = (total[seen] ** 2 / weight[seen]).sum() - df
    if df == 0 or excess < max(EVIDENCE, np.sqrt(2 * df * EVIDENCE)):
        return np.zeros(groups)
    spread = excess / (weight.sum() - weight @ weight / weight.sum())
    return total / (weight + 1 / spread)
