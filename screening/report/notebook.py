"""The plots that results show in a notebook. Where the book draws the same thing, this is its figure."""

import io
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, Any, cast

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from screening.analysis.pipeline import Analysis
from screening.errors import ScreenError
from screening.report.chapters import decisions, ranking
from screening.report.chapters.decomposition import shares
from screening.report.page.figures import (
    Picture,
    canvas,
    effect_axis,
    intervals,
    legend,
    name_rows,
    rows_height,
)
from screening.report.page.style import CONTROL, ESTIMATE, PALE, RAW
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
def plot_fit(fit: "Fit") -> Figure:
    return shares.share_bars(_InMemory(fit.screen, fit.screen.settings, fit=fit), "fig-shares").figure


@_in_a_notebook
def plot_ranking(ranked: "Ranking") -> Figure:
    analysis = _InMemory(ranked.fit.screen, ranked.settings, fit=ranked.fit, candidates=ranked.table())
    return ranking.forest(analysis).figure


@_in_a_notebook
def plot_picks(picks: "Picks") -> Figure:
    if not picks.screen.design.replicated:
        raise ScreenError("Nothing was measured twice, so there is no chance of a false pick to plot.")
    parts = decisions.false_picks(_InMemory(picks.screen, picks.settings, picks=picks))
    return next(part.figure for part in parts if isinstance(part, Picture))


# The book draws the next two against the screen's fit and settings, which these results do not have.


@_in_a_notebook
def plot_comparison(compared: "Comparison") -> Figure:
    rows = compared.table().query("verdict != 'reference'").sort_values("effect", ascending=False)
    names, points = pd.Index([compared.control, *rows["candidate"]]), compared.points
    figure, axes = canvas(rows_height(len(names)) + 0.3)
    axes.axvspan(-compared.rope, compared.rope, color=PALE, lw=0, label="Practically equivalent")
    origin = float(compared.posterior["mean"].sel(group=compared.control).median())
    place = names.get_indexer(points["candidate"]) + 0.3
    axes.scatter(points["adjusted"] - origin, place, 10, RAW, lw=0, label="Well")
    label = f"Effect and {100 * compared.interval:g}% HDI"
    intervals(axes, rows["effect"], rows["lower"], rows["upper"], np.arange(1, len(names)), label=label)
    name_rows(axes, names.tolist())
    # The axis needs only a scale and a control, and a comparison has both.
    effect_axis(axes, cast(Screen, compared))
    legend(figure)
    return figure


@_in_a_notebook
def plot_shrinkage(shrunk: "Shrinkage") -> Figure:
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
