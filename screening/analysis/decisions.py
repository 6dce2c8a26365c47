"""The stages that turn a fit into advice. None of them fits the screen again."""

from dataclasses import replace
from typing import TYPE_CHECKING

from screening.analysis.pipeline import DECISION, Analysis

if TYPE_CHECKING:
    from screening.planning.picks import Picks


def picks(analysis: Analysis) -> "Picks":
    """Advance, retest or drop for each candidate. Without replication the leaders are all retests."""

    def compute() -> "Picks":
        from screening.planning.picks import pick

        return pick(analysis.fit if analysis.replicated else analysis.screen)

    return replace(analysis.stage("picks", compute, *DECISION), settings=analysis.settings)
