"""The numbers that both engines fit: standardised readings, their layout, and the priors' settings."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from screening.errors import ScreenError
from screening.models.contrast import run_contrasts
from screening.models.followers import Followers, find_followers
from screening.models.gains import batch_gains
from screening.models.noise import NoiseProfile, profile_noise
from screening.models.priors import BEYOND_LIMIT, preparations_need_a_bound
from screening.models.rounds import in_first_round
from screening.models.widths import batch_widths, evened
from screening.screen.indices import Indices
from screening.screen.screen import Screen

LEAST_NOISE = 1e-4


@dataclass(frozen=True, eq=False)
class Problem:
    """A screen without its labels.

    Attributes:
        y: Shape (wells,). (reading - centre) / spread, at the usual width; for a censored well, its limit.
        censored: Shape (wells,). -1 where the truth is below `y`, 1 where it is above.
        reach: A censored reading is past its limit by HalfNormal(reach).
        contrast: Shape (wells,). The part of `y` that comes from its run's contrast.
        relative_noise: Shape (wells,). Each well's noise as a multiple of sigma, unless its label follows.
        noisiness: Shape (cells,). A preparation's scale is its term's times exp(coupling * noisiness).
        bounded: Whether the preparations' prior is tied to the noise: see `preparations_need_a_bound`.
        least_noise: A floor under sigma: rounded readings that tie do not show that there is no noise.
    """

    y: np.ndarray
    censored: np.ndarray
    reach: float
    contrast: np.ndarray
    relative_noise: np.ndarray
    noisiness: np.ndarray
    followers: Followers
    index: Indices
    terms: tuple[str, ...]
    student: bool
    bounded: bool
    r2_prior: tuple[float, float]
    share_prior: float
    least_noise: float
    centre: float
    spread: float
    noise: NoiseProfile

    @classmethod
    def of(cls, screen: Screen) -> Self:
        _require_a_model(screen)
        settings, index = screen.settings, screen.index
        censored = screen.wells["censored"].to_numpy(np.int8)
        constant = settings.noise == "constant"
        width = np.ones(index.n_batches) if constant else _widths(screen, censored == 0)
        readings = evened(screen.y, width, index)
        noise = _profile(readings, censored == 0, index, width, constant=constant)
        low, centre, high = np.quantile(screen.y, [0.05, 0.5, 0.95]).tolist()
        # One absurd reading must not set the scale of every prior.
        spread = min(float(screen.y.std()), 3 * (high - low) or np.inf)
        # Rounding makes a change of units give the very same numbers, and so the same draws.
        y = np.round((readings - centre) / spread, 8)
        return cls(
            y=y,
            censored=censored,
            reach=round(BEYOND_LIMIT / spread if screen.scale == "log" else float(np.ptp(y)), 6),
            contrast=np.round(noise.contrast_at(noise.level[index.cell], index.run) / spread, 6),
            relative_noise=np.round(noise.relative(noise.level, index.cell_batch), 6)[index.cell],
            noisiness=np.round(noise.noisiness(index), 6),
            followers=find_followers(noise, index, in_first_round(censored == 0, index), spread),
            index=index,
            terms=screen.design.terms,
            student=settings.tails == "student",
            bounded=preparations_need_a_bound(screen),
            r2_prior=settings.r2_prior,
            share_prior=settings.share_prior,
            least_noise=max(LEAST_NOISE, _rounding_noise(y)),
            centre=centre,
            spread=spread,
            noise=noise,
        )

    @property
    def sources(self) -> tuple[str, ...]:
        return (*self.terms, "noise")

    @property
    def coupled(self) -> bool:
        """Whether some bridges are noisier than others, so that their preparations may vary more too."""
        return "candidate:batch" in self.terms and bool(self.noisiness.any())


def _widths(screen: Screen, observed: np.ndarray) -> np.ndarray:
    y, index = screen.y, screen.index
    gain = batch_gains(y, observed, index) if screen.scale == "linear" else np.ones(index.n_batches)
    return gain * batch_widths(evened(y, gain, index), observed, index)


def _profile(
    y: np.ndarray, observed: np.ndarray, index: Indices, width: np.ndarray, *, constant: bool
) -> NoiseProfile:
    """The runs' contrasts, and the noise that is left without them.

    A contrast passes for noise at both ends of the curve, which in turn hides it. So the two take turns.
    """

    def without(contrast: np.ndarray, noise: NoiseProfile) -> NoiseProfile:
        even = y - replace(noise, contrast=contrast).contrast_at(noise.level[index.cell], index.run)
        return replace(profile_noise(even, observed, index, width, constant=False), contrast=contrast)

    flat = profile_noise(y, observed, index, width, constant=True)
    if constant:
        return flat
    noise = without(run_contrasts(y, observed, index, flat), flat)
    contrast = run_contrasts(y, observed, index, noise)
    return noise if np.array_equal(contrast, noise.contrast) else without(contrast, noise)


def _require_a_model(screen: Screen) -> None:
    if len(screen.candidates) < 2:
        raise ScreenError(
            f"'{screen.candidates[0]}' is the only candidate, so there is nothing to rank. "
            "To set one group against a control, use screening.compare in Python."
        )
    if screen.controls and screen.wells["censored"][screen.index.label == len(screen.candidates)].all():
        raise ScreenError(
            f"Every reading of the control '{screen.control}' is zero or beyond the reader's range, so no "
            "effect relative to it can be measured. Name another control first, or none. For zeros, the "
            "linear scale also works."
        )
    if not screen.design.replicated:
        raise ScreenError(
            "Nothing was measured twice, so the noise is unknown and no probability can be given. "
            "`screening analyze` lists the adjusted readings in order; to go further, repeat some wells."
        )


def _rounding_noise(y: np.ndarray) -> float:
    """The standard deviation of rounding to the step between a typical reading and the nearest other.

    The commonest reading may be a detection limit, whose distance from the rest is no step.
    """
    distinct, which, counts = np.unique(y, return_inverse=True, return_counts=True)
    gaps = np.r_[np.inf, np.diff(distinct), np.inf]
    step = np.minimum(gaps[:-1], gaps[1:])[which]
    return float(min(np.median(step), np.median(step[which != counts.argmax()])) / np.sqrt(12))
