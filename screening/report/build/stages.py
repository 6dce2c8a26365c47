"""Everything slow that the book shows, computed before Quarto starts so that no chapter waits."""

from collections.abc import Callable

from screening.analysis.decisions import next_designs, picks, retest_plan, retest_returns
from screening.analysis.decomposition import decomposition, predictive
from screening.analysis.groups import comparison
from screening.analysis.lessons import lessons
from screening.analysis.pipeline import Analysis
from screening.analysis.results import result_tables
from screening.analysis.rivalry import rivalry
from screening.analysis.shrinkage import held_out, shrunk
from screening.analysis.study import study

type Stage = Callable[[Analysis], object]

SUMMARY_STAGES: list[Stage] = [
    result_tables,
    picks,
    retest_plan,
    lambda analysis: analysis.replicated and (decomposition(analysis), rivalry(analysis)),
]
CHAPTER_STAGES: list[Stage] = [
    retest_returns,
    next_designs,
    predictive,
    study,
    comparison,
    shrunk,
    held_out,
    lambda _: lessons(),
]
"""Stages that need a fit, and that only the chapters show."""


def compute_stages(analysis: Analysis, *, brief: bool = False) -> None:
    for stage in SUMMARY_STAGES + (CHAPTER_STAGES if analysis.replicated and not brief else []):
        stage(analysis)
