"""The simulation study of one screen: how the simple rules and the model fare on screens like it."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from screening.analysis.pipeline import Analysis
from screening.analysis.results import candidate_table
from screening.models.rounds import in_a_retest
from screening.screen.screen import Screen
from screening.simulation.process import Process
from screening.simulation.rules import plate_medians, simple_rules
from screening.simulation.study import MODEL, Study, affordable_part, run_study

if TYPE_CHECKING:
    from screening.models.result import Fit

AS_FITTED, BETTER_LIBRARIES, BAD_WELLS = "Like this screen", "Libraries that differ", "A few bad wells"
BAD_SHARE = 0.02
LIBRARY_RANGE = 2.0
"""How far the last batch's library lies from the first's, in spreads of the candidates."""
_BAD_WELL_SPREADS = 5.0
_DRAWS_A_CHAIN = 150


def study(analysis: Analysis) -> Study | None:
    """Screens with this one's layout and sizes. None if a part that is small enough has no replication."""

    def compute() -> Study | None:
        seed = analysis.settings.seed
        layout = affordable_part(analysis.screen, seed)
        if not layout.design.replicated or len(layout.candidates) < 2:
            return None
        chosen = scenarios(layout, process_like(analysis.fit))
        return run_study(layout, chosen, _short_chains, seed=seed)

    return analysis.stage("study", compute)


def _short_chains(screen: Screen) -> np.ndarray:
    """Draws of the effects from a fixed, small amount of sampling: enough for a mean and a rough interval."""
    from screening.models.draws import Schedule
    from screening.models.gibbs.engine import GibbsEngine
    from screening.models.problem import Problem

    problem = Problem.of(screen)
    schedule = Schedule(kept=_DRAWS_A_CHAIN, thin=1, stride=_DRAWS_A_CHAIN)
    effect = GibbsEngine(problem, schedule, screen.settings.seed).sample().effect
    return problem.spread * effect.reshape(-1, effect.shape[-1])


def process_like(fit: Fit) -> Process:
    """A normal process in which each source has, on average, its variance in the fitted screen."""
    screen, index = fit.screen, fit.screen.index
    share = fit.shares.mean(("chain", "draw")).to_series()
    ranked = index.label < index.n_candidates
    baseline = fit.posterior["baseline"].mean(("chain", "draw")).to_numpy()[index.run]
    # Taken apart, since the leaders in a retest go with its batch, and the shares leave such covariance out.
    variance = share * (baseline[ranked].var() + (screen.y - baseline)[ranked].var())
    # A share counts each well, and so a retested leader many times.
    effects = fit.effects[0, :: 1 + fit.effects.sizes["draw"] // _DRAWS_A_CHAIN]

    def spread(*sources: str, levels: int = 0, groups: int = 0) -> float:
        # A few levels vary less about their groups' means than the process that they come from.
        widening = levels / (levels - groups) if levels > groups else 1
        return float(np.sqrt(variance.filter(sources).sum() * widening))

    return Process.checked(
        candidate_sd=float(np.sqrt(effects.var("candidate").mean())),
        batch_sd=spread("batch", levels=index.n_batches, groups=1),
        run_sd=spread("run", levels=index.n_runs, groups=index.n_batches),
        preparation_sd=spread("candidate:batch"),
        noise_sd=spread("noise"),
        edge_effect=float(fit.posterior["edge_effect"].mean()) if "edge_effect" in fit.posterior else 0.0,
    )


def scenarios(layout: Screen, process: Process) -> dict[str, Process]:
    chosen = {AS_FITTED: process}
    index = layout.index
    alone = np.bincount(index.cell_label)[index.cell_label] == 1
    if len(np.unique(index.cell_batch[alone & (index.cell_label < index.n_candidates)])) > 1:
        step = LIBRARY_RANGE * process.candidate_sd / (index.n_batches - 1)
        chosen[BETTER_LIBRARIES] = process.changed(library_step=step)
    size = process.bad_well_size if layout.scale == "log" else _BAD_WELL_SPREADS * float(layout.y.std())
    return chosen | {BAD_WELLS: process.changed(bad_wells=BAD_SHARE, bad_well_size=size)}


def top_group(top: int, candidates: int) -> int:
    """`top`, or half of the candidates where that is fewer: finding nearly all of them proves nothing."""
    return min(top, max(candidates // 2, 1))


def rule_summary(scores: pd.DataFrame) -> pd.DataFrame:
    """By scenario and rule: mean `error` and `found`, and a `verdict` on its error beside the model's.

    The verdict is "worse" or "better" where the mean paired difference exceeds two standard errors and a
    twentieth of the model's error, and otherwise "level".
    """
    model = scores[scores["rule"] == MODEL].set_index("trial")["error"]
    grouped = scores.assign(gap=scores["error"] - scores["trial"].map(model)).groupby(
        ["scenario", "rule"], sort=False
    )
    summary = grouped[["error", "found", "gap"]].mean()
    clear = np.maximum(2 * grouped["gap"].sem(), 0.05 * (summary["error"] - summary["gap"]))
    verdict = np.select([summary["gap"] > clear, summary["gap"] < -clear], ["worse", "better"], "level")
    return summary.drop(columns="gap").assign(verdict=verdict)


def rules_on_the_screen(analysis: Analysis) -> pd.DataFrame:
    """Each `rule` on the real readings: its `first` candidate, and the leaders `shared` with the model."""
    screen = analysis.screen
    top = top_group(analysis.settings.top, len(screen.candidates))
    leaders = candidate_table(analysis)["candidate"].head(top)
    rows = []
    for name, rule in simple_rules(screen).items():
        # The median of a retest plate is itself a leader.
        if rule is plate_medians and in_a_retest(screen).any():
            continue
        own = screen.candidates[np.argsort(-analysis.settings.sign * rule(screen), kind="stable")[:top]]
        rows.append((name, own[0], int(own.isin(leaders).sum())))
    return pd.DataFrame([*rows, (MODEL, leaders.iloc[0], top)], columns=["rule", "first", "shared"])
