"""A simulation study: screens with a real screen's layout and known truth, scored under several rules."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from screening.progress import progress_bar
from screening.screen.screen import Screen
from screening.simulation.process import Process
from screening.simulation.rules import simple_rules
from screening.simulation.simulate import simulate_like

MODEL = "The model"
MOST_WELLS, MOST_BATCHES = 1200, 8
"""A larger screen is cut down to this, so that the study costs the same at any size."""
SCREENS = 8
_SURE_TO_KEEP = 6


@dataclass(frozen=True, eq=False)
class Trial:
    """One simulated screen. Each array has shape (candidates,).

    Attributes:
        estimates: The effects under each rule, and under `MODEL`.
        below: The share of the model's draws that lie below each true effect.
    """

    scenario: str
    truth: np.ndarray
    estimates: dict[str, np.ndarray]
    below: np.ndarray


@dataclass(frozen=True, eq=False)
class Study:
    """The trials of each scenario. No decision setting enters them, only their scores.

    Attributes:
        layout: The wells that were simulated: the screen's own, or a part of them.
        scenarios: The process behind each scenario.
    """

    layout: Screen
    scenarios: dict[str, Process]
    trials: tuple[Trial, ...]

    def scores(self, top: int, sign: int = 1) -> pd.DataFrame:
        """A row for each `scenario`, `trial` and `rule`.

        `error` is the standard deviation of estimate - truth over the candidates, so an error that they all
        share, which changes no order, does not count. `found` is how many of the true `top` the rule names.
        """

        def best(effects: np.ndarray) -> np.ndarray:
            return np.argsort(-sign * effects, kind="stable")[:top]

        rows = [
            (t.scenario, number, rule, np.std(guess - t.truth), np.isin(best(guess), best(t.truth)).sum())
            for number, t in enumerate(self.trials)
            for rule, guess in t.estimates.items()
        ]
        return pd.DataFrame(rows, columns=["scenario", "trial", "rule", "error", "found"])

    def coverage(self, interval: float) -> pd.DataFrame:
        """A row for each trial: its `scenario`, and the share of true effects `covered` by the model."""
        rows = [(t.scenario, np.mean(np.abs(t.below - 0.5) <= interval / 2)) for t in self.trials]
        return pd.DataFrame(rows, columns=["scenario", "covered"])


def run_study(
    layout: Screen,
    scenarios: Mapping[str, Process],
    posterior: Callable[[Screen], np.ndarray],
    screens: int = SCREENS,
    seed: int = 0,
) -> Study:
    """Simulate `screens` screens for each scenario, and estimate their effects in every way.

    The scenarios share their random numbers, so that they differ only where their processes do.

    Args:
        layout: The wells to simulate. See `affordable_part`.
        scenarios: Processes by name.
        posterior: Gives the model's draws for a screen, with shape (draws, candidates).
        screens: Trials of each scenario.
        seed: The same seed gives the same study.
    """

    def trial(scenario: str, number: int) -> Trial:
        simulation = simulate_like(layout, scenarios[scenario], np.random.default_rng([seed, number]))
        truth, draws = simulation.truth.to_numpy(), posterior(simulation.screen)
        estimates = {name: rule(simulation.screen) for name, rule in simple_rules(layout).items()}
        return Trial(scenario, truth, estimates | {MODEL: draws.mean(axis=0)}, (draws < truth).mean(axis=0))

    jobs = [delayed(trial)(scenario, number) for scenario in scenarios for number in range(screens)]
    trials = []
    with progress_bar("Simulating screens like this one", len(jobs)) as advance:
        # Each fit has its own threads, so trials take turns unless `joblib.parallel_config` says not to.
        for finished in Parallel(return_as="generator")(jobs):
            trials.append(finished)
            advance(1)
    return Study(layout, dict(scenarios), tuple(trials))


def affordable_part(screen: Screen, seed: int = 0) -> Screen:
    """The screen itself or, if it is large, its controls and some random candidates in a few batches.

    The batches that hold the most repeated wells are kept, and so are a few bridges and repeated candidates.

    Example:
        >>> from screening import simulate
        >>> affordable_part(simulate(5000, batches=20).screen)
        <Screen: 1,200 wells, 564 candidates, 8 batches, control 'Control', log scale>
    """
    index = screen.index
    if len(screen.wells) <= MOST_WELLS:
        return screen
    has_control = np.bincount(index.batch, index.label == index.n_candidates) > 0
    repeats = np.bincount(index.batch, np.bincount(index.label)[index.label] > 1)
    inside = np.isin(index.batch, np.lexsort((-repeats, ~has_control))[:MOST_BATCHES])
    wells = np.bincount(index.label[inside], minlength=index.n_labels)
    turn = 1 + np.random.default_rng(seed).random(index.n_labels)
    for precious in (screen.design.bridges, np.arange(index.n_candidates)):
        turn[precious[wells[precious] > 1][:_SURE_TO_KEEP]] -= 1
    order = np.argsort(turn[: index.n_candidates])
    order = order[wells[order] > 0]
    room = max(MOST_WELLS - int(wells[index.n_candidates :].sum()), MOST_WELLS // 2)
    kept = order[: max(np.searchsorted(np.cumsum(wells[order]), room, "right"), _SURE_TO_KEEP)]
    part = screen.wells[inside & (np.isin(index.label, kept) | (index.label >= index.n_candidates))]
    present = set(part["candidate"])
    controls = tuple(control for control in screen.controls if control in present)
    readings = replace(screen.readings, wells=part.drop(columns="y"))
    # A part has too few plates to earn the position term by itself.
    position = "on" if "position" in screen.design.terms else "off"
    return Screen.from_readings(
        readings, screen.settings.changed(control=controls, position=position), screen.scale
    )
