"""The decisions chapter: what goes on, what to measure again, and how to lay out the next screen."""

import numpy as np
import pandas as pd
from matplotlib.ticker import FuncFormatter

from screening.analysis.decisions import next_designs, picks, retest_plan, retest_returns
from screening.analysis.pipeline import Analysis
from screening.analysis.results import candidate_table
from screening.checks.wording import count, listed, size
from screening.models.rounds import without_retests
from screening.planning.results import CLEAR_ERRORS, Plan
from screening.reading.wells import PLATE_SHAPES, ROW_NAMES
from screening.report import advice
from screening.report.page import words
from screening.report.page.cells import Parts
from screening.report.page.figures import (
    Picture,
    canvas,
    effect_axis,
    intervals,
    legend,
    name_columns,
    name_rows,
    percent_axis,
    rows_height,
    shorten,
)
from screening.report.page.needs import NotApplicable, has, needs
from screening.report.page.style import BLUE, CONTROL, GREEN, GREY, INK, MUTED, ORANGE, PALE, SKY
from screening.report.page.tables import table
from screening.report.page.text import lead, md, sentences, when

DECISIONS = {"advance": (BLUE, "o"), "retest": (ORANGE, "s"), "drop": (GREY, "v")}
ROLES = {"retest": (SKY, "o"), "control": (CONTROL, "D"), "bridge": (GREEN, "s"), "blank": (INK, "x")}
ROWS_DRAWN = 24


def headline(analysis: Analysis) -> str:
    """The decision in one paragraph, for the summary page too."""
    return lead(*advice.pick_sentences(analysis.screen, picks(analysis)))


def finding(analysis: Analysis) -> Parts:
    yield headline(analysis)
    chosen = picks(analysis)
    if (plan := retest_plan(analysis)) and (chosen.advance or chosen.retest):
        what, *forecast = advice.plan_sentences(plan)
        # A forecast of the order is idle where there may be nothing to put in order.
        idle = analysis.replicated and not chosen.stands_out
        yield sentences(what, *(["It may well find that none is better."] if idle else forecast))


def false_picks(analysis: Analysis) -> Parts:
    needs(analysis.screen, "fit")
    chosen = picks(analysis)
    rows = chosen.table().sort_values("p_false", kind="stable", ignore_index=True)
    kept = np.flatnonzero(rows["decision"] != "drop")
    shown = rows.head(max(100, round(1.3 * kept.max(initial=0))))
    figure, axes = canvas(2.9)
    dot = float(np.clip(1500 / len(shown), 4, 20))
    for decision, (colour, marker) in reversed(DECISIONS.items()):
        if len(some := shown[shown["decision"] == decision]):
            axes.scatter(
                some.index + 1, some["p_false"], dot, colour, marker=marker, lw=0, label=decision.title()
            )
    axes.plot(shown.index + 1, shown["p_false"].expanding().mean(), c=INK, lw=1, label="Mean so far")
    if chosen.tolerated:
        axes.axhline(chosen.tolerated, color=MUTED, linewidth=0.9, linestyle="--", label="Tolerated share")
    percent_axis(axes, "y", "Chance of being a false pick")
    axes.set_xlabel("Candidates, from the surest down")
    axes.xaxis.get_major_locator().set_params(integer=True)
    legend(figure, 5)
    counts = (
        f"{len(chosen.advance):,} advance, {len(chosen.retest):,} are retests and {len(chosen.drop):,} drop"
    )
    yield Picture(
        figure,
        "fig-false-picks",
        "Each point is a candidate’s own chance of being a false pick. The line is the share of false picks "
        "to expect in a list that stops there."
        + when(chosen.settings.budget, " Under a budget, a sure candidate can still lose to larger effects.")
        + when(len(shown) < len(rows), f" The surest {len(shown):,} of {len(rows):,} are shown."),
        f"Chance of being a false pick, which starts at {words.chance(rows['p_false'][0])}. Here {counts}.",
    )
    yield sentences(advice.rule_sentence(chosen), advice.weakest_pick(chosen))


def ties(analysis: Analysis) -> Parts:
    needs(analysis.screen, "fit")
    tied, reference = picks(analysis).table()["p_tie"], words.reference(analysis.screen)
    if tied.mean() < 0.05:
        yield f"In this screen no crowd sits level with {reference}, and ties change little."
    else:
        yield (
            f"In this screen about {tied.mean():.0%} of the candidates are expected to be level with "
            f"{reference}, and the list allows for that."
        )


def pick_list(analysis: Analysis) -> Parts:
    screen, rows = analysis.screen, picks(analysis).table()
    reasons = rows.groupby(["decision", "reason"], sort=False)["candidate"].agg(list).reset_index()
    reasons = reasons.sort_values("decision", key=pd.Index(DECISIONS).get_indexer, kind="stable")
    goal = words.goal(screen)
    said = reasons["reason"].str.replace("beats the reference", goal)
    said = said.str.replace("beat the reference", goal.replace("beats", "beat", 1))
    summary = {
        "Decision": reasons["decision"].str.title(),
        "Why": said.map(lambda reason: reason[0].upper() + reason[1:]),
        "Count": reasons["candidate"].map(len),
        "Led by": reasons["candidate"].map(lambda names: ", ".join(shorten(name) for name in names[:3])),
    }
    yield table(pd.DataFrame(summary), "tbl-decisions", "Every candidate’s decision, by its reason.")
    yield md("The columns `decision` and `reason` of `candidates.csv` give the whole list.")


def _plan(analysis: Analysis) -> Plan:
    if (plan := retest_plan(analysis)) is None:
        raise NotApplicable("this screen has one candidate")
    return plan


def retest(analysis: Analysis) -> Parts:
    screen, plan = analysis.screen, _plan(analysis)
    planned = plan.table().set_index("candidate")["wells"]
    rows = candidate_table(analysis).sort_values("effect", ascending=screen.settings.sign < 0, kind="stable")
    rows = rows.assign(new=rows["candidate"].map(planned).fillna(0), place=np.arange(1, len(rows) + 1))
    rows = rows[(rows["new"] > 0) | (rows["place"] <= plan.places + 3)]
    busiest = rows.nlargest(ROWS_DRAWN, "new").sort_values("place") if len(rows) > ROWS_DRAWN else rows
    figure, (left, right) = canvas(rows_height(len(busiest)), 2, sharey=True, width_ratios=[2, 1])
    intervals(left, busiest["effect"], busiest["lower"], busiest["upper"])
    effect_axis(left, screen)
    right.barh(np.arange(len(busiest)), busiest["new"], 0.65, color=ORANGE)
    right.set_xlabel("New wells")
    right.xaxis.get_major_locator().set_params(integer=True, nbins=4)
    right.tick_params(axis="y", length=0)
    for axes in (left, right):
        axes.axhline(
            (busiest["place"] <= plan.places).sum() - 0.5, color=MUTED, linewidth=0.9, linestyle="--"
        )
    name_rows(left, busiest["candidate"].tolist(), width=24)
    most = planned.nlargest(3)
    yield Picture(
        figure,
        "fig-retest",
        sentences(
            f"Where {count(plan.wells, 'more well')} should go.",
            f"Lines are {words.level(screen)} intervals."
            if has(screen, "fit")
            else "Points are single readings.",
            f"The leading {plan.places:,} are above the dashed line.",
            when(plan.contested, f"Too few do well enough, so {words.reference(screen)} sets the cut."),
            when(
                len(rows) > len(busiest),
                f"Of the {len(planned):,} in the plan, those with most wells are shown.",
            ),
        ),
        f"Effects of the leaders beside their new wells. The most go to {listed(most.index.tolist())}.",
    )
    settled = plan.places - int((plan.table()["rank"] <= plan.places).sum())
    yield sentences(
        advice.plan_members(plan, picks(analysis)),
        f"No candidate gets more than {count(most.iloc[0], 'well')}.",
        when(
            settled,
            f"Of the leading {plan.places:,}, {settled:,} {words.agree(settled, 'gets', 'get')} none.",
        ),
    )
    chosen = picks(analysis)
    aimed_higher = has(screen, "fit") and not (chosen.settings.budget or plan.contested)
    if aimed_higher and not set(chosen.retest) <= set(planned.index):
        yield (
            f"No budget is set, so this plan aims at the best {plan.places:,}, and passes over some of the "
            f"retests in the pick list. A budget of {len(chosen.advance) + len(chosen.retest):,} would move "
            "the cut down to them."
        )


def returns(analysis: Analysis) -> Parts:
    needs(analysis.screen, "fit")
    places, rows = _plan(analysis).places, retest_returns(analysis)
    frame = {
        "New wells": rows["wells"],
        f"True top {places:,} among the leaders": rows["found"].map("{:,.1f}".format),
        "Final picks better by": rows["improvement"].map(lambda rise: size(analysis.screen, rise)),
    }
    yield table(pd.DataFrame(frame), "tbl-returns", "What retests of several sizes are expected to buy.")


def plate(analysis: Analysis) -> Parts:
    plan = _plan(analysis)
    layout, (height, width) = plan.layout(), PLATE_SHAPES[plan.plate]
    wells = layout[layout["plate"] == layout["plate"][0]]
    figure, axes = canvas(2.6)
    dot = 1.0e4 / plan.plate
    axes.scatter(*np.meshgrid(range(width), range(height)), dot, PALE, lw=0)
    for role, (colour, marker) in ROLES.items():
        if len(some := wells[wells["role"] == role]):
            area = dot * (1 if marker == "o" else 0.7)
            axes.scatter(some["column"], some["row"], area, colour, marker=marker, lw=1.2, label=role.title())
    name_rows(axes, ROW_NAMES[:height], most=8)
    name_columns(axes, [str(column + 1) for column in range(width)], most=12)
    axes.set_aspect("equal")
    axes.spines[:].set_visible(False)
    legend(figure)
    roles = wells["role"].value_counts()
    contents = ", ".join(count(number, f"{role} well") for role, number in roles.items())
    yield Picture(
        figure,
        "fig-retest-plate",
        f"The plan’s {'only plate' if plan.plates == 1 else f'first plate of {plan.plates:,}'}: {contents}. "
        "Places are drawn at random, so that no candidate keeps the luck of its first well.",
        f"Map of a plate of {plan.plate} with {contents}.",
    )


def designs(analysis: Analysis) -> Parts:
    needs(analysis.screen, "fit", "rivals")
    compared = next_designs(analysis)
    rows = compared.table()
    baseline, others = rows.iloc[0], rows.iloc[1:].sort_values("change", ascending=False)
    first = without_retests(analysis.screen)
    yield (
        "The baseline is the simple layout nearest to this screen’s"
        f"{when(first is not analysis.screen, ' first round')}: "
        f"{count(compared.candidates, 'candidate')}{when(baseline['bridges'], ', besides the bridges,')} in "
        f"{count(compared.wells, 'well')}, "
        f"with {count(baseline['batches'], 'batch')} of {count(baseline['replicates'], 'run')}, and in each "
        f"run {count(baseline['control_wells'], 'control well')} and {count(baseline['bridges'], 'bridge')}."
        + when(baseline["split"], " Each candidate is measured in several batches.")
        + when(compared.wells < 0.9 * len(first.wells), " It is scaled down, to keep this quick.")
    )
    figure, axes = canvas(rows_height(len(others)) - 0.2)
    error = CLEAR_ERRORS * others["change_se"]
    intervals(axes, others["change"], others["change"] - error, others["change"] + error)
    axes.axvline(0, color=MUTED, linewidth=0.9, zorder=1)
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda share, _: f"{100 * share:+.3g}".replace("-", "−") if share else "0")
    )
    axes.set_xlabel(f"Change in the share of the top {compared.top:,} found (percentage points)")
    name_rows(axes, others["design"].str.capitalize().tolist(), width=34)
    verdict = advice.design_sentence(compared)
    yield Picture(
        figure,
        "fig-designs",
        f"Each change to the baseline, at the same number of wells, over {compared.screens:,} simulated "
        "screens with this screen’s noise. Right of zero is better. "
        f"Lines reach {CLEAR_ERRORS} standard errors of the simulation each way. "
        "A candidate that a layout has no room for cannot be found.",
        f"The gain or loss from {count(len(others), 'change')} of layout. {verdict}",
    )
    yield verdict
