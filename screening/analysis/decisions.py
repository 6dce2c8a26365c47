"""The stages that turn a fit into advice. None of them fits the screen again."""

from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from screening.analysis.pipeline import DECISION, Analysis
from screening.models.rounds import without_retests

if TYPE_CHECKING:
    from screening.planning.results import Designs, Picks, Plan

DESIGN_WELLS = 3000


def picks(analysis: Analysis) -> Picks:
    """Advance, retest or drop for each candidate. Without replication the leaders are all retests."""

    def compute() -> Picks:
        from screening.planning.picks import pick

        return pick(analysis.fit if analysis.replicated else analysis.screen)

    return replace(analysis.stage("picks", compute, *DECISION), settings=analysis.settings)


def retest_plan(analysis: Analysis) -> Plan | None:
    """A second round of the usual size; None if there is only one candidate."""

    def compute() -> Plan:
        from screening.planning.plan import plan

        return plan(analysis.fit if analysis.replicated else analysis.screen)

    return analysis.stage("plan", compute, *DECISION) if len(analysis.screen.candidates) > 1 else None


def retest_returns(analysis: Analysis) -> pd.DataFrame:
    """The `wells`, `improvement` and `found` of ever larger retests, starting with none. Needs a fit."""

    def compute() -> pd.DataFrame:
        from screening.planning.plan import plan, usual_wells

        sizes = [
            round(usual_wells(analysis.screen, analysis.settings) * share) for share in (0.25, 0.5, 1, 2, 4)
        ]
        plans = [
            plan(analysis.fit, wells) for wells in sizes if wells > 2 * len(analysis.screen.controls) + 16
        ]
        rows = [
            # The summary quotes this plan, and each plan's own figure carries its own Monte Carlo error.
            (0, 0.0, (retest_plan(analysis) or plans[0]).found_now),
            *((one.wells, one.improvement, one.found_after) for one in plans),
        ]
        return pd.DataFrame(rows, columns=["wells", "improvement", "found"]).drop_duplicates("wells")

    return analysis.stage("retest returns", compute, *DECISION)


def next_designs(analysis: Analysis) -> Designs:
    """Other layouts for a screen like this one, scaled down if it is large. Needs a fit."""

    def compute() -> Designs:
        from screening.planning.designs import compare_designs

        screen = without_retests(analysis.screen)
        share = min(DESIGN_WELLS / len(screen.wells), 1)
        candidates = max(round(share * len(screen.candidates)), 2) if share < 1 else None
        return compare_designs(analysis.fit, candidates=candidates, seed=analysis.settings.seed)

    return analysis.stage("designs", compute, "top", "budget")
