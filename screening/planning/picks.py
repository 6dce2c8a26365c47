"""The pick list: advance, retest or drop."""

from typing import Any

import numpy as np
import pandas as pd

from screening.errors import ScreenError
from screening.models.result import Fit
from screening.planning import reasons as why
from screening.planning.chances import WORTH_A_RETEST, Chances
from screening.planning.links import unbridged_leads
from screening.planning.places import line_advantage, place_advantage
from screening.planning.results import Picks
from screening.planning.wells import OwnWells, adjusted_readings, disputed
from screening.ranking.evidence import adjusted_table, raw_evidence
from screening.ranking.rank import flat_effects
from screening.screen.screen import Screen
from screening.settings.decision import FALSE_PICKS

# No pick is more likely false than true, however many sure ones could pay for it.
MOST_FALSE = 0.5
# Without replication, this many leaders are retested for each final pick.
RETESTS_PER_PLACE = 3


def pick(fit: Fit | Screen, **settings: Any) -> Picks:
    """Decide which candidates advance, which need a retest, and which to drop.

        p_false = p_tie + (1 - p_tie) P(gain <= margin)
        expected false picks = sum of p_false

    A pick is false if it does not beat the reference (the control, or else the median candidate) by the
    margin. Under `false_picks` the surest candidates advance while their mean `p_false` stays within it.
    Under `budget` those with the best expected effects do. If no candidate reaches the tolerated share by
    itself, none advances, under a budget too.

    Args:
        fit: From `fit`. For a screen without replication give the screen: its leaders are all retests.
        **settings: `budget`, `false_picks`, `margin` or `better`, in place of the screen's own.

    Example:
        >>> from screening import fit, simulate
        >>> len(pick(fit(simulate(seed=1).screen), budget=5).advance)
        5
        >>> pick(fit(simulate(candidate_sd=0, seed=1).screen), budget=5).stands_out
        False
    """
    if isinstance(fit, Screen):
        return _unreplicated(require_unreplicated(fit).with_settings(**settings))
    screen, chosen = fit.screen, fit.screen.settings.changed(**settings)
    effects, sign, threshold = flat_effects(fit), chosen.sign, chosen.threshold(screen.scale)
    gain = sign * effects.mean(axis=0, dtype=float)
    own, evidence = OwnWells.of(fit, gain, sign), raw_evidence(screen)
    leads = unbridged_leads(screen, own.mean)
    by_batch = leads[screen.index.first_batch]
    by_place = np.maximum(
        place_advantage(screen, own.mean - by_batch, own.error),
        line_advantage(screen, sign * adjusted_readings(fit) - leads[screen.index.batch]),
    )
    unearned = by_batch + by_place
    tolerated = chosen.false_picks or (None if chosen.budget else FALSE_PICKS)

    # An advantage may be merit after all, so it can turn a pick into a retest, but never into a drop.
    # As read, a lifted batch would pass for far hits and make ties of the others, so it is tested apart.
    as_read = Chances.of(fit, chosen, own, less=np.zeros(len(gain)), apart=by_batch > 0)
    without = Chances.of(fit, chosen, own, less=unearned) if unearned.any() else as_read
    p_false, earned = np.maximum(as_read.p_false, without.p_false), gain - unearned

    stands_out = bool(as_read.p_false.min() <= (tolerated or FALSE_PICKS))
    eligible = np.full(len(gain), p_false.min() <= (tolerated or FALSE_PICKS))
    likely = within_share(p_false, tolerated, eligible)
    shortlist = _best(earned, likely, chosen.budget)
    needed = threshold + 2 * own.well_error
    if shortlist.sum() < likely.sum():
        needed = np.maximum(needed, earned[likely & ~shortlist].max())
    doubts = {
        why.ONE_WELL: evidence["wells"] == 1,
        why.DISAGREE: own.disagree & (own.runner_up - unearned < needed),
        why.DISPUTED: disputed(fit, gain, sign, threshold),
        why.UNLINKED: ~evidence["linked"] & bool(screen.controls),
    }
    advance = within_share(p_false, tolerated, shortlist & ~np.any(list(doubts.values()), axis=0))
    in_running = shortlist | as_read.close | (without.close & (1 - as_read.p_false >= WORTH_A_RETEST))
    if not stands_out:
        in_running = _best(gain, in_running, chosen.places)
    # Of two wells either may be the bad one, and the model sides with the duller.
    split = (evidence["wells"] == 2) & own.striking(threshold + unearned) & (own.best - unearned > needed)
    in_running, doubts[why.DISAGREE] = in_running | split, doubts[why.DISAGREE] | (split & ~in_running)
    rules = {why.PICKED: advance} | {reason: in_running & holds for reason, holds in doubts.items()}
    rules |= {
        why.PLACED: in_running & (by_place > by_batch),
        why.LIFTED: in_running & (by_batch > 0),
        why.CLOSE: in_running,
        why.NO_ROOM: as_read.p_false <= (tolerated or FALSE_PICKS),
        why.OUTRANKED: 1 - as_read.p_false >= WORTH_A_RETEST,
    }
    columns = {"effect": sign * gain, "p_false": p_false, "p_tie": as_read.p_tie, "wells": evidence["wells"]}
    columns["advantage"] = unearned
    table = _table(screen.candidates, np.select(list(rules.values()), list(rules), why.UNLIKELY), columns)

    mean = effects @ advance.astype(effects.dtype) / advance.sum() if advance.any() else np.full(1, np.nan)
    lower, upper = np.quantile(mean, [(1 - chosen.interval) / 2, (1 + chosen.interval) / 2]).tolist()
    table = table.iloc[np.argsort(-gain, kind="stable")].reset_index(drop=True)
    false = float(p_false[advance].sum())
    return Picks(screen, chosen, tolerated, stands_out, false, float(mean.mean()), (lower, upper), table)


def within_share(p_false: np.ndarray, share: float | None, eligible: np.ndarray) -> np.ndarray:
    """The most of the `eligible`, surest first, whose mean `p_false` is at most `share`.

    Example:
        >>> within_share(np.array([0.3, 0.0, 0.15]), 0.1, np.ones(3, bool)).tolist()
        [False, True, True]
    """
    order = np.flatnonzero(eligible & (p_false <= MOST_FALSE))
    order = order[np.argsort(p_false[order], kind="stable")]
    kept = np.zeros(len(p_false), bool)
    kept[order] = np.cumsum(p_false[order]) <= (share or 1) * np.arange(1, len(order) + 1)
    return kept


def require_unreplicated(screen: Screen) -> Screen:
    if screen.design.replicated:
        raise ScreenError("This screen has replicates, so give its fit: `screening.fit(screen)`.")
    return screen


def _best(gain: np.ndarray, eligible: np.ndarray, budget: int | None) -> np.ndarray:
    order = np.argsort(-gain, kind="stable")
    kept = np.zeros(len(gain), bool)
    kept[order[eligible[order]][:budget]] = True
    return kept


def _table(candidates: pd.Index, reason: np.ndarray, columns: dict[str, Any]) -> pd.DataFrame:
    decided = {"candidate": candidates, "decision": pd.Index(reason).map(why.REASONS), "reason": reason}
    return pd.DataFrame(decided | columns)


def _unreplicated(screen: Screen) -> Picks:
    ranked, chosen = adjusted_table(screen), screen.settings
    leads = ranked["rank"].to_numpy() <= RETESTS_PER_PLACE * chosen.places
    reason = np.where(leads, np.where(ranked["wells"] == 1, why.ONE_WELL, why.CLOSE), why.UNREPEATED)
    columns = {"effect": ranked["effect"], "p_false": np.nan, "p_tie": np.nan, "wells": ranked["wells"]}
    table = _table(pd.Index(ranked["candidate"]), reason, columns | {"advantage": np.nan})
    return Picks(screen, chosen, None, False, 0.0, np.nan, (np.nan, np.nan), table)
