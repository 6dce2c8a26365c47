"""Rank the candidates of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from screening.display import as_html
from screening.errors import ScreenError, suggestion
from screening.models.result import Fit
from screening.ranking import kernels
from screening.ranking.evidence import raw_evidence, with_annotations
from screening.settings.settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Past this many candidates, minimum superiority is taken over the leading rivals only.
ALL_RIVALS = 2000
LEADING_RIVALS = 100
LARGEST_MATRIX = 5000


@dataclass(frozen=True, eq=False)
class Ranking:
    """Candidates from best to worst, by mean superiority.

    Attributes:
        fit: The fit that was ranked.
        settings: The settings used, among them `better`, `top`, `margin` and `interval`.
        rivals: How many of the leaders `min_superiority` was taken over.
    """

    fit: Fit
    settings: Settings
    rivals: int
    _table: pd.DataFrame = field(repr=False)

    def table(self) -> pd.DataFrame:
        """A row for each candidate, best first. The page on results defines each column."""
        return self._table.copy()

    @property
    def leaders(self) -> list[str]:
        """The names of the first `top` candidates."""
        return self._table["candidate"].head(self.settings.top).tolist()

    def matrix(
        self, candidates: Sequence[str] | None = None, rivals: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """P(row is better than column). The diagonal is missing, since nothing competes with itself.

        Args:
            candidates: The rows; by default every candidate, best first.
            rivals: The columns; by default the same as the rows.
        """
        rows = self._table["candidate"].tolist() if candidates is None else list(candidates)
        columns = rows if rivals is None else list(rivals)
        if len(rows) * len(columns) > LARGEST_MATRIX**2:
            raise ScreenError(
                f"That matrix is larger than {LARGEST_MATRIX:,} by {LARGEST_MATRIX:,}. Name its rows."
            )
        needed, place = np.unique(self._positions([*rows, *columns]), return_inverse=True)
        own, theirs = place[: len(rows)], place[len(rows) :]
        effects = flat_effects(self.fit)
        order = kernels.ranks(effects.take(needed, axis=1), self.settings.sign)
        probability = kernels.wins(order, own, theirs) / len(effects)
        probability[own[:, None] == theirs] = np.nan
        return pd.DataFrame(probability, pd.Index(rows, name="candidate"), pd.Index(columns, name="rival"))

    def difference(self, first: str, second: str) -> np.ndarray:
        """Draws of the first candidate's effect minus the second's, on the analysis scale."""
        pair = flat_effects(self.fit)[:, self._positions([first, second])]
        return pair[:, 0] - pair[:, 1]

    def superiority(self, first: str, second: str) -> float:
        """The probability that the first candidate is better than the second."""
        return float((self.settings.sign * self.difference(first, second) > 0).mean())

    def plot(self) -> "Figure":
        """The leaders' effects and intervals, beside the whole field."""
        from screening.report.notebook import plot_ranking

        return plot_ranking(self)

    def _positions(self, names: list[str]) -> np.ndarray:
        known = self.fit.screen.candidates
        positions = known.get_indexer(names)
        if (positions < 0).any():
            name = names[positions.argmin()]
            raise ScreenError(f"{name!r} is no ranked candidate.{suggestion(str(name), known)}")
        return positions

    def __repr__(self) -> str:
        return self._table.iloc[: self.settings.top, :8].to_string(index=False, float_format="{:.3g}".format)

    def _repr_html_(self) -> str:
        return as_html(self._table.head(self.settings.top), rows=self.settings.top)


def flat_effects(fit: Fit) -> np.ndarray:
    """Shape (draws, candidates), with the chains end to end. A view, not a copy."""
    return fit.effects.to_numpy().reshape(-1, fit.effects.sizes["candidate"])


def rank(fit: Fit, **settings: Any) -> Ranking:
    """Rank candidates by how likely each is to beat the others.

        superiority(i, j) = P(i is better than j)
        mean superiority(i) = its mean over all j but i = (candidates - mean rank of i) / (candidates - 1)

    So one sort for each draw gives it, without the pairwise matrix. Controls are not ranked.

    Args:
        fit: From `fit`.
        **settings: `top`, `margin`, `better` or `interval`, in place of the screen's own.

    Example:
        >>> from screening import fit, simulate
        >>> table = rank(fit(simulate(seed=1).screen), top=5).table()
        >>> round(float(table["p_top"].sum()), 6), round(float(table["mean_superiority"].mean()), 6)
        (5.0, 0.5)
    """
    screen = fit.screen
    chosen = screen.settings.changed(**settings)
    effects, sign = flat_effects(fit), chosen.sign
    draws, count = effects.shape
    bounds = ((1 - chosen.interval) / 2, (1 + chosen.interval) / 2)
    ranks = kernels.ranks(effects, sign)
    mean_rank = ranks.sum(axis=0, dtype=np.uint64) / draws
    effect = effects.mean(axis=0, dtype=float)
    order = np.lexsort((-sign * effect, mean_rank))
    p_best = _share_within(ranks, 1)
    rivals = order
    if count > ALL_RIVALS:
        # A doubtful candidate has a poor mean rank, and may still be the leader's closest rival.
        rivals = np.union1d(order[:LEADING_RIVALS], np.lexsort((mean_rank, -p_best))[:LEADING_RIVALS])
    wins = kernels.wins(ranks, np.arange(count), rivals)
    wins[rivals, np.arange(len(rivals))] = draws
    threshold = chosen.threshold(screen.scale)

    columns: dict[str, Any] = {
        "candidate": screen.candidates,
        "rank": np.argsort(order) + 1,
        "effect": effect,
    }
    columns["lower"], columns["upper"] = kernels.order_statistics(effects, bounds).astype(float)
    if screen.scale == "log":
        columns |= {fold: np.exp(columns[log]) for fold, log in _FOLDS.items()}
    columns |= {
        "p_beats_control": sum((sign * rows > threshold).sum(axis=0) for rows in np.array_split(effects, 16))
        / draws,
        "p_best": p_best,
        "p_top": _share_within(ranks, chosen.top),
        "mean_superiority": (count - mean_rank) / (count - 1),
        "min_superiority": wins.min(axis=1) / draws,
    }
    columns["rank_lower"], columns["rank_upper"] = kernels.order_statistics(ranks, bounds).astype(int)
    table = with_annotations(screen, pd.DataFrame(columns | raw_evidence(screen)))
    return Ranking(fit, chosen, len(rivals), table.iloc[order].reset_index(drop=True))


_FOLDS = {"fold": "effect", "fold_lower": "lower", "fold_upper": "upper"}


def _share_within(ranks: np.ndarray, top: int) -> np.ndarray:
    count = ranks.shape[1]
    inside = [np.flatnonzero(rows <= min(top, count)) % count for rows in np.array_split(ranks, 16)]
    return np.bincount(np.concatenate(inside), minlength=count) / len(ranks)
