"""This screen's shrinkage: the prior that it learned, and who moved."""

import numpy as np
import pandas as pd

from screening.analysis.pipeline import Analysis
from screening.analysis.shrinkage import Shrunk, shrunk
from screening.checks.wording import change, count, number, size
from screening.report.page import words
from screening.report.page.cells import Parts
from screening.report.page.figures import (
    Picture,
    canvas,
    effect_axis,
    intervals,
    legend,
    name_rows,
    percent_axis,
)
from screening.report.page.needs import NotApplicable
from screening.report.page.style import BLUE, ESTIMATE, GREY, INK, MUTED, RAW, SEQUENTIAL
from screening.report.page.text import sentences, when
from screening.screen.screen import Screen

SURE = 0.05
"""A local false sign rate below this counts as a settled direction."""


def or_why_not[T](result: T | str) -> T:
    """A stage's result. If that is a sentence on why there is none, the cell ends with it."""
    if isinstance(result, str):
        raise NotApplicable(result[0].lower() + result[1:].removesuffix("."))
    return result


def shrinkage_of(analysis: Analysis) -> Shrunk:
    result = shrunk(analysis)
    if isinstance(result, str):
        raise NotApplicable("this screen’s estimates cannot be shrunk")
    return result


def _sd(screen: Screen, sd: float) -> str:
    return f"{number(sd)}{'' if screen.scale == 'log' else ' units'}"


def noise_twice(analysis: Analysis) -> Parts:
    screen = analysis.screen
    seen, noise, real = shrinkage_of(analysis).spreads
    yield sentences(
        f"In this screen the estimates have a standard deviation of {_sd(screen, seen)}"
        f"{when(screen.scale == 'log', ' on the log scale')}"
        f"{when(len(screen.libraries) > 1, ', within their libraries')}, and their errors one of "
        f"{_sd(screen, noise)}.",
        f"That leaves {_sd(screen, real)} for the true effects: "
        f"noise is {words.share((noise / seen) ** 2)} of "
        "the variance that you see."
        if real
        else "So noise alone can account for all the spread that you see.",
    )


def prior(analysis: Analysis) -> Parts:
    screen, result = analysis.screen, shrinkage_of(analysis)
    curves, departure = result.curves, result.rows["departure"]
    figure, (left, right) = canvas(2.4, 2, width_ratios=[3, 2])
    bins = int(np.clip(2 * len(departure) ** 0.5, 10, 60))
    counts, edges = np.histogram(departure, bins, tuple(curves["departure"].iloc[[0, -1]]))
    heights = counts / len(departure) / np.diff(edges)
    left.stairs(heights, edges, fill=True, color=RAW, alpha=0.6, label="Estimates")
    left.plot(curves["departure"], curves["prior"], color=BLUE, label="Fitted prior")
    left.plot(curves["departure"], curves["predicts"], "--", color=INK, lw=1.1, label="Prior plus noise")
    top = 1.05 * max(heights.max(), min(curves["prior"].max(), 2 * curves["predicts"].max()))
    left.set(title="What the screen taught", yticks=[], ylim=(0, top))
    left.spines["left"].set_visible(False)
    pooled = len(screen.libraries) > 1
    effect_axis(left, screen, label="Effect, with the libraries aligned" if pooled else None, line=not pooled)
    distance, limit = result.misfit
    shares = (np.arange(len(result.pit)) + 0.5) / len(result.pit)
    right.fill_between([0, 1], [-limit, 1 - limit], [limit, 1 + limit], color=GREY, alpha=0.3, lw=0)
    right.plot(np.sort(result.pit), shares, color=INK, lw=1.1)
    right.set_title("Does it fit?")
    percent_axis(right, "x", "Predicted quantile")
    percent_axis(right, "y", "Estimates at or below")
    legend(figure)
    verdict = (
        "The estimates stay within the band, so nothing speaks against the fitted prior. The check is "
        "lenient, since the prior was fitted to these same estimates."
        if distance <= limit
        else "The estimates leave the band: "
        f"their quantiles are off by up to {100 * distance:.1f} percentage "
        "points. Either the prior’s shape or the standard errors are wrong to that extent."
    )
    yield Picture(
        figure,
        "fig-shrink-prior",
        "Left: the prior describes true effects, so it is the dashed curve that should follow the bars. "
        "The prior’s fine detail is poorly known, and a tall peak is cut off. Right: "
        "each estimate’s quantile among those that the prior and its own error predict. "
        "A good fit keeps to the band.",
        f"Histogram of {count(len(departure), 'estimate')} under the fitted prior, and a check of fit. "
        f"{verdict}",
    )
    yield verdict


def movers(analysis: Analysis) -> Parts:
    screen, result = analysis.screen, shrinkage_of(analysis)
    rows, leaders = result.rows, result.leaders
    figure, (left, right) = canvas(3.1, 2)
    lines = np.arange(len(leaders))
    for kind, shift, colour in ("raw", -0.17, RAW), ("shrunk", 0.17, ESTIMATE):
        ends = (leaders[f"{kind}_{end}"] for end in ("lower", "upper"))
        intervals(left, leaders[kind], *_closed(leaders, *ends), lines + shift, colour, kind.title())
    name_rows(left, leaders.index.tolist(), width=18)
    effect_axis(left, screen)
    left.set_title("The best raw estimates")
    pull = rows["shrunk"] - rows["levelled"]
    order = np.argsort(rows["own_se"].to_numpy(), kind="stable")
    low, high = rows["own_se"].quantile([0.02, 0.98])
    alike = high < 1.05 * low
    colours = (
        {"color": BLUE}
        if alike
        else {
            "c": rows["own_se"].iloc[order],
            "cmap": SEQUENTIAL,
            "vmin": low - 0.5 * (high - low),
            "vmax": high,
        }
    )
    dot = float(np.clip(3000 / len(rows), 2, 16))
    points = right.scatter(
        (rows["departure"] - result.centre).iloc[order], pull.iloc[order], dot, lw=0, **colours
    )
    right.axhline(0, color=MUTED, lw=0.8)
    effect_axis(right, screen, "x", "Estimate against the centre", line=False)
    effect_axis(right, screen, "y", "Pull of the prior", line=False)
    right.set_title("Every candidate")
    if not alike:
        bar = figure.colorbar(points, boundaries=np.linspace(low, high, 30), shrink=0.7, pad=0.02)
        bar.set_ticks([low, high], labels=[f"{low:.2g}", f"{high:.2g}"])
        bar.set_label("Standard error", labelpad=-10)
        bar.solids.set_edgecolor("face")  # type: ignore[union-attr]
    legend(figure)
    story = _furthest(screen, rows, pull)
    yield Picture(
        figure,
        "fig-shrink-movers",
        f"Left: estimates and {words.level(screen)} intervals before and after. Right: how far the prior "
        "pulled each candidate, once shared errors were taken out. Points above the line were pulled up.",
        f"Raw and shrunken intervals of {count(len(leaders), 'candidate')}, and the pull on all. {story}",
    )
    yield story


def _closed(leaders: pd.DataFrame, lower: pd.Series, upper: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The interval of a bound is open, and is drawn to the furthest end of any other."""
    finite = leaders.to_numpy()[np.isfinite(leaders.to_numpy())]
    return lower.clip(lower=finite.min()), upper.clip(upper=finite.max())


def _furthest(screen: Screen, rows: pd.DataFrame, pull: pd.Series) -> str:
    name = pull.abs().idxmax()
    row, shared = rows.loc[name], rows["levelled"] - rows["raw"]
    noisier = row["own_se"] / rows["own_se"].median()
    why = (
        f"Its standard error is {noisier:.1f} times the typical one."
        if noisier > 1.15
        else "It is no noisier than most, but effects a little nearer the crowd are much more common."
    )
    moved = shared.abs().median()
    return (
        f"The prior pulls {words.named(name)} hardest, and leaves it {change(screen, pull[name])}. {why} "
        f"In all it goes from {words.effect(screen, row['raw'])} to {words.effect(screen, row['shrunk'])}. "
        f"The typical candidate is pulled by {size(screen, pull.abs().median())}."
    ) + when(
        moved > 0.01 * rows["own_se"].median(),
        f" The correction for shared errors typically moves one by {size(screen, moved)}.",
    )


def signs(analysis: Analysis) -> Parts:
    screen, rows = analysis.screen, shrinkage_of(analysis).rows
    sure = rows[rows["lfsr"] < SURE]
    if sure.empty:
        yield f"In this screen no candidate has an lfsr under {SURE:.0%}: no direction is settled."
        return
    better = int((screen.settings.sign * sure["shrunk"] > 0).sum())
    yield (
        f"In this screen {len(sure):,} of {count(len(rows), 'candidate')} "
        f"{words.agree(len(sure), 'has', 'have')} an lfsr "
        f"under {SURE:.0%}: "
        f"{better:,} better than {words.reference(screen)} and {len(sure) - better:,} worse. "
        "The expected share of wrong signs among them is "
        f"{words.chance(sure['lfsr'].mean())}."
    )


def variances(analysis: Analysis) -> Parts:
    result = shrinkage_of(analysis)
    if len(result.noise) < 3:
        yield "In this screen too few candidates have replicates for that, so they share one noise."
        return
    raw, moderated = (
        "{} to {}".format(*map(number, result.noise[kind].quantile([0.05, 0.95])))
        for kind in ("raw", "moderated")
    )
    yield sentences(
        f"In this screen, nine in ten of the candidates’ own standard deviations lie from {raw}.",
        f"The common variance is worth {number(result.noise_prior_df)} degrees of freedom, and moderation "
        f"narrows that range to {moderated}."
        if np.isfinite(result.noise_prior_df)
        else "They show no real differences, beyond any trend with the reading, so all take the common "
        "value.",
    )


def assumptions(analysis: Analysis) -> Parts:
    if notes := shrinkage_of(analysis).notes:
        yield sentences(*notes)
