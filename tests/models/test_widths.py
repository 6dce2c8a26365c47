"""Screens in which every batch holds the same candidates, and one batch shows less of their differences."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import screening as sc
from screening.analysis.decomposition import protocol_errors
from screening.models.prediction import expected_readings, predict
from screening.models.problem import Problem
from screening.planning.beliefs import guess_from
from screening.report.chapters.methods import paragraph

ROLES = ["candidate", "value", "batch", "replicate"]


def crossed(widths, seed=0, candidates=30, replicates=3, noise=(0.08,), **process):
    """A screen whose batches show these multiples of the true effects, and those effects."""
    simulation = sc.simulate(
        1,
        crossovers=candidates,
        batches=len(widths),
        replicates=replicates,
        seed=seed,
        noise_sd=0,
        **process,
    )
    screen = simulation.screen
    shared = screen.index.n_batches * replicates == np.bincount(screen.index.label)
    truth, batch = np.r_[simulation.truth, 0][screen.index.label], screen.index.batch
    scatter = np.random.default_rng(seed).normal(0, np.resize(noise, len(widths))[batch])
    change = (np.array(widths)[batch] - 1) * truth + scatter
    wells = screen.wells.assign(value=screen.wells["value"] * np.exp(change))
    return screen.with_wells(wells[shared[screen.index.label]]), simulation.truth.to_numpy()[shared[:-1]]


def widths_of(screen):
    return Problem.of(screen).noise.width


def error_of(screen, truth, **settings):
    return np.std(sc.fit(screen, **settings).effects.mean(("chain", "draw")).to_numpy() - truth)


@pytest.mark.parametrize("widths", [(0.3, 1, 1), (1, 2, 1), (0.3, 1, 2), (1, 1, 0.5, 1, 0.3)])
def test_widths_are_recovered(widths):
    found = [widths_of(crossed(widths, seed, candidates=60)[0]) for seed in range(10)]
    np.testing.assert_allclose(np.mean(found, axis=0), widths, rtol=0.1)


def test_one_far_and_noisy_candidate_makes_no_width():
    found = []
    for seed in range(20):
        screen, _ = crossed((1, 1, 1), seed, candidates=7, candidate_sd=0.1)
        wells, far = screen.wells, screen.index.label == 0
        luck = np.random.default_rng(seed).lognormal(-5, 1, 3)[screen.index.batch]
        found.append(
            widths_of(screen.with_wells(wells.assign(value=wells["value"] * np.where(far, luck, 1))))
        )
    assert (np.ptp(found, axis=1) > 0).sum() <= 1


def test_two_batches_give_a_cautious_ratio():
    found = np.array([widths_of(crossed((0.3, 1), seed, noise=(0.024, 0.08))[0]) for seed in range(10)])
    assert 0.3 <= np.mean(found[:, 0] / found[:, 1]) < 0.4


@pytest.mark.parametrize(
    "options",
    [
        {},
        dict(candidate_sd=0),
        dict(hits=0.1),
        dict(bad_wells=0.03),
        dict(preparation_sd=0.15),
        dict(noise=(0.3, 0.05, 0.05)),
    ],
    ids=str,
)
@pytest.mark.parametrize("batches", [2, 3])
def test_equal_batches_seldom_get_widths(batches, options):
    screens = [crossed([1] * batches, seed, **options)[0] for seed in range(20)]
    assert sum(np.ptp(widths_of(screen)) > 0 for screen in screens) <= 1


def test_a_retest_of_the_leaders_is_not_narrow():
    for seed in range(10):
        screen, _ = crossed((1, 1, 1), seed, candidates=90, noise=(0.2,))
        first = screen.wells[screen.index.batch == 0]
        leaders = first.groupby("candidate")["y"].mean().nlargest(20).index
        kept = (screen.index.batch == 0) | screen.wells["candidate"].isin([*leaders, "Control"])
        assert widths_of(screen.with_wells(screen.wells[kept])).tolist() == [1, 1, 1]


@pytest.mark.parametrize(("widths", "noise"), [((0.2, 1, 1), (0.016, 0.08, 0.08)), ((0, 1, 1), (0.08,))])
def test_a_narrow_or_dead_batch_does_no_more_harm_than_its_loss(widths, noise):
    cases = [crossed(widths, seed, noise=noise) for seed in range(4)]
    kept = [error_of(screen, truth) for screen, truth in cases]
    lost = [
        error_of(screen.with_wells(screen.wells[screen.index.batch > 0]), truth) for screen, truth in cases
    ]
    assert np.mean(kept) < 1.15 * np.mean(lost)


def test_a_dead_batch_leaves_the_picks():
    screen, truth = crossed((0, 1, 1), candidates=40)
    advance = screen.candidates.isin(sc.pick(sc.fit(screen)).advance)
    assert advance[truth > 0.2].all() and not advance[truth < -0.05].any()


def test_predictions_are_of_readings_as_they_were_read(tmp_path):
    screen, _ = crossed((0.2, 1, 1), candidates=60, noise=(0.016, 0.08, 0.08))
    held = screen.wells[screen.index.run == 0].iloc[::2]
    sc.save_fit(sc.fit(screen.with_wells(screen.wells.drop(held.index))), tmp_path / "fit.nc")
    fit = sc.load_fit(tmp_path / "fit.nc")
    assert np.sqrt(np.mean((expected_readings(fit, held).mean(axis=0) - held["y"]) ** 2)) < 0.025
    lower, upper = np.quantile(predict(fit, held), [0.025, 0.975], axis=0)
    assert np.median(upper - lower) == pytest.approx(3.92 * 0.016, rel=0.45)


@pytest.mark.parametrize(
    ("widths", "noise"),
    [((1, 0.2, 1), (0.08, 0.016, 0.08)), ((1, 0.2, 1), (0.08,)), ((1, 3, 1), (0.08, 0.24, 0.08))],
)
def test_plans_and_advice_take_the_noise_of_a_usual_batch(widths, noise):
    screen, _ = crossed(widths, candidates=100, noise=noise)
    analysis = sc.analyze(screen.wells[ROLES], control="Control")
    assert guess_from(analysis.fit).noise_sd == pytest.approx(0.08, rel=0.15)
    errors = protocol_errors(analysis) ** 2
    assert np.sqrt(2 * (errors["now"] - errors["wells"])) == pytest.approx(0.08 / np.sqrt(9), rel=0.15)


@pytest.mark.parametrize(("narrowest", "verdict"), [(1, "pass"), (0.65, "pass"), (0.2, "warn")])
def test_the_check_and_the_methods_tell_of_a_narrow_batch(narrowest, verdict):
    analysis = sc.analyze(crossed((1, narrowest, 1), candidates=60)[0].wells[ROLES], control="Control")
    check = analysis.checks["Width of the batches"]
    assert check.verdict == verdict
    assert (analysis.screen.batches[1] in check.finding) == (narrowest < 1)
    assert ("rescaled to one width" in paragraph(analysis)) == (narrowest < 1)


def test_the_check_is_skipped_where_batches_hold_different_candidates():
    assert sc.analyze(sc.simulate().table).checks["Width of the batches"].verdict == "skipped"


def test_the_setting_leaves_widths_alone():
    assert widths_of(crossed((0.2, 1, 1))[0].with_settings(noise="constant")).tolist() == [1, 1, 1]


@given(st.integers(0, 100), st.floats(0.01, 100), st.permutations("abc"))
def test_units_names_and_order_leave_the_widths(seed, unit, names):
    screen, _ = crossed((0.3, 1, 1), seed)
    table = pd.DataFrame(
        {
            "candidate": screen.wells["candidate"].astype(str),
            "value": screen.wells["value"] * unit,
            "batch": np.array(names)[screen.index.batch],
            "replicate": screen.wells["replicate"],
        }
    )
    changed = sc.read(table.sample(frac=1, random_state=seed), control="Control")
    by_name = pd.Series(widths_of(changed), changed.batches)
    np.testing.assert_allclose(by_name[names], widths_of(screen), atol=2e-4)
