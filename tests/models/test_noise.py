"""The noise curve, on screens of the tutorial's size with a known slope."""

import numpy as np
import pytest

import screening as sc
from screening.models.problem import Problem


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
