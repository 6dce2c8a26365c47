"""The plots that results show in a notebook. Where the book draws the same thing, this is its figure."""

import io
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from screening.analysis.pipeline import Analysis
from screening.errors import ScreenError
from screening.report.chapters import decisions, groups, ranking
from screening.report.chapters.decomposition import shares
from screening.report.page.figures import (
    Picture,
    canvas,
    intervals,
    legend,
    name_rows,
)
from screening.report.page.style import CONTROL, ESTIMATE, RAW
from screening.screen.screen import Screen
from screening.settings.settings import Settings

if TYPE_CHECKING:
    from screening.groups.result import Comparison
    from screening.models.result import Fit
    from screening.planning.results import Picks
    from screening.ranking.rank import Ranking
    from screening.shrinkage.result import Shrinkage

SHRUNKEN_ROWS = 12


class _InMemory(Analysis):
    """An analysis that starts from results in hand. No file stands behind them, so it uses no cache."""

    def __init__(self, screen: Screen, settings: Settings, **stages: Any) -> None:
        self.settings, self._results = settings, stages
        vars(self)["screen"] = replace(screen, settings=settings)

    def _cached[T](self, name: str, compute: Callable[[], T], *uses: str) -> T:
        if name not in self._results:
            self._results[name] = compute()
        return self._results[name]


def _in_a_notebook[R](draw: Callable[[R], Figure]) -> Callable[[R], Figure]:
    """Keep the book's style out of the user's own plots, and let the figure show without pyplot."""

    @wraps(draw)
    def plot(result: R) -> Figure:
        with mpl.rc_context():
            figure = draw(result)
            # Ticks are made at the first drawing, in the style that holds then.
            figure.draw_without_rendering()
        figure.__class__ = _Shown
        return figure

    return plot


class _Shown(Figure):
    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=120)
        return image.getvalue()


@_in_a_notebook
def plot_fit(fit: Fit) -> Figure:
    return shares.share_bars(_InMemory(fit.screen, fit.screen.settings, fit=fit), "fig-shares").figure


@_in_a_notebook
def plot_ranking(ranked: Ranking) -> Figure:
    analysis = _InMemory(ranked.fit.screen, ranked.settings, fit=ranked.fit, candidates=ranked.table())
    return ranking.forest(analysis).figure


@_in_a_notebook
def plot_picks(picks: Picks) -> Figure:
    if not picks.screen.design.replicated:
        raise ScreenError("Nothing was measured twice, so there is no chance of a false pick to plot.")
    parts = decisions.false_picks(_InMemory(picks.screen, picks.settings, picks=picks))
    return next(part.figure for part in parts if isinstance(part, Picture))


@_in_a_notebook
def plot_comparison(compared: Comparison) -> Figure:
    rows = compared.table().query("verdict != 'reference'").sort_values("effect", ascending=False)
    return groups.wells_and_effects(compared, rows)


@_in_a_notebook
def plot_shrinkage(shrunk: Shrinkage) -> Figure:
    """For any table of estimates. The book's figure needs a screen's libraries and shared errors."""
    known = np.flatnonzero(np.isfinite(shrunk.estimate) & np.isfinite(shrunk.mean))
    estimate, mean = shrunk.estimate[known], shrunk.mean[known]
    few = shrunk.take(known[np.argsort(-np.abs(estimate - np.median(estimate)))[:SHRUNKEN_ROWS]])
    figure, (left, right) = canvas(3.1, 2)
    left.plot(few.estimate, np.arange(len(few.labels)), "o", color=RAW, label="Raw")
    intervals(left, few.mean, few.lower, few.upper, label=f"Shrunk, with {100 * few.interval:g}% interval")
    name_rows(left, list(map(str, few.labels)), width=18)
    left.set(title="The most extreme estimates", xlabel="Effect")
    right.scatter(estimate, mean, np.clip(3000 / len(mean), 2, 16), ESTIMATE, lw=0)
    right.axline((np.median(estimate),) * 2, slope=1, color=CONTROL, lw=0.9, label="No shrinkage")
    right.set(title="Every row", xlabel="Raw", ylabel="Shrunk")
    legend(figure)
    return figure
