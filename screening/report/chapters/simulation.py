"""The simulation chapter: which rule recovers a known truth on screens like this one."""

import numpy as np
import pandas as pd
from matplotlib.ticker import FuncFormatter

from screening.analysis.pipeline import Analysis
from screening.analysis.study import (
    AS_FITTED,
    BAD_SHARE,
    BAD_WELLS,
    BETTER_LIBRARIES,
    LIBRARY_RANGE,
    rule_summary,
    rules_on_the_screen,
    study,
    top_group,
)
from screening.checks.wording import change, count, listed, percent, size
from screening.models.rounds import in_a_retest
from screening.report.chapters.design import extent
from screening.report.page import words
from screening.report.page.cells import Parts
from screening.report.page.figures import Picture, canvas, effect_axis, name_rows
from screening.report.page.needs import NotApplicable, needs
from screening.report.page.style import BLUE, ESTIMATE, GREEN, INK, MUTED, ORANGE, PURPLE, RAW, SKY
from screening.report.page.tables import table
from screening.report.page.text import bullets, lead, sentences, when
from screening.simulation.study import MODEL, Study

BATCH_LOOKS = ((BLUE, "o"), (ORANGE, "s"), (GREEN, "^"), (PURPLE, "v"), (SKY, "D"), (MUTED, "P"))
# Coverage this far under the stated level is worth a warning.
SHORTFALL = 0.05


def _study(analysis: Analysis) -> Study:
    needs(analysis.screen, "fit")
    result = study(analysis)
    if result is None:
        raise NotApplicable("no part of this screen that is small enough to simulate has repeated wells")
    return result


def _scores(analysis: Analysis) -> tuple[pd.DataFrame, int]:
    result = _study(analysis)
    top = top_group(analysis.settings.top, len(result.layout.candidates))
    return result.scores(top, analysis.settings.sign), top


def _verdict(rules: pd.DataFrame) -> str:
    """How the model's error compares with those of the simple rules, in one scenario."""
    simple = rules.drop(MODEL)
    named = {kind: listed(list(part.index.str.lower())) for kind, part in simple.groupby("verdict")}
    if len(named) == 1:
        named = dict.fromkeys(named, "every simple rule")
    if "better" in named:
        return f"{named['better'].capitalize()} came closer to the truth than the model did."
    if "level" in named:
        return f"{named['level'].capitalize()} did about as well as the model."
    return "The model came closer to the truth than every simple rule."


def finding(analysis: Analysis) -> Parts:
    screen, (scores, top) = analysis.screen, _scores(analysis)
    rules = rule_summary(scores).loc[AS_FITTED]
    best = rules.drop(MODEL)["error"].idxmin()
    model, rival, name = rules.loc[MODEL], rules.loc[best], best.lower()
    most = rules.drop(MODEL)["found"].max()
    yield lead(
        _verdict(rules),
        f"On simulated screens like this one, the model’s typical error was {size(screen, model['error'])}. "
        f"That of the best simple rule, {name}, was {size(screen, rival['error'])}. Of the true top {top}, "
        f"the model found {model['found']:.1f} on average, and no simple rule more than {most:.1f}.",
    )
    yield _coverage(analysis)


def recipe(analysis: Analysis) -> Parts:
    result, screen = _study(analysis), analysis.screen
    process = result.scenarios[AS_FITTED]
    spreads = {
        "candidates": process.candidate_sd,
        "batches": process.batch_sd,
        "runs": process.run_sd,
        "preparations": process.preparation_sd,
        "single wells": process.noise_sd,
    }
    *others, last = (f"{size(screen, spread)} between {name}" for name, spread in spreads.items() if spread)
    whole = len(result.layout.wells) == len(screen.wells)
    yield sentences(
        f"Each simulated screen has {'this screen’s layout' if whole else 'a part of this screen’s layout'}: "
        f"{extent(result.layout)}.",
        f"The standard deviations are those found here: {', '.join(others)} and {last}.",
        when(process.edge_effect, f"The plate’s edge reads {change(screen, process.edge_effect)}."),
        "Rare, large hits are not imitated. Where a screen has them, its leaders are easier to find.",
    )


def example(analysis: Analysis) -> Parts:
    result, screen = _study(analysis), analysis.screen
    trial, index = result.trials[0], result.layout.index
    home = index.first_batch
    by_batch = len(BATCH_LOOKS) >= len(np.unique(home)) > 1
    figure, panels = canvas(2.25, len(trial.estimates), sharex=True, sharey=True)
    for axes, (rule, estimate) in zip(panels, trial.estimates.items(), strict=True):
        for batch, (colour, marker) in zip(np.unique(home * by_batch), BATCH_LOOKS, strict=False):
            own = home * by_batch == batch
            dot = np.clip(1000 / len(home), 3, 16)
            axes.scatter(trial.truth[own], estimate[own], dot, colour, marker=marker, alpha=0.8, linewidths=0)
        axes.axline((0, 0), slope=1, color=INK, linewidth=0.7)
        axes.set_title(rule)
        effect_axis(axes, screen, "x", "True effect", line=False)
        effect_axis(axes, screen, "y", "Estimate", line=False)
        axes.label_outer()
    errors = _scores(analysis)[0].query("trial == 0")
    said = ", ".join(f"{row.rule.lower()} {size(screen, row.error)}" for row in errors.itertuples())
    yield Picture(
        figure,
        "fig-recovery",
        sentences(
            "Estimate against truth in one simulated screen. A perfect rule would put every "
            "candidate on the line.",
            when(by_batch, "Colour and shape show a candidate’s first batch."),
        ),
        f"Scatter plots of estimated against true effects, one for each rule. Typical errors: {said}.",
    )


def scenarios(analysis: Analysis) -> Parts:
    result, screen = _study(analysis), analysis.screen
    scores, top = _scores(analysis)
    summary = rule_summary(scores)
    spoiled = size(screen, result.scenarios[BAD_WELLS].bad_well_size)
    meanings = {
        AS_FITTED: "Nothing is added to the recipe above.",
        BETTER_LIBRARIES: "Each batch’s own candidates are truly higher than those of the batch before. The "
        f"rise from first to last is {LIBRARY_RANGE:g} standard deviations of the candidates.",
        BAD_WELLS: f"{percent(BAD_SHARE)} of the wells are off by {spoiled}, up or down.",
    }
    yield bullets(lead(f"{name}.", meanings[name], _verdict(summary.loc[name])) for name in result.scenarios)
    yield _error_picture(analysis, scores, summary)
    found = summary["found"].unstack("scenario", sort=False).rename_axis("Rule").reset_index()
    yield table(
        found,
        "tbl-found",
        f"How many of the true top {top} each rule put in its own top {top}, on average.",
        dict.fromkeys(result.scenarios, "{:.1f}".format),
    )


def _error_picture(analysis: Analysis, scores: pd.DataFrame, summary: pd.DataFrame) -> Picture:
    screen, names, rules = analysis.screen, scores["scenario"].unique(), scores["rule"].unique().tolist()
    figure, panels = canvas(1.9, len(names), sharey=True)
    for axes, name in zip(panels, names, strict=True):
        own, rows = scores[scores["scenario"] == name], np.arange(len(rules))
        colours = [ESTIMATE if rule == MODEL else RAW for rule in rules]
        axes.barh(rows, summary.loc[name, "error"][rules], 0.62, color=colours)
        axes.plot(own["error"], own["rule"].map(rules.index), "o", color=INK, markersize=2.2, alpha=0.7)
        axes.set(title=name, xlabel="Typical error" if screen.scale == "linear" else "Typical error (log)")
        axes.locator_params(axis="x", nbins=4)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.3g}"))
    name_rows(panels[0], rules)
    for axes in panels:
        axes.tick_params(axis="y", length=0)
    screens = count(scores["trial"].nunique() // len(names), "simulated screen")
    return Picture(
        figure,
        "fig-errors",
        sentences(
            f"Each rule’s error; shorter is better. Dots are the {screens} of each scenario, and "
            "bars their mean. Each panel has its own scale.",
            when(screen.scale == "log", "An error of 0.1 on the log scale is about 10%."),
        ),
        "Bars of each rule’s error. " + " ".join(f"{name}: {_verdict(summary.loc[name])}" for name in names),
    )


def _coverage(analysis: Analysis) -> str:
    interval = analysis.settings.interval
    covered = _study(analysis).coverage(interval).set_index("scenario").loc[AS_FITTED, "covered"]
    short = interval - covered.mean() > max(SHORTFALL, 2 * covered.sem())
    return sentences(
        f"The model’s {words.level(analysis.screen)} intervals held the true effect {covered.mean():.0%} "
        f"of the time, over {count(len(covered), 'screen')}.",
        when(short, "That falls short, so read this report’s intervals as optimistic."),
    )


def coverage(analysis: Analysis) -> Parts:
    trials = _study(analysis).coverage(analysis.settings.interval)
    covered = trials.groupby("scenario", sort=False)["covered"].agg(["mean", "min", "max"]).reset_index()
    covered.columns = ["Scenario", "Covered", "In the worst screen", "In the best"]
    yield table(
        covered,
        "tbl-coverage",
        f"The share of true effects inside the model’s {words.level(analysis.screen)} intervals.",
        dict.fromkeys(covered.columns[1:], "{:.0%}".format),
    )


def on_the_screen(analysis: Analysis) -> Parts:
    needs(analysis.screen, "fit")
    rules = rules_on_the_screen(analysis)
    top, simple = int(rules["shared"].iloc[-1]), rules.iloc[:-1]
    furthest = simple.loc[simple["shared"].idxmin()]
    if furthest["shared"] == top:
        yield f"Every rule names the same top {top} as the model."
    else:
        yield (
            f"The method matters to the choice: {furthest['rule'].lower()} would replace "
            f"{top - furthest['shared']} of the model’s top {top}."
        )
    yield table(
        rules.set_axis(["Rule", "Its first candidate", f"Also in the model’s top {top}"], axis=1),
        "tbl-rules",
        sentences(
            "The rules on this screen’s own readings.",
            when(
                in_a_retest(analysis.screen).any(),
                "Plate medians are left out, since the median of a retest is itself a leader.",
            ),
        ),
    )
