"""The noise curve, on screens of the tutorial's size with a known slope."""

import numpy as np
import pandas as pd
import pytest

import screening as sc
from screening.models.gibbs.layout import HUB_SPAN, NONE, arrange
from screening.models.problem import Problem
from screening.planning.wells import Scatter


def profiles(**faults):
    return [Problem.of(sc.simulate(noise_sd=0.08, seed=seed, **faults).screen).noise for seed in range(40)]


@pytest.mark.parametrize("bad_wells", [0, 0.02])
@pytest.mark.parametrize("slope", [-0.4, 0.4])
def test_duplicates_show_a_slope(slope, bad_wells):
    found = profiles(noise_slope=slope, bad_wells=bad_wells)
    change = np.array([np.diff(np.log(noise.relative(np.array([-0.2, 0.2]))))[0] for noise in found])
    assert (change * slope > 0).mean() >= 0.8
    # The slope is in log noise for each candidate spread of 0.2. It is shrunk, so it may fall a little short.
    assert 0.7 < change.mean() / (2 * slope) < 1.1


@pytest.mark.parametrize("bad_wells", [0, 0.02])
def test_even_noise_seldom_gets_a_slope(bad_wells):
    assert np.mean([noise.follows_level for noise in profiles(bad_wells=bad_wells)]) <= 0.1


def test_a_label_that_the_sampler_keeps_as_a_node_never_follows():
    screen = sc.simulate(60, batches=HUB_SPAN + 2, crossovers=8, noise_sd=0.15, noise_slope=-0.8).screen
    wells, _, _ = arrange(Problem.of(screen))
    assert wells.follows.any() and (wells.hub != NONE).any()
    assert not wells.follows[wells.hub != NONE].any()


def test_noisy_bridges_may_have_erratic_preparations():
    """The dim candidates have four times the noise, and preparations to match or not."""

    def coupling(dim_preparation):
        rng, shape = np.random.default_rng(0), (80, 4, 3)
        label, batch, _ = np.indices(shape)
        dim = label < 30
        y = rng.normal(0, 0.2, (80, 1, 1)) - 3 * dim + rng.normal(0, np.where(dim, 0.2, 0.05))
        y += rng.normal(0, 1, (80, 4, 1)) * np.where(dim, dim_preparation, 0.1)
        table = pd.DataFrame({"candidate": label.ravel(), "batch": batch.ravel(), "value": np.exp(y).ravel()})
        return float(sc.fit(sc.read(table)).posterior["coupling"].mean())

    assert coupling(0.1) < 0.2 and coupling(0.4) > 0.8


@pytest.mark.parametrize("dead", [15, 45])
def test_a_constant_cv_is_followed_beside_dead_wells_on_the_linear_scale(dead):
    rng = np.random.default_rng(dead)
    truth = np.r_[np.zeros(dead), 1000 * rng.lognormal(0, 0.3, 85 - dead), np.full(5, 2000), np.full(3, 1000)]
    names = np.r_[np.arange(90).astype(str), ["Control"] * 3]
    sd = np.hypot(10, 0.15 * truth)
    table = pd.DataFrame({"candidate": np.tile(names, 3), "value": rng.normal(truth, sd, (3, 93)).ravel()})
    fit = sc.fit(sc.read(table, control="Control", scale="linear"))
    noise = pd.Series(Scatter.of(fit).well_sd[:90], fit.screen.candidates)[names[:90]]
    assert np.abs(np.log(noise / sd[:90]))[dead:].max() < np.log(1.8)
    assert set(names[85:90]) <= set(sc.pick(fit).advance)


def test_a_detection_limit_that_most_wells_share_is_no_rounding_step():
    value = np.random.default_rng(0).lognormal(7, 0.15, 270).round(1).astype(str)
    value[np.arange(270) % 90 < 60] = "<50"
    fit = sc.fit(sc.read(pd.DataFrame({"candidate": np.tile(np.arange(90), 3).astype(str), "value": value})))
    assert Scatter.of(fit).well_sd.mean() == pytest.approx(0.15, rel=0.25)


def test_too_few_repeats_within_the_range_are_named_as_the_cause():
    table = pd.DataFrame({"candidate": list("aabbcc"), "value": [0, 0, 0, 3, 9, 0]})
    with pytest.raises(sc.ScreenError, match="4 of the 6 readings are zero or out of the reader's range"):
        sc.fit(sc.read(table))
