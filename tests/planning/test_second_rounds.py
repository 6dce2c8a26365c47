"""A retest holds the leaders alone. That must not be taken for a fault of its batch, nor hide a real one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import screening as sc
from screening.models.draws import Schedule
from screening.models.gibbs.engine import GibbsEngine
from screening.models.problem import Problem
from screening.planning.reasons import DISPUTED

CONTROLS = pd.Series({"Control": 0.0, "Positive": 2.5})
NOISE = 0.12


def two_rounds(
    truth, seed, batches=1, replicates=3, control_wells=3, crossed=False, gain=1.0, noisier=1.0, scale="log"
):
    """A screen, then a batch with its 25 leaders in triplicate, four other candidates and the controls."""
    rng, truth = np.random.default_rng(seed), pd.Series(truth).rename("c{}".format)
    level = pd.concat([truth, CONTROLS])

    def run(batch, replicate, names, gain=1.0, noise=NOISE):
        y = level[names].to_numpy() + rng.normal(0, 0.1) + rng.normal(0, noise, len(names))
        return pd.DataFrame({"candidate": names, "batch": batch, "replicate": replicate, "value": gain * y})

    parts = [truth.index] * batches if crossed else np.array_split(truth.index, batches)
    first = pd.concat(
        run(f"b{batch}", replicate, [*names, *CONTROLS.index.repeat(control_wells)])
        for batch, names in enumerate(parts)
        for replicate in range(replicates)
    )
    lead = first["value"] - first.groupby(["batch", "replicate"])["value"].transform("median")
    leaders = lead.groupby(first["candidate"]).mean()[truth.index].nlargest(25).index
    names = [*leaders.repeat(3), *truth.index[:4], *CONTROLS.index.repeat([5, 2])]
    table = pd.concat([first, run("retest", 0, names, gain, noisier * NOISE)], ignore_index=True)
    if scale == "log":
        table["value"] = np.exp(table["value"])
    return sc.read(table, control=CONTROLS.index.tolist(), scale=scale), truth


def spread(seed, count=90):
    return np.random.default_rng([seed, 1]).normal(0, 0.25, count)


def rare_hits(seed):
    return np.random.default_rng([seed, 1]).normal(0, 0.1, 640) + (np.arange(640) % 25 == 20)


def retest_width(screen):
    width = Problem.of(screen).noise.width
    return width[-1] / np.median(width[:-1])


@pytest.mark.parametrize("seed", range(8))
def test_every_chain_keeps_the_hits_that_a_retest_confirms(seed):
    screen, truth = two_rounds(rare_hits(seed), seed, batches=2, replicates=1, control_wells=32)
    problem, hits = Problem.of(screen), truth[screen.candidates].to_numpy() > 0.6
    effect = GibbsEngine(problem, Schedule(20, 1, 20), seed).sample().effect * problem.spread
    np.testing.assert_allclose(effect[..., hits].mean(axis=(1, 2)), 1, atol=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_the_noisy_dead_stay_dead_after_a_retest_of_the_living(seed):
    screen, truth = two_rounds(np.where(np.arange(120) % 5 == 4, spread(seed, 120), -5), seed)
    wells, dead = screen.wells, truth.index[truth == -5]
    scatter = np.random.default_rng(seed).lognormal(0, 0.9 * wells["candidate"].isin(dead))
    fit = sc.fit(screen.with_wells(wells.assign(value=wells["value"] * scatter)))
    table = sc.rank(fit).table().set_index("candidate").loc[truth.index]
    assert fit.converged and table["effect"][dead].median() == pytest.approx(-5, abs=0.3)
    control = fit.screen.index.cell_label == len(truth)
    assert np.ptp(fit.noise.level[control]) < 0.3
    assert np.ptp(fit.noise.batch) < 0.5


def failing_in_the_retest(screen, name, factor):
    wells = screen.wells
    failed = (wells["candidate"] == name) & (wells["batch"] == "retest")
    fit = sc.fit(screen.with_wells(wells.assign(value=wells["value"] * np.where(failed, factor, 1))))
    return sc.pick(fit).table().set_index("candidate")


def test_a_leader_that_is_dead_in_its_retest_does_not_advance():
    screen, truth = two_rounds(spread(1), 1)
    sound, failed = (failing_in_the_retest(screen, truth.idxmax(), factor) for factor in (1, 0.02))
    assert DISPUTED not in sound["reason"].tolist() and sound["decision"][truth.idxmax()] == "advance"
    assert failed.index[failed["reason"] == DISPUTED].tolist() == [truth.idxmax()]


def test_a_control_that_fails_in_the_retest_advances_no_duds():
    screen, truth = two_rounds(spread(2), 2)
    table = failing_in_the_retest(screen, "Control", 0.1)
    advanced = truth[table.index[table["decision"] == "advance"]]
    assert (advanced > -0.15).all() and truth.idxmax() in advanced


def test_a_retest_of_hits_leaves_z_prime_as_it_was():
    screen, _ = two_rounds(rare_hits(0), 0, batches=2, replicates=1, control_wells=32)
    first = screen.with_wells(screen.wells.query("batch != 'retest'"))
    before, after = (sc.check(one)["Control separation"] for one in (first, screen))
    assert after.verdict == "pass"
    assert after.evidence["screen_z_prime"][0] == pytest.approx(
        before.evidence["screen_z_prime"][0], abs=0.07
    )


@pytest.mark.parametrize("scale", ["log", "linear"])
@pytest.mark.parametrize("layout", [{}, dict(batches=3), dict(batches=3, crossed=True)], ids=str)
def test_a_retest_at_the_same_gain_has_the_usual_width(layout, scale):
    widths = [retest_width(two_rounds(spread(seed), seed, scale=scale, **layout)[0]) for seed in range(5)]
    assert widths == [1] * 5


@pytest.mark.parametrize("gain", [0.2, 5, 40])
@pytest.mark.parametrize("layout", [{}, dict(batches=3, crossed=True)], ids=str)
def test_another_gain_is_measured_on_the_linear_scale(layout, gain):
    screens = [two_rounds(spread(seed), seed, gain=gain, scale="linear", **layout)[0] for seed in range(5)]
    found = [retest_width(screen) for screen in screens]
    np.testing.assert_allclose(found, gain, rtol=0.35)
    assert np.mean(found) == pytest.approx(gain, rel=0.15)


def test_a_retest_that_is_only_noisier_keeps_its_width():
    screens = [two_rounds(3 * spread(seed), seed, noisier=2, scale="linear")[0] for seed in range(10)]
    assert sum(retest_width(screen) != 1 for screen in screens) <= 1


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([0.3, 1, 3]), st.floats(0.01, 100), st.floats(-100, 100))
def test_gains_do_not_depend_on_the_units(seed, gain, factor, offset):
    screen, _ = two_rounds(spread(seed), seed, gain=gain, scale="linear")
    other = screen.with_wells(screen.wells.assign(value=factor * screen.wells["value"] + offset))
    assert retest_width(other) == retest_width(screen)


def test_effects_keep_the_units_of_the_first_round():
    screen, truth = two_rounds(spread(0), 0, gain=5, scale="linear")
    fit = sc.fit(screen)
    table = sc.rank(fit).table().set_index("candidate").loc[truth.index]
    assert truth.between(table["lower"], table["upper"]).mean() > 0.85
    assert np.std(table["effect"] - truth) < NOISE / np.sqrt(3) * 1.1
    check = sc.check(screen, fit)["Width of the batches"]
    assert check.verdict == "warn" and "gain" in check.remedy
