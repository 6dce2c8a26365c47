"""What a screen says of wells yet to be measured: in a retest of it, or in another screen like it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from screening.models.adjusted import adjusted_effects
from screening.models.result import Fit
from screening.planning.guess import Guess
from screening.planning.wells import Scatter, source_scale
from screening.ranking.rank import flat_effects
from screening.screen.indices import group_mean
from screening.screen.screen import Screen

# Without replication, half of the spread among the readings is taken for noise.
ASSUMED_RELIABILITY = 0.5
# Where the screen cannot show preparations, they are taken to vary by this share of the noise.
ASSUMED_PREPARATION = 0.5
_VALUES_AT_ONCE = 2_000_000
_DRAWS = 50
_TERMS = {"library_sd": "library", "batch_sd": "batch", "run_sd": "run", "preparation_sd": "candidate:batch"}


@dataclass(frozen=True, eq=False)
class Beliefs:
    """Arrays have shape (candidates,), on the analysis scale.

    Attributes:
        gain: The expected effect, with the sign that makes better positive.
        sd: Its uncertainty, less the error that the leaders share, which cannot reorder them.
        noise: The standard deviation of a new well.
        preparation: The standard deviation of a new preparation.
    """

    gain: np.ndarray
    sd: np.ndarray
    noise: np.ndarray
    preparation: float

    @classmethod
    def of(cls, fit: Fit, sign: int, places: int) -> Self:
        effects, scatter = flat_effects(fit), Scatter.of(fit)
        mean = effects.mean(axis=0, dtype=float)
        leaders = np.argsort(-sign * mean)[: max(4 * places, 40)]
        squares = np.zeros(len(mean))
        for rows in np.array_split(effects, min(len(effects), 1 + effects.size // _VALUES_AT_ONCE)):
            errors = rows - mean
            squares += ((errors - errors[:, leaders].mean(axis=1, keepdims=True)) ** 2).sum(axis=0)
        noise = scatter.well_sd[: len(mean)]
        preparation = scatter.preparation_sd or ASSUMED_PREPARATION * float(np.median(noise))
        return cls(sign * mean, np.sqrt(squares / len(effects)), noise, preparation)

    def doubting(self, advantage: np.ndarray) -> Self:
        """With an even chance that this much of each gain is unearned."""
        return replace(self, gain=self.gain - advantage / 2, sd=np.hypot(self.sd, advantage / 2))

    @classmethod
    def assumed(cls, screen: Screen, sign: int) -> Self:
        """For a screen without replication, which cannot tell noise from biology."""
        reading = sign * adjusted_effects(screen)
        centre, spread = np.median(reading), reading.std() or screen.y.std()
        noise = np.full(len(reading), spread * np.sqrt(1 - ASSUMED_RELIABILITY))
        gain = centre + ASSUMED_RELIABILITY * (reading - centre)
        return cls(gain, noise * np.sqrt(ASSUMED_RELIABILITY), noise, ASSUMED_PREPARATION * float(noise[0]))


def guess_from(pilot: Fit) -> Guess:
    """The pilot's sizes of variation. One that it cannot show keeps its usual proportion."""
    effects, library = flat_effects(pilot), pilot.screen.index.library
    # The spread as it is, standouts included, and not the scale of the ordinary candidates.
    own = [draw - group_mean(draw, library)[library] for draw in effects[:: 1 + len(effects) // _DRAWS]]
    spread = float(np.std(own) or np.std(effects))
    noise = float(np.sqrt(np.mean(Scatter.of(pilot).well_sd ** 2)))
    usual = Guess.checked()
    sizes = {
        name: float(np.median(source_scale(pilot, term)))
        or getattr(usual, name) * spread / usual.candidate_sd
        for name, term in _TERMS.items()
    }
    return Guess.checked(candidate_sd=spread, noise_sd=noise, **sizes)
