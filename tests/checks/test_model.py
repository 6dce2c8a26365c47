"""The findings that need a fit."""

from dataclasses import replace

import numpy as np
import pytest

import screening as sc


def checked(screen):
    return sc.check(screen, sc.fit(screen))


@pytest.fixture(scope="module")
def clean():
    return sc.fit(sc.simulate(plate=48, shuffle=True).screen)


def test_a_clean_screen_passes_and_gains_the_models_residuals(clean):
    checks = sc.check(clean.screen, clean)
    assert len(checks) == len(sc.check(clean.screen)) + 7
    assert not checks.warnings + checks.failures
    assert checks.wells["model_residual"].corr(checks.wells["residual"]) > 0.6


def test_chains_that_disagree_fail(clean):
    stuck = replace(clean, convergence=clean.convergence.assign(rhat=1.2, passed=False))
    assert sc.check(clean.screen, stuck)["Convergence"].verdict == "fail"


def test_a_fit_of_another_screen_is_refused(clean):
    with pytest.raises(sc.ScreenError, match="other readings"):
        sc.check(sc.simulate().screen, clean)


def test_pure_noise_has_no_biology():
    assert (
        checked(sc.simulate(600, candidate_sd=0, replicates=3).screen)["Share of biology"].verdict == "fail"
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_small_screen_of_pure_noise_does_not_pass(seed):
    assert checked(sc.simulate(candidate_sd=0, seed=seed).screen)["Share of biology"].verdict == "warn"


def test_the_spoiled_wells_head_those_set_aside():
    simulation = sc.simulate(replicates=4, bad_wells=0.03)
    found = checked(simulation.screen)["Wells the model set aside"]
    assert found.verdict == "warn"
    spoiled = set(simulation.bad_wells.nonzero()[0])
    assert set(found.evidence.index[: len(spoiled)]) == spoiled
    assert len(found.evidence) < 2 * len(spoiled)


@pytest.mark.parametrize(("noise", "verdict"), [("constant", "warn"), ("auto", "pass")])
def test_the_predictive_check_sees_noise_that_the_model_ignores(noise, verdict):
    screen = sc.simulate(300, replicates=3, noise_slope=0.6).screen.with_settings(noise=noise)
    assert checked(screen)["Predictive check"].verdict == verdict


def test_a_large_edge_is_reported_at_its_size():
    found = checked(sc.simulate(273, plate=96, shuffle=True, edge_effect=0.4).screen)["Position in the model"]
    assert found.verdict == "warn"
    assert found.evidence["mean"][0] == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("label", ["Crossover_1", "Control"])
def test_a_spoiled_preparation_is_named(label):
    table = sc.simulate(seed=1).table
    assert checked(sc.read(table, control="Control"))["Preparations the model set aside"].verdict == "pass"
    table.loc[(table["Protein"] == label) & (table["Experiment"] == "Exp_2"), "Fluorescence"] /= 10
    found = checked(sc.read(table, control="Control"))["Preparations the model set aside"]
    assert found.verdict == "warn" and found.evidence[["candidate", "batch"]].values.tolist() == [
        [label, "Exp_2"]
    ]
    assert found.evidence["residual"][0] == pytest.approx(-np.log(10), abs=0.2)
