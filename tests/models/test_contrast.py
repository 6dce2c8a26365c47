import numpy as np
import pytest

import screening as sc
from screening.models.prediction import well_table
from screening.models.problem import Problem


def with_first_run(simulation, flatter=0.0, noise=0.0):
    screen = simulation.screen
    truth = np.r_[simulation.truth, 0][screen.index.label]
    change = np.random.default_rng(0).normal(-flatter * truth, noise) * (screen.index.run == 0)
    return screen.with_wells(screen.wells.assign(value=screen.wells["value"] * np.exp(change)))


def test_a_flat_run_is_measured_and_is_not_noise():
    simulation = sc.simulate(600, replicates=3, missing=0.1, seed=1)
    fit = sc.fit(with_first_run(simulation, flatter=0.4))
    widths = np.array([0.6, 1, 1, *[1] * 6]) / np.repeat([2.6 / 3, 1, 1], 3)
    np.testing.assert_allclose(1 + fit.noise.contrast, widths, atol=0.06)
    assert fit.variance_table().set_index("source").loc["noise", "scale"] == pytest.approx(0.05, rel=0.1)
    flat = well_table(fit)[fit.screen.index.run == 0]
    assert abs(flat["residual"].corr(flat["fitted"])) < 0.25


@pytest.mark.parametrize(("candidates", "least"), [(94, 0.6), (600, 0.85)])
def test_the_noise_curve_does_not_hide_a_flat_run(candidates, least):
    simulations = [sc.simulate(candidates, replicates=3, missing=0.1, seed=seed) for seed in range(12)]
    found = np.array([Problem.of(with_first_run(one, 0.4)).noise.contrast[0] for one in simulations])
    assert (found < 0).all()
    assert least < found.mean() / (0.6 / (2.6 / 3) - 1) < 1.05


def test_a_saved_fit_keeps_its_contrasts(tmp_path):
    fit = sc.fit(with_first_run(sc.simulate(replicates=3, seed=1), flatter=0.5))
    sc.save_fit(fit, tmp_path / "fit.nc")
    assert fit.noise.contrast[0] < -0.2
    np.testing.assert_array_equal(sc.load_fit(tmp_path / "fit.nc").noise.contrast, fit.noise.contrast)


@pytest.mark.parametrize("noise", [0, 0.2])
@pytest.mark.parametrize("process", [{}, dict(candidate_sd=0), dict(bad_wells=0.03), dict(hits=0.05)])
def test_noise_does_not_pass_for_contrast(process, noise):
    screens = [with_first_run(sc.simulate(replicates=3, seed=seed, **process), 0, noise) for seed in range(8)]
    assert sum(Problem.of(screen).contrast.any() for screen in screens) <= 1


@pytest.mark.parametrize(("replicates", "noise"), [(2, "auto"), (3, "constant")])
def test_two_runs_or_the_setting_leave_contrast_alone(replicates, noise):
    screen = with_first_run(sc.simulate(300, replicates=replicates), flatter=0.5)
    assert not Problem.of(screen.with_settings(noise=noise)).contrast.any()
