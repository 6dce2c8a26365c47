"""The ranking chapter: which candidates are better, and how sure that is."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from screening.analysis.decisions import picks
from screening.analysis.decomposition import decomposition
from screening.analysis.pipeline import Analysis
from screening.analysis.results import candidate_table
from screening.analysis.rivalry import MOST_LEADERS, RIVALS, Rivalry, rivalry
from screening.checks.wording import count, listed
from screening.planning.reasons import DISAGREE, DISPUTED
from screening.report import advice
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
    rows_height,
    short_names,
)
from screening.report.page.needs import has, needs
from screening.report.page.style import DIVERGING, ESTIMATE, INK, ORANGE, PALE, RAW, SKY
from screening.report.page.tables import table
from screening.report.page.text import lead, md, sentences, when

SURE = 0.95
"""One candidate is told apart from another when its superiority reaches this."""
LIKELY_BEST, CLEAR_BEST = 0.5, 0.9
NUMBERED_CELLS = 15
LONG_SHOT = 0.1
"""By how much a candidate's chances must exceed a leader's for its low rank to need explaining."""


def leaders(analysis: Analysis) -> pd.DataFrame:
    return candidate_table(analysis).head(min(max(analysis.settings.top, 2), MOST_LEADERS))


def _rivalry(analysis: Analysis) -> Rivalry:
    needs(analysis.screen, "fit")
    return rivalry(analysis)


def front_runner(analysis: Analysis) -> str:
    """Who comes first, and whether that can be told from the rest."""
    screen, first = analysis.screen, leaders(analysis).iloc[0]
    name, effect = (
        words.named(first["candidate"], opening=True),
        words.against_reference(screen, first["effect"]),
    )
    if not has(screen, "fit"):
        return lead(
            f"{name} has the best adjusted reading,", f"{effect}. Without replicates that may be luck."
        )
    contenders = [words.named(rival) for rival in rivalry(analysis).contenders(SURE)]
    bounds = words.effect_range(screen, first["lower"], first["upper"])
    figures = f"{effect}, with a {words.level(screen)} interval of {bounds}."
    decided = picks(analysis).table().loc[lambda rows: rows["candidate"] == first["candidate"]]
    # The model's own probabilities know nothing of these doubts.
    if unearned := advice.without_advantage(screen, decided, first["lower"], first["upper"]):
        return lead(f"{name} comes first as read,", f"at {figures}", *unearned)
    if first["reason"] in (DISAGREE, DISPUTED):
        parts = "wells" if first["reason"] == DISAGREE else "batches"
        return lead(f"{name} comes first, but its {parts} disagree.", f"The model puts it at {figures}")
    figures += f" Its chance of being the best of all is {words.chance(first['p_best'])}."
    apart = when(not first["linked"], "Its batch is not linked to the rest, so that rests on the prior.")
    if not contenders and first["p_best"] >= CLEAR_BEST:
        return lead(f"{name} leads clearly,", f"at {figures}", apart)
    many = len(contenders) > RIVALS / 2 and len(screen.candidates) > RIVALS
    others = f"{len(contenders)} others at least" if many else contenders and listed(contenders)
    close = when(others, f"It is less than {SURE:.0%} sure to beat {others}.")
    if first["p_best"] >= LIKELY_BEST:
        return lead(f"{name} is the likeliest winner,", f"at {figures}", close, apart)
    return lead("There is no clear winner.", f"{name} comes first, at {figures}", close, apart)


def long_shot(analysis: Analysis) -> str:
    """The candidate outside the leaders with better chances than one inside, and why. Empty if none has."""
    screen, top, everyone = analysis.screen, analysis.settings.top, candidate_table(analysis)
    if not has(screen, "fit"):
        return ""
    inside, outside = everyone.head(top), everyone.iloc[top:]
    passed_over = outside[
        (outside["p_top"] >= inside["p_top"].min() + LONG_SHOT)
        | (outside["p_best"] >= inside["p_best"].iloc[0] + LONG_SHOT)
    ]
    if passed_over.empty:
        return ""
    one = passed_over.loc[passed_over["p_top"].idxmax()]
    return lead(
        f"{words.named(one['candidate'], opening=True)} is a long shot.",
        f"It ranks only {one['rank']:,}, yet its chance of being the best is {words.chance(one['p_best'])}"
        + when(top > 1, f", and of being in the top {top}, {words.chance(one['p_top'])}")
        + ".",
        f"The order is by average rank, and on {count(one['wells'], 'well')} its rank could be anywhere from "
        f"{one['rank_lower']:,} to {one['rank_upper']:,}. Measure it again before you pass it over.",
        when(
            len(passed_over) > 1,
            f"Sort candidates.csv by p_top to find {len(passed_over) - 1:,} more like it.",
        ),
    )


def finding(analysis: Analysis) -> Parts:
    screen = analysis.screen
    yield front_runner(analysis)
    if not has(screen, "fit"):
        return
    if not picks(analysis).stands_out:
        yield f"Coming first is not the same as being good: no candidate clearly {words.goal(screen)}."
    if not decomposition(analysis).converged:
        yield lead("The sampler did not converge,", md("so these figures are rough (@sec-convergence)."))


def forest(analysis: Analysis, label: str = "fig-forest") -> Picture:
    screen, everyone, best = analysis.screen, candidate_table(analysis), leaders(analysis)
    fitted = has(screen, "fit")
    if len(everyone) > len(best):
        figure, (left, right) = canvas(max(rows_height(len(best)), 2.5), 2, width_ratios=(3, 2))
        _whole_field(right, analysis, everyone, len(best))
    else:
        figure, left = canvas(rows_height(len(best)))
    intervals(left, best["effect"], best["lower"], best["upper"])
    name_rows(left, best["candidate"].tolist(), width=26)
    effect_axis(left, screen)
    left.set_title(f"The first {len(best)}" if len(everyone) > len(best) else "")
    left.grid(axis="y", linewidth=0.5)
    first, last = best.iloc[0], best.iloc[-1]
    return Picture(
        figure,
        label,
        sentences(
            f"Estimated effects with {words.level(screen)} intervals."
            if fitted
            else "Adjusted readings. They have no intervals, since the noise is unknown.",
            f"{analysis.settings.better.capitalize()} is better, and the orange line is "
            f"{words.reference(screen)}.",
        ),
        f"Forest plot of the first {len(best)} candidates, from {first['candidate']} at "
        f"{words.effect(screen, first['effect'])} to {last['candidate']} at "
        f"{words.effect(screen, last['effect'])}.",
    )


def _whole_field(axes: Axes, analysis: Analysis, everyone: pd.DataFrame, shown: int) -> None:
    place = np.arange(1, len(everyone) + 1)
    axes.hlines(
        place, everyone["lower"], everyone["upper"], PALE, lw=min(150 / len(place), 2) + 0.3, zorder=0
    )
    axes.scatter(everyone["effect"], place, np.clip(300 / len(place), 3, 9), [RAW], linewidths=0, zorder=2)
    axes.scatter(everyone["effect"][:shown], place[:shown], 9, ESTIMATE, linewidths=0, zorder=3)
    effect_axis(axes, analysis.screen, label="Effect")
    # One very wide interval must not squash the rest.
    low = min(everyone["effect"].min(), everyone["lower"].quantile(0.02), 0)
    high = max(everyone["effect"].max(), everyone["upper"].quantile(0.98), 0)
    axes.set_xlim(low - 0.06 * (high - low), high + 0.06 * (high - low))
    axes.set(title=f"All {len(everyone):,}", ylabel="Rank")
    axes.yaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda rank, _: f"{rank:,.0f}" if rank >= 1 else "")
    axes.invert_yaxis()


def difference(analysis: Analysis) -> Parts:
    screen, result = analysis.screen, _rivalry(analysis)
    first, second = result.matrix.index[:2]
    chance, draws = words.chance(result.matrix.iloc[0, 1]), result.difference
    low, high = np.quantile(draws, [0.002, 0.998])
    width = (high - low) / 40
    edges = width * np.arange(np.floor(low / width), np.ceil(high / width) + 1)
    figure, axes = canvas(2.1)
    wins = analysis.settings.sign * draws > 0
    for side, name, colour in zip(
        (wins, ~wins),
        short_names([words.named(x, opening=True) for x in (first, second)], 26),
        (ESTIMATE, ORANGE),
        strict=True,
    ):
        axes.stairs(
            np.histogram(draws[side], edges)[0], edges, fill=True, color=colour, label=f"{name} is better"
        )
    relation = "Ratio of the first to the second" if screen.scale == "log" else "The first minus the second"
    effect_axis(axes, screen, label=relation)
    axes.set_ylabel("Draws")
    legend(figure)
    said = (
        f"{words.named(first, opening=True)} is better than {words.named(second)} with probability {chance}."
    )
    yield Picture(
        figure,
        "fig-difference",
        "The first candidate against the second, draw by draw. The blue share of the area is its "
        f"superiority. {said}",
        f"Histogram of the difference between the first two candidates. {said}",
    )


def matrix(analysis: Analysis) -> Parts:
    needs(analysis.screen, "fit", "rivals")
    wins = _rivalry(analysis).matrix
    size = len(wins)
    figure, axes = canvas(1.0 + 0.22 * max(size, 5))
    image = axes.imshow(wins, DIVERGING.with_extremes(bad="white"), aspect="auto", vmin=0, vmax=1)
    if size <= NUMBERED_CELLS:
        for row, column in np.argwhere(wins.notna().to_numpy()):
            value = wins.iat[row, column]
            colour = "white" if abs(value - 0.5) > 0.36 else INK
            axes.text(column, row, words.chance(value)[:-1], ha="center", va="center", c=colour, size=7.5)
    name_rows(axes, [f"{name} ({place + 1})" for place, name in enumerate(short_names(list(wins.index), 24))])
    axes.set_xticks(range(size), [str(place + 1) for place in range(size)])
    axes.set_xlabel("Rival, by rank")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    bar = figure.colorbar(image, format=lambda share, _: f"{share:.0%}", label="P(row is better)")
    bar.outline.set_visible(False)
    pairs = wins.to_numpy()[np.triu_indices(size, 1)]
    settled = int((np.maximum(pairs, 1 - pairs) >= SURE).sum())
    said = (
        f"Of the {count(len(pairs), 'pair')} among these {size} leaders, {settled or 'none'} can be "
        "told apart, "
        f"in that one of the two is better with probability {SURE:.0%} or more."
    )
    yield Picture(
        figure,
        "fig-matrix",
        "The superiority matrix of the leaders, in percent, with ranks in brackets. Read along a row: blue "
        "where that candidate wins, orange where it loses, and pale where the data cannot say.",
        f"Heat map of the probability that each leader beats each other. {said}",
    )
    yield said


def spread(analysis: Analysis) -> Parts:
    needs(analysis.screen, "fit", "rivals")
    field, best = _rivalry(analysis).near, leaders(analysis)
    rows = np.arange(len(best))
    figure, axes = canvas(rows_height(len(best)) + 0.1)
    height = rows[:, None] + np.random.default_rng(0).uniform(-0.25, 0.25, field.shape)
    axes.scatter(field, height, 7, SKY, alpha=0.6, linewidths=0, label="Against one rival")
    axes.plot(
        best["mean_superiority"], rows, "|", color=INK, markersize=11, markeredgewidth=1.8, label="Mean"
    )
    axes.plot(best["min_superiority"], rows, "D", color=ORANGE, label="Minimum")
    name_rows(axes, best["candidate"].tolist())
    percent_axis(axes, "x", "Probability of being better")
    legend(figure)
    sampled = field.shape[1] < len(analysis.screen.candidates)
    means, minima = (
        " to ".join(dict.fromkeys(map(words.chance, (best[column].min(), best[column].max()))))
        for column in ("mean_superiority", "min_superiority")
    )
    said = f"Among these leaders mean superiority is {means}, and minimum superiority {minima}."
    yield Picture(
        figure,
        "fig-spread",
        sentences(
            "Each leader’s chance of beating each rival. The mean is over all rivals, and the "
            "minimum is the leftmost dot.",
            when(sampled, f"Only the {field.shape[1]} nearest rivals have dots."),
        ),
        f"Strip plot of each leader’s probability of beating each rival. {said}",
    )
    yield said


def against_effect(analysis: Analysis) -> Parts:
    screen = analysis.screen
    needs(screen, "fit", "rivals")
    everyone, rivals = candidate_table(analysis), rivalry(analysis).rivals
    figure, axes = canvas(2.4)
    dot = np.clip(1500 / len(everyone), 5, 18)
    axes.scatter(
        everyone["effect"], everyone["mean_superiority"], dot, ESTIMATE, lw=0, label="Mean superiority"
    )
    axes.scatter(
        everyone["effect"], everyone["min_superiority"], dot, ORANGE, marker="D", lw=0, label="Minimum"
    )
    effect_axis(axes, screen)
    percent_axis(axes, "y", "Superiority")
    legend(figure)
    top = everyone.loc[everyone["min_superiority"].idxmax()]
    yield Picture(
        figure,
        "fig-superiority",
        sentences(
            "Superiority against effect, for every candidate. The mean orders the whole field. The minimum "
            "stays near zero for any candidate that is surely beaten by even one rival.",
            when(
                rivals < len(everyone),
                f"On a screen this large it is taken over the {rivals} leading rivals.",
            ),
        ),
        f"Scatter plot of mean and minimum superiority against the effects of {len(everyone):,} candidates. "
        f"The largest minimum is {words.chance(top['min_superiority'])}, for {top['candidate']}.",
    )


def probabilities(analysis: Analysis) -> Parts:
    screen, settings = analysis.screen, analysis.settings
    needs(screen, "fit")
    best = leaders(analysis)
    ranks = best["rank_lower"].map("{:,}".format) + " to " + best["rank_upper"].map("{:,}".format)
    columns = {
        "Candidate": best["candidate"],
        "Effect": [words.effect(screen, effect) for effect in best["effect"]],
        "Rank": ranks.where(best["rank_lower"] < best["rank_upper"], best["rank_lower"].astype(str)),
        "P(best)": best["p_best"].map(words.chance),
        f"P(top {settings.top})": best["p_top"].map(words.chance),
        "P(beats)": best["p_beats_control"].map(words.chance),
        "Wells": best["wells"],
    }
    if settings.top >= len(screen.candidates):
        del columns[f"P(top {settings.top})"]
    yield table(
        pd.DataFrame(columns),
        "tbl-probabilities",
        f"The leaders, by mean superiority. Rank is a {words.level(screen)} interval, and P(beats) is the "
        f"probability that the candidate {words.goal(screen)}.",
    )
