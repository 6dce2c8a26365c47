"""The advice in words, for the book and the command line alike. Each function gives plain text."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from screening.checks.wording import count, listed, percent, size
from screening.report.page import words
from screening.screen.screen import Screen

if TYPE_CHECKING:
    from screening.planning.results import Designs, Picks, Plan


DOUBTFUL = 0.025
"""From this chance of being false, a pick's 95% interval may reach the reference."""


def pick_sentences(screen: Screen, picks: Picks) -> list[str]:
    """The verdict, and then the sentences that back it."""
    advance, retest = picks.advance, picks.retest
    again = f"{count(len(retest), 'candidate')}: {_names(retest)}" if retest else ""
    if not screen.design.replicated:
        return [
            "No candidate can advance yet.",
            "Nothing was measured twice, so a hit cannot be told from a lucky well.",
            f"Retest the leading {again}.",
        ]
    if not picks.stands_out:
        return [
            "Nothing stands out.",
            f"No candidate clearly {words.goal(screen)}.",
            f"The most that the data support is a retest of {again}." if retest else "None merits a retest.",
        ]
    if not advance:
        return ["No candidate can advance yet.", f"The leaders need confirming. Retest {again}."]
    mean = "Its expected effect is" if len(advance) == 1 else "On average they are expected to read"
    false = "fewer than 0.1" if picks.expected_false < 0.095 else f"about {_tenths(picks.expected_false)}"
    return [
        f"Advance {count(len(advance), 'candidate')}: {_names(advance)}.",
        f"{mean} {words.against_reference(screen, picks.expected_effect)}, with a "
        f"{words.level(screen)} interval of {words.effect_range(screen, *picks.effect_interval)}.",
        *without_advantage(screen, picks.table().query("decision == 'advance'"), *picks.effect_interval),
        f"A pick is false unless it truly {words.goal(screen)}: expect {false} false picks.",
        *([f"Retest {again}."] if retest else []),
    ]


def without_advantage(screen: Screen, rows: pd.DataFrame, lower: float, upper: float) -> list[str]:
    """The mean effect of these rows of a pick list less their advantage, if its interval leaves that out."""
    earned = (rows["effect"] - screen.settings.sign * rows["advantage"]).mean()
    if lower <= earned <= upper or not rows["advantage"].any():
        return []
    return [
        "Part of that may be owed to a place on the plate or to a weak control. Without that part, the "
        f"figure is {words.effect(screen, earned)}."
    ]


def _names(labels: list[str]) -> str:
    """Bare numbers in a list would read as counts, so they are quoted."""
    return listed([f"“{label}”" if label.isdigit() else label for label in labels])


def rule_sentence(picks: Picks) -> str:
    """What the list was asked to keep to."""
    budget, tolerated = picks.settings.budget, picks.tolerated
    limits = [f"a budget of {count(budget, 'candidate')}"] if budget else []
    limits += [f"at most {percent(tolerated)} false picks, on average"] if tolerated else []
    hint = "" if budget or len(picks.advance) < 2 else " For a shorter list, set a budget or a margin."
    return f"The list keeps to {' and '.join(limits)}.{hint}"


def weakest_pick(picks: Picks) -> str:
    """Why a candidate can advance although it may well be false. Empty if none does."""
    advancing = picks.table().query("decision == 'advance'")
    if advancing.empty or advancing["p_false"].max() < DOUBTFUL:
        return ""
    weakest = advancing.loc[advancing["p_false"].idxmax()]
    return (
        f"A pick need not be sure by itself: the least sure, {words.named(weakest['candidate'])}, has a "
        f"{words.chance(weakest['p_false'])} chance of being false."
    )


def plan_sentences(plan: Plan) -> list[str]:
    """What another round would measure, and what it would buy."""
    best = "best one" if plan.places == 1 else f"best {plan.places:,}"
    aim = f"whether each leader {words.goal(plan.screen)}" if plan.contested else f"the {best}"
    what = (
        f"To settle {aim}, another round of {count(plan.wells, 'well')} would measure "
        f"{count(len(plan.table()), 'candidate')} in {count(plan.batches, 'batch')}."
    )
    if np.isnan(plan.improvement):
        return [what, "The noise is unknown, so the plan takes half of the readings’ variance for noise."]
    if plan.contested:
        return [what]
    if plan.found_after - plan.found_now < 0.02 * plan.places:
        return [what, "It would hardly change which they are."]
    return [
        what,
        f"The leaders now hold about {_tenths(plan.found_now)} of the true {best}, "
        f"and would then hold about {_tenths(plan.found_after)}.",
        f"The final picks would be better by {size(plan.screen, plan.improvement)} on average.",
    ]


def plan_members(plan: Plan, picks: Picks) -> str:
    """How the plan's candidates relate to the pick list, whose retests are seldom just the same ones."""
    planned = set(plan.table()["candidate"])
    if planned == set(picks.retest):
        return ""
    retests, advancing = (len(planned.intersection(names)) for names in (picks.retest, picks.advance))
    which = "the" if retests == len(picks.retest) else f"{retests:,} of the"
    dropped = len(planned) - retests - advancing
    kinds = {
        f"{which} {len(picks.retest):,} marked for a retest": retests,
        f"{advancing:,} that {words.agree(advancing, 'advances', 'advance')} for now": advancing,
        f"{dropped:,} dropped for now": dropped,
    }
    members = listed([kind for kind, number in kinds.items() if number])
    return f"The wells go where they could change the choice: to {members}."


def design_sentence(designs: Designs) -> str:
    table = designs.table().set_index("design")
    found, usual = table["found"][designs.best], table["found"].iloc[0]
    if designs.best == table.index[0]:
        return (
            f"No layout clearly beats the baseline, which finds {usual:.0%} of the true top {designs.top:,}."
        )
    return (
        f"The most useful change is “{designs.best}”: at the same cost it finds {found:.1%} of the true top "
        f"{designs.top:,}, against {usual:.1%}."
    )


def design_table(designs: Designs) -> pd.DataFrame:
    table = designs.table()

    def with_error(name: str) -> list[str]:
        return [
            f"{100 * x:.1f} ± {100 * se:.1f}" for x, se in zip(table[name], table[f"{name}_se"], strict=True)
        ]

    return pd.DataFrame(
        {
            "Layout": table["design"].str.capitalize(),
            "Batches": table["batches"],
            "Runs": table["replicates"],
            "Controls": table["control_wells"],
            "Bridges": table["bridges"],
            "Screened": table["screened"],
            f"Top {designs.top:,} found, %": with_error("found"),
            "Best found, %": with_error("best_found"),
            "Effect error": table["effect_error"].round(3),
        }
    )


def _tenths(value: float) -> str:
    return f"{value:,.1f}" if value < 20 else f"{value:,.0f}"
