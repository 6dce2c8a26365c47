"""Each candidate's chance of being a false pick, and of deserving a place."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from screening.models.result import Fit
from screening.planning.sides import better_side
from screening.planning.ties import tie_probability
from screening.planning.wells import OwnWells
from screening.ranking.rank import flat_effects
from screening.screen.indices import group_median
from screening.screen.screen import Screen
from screening.settings.settings import Settings

WORTH_A_RETEST = 0.2
_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Chances:
    """Arrays have shape (candidates,).

    Attributes:
        p_false: That it is a tie, or falls short of the margin.
        p_tie: That it is no different from the reference.
        close: Whether its chance of deserving a place is `WORTH_A_RETEST`.
    """

    p_false: np.ndarray
    p_tie: np.ndarray
    close: np.ndarray

    @classmethod
    def of(
        cls, fit: Fit, chosen: Settings, own: OwnWells, less: np.ndarray, apart: np.ndarray | None = None
    ) -> Self:
        """With `less` taken off each gain. The candidates marked `apart` are tested for ties on their own."""
        threshold = chosen.threshold(fit.screen.scale)
        p_beats, p_placed, shared_error = _count(
            flat_effects(fit), chosen.sign, less, threshold, chosen.budget
        )
        z = (own.mean - less - _unlinked_medians(fit.screen, own.mean)) / own.error
        shift, p_tie = shared_error / np.median(own.error), np.empty(len(z))
        for members in [np.ones(len(z), bool)] if apart is None else [apart, ~apart]:
            if members.any():
                p_tie[members] = tie_probability(z[members], shift, own.error_draws)
        p_true = np.minimum((1 - p_tie) * p_beats, better_side(z))
        return cls(1 - p_true, p_tie, (1 - p_tie) * p_placed >= WORTH_A_RETEST)


def _unlinked_medians(screen: Screen, gain: np.ndarray) -> np.ndarray:
    """Shape (candidates,). With no control and unlinked batches, the median of each one's group.

    Only the prior says how such groups compare, so a candidate that ties with its own is no surer than a tie.
    """
    component = screen.design.component
    if screen.controls or component.max() == 0:
        return np.zeros(len(gain))
    group = component[screen.index.first_batch]
    return group_median(gain, group)[group]


def _count(
    effects: np.ndarray, sign: int, unearned: np.ndarray, threshold: float, budget: int | None
) -> tuple[np.ndarray, np.ndarray, float]:
    """P(beats the threshold), P(does so within the budget), and the error that all effects share."""
    draws, count = effects.shape
    beats, placed, level = np.zeros(count), np.zeros(count), []
    for rows in np.array_split(effects, min(draws, 1 + effects.size // _VALUES_AT_ONCE)):
        gains = sign * rows - unearned.astype(rows.dtype)
        wins = gains > threshold
        beats += wins.sum(axis=0)
        if budget and budget < count:
            wins &= gains >= np.partition(gains, -budget, axis=1)[:, [-budget]]
        placed += wins.sum(axis=0)
        level.append(gains.mean(axis=1))
    return beats / draws, placed / draws, float(np.concatenate(level).std())
