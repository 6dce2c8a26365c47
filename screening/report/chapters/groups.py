"""The groups chapter: each candidate against the control, on its own evidence."""

import math
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from screening.analysis.decisions import picks
from screening.analysis.groups import (
    beside_the_model,
    compared_groups,
    comparison,
    most_outside,
    wells_outside,
)
from screening.analysis.pipeline import Analysis
from screening.checks.wording import change, count, listed, size
from screening.groups.result import Comparison
from screening.report.page import words
from screening.report.page.cells import Parts
from screening.report.page.figures import (
    Picture,
    canvas,
    effect_axis,
    legend,
    name_rows,
    reading_axis,
    short_names,
    shorten,
)
from screening.report.page.needs import NotApplicable, needs
from screening.report.page.style import CONTROL, ESTIMATE, INK, MUTED, PALE, SKY
from screening.report.page.tables import table
from screening.report.page.text import block, lead, md, sentences, when
from screening.screen.screen import Screen

_RIDGE_BINS = 50
_TRACED_DRAWS = 300
_ECDF_STEPS = 200


def _comparison(analysis: Analysis) -> Comparison:
    needs(analysis.screen, "fit")
    compared = comparison(analysis)
    if isinstance(compared, str):
        raise NotApplicable(f"the comparison was refused. {compared.removesuffix('.')}")
    return compared


def _picked(analysis: Analysis) -> bool:
    return len(compared_groups(analysis)) < len(analysis.screen.candidates)


def finding(analysis: Analysis) -> Parts:
    screen, compared = analysis.screen, _comparison(analysis)
    rows = beside_the_model(analysis, compared)
    good = screen.settings.better
    tally = rows["verdict"].value_counts()
    bad = "lower" if good == "higher" else "higher"
    who = f"the {when(_picked(analysis), 'first ')}{count(len(rows), 'candidate')}"
    against = words.reference(screen) if screen.control else f"the median group ({compared.control})"
    better = int(tally.get(good, 0))
    rest = {bad: f"clearly {bad}", "equivalent": "practically equivalent", "undecided": "undecided"}
    others = [
        f"{tally[key]} {words.agree(tally[key], 'is', 'are')} {say}"
        for key, say in rest.items()
        if key in tally
    ]
    yield lead(
        f"Of {who}, {'all' if better == len(rows) > 1 else better or 'none'} "
        f"{'are' if better > 1 else 'is'} clearly {good} than {against} "
        f"by more than {_margin(screen, compared.rope)}, each judged on its own wells.",
        f"{'Of the rest, ' if better else 'Of them, '}{listed(others)}." if others else "",
    )
    if rows.loc[rows["verdict"] != good, "candidate"].isin(picks(analysis).advance).any():
        yield (
            "Some that advance do not pass here. The test is stricter than the pick list’s: each "
            "candidate’s whole interval must clear that margin."
        )
    if _picked(analysis):
        yield (
            f"The screen model picked these from {len(screen.candidates):,} candidates, using the same "
            "wells. "
            "Picking them flatters them: this is a check on the method, and no independent confirmation."
        )
    yield _agreement(rows)
    if not compared.converged:
        yield lead("The sampler did not converge,", "so the figures of this chapter are rough.")


def _agreement(rows: pd.DataFrame) -> str:
    apart = rows.loc[rows["apart"], "candidate"].map(words.named).tolist()
    if not apart:
        return (
            "The screen model contradicts none of them: "
            "in each case one method’s estimate lies in the other’s interval."
        )
    return (
        f"The screen model disagrees about {listed(apart)}: neither estimate lies in the other’s interval. "
        "Look at those wells before you act on them."
    )


def wells_and_effects(compared: Comparison, rows: pd.DataFrame, readout: str = "Reading") -> Figure:
    """The groups in `rows` of the comparison's table. A column `model` adds the screen model's estimates."""
    names = [compared.control, *rows["candidate"]]
    figure, (left, right) = canvas(float(np.clip(1.2 + 0.21 * len(names), 2.2, 7)), 2, sharey=True)
    points = compared.points
    line = pd.Index(names).get_indexer(points["candidate"])
    place = line + np.random.default_rng(0).uniform(-0.2, 0.2, len(line))
    limit = points["censored"].to_numpy() != 0
    left.scatter(points["adjusted"][~limit], place[~limit], 12, MUTED, alpha=0.6, lw=0, label="Well")
    if limit.any():
        left.scatter(
            points["adjusted"][limit], place[limit], 14, MUTED, marker="x", lw=0.8, label="At a limit"
        )
    means = compared.posterior["mean"].sel(group=names).median(("chain", "draw"))
    lines = np.arange(len(names))
    left.vlines(means, lines - 0.38, lines + 0.38, [CONTROL] + [ESTIMATE] * len(rows))
    left.set_title("Wells and their mean")
    reading_axis(left, compared, "x", readout)
    right.axvspan(-compared.rope, compared.rope, color=PALE, lw=0, label="Practically equivalent")
    for floor, row in zip(lines[1:] + 0.25, rows.itertuples(), strict=True):
        _ridge(
            right,
            compared.effects.sel(candidate=row.candidate).to_numpy().ravel(),
            floor,
            row.lower,
            row.upper,
        )
    right.hlines(lines[1:] + 0.25, rows["lower"], rows["upper"], ESTIMATE, lw=1.8, label="Interval")
    if "model" in rows:
        right.plot(rows["model"], lines[1:] + 0.25, "D", color=INK, ms=3, label="Screen model")
    right.set_title("Effect")
    effect_axis(right, compared)
    right.tick_params(axis="y", length=0)
    name_rows(left, names, width=22)
    legend(figure, 5)
    return figure


def estimates(analysis: Analysis) -> Parts:
    screen, compared = analysis.screen, _comparison(analysis)
    rows = beside_the_model(analysis, compared)
    yield Picture(
        wells_and_effects(compared, rows, words.readout(screen)),
        "fig-groups",
        "Left: each well, with its run’s level taken out. The reference is on the first line. Right: "
        "each ridge "
        f"is the posterior of one effect, and the bar beneath it is its {words.level(screen)} interval.",
        f"Wells of {count(len(rows) + 1, 'group')} beside a ridge plot of their effects. {_agreement(rows)}",
    )


def _ridge(axes: Axes, draws: np.ndarray, floor: float, lower: float, upper: float) -> None:
    """The draws near their interval, since a heavy tail would set the whole axis."""
    beyond = 0.35 * (upper - lower)
    heights, edges = np.histogram(draws, _RIDGE_BINS, (lower - beyond, upper + beyond))
    smooth = np.convolve(heights, np.hanning(11), "same")
    middles = (edges[:-1] + edges[1:]) / 2
    axes.fill_between(middles, floor, floor - 0.85 * smooth / smooth.max(), color=SKY, alpha=0.6, lw=0)


def results(analysis: Analysis) -> Parts:
    screen, compared = analysis.screen, _comparison(analysis)
    rows, effect = beside_the_model(analysis, compared), partial(words.effect, screen)
    shown = {
        "Candidate": rows["candidate"],
        "Wells": rows["wells"],
        f"Effect ({words.level(screen)} HDI)": [
            f"{effect(row.effect)} ({words.effect_range(screen, row.lower, row.upper)})"
            for row in rows.itertuples()
        ],
        "Standardised": [f"{value:z.1f}".replace("-", "−") for value in rows["standardised"]],
        "Verdict": rows["verdict"],
        "Screen model": rows["model"].map(effect),
    }
    unlinked, bounded = (
        rows.loc[which, "candidate"].tolist() for which in (~rows["linked"], rows["bound"] != 0)
    )
    yield table(
        pd.DataFrame(shown),
        "tbl-groups",
        sentences(
            "In the screen model’s order.",
            f"Effects within {_margin(screen, compared.rope)} count as equivalent.",
            f"No bridge links {listed(unlinked)} to the reference." if unlinked else "",
            f"Every well of {listed(bounded)} is out of range, so how far rests on the prior."
            if bounded
            else "",
        ),
    )
    yield "In words, the first line says:"
    yield md("> {}", compared.sentence(rows["candidate"][0]))


def flattery(analysis: Analysis) -> Parts:
    screen, rows = analysis.screen, beside_the_model(analysis, _comparison(analysis))
    gap = screen.settings.sign * (rows["effect"] - rows["model"])
    if _picked(analysis):
        yield (
            f"Here {(gap > 0).sum()} of {len(rows)} leaders look better than they do in the screen "
            "model, "
            f"and the typical one looks {size(screen, gap.median())} "
            f"{'better' if gap.median() > 0 else 'worse'}. "
            "The two models also differ in how they treat batches, position and stray wells."
        )
    else:
        yield "Here every candidate is shown, but the warning holds for whichever you pick from the table."


def trace(analysis: Analysis) -> Parts:
    screen, compared = analysis.screen, _comparison(analysis)
    checked = compared.convergence
    effects = checked[checked["quantity"] == "effect"]
    names = list(
        dict.fromkeys(
            [
                beside_the_model(analysis, compared)["candidate"][0],
                effects["candidate"][effects["ess"].idxmin()],
            ]
        )
    )
    figure, axes = canvas(1.7, len(names), squeeze=False)
    for panel, name, title in zip(
        axes[0], names, short_names([words.named(x, True) for x in names], 32), strict=True
    ):
        chains = compared.effects.sel(candidate=name).to_numpy()
        kept = np.arange(0, chains.shape[1], math.ceil(chains.shape[1] / _TRACED_DRAWS))
        panel.plot(kept, chains[:, kept].T, lw=0.5, alpha=0.7)
        panel.set(title=title, xlabel="Draw")
        effect_axis(panel, screen, "y", "Effect", line=False)
    figures = (
        f"R-hat is at most {checked['rhat'].max():.3f}, every quantity has at least "
        f"{checked['ess'].min():,.0f} "
        f"effective draws, and there {words.agree(compared.divergences, 'was', 'were')} "
        f"{count(compared.divergences, 'divergence') if compared.divergences else 'no divergences'}."
    )
    yield Picture(
        figure,
        "fig-group-trace",
        "Each colour is one chain, for the first candidate"
        + (
            " and for the one that was sampled least well."
            if len(names) > 1
            else ", which was also sampled least well."
        ),
        f"Trace plot of the effect of {listed(names)}. {figures}",
    )
    if compared.converged:
        yield f"The chains agree: {figures}"
    else:
        yield block("alert", f"The chains miss their targets: {figures} Try another seed.")


def predictive(analysis: Analysis) -> Parts:
    screen, compared = analysis.screen, _comparison(analysis)
    names = [compared.control, *beside_the_model(analysis, compared)["candidate"]]
    across = min(4, len(names))
    down = math.ceil(len(names) / across)
    figure, axes = canvas(0.7 + 0.85 * down + 0.4 * (down == 1), across, down, sharey=True, squeeze=False)
    for panel, name, title in zip(axes.flat, names, short_names(names, 17), strict=False):
        ecdf = compared.ecdf(name)
        ecdf = ecdf.iloc[np.unique(np.linspace(0, len(ecdf) - 1, _ECDF_STEPS).round().astype(int))]
        # Each well owns the stretch of the vertical axis that its step climbs.
        shares = np.repeat([0, *ecdf["share"]], 2)[1:-1]
        lower, upper, observed = (
            np.repeat(ecdf[key].to_numpy(), 2) for key in ("lower", "upper", "observed")
        )
        panel.fill_betweenx(shares, lower, upper, color=SKY, alpha=0.45, lw=0, label="The model’s wells")
        panel.plot(observed, shares, color=INK, lw=1.1, label="Real wells")
        panel.set_title(title, size=8)
        panel.set_yticks([0, 1], ["0%", "100%"])
        reading_axis(panel, screen, "x")
        panel.set_xlabel("")
        panel.tick_params(labelsize=7)
    for panel in axes.flat[len(names) :]:
        panel.set_axis_off()
    figure.supxlabel(f"{shorten(words.readout(screen))}, with the run’s level taken out", size=9)
    figure.supylabel("Wells at or below", size=9)
    legend(figure)
    verdict = _misses(compared)
    yield Picture(
        figure,
        "fig-group-ecdf",
        f"Each group’s sorted wells, against the {words.level(screen)} range of the well of that rank in "
        "simulated experiments of the same size.",
        f"Cumulative distributions of {count(len(names), 'group')} over predictive bands. {verdict}",
    )
    yield sentences(
        verdict,
        when(
            compared.groups["wells"].median() < 5,
            "With so few wells in a group, only a gross misfit could show.",
        ),
    )


def _misses(compared: Comparison) -> str:
    groups = wells_outside(compared)
    wells, outside = groups.sum()
    if not outside:
        return f"All {count(wells, 'well')} lie within their bands."
    worst = groups.index[groups["outside"] > 0][
        np.argsort(-groups["outside"][groups["outside"] > 0], kind="stable")
    ]
    many = outside > most_outside(compared)
    return (
        f"Of {count(wells, 'well')}, {outside:,} {words.agree(outside, 'lies', 'lie')} outside the bands, in "
        f"{listed([words.named(name) for name in worst])}. "
        + (
            "That is more than chance allows for, so read those groups’ intervals with care."
            if many
            else "Chance allows for that many."
        )
    )


def _margin(screen: Screen, rope: float) -> str:
    """The region's reach in the better direction: a factor of 1.25 is 25% upwards, but 20% downwards."""
    return change(screen, screen.settings.sign * rope).rsplit(" ", 1)[0]
