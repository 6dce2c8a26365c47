import arviz_stats as az
import numpy as np
import pandas as pd
import pytest

import screening as sc
from screening.models.problem import Problem
from screening.models.pymc_engine import NutpieEngine

pytestmark = pytest.mark.slow


def assert_within_monte_carlo_error(screen):
    fits = sc.fit(screen), sc.fit(screen, engine="pymc")
    assert fits[0].converged and fits[1].converged
    for name in "effect", "shares":
        draws = [fit.posterior[name].astype(float) for fit in fits]
        for statistic in "mean", "sd":
            first, second = (getattr(d, statistic.replace("sd", "std"))(("chain", "draw")) for d in draws)
            error = np.hypot(*(az.mcse(d, method=statistic) for d in draws))
            assert float(abs((first - second) / error).max()) < 4.5, (name, statistic)


class LongRun(NutpieEngine):
    """Starts at twice the engine's longest run, in which R-hat passes or fails by the luck of rounding."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._thin = 2**self.rounds


def test_on_a_simulated_screen_with_every_term_and_a_censored_well(monkeypatch):
    # So small a screen shows no contrast or width of its own.
    monkeypatch.setattr("screening.models.problem.run_contrasts", lambda *_: np.tile([0.3, 0, -0.3], 3))
    monkeypatch.setattr("screening.models.problem.batch_widths", lambda *_: np.array([0.7, 1, 1]))
    monkeypatch.setattr("screening.models.pymc_engine.NutpieEngine", LongRun)
    process = dict(edge_effect=0.1, preparation_sd=0.05, noise_sd=0.12, noise_slope=-0.8)
    table = sc.simulate(45, replicates=3, plate=24, shuffle=True, **process).table
    lowest = table["Fluorescence"].idxmin()
    table.loc[lowest, "Fluorescence"] = 0
    screen = sc.read(pd.DataFrame(table), control="Control")
    assert len(screen.design.terms) == 6 and screen.wells["censored"].sum() == -1
    problem = Problem.of(screen)
    assert problem.followers.label.any() and problem.contrast.any() and problem.coupled
    assert_within_monte_carlo_error(screen)


def test_with_normal_tails_one_term_and_no_control():
    screen = sc.simulate(12, batches=1, replicates=3, crossovers=0, control_wells=0, run_sd=0).table
    screen = sc.read(screen[["Protein", "Fluorescence"]], tails="normal")
    assert screen.design.terms == ("candidate",)
    assert_within_monte_carlo_error(screen)


def test_on_biofilm(real_screen):
    assert_within_monte_carlo_error(real_screen("biofilm.csv"))
