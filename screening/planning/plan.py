"""The retest: which candidates to measure again, how often, and where."""

import math
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from screening.errors import ScreenError
from screening.models.result import Fit
from screening.planning import allocation
from screening.planning.beliefs import Beliefs
from screening.planning.picks import pick
from screening.planning.plates import USUAL_PLATE, Plates
from screening.planning.reasons import DISAGREE, LIFTED, UNCONFIRMED
from screening.planning.results import Plan
from screening.planning.wells import OwnWells
from screening.screen.screen import Screen
from screening.settings.settings import Settings

MOST_WELLS = 100_000
MOST_BATCHES = 3
# A further batch is a further day's work, so it must add this much to the improvement.
WORTH_A_BATCH = 1.05
WELLS_TO_CONFIRM = 2
# One high well of two is most often a stray, so such candidates must not crowd a small plan.
WELLS_FOR_A_LONG_SHOT = 20
_MOST_EACH = (16, 200)
_MOST_USUAL_PLATES = 40
_CONTENDERS = 1000


def plan(
    fit: Fit | Screen,
    wells: int | None = None,
    *,
    batches: int | None = None,
    plate: int | None = None,
    **settings: Any,
) -> Plan:
    """Spend more wells where they are expected to improve the final picks most.

    The final picks are the best `budget` candidates, or else the best `top`. Wells go to those near the cut
    whose means a retest could move far, given their noise and the spread of preparations. Leaders that rest
    on one well or on an unlinked batch get two at least. Wells that no candidate can use are left over.

    Args:
        fit: From `fit`. For a screen without replication give the screen: half of the spread among its
            readings is then taken for noise.
        wells: All the wells of the second round, with its controls, bridges and blanks. By default
            four for each final pick and each control, in whole plates of 96.
        batches: Separate preparations. By default the best of one to three.
        plate: Wells on a plate. By default the screen's own, or 96.
        **settings: `budget`, `top`, `margin`, `better` or `seed`, in place of the screen's own.

    Raises:
        ScreenError: The wells do not cover the controls and two candidates, or there is one candidate.

    Example:
        >>> from screening import fit, simulate
        >>> second = plan(fit(simulate(noise_sd=0.15, seed=1).screen), wells=60)
        >>> second.wells, second.found_after > second.found_now
        (60, True)
    """
    screen = fit if isinstance(fit, Screen) else fit.screen
    wells = usual_wells(screen, screen.settings.changed(**settings)) if wells is None else wells
    _require_a_retest(screen, wells, batches)
    picks = pick(fit, **settings)
    chosen = picks.settings
    places = min(chosen.places, len(screen.candidates) - 1)
    fitted = isinstance(fit, Fit)
    decided = picks.table().set_index("candidate").loc[screen.candidates]
    if isinstance(fit, Fit):
        known = Beliefs.of(fit, chosen.sign, places)
    else:
        known = Beliefs.assumed(fit, chosen.sign)
    rank = np.argsort(np.argsort(-known.gain, kind="stable")) + 1
    known = known.doubting(decided["advantage"].fillna(0).to_numpy())
    floor = chosen.threshold(screen.scale)
    # Where the control is out of everyone's reach, the plan still sorts out the best of the rest.
    if not fitted or (known.gain + 2 * known.sd).max() < floor:
        floor = -np.inf
    contested = allocation.expected_cut(known.gain, known.sd, places) < floor
    options = _plate_options(screen, wells, batches, plate, contested)

    unconfirmed = decided["reason"].isin(UNCONFIRMED).to_numpy() & (rank <= places)
    # One candidate from a batch that rests on its control bridges it, and so settles all the others.
    lifted = np.flatnonzero(decided["reason"] == LIFTED)
    by_batch = pd.Series(known.gain[lifted], lifted).groupby(screen.index.first_batch[lifted])
    unconfirmed[by_batch.idxmax()[by_batch.max().nlargest(places).index].to_numpy(int)] = True
    if isinstance(fit, Fit) and (split := (decided["reason"] == DISAGREE).to_numpy()).any():
        best_well = pd.Series(OwnWells.of(fit, known.gain, chosen.sign).best)
        unconfirmed[best_well[split].nlargest(min(places, wells // WELLS_FOR_A_LONG_SHOT)).index] = True
    least = WELLS_TO_CONFIRM * unconfirmed
    trials = [_try(known, plates, least, places, floor, chosen.seed) for plates in options]
    best = int(np.argmax([rise / WORTH_A_BATCH**n for n, (_, (rise, _, _)) in enumerate(trials)]))
    given, forecast = trials[best]

    columns = {
        "candidate": screen.candidates,
        "wells": given,
        "rank": rank,
        "effect": decided["effect"].to_numpy(),
        "sd": known.sd if fitted else np.nan,
        "why": np.where(
            unconfirmed,
            decided["reason"],
            np.where(rank <= places, "could lose its place", "could win a place"),
        ),
    }
    table = pd.DataFrame(columns)[given > 0].sort_values("rank", ignore_index=True)
    layout = options[best].lay_out(screen, given, chosen.seed)
    rise, now, after = forecast if fitted else (np.nan, np.nan, np.nan)
    return Plan(screen, chosen, places, bool(contested), options[best].size, rise, now, after, table, layout)


def usual_wells(screen: Screen, settings: Settings) -> int:
    """Four wells for each final pick and each control, in whole plates of 96."""
    wanted = 4 * (min(settings.places, len(screen.candidates)) + len(screen.controls))
    return USUAL_PLATE * min(math.ceil(wanted / USUAL_PLATE), _MOST_USUAL_PLATES)


def _require_a_retest(screen: Screen, wells: int, batches: int | None) -> None:
    if len(screen.candidates) < 2:
        raise ScreenError("There is one candidate, so no retest can change which goes on.")
    if not (isinstance(wells, Integral) and 1 <= wells <= MOST_WELLS):
        raise ScreenError(f"A retest cannot have {wells} wells. Give a whole number up to {MOST_WELLS:,}.")
    if batches is not None and not (isinstance(batches, Integral) and 1 <= batches <= wells):
        raise ScreenError(f"{wells:,} wells cannot make {batches} batches. Give from 1 to {wells:,}.")


def _plate_options(
    screen: Screen, wells: int, batches: int | None, plate: int | None, contested: bool
) -> list[Plates]:
    counts = [batches] if batches else range(1, MOST_BATCHES + 1)
    options = [Plates.of(screen, wells, count, plate, contested) for count in counts]
    if options[0].room < 2 * options[0].count:
        raise ScreenError(
            f"{wells:,} wells leave no room for candidates: each plate needs {len(options[0].shared)} for "
            "controls, bridges and blanks, and two more. Give more wells, fewer batches or a larger plate."
        )
    return [plates for plates in options if plates.room >= 2 * plates.count]


def _try(
    known: Beliefs, plates: Plates, least: np.ndarray, places: int, floor: float, seed: int
) -> tuple[np.ndarray, tuple[float, float, float]]:
    """Each candidate's wells on these plates, and the forecast for them."""
    cut = max(allocation.expected_cut(known.gain, known.sd, places), floor)
    promise = allocation.improvement(known.gain - cut, known.sd)
    promise[np.argsort(-known.gain, kind="stable")[: places + 1]] = promise[least > 0] = np.inf
    some = np.argsort(-promise, kind="stable")[: max(_CONTENDERS, plates.room, 4 * places)]
    gain, sd = known.gain[some], known.sd[some]
    most = np.clip(math.ceil(2 * plates.room / len(some)), *_MOST_EACH)
    variance = allocation.retest_variance(
        np.arange(most + 1), known.noise[some, None], known.preparation, plates.batches
    )
    moves = allocation.movement(sd[:, None], variance)
    wells = allocation.allocate(gain, moves, least[some], plates.room, places, floor)
    given = np.zeros(len(known.gain), int)
    given[some] = wells
    return given, allocation.foresee(gain, sd, moves[np.arange(len(some)), wells], places, floor, seed)
