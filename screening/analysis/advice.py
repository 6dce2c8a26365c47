"""The pick list and the retest in a few plain figures, which open without the samplers."""

from dataclasses import dataclass

from screening.analysis.decisions import picks
from screening.analysis.pipeline import DECISION, Analysis
from screening.errors import ScreenError


@dataclass(frozen=True)
class Retest:
    """A `Plan` in brief. The candidates are in order of rank."""

    candidates: list[str]
    wells: int
    batches: int
    places: int
    found_now: float
    found_after: float


@dataclass(frozen=True)
class Advice:
    """`Picks` in brief, with the retest, or the reason why none can be planned."""

    advance: list[str]
    retest: list[str]
    stands_out: bool
    expected_false: float
    plan: Retest | str


def advice(analysis: Analysis) -> Advice:
    def compute() -> Advice:
        chosen = picks(analysis)
        return Advice(
            chosen.advance, chosen.retest, chosen.stands_out, chosen.expected_false, _retest(analysis)
        )

    return analysis.stage("advice", compute, *DECISION)


def _retest(analysis: Analysis) -> Retest | str:
    from screening.planning.plan import plan

    try:
        made = plan(analysis.fit if analysis.replicated else analysis.screen)
    except ScreenError as error:
        return str(error)
    names = made.table()["candidate"].tolist()
    return Retest(names, made.wells, made.batches, made.places, made.found_now, made.found_after)
