"""Contrasts, their shrinkage and the held-out test, against dense algebra and known truth."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import screening as sc
from screening.shrinkage.holdout import holdout
from screening.shrinkage.screen import shrink_screen

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def covered(table, truth):
    return ((table["lower"] <= truth.to_numpy()) & (truth.to_numpy() <= table["upper"])).mean()


def rmse(estimate, truth):
    return np.sqrt(np.mean((estimate - truth) ** 2))


def test_estimates_and_their_whole_covariance_match_dense_least_squares():
    screen = sc.simulate(24, replicates=3, missing=0.15, preparation_sd=0.1, seed=3).screen
    result, index = sc.contrasts(screen), screen.index
    assert result.preparation_sd > 0
    design = np.c_[np.eye(index.n_labels)[index.label, :-1], np.eye(index.n_runs)[index.run]]
    errors = np.diag(result.noise.variance[index.label])
    errors += result.preparation_sd**2 * (index.cell[:, None] == index.cell)
    covariance = np.linalg.inv(design.T @ np.linalg.solve(errors, design))[: index.n_candidates]
    assert_allclose(result.estimate, covariance @ design.T @ np.linalg.solve(errors, screen.y), atol=1e-9)
    ours = np.diag(result.own_se**2) + result.loadings @ result.shared_covariance @ result.loadings.T
    assert_allclose(ours, covariance[:, : index.n_candidates], atol=1e-10)


@pytest.mark.parametrize(
    "design",
    [
        {"preparation_sd": 0.15, "crossovers": 10},
        {"replicates": 1, "crossovers": 10, "noise_sd": 0.2},
        {"control_wells": 0, "crossovers": 10, "preparation_sd": 0.1, "noise_sd": 0.1},
        {"batches": 10, "crossovers": 0, "noise_sd": 0.2, "hits": 0.03, "library_step": 0.05},
    ],
    ids=["preparations", "one well each", "no control", "only the control links"],
)
def test_intervals_cover_and_shrinking_helps(design):
    rows = []
    for seed in range(30):
        simulated = sc.simulate(**{"batches": 5} | design, seed=seed)
        raw, truth = sc.contrasts(simulated.screen), simulated.truth
        shrunk = shrink_screen(raw)
        rows.append(
            [
                covered(raw.table(), truth),
                covered(shrunk.table(), truth),
                rmse(shrunk.mean, truth) / rmse(raw.estimate, truth),
            ]
        )
    raw_coverage, shrunk_coverage, error_ratio = np.mean(rows, axis=0)
    assert 0.92 < raw_coverage < 0.98
    assert 0.92 < shrunk_coverage < 0.98
    assert error_ratio < 0.98


def test_one_poor_control_well_does_not_make_a_plate_of_hits():
    screen = sc.simulate(600, batches=20, crossovers=0, candidate_sd=0, noise_sd=0.2).screen
    raw = sc.contrasts(screen)
    shrunk = shrink_screen(raw)
    assert shrunk.summary().startswith("Nothing stands out")
    assert shrunk.mean.std() < 0.3 * raw.estimate.std()
    assert_allclose(shrunk.estimate, raw.estimate)


def test_unlinked_batches_stay_wide_and_linked_ones_do_not():
    screen = sc.simulate(crossovers=0).screen
    wells = screen.wells.query("candidate != 'Control' or batch != 'Exp_3'")
    result = sc.contrasts(screen.with_wells(wells))
    assert result.se[60:].min() > screen.y.std() > 3 * result.se[:60].max()
    assert "no shared label" in result.summary()


def test_with_nothing_measured_twice_there_are_estimates_and_no_errors():
    table = pd.DataFrame({"name": ["WT", "a", "b", "c"], "signal": [10, 20, 5, 10]})
    screen = sc.read(table, candidate="name", value="signal", control="WT")
    result = sc.contrasts(screen).table()
    assert_allclose(result["estimate"], np.log([2, 0.5, 1]), atol=1e-12)
    assert result[["se", "lower", "p"]].isna().all(axis=None)
    with pytest.raises(sc.ScreenError, match="Measure some twice"):
        shrink_screen(screen)


def test_censored_wells_are_bounds_and_not_readings():
    simulated = sc.simulate(300, replicates=4, noise_sd=0.15, candidate_sd=0.3, batch_sd=0.1, control_wells=8)
    wells, top = simulated.screen.wells, simulated.screen.wells["value"].quantile(0.75)
    clipped = wells.assign(value=wells["value"].clip(upper=top))
    result = sc.contrasts(simulated.screen.with_wells(clipped.assign(censored=(wells["value"] > top) * 1)))
    naive, uncensored = (sc.contrasts(simulated.screen.with_wells(other)) for other in (clipped, wells))
    share = np.bincount(simulated.screen.index.label, wells["value"] > top)[:-1] / result.wells
    partly = (share > 0) & (share < 1)
    bias, naive_bias = ((fit.estimate - uncensored.estimate)[partly].mean() for fit in (result, naive))
    assert abs(bias) < min(0.02, abs(naive_bias) / 2)
    assert np.sqrt(np.median(result.noise.variance)) == pytest.approx(0.15, rel=0.1)
    assert (result.bound == (share == 1)).all()
    assert np.isinf(result.table()["upper"][share == 1]).all()


@pytest.mark.parametrize("replicates", [1, 2])
def test_an_erratic_dead_control_does_not_set_the_candidates_errors(replicates):
    screen = sc.simulate(200, batches=10, replicates=replicates, crossovers=1, candidate_sd=0.05).screen
    dead = np.exp(np.random.default_rng(0).normal(-3, 1, 10))[screen.index.batch]
    wells = screen.wells.assign(
        value=screen.wells["value"] * np.where(screen.wells["candidate"] == "Crossover_1", dead, 1)
    )
    result = sc.contrasts(screen.with_wells(wells).with_settings(control=["Control", "Crossover_1"]))
    assert result.preparation_sd < 0.08
    assert result.own_se.max() < 0.1


def test_position_is_taken_out_where_candidates_move():
    simulated = sc.simulate(200, replicates=3, plate=96, shuffle=True, edge_effect=0.4)
    assert np.std(sc.contrasts(simulated.screen).estimate - simulated.truth) < 0.05


def test_a_bad_well_widens_its_own_candidate_only():
    simulated = sc.simulate(300, bad_wells=0.01, seed=2)
    spoiled = np.bincount(simulated.screen.index.label, simulated.bad_wells)[:-1] > 0
    result = sc.contrasts(simulated.screen)
    assert result.own_se[spoiled & (result.wells == 2)].min() > 5 * np.median(result.own_se)
    assert np.median(result.own_se) < 0.05


def test_holdout_sees_when_shrinking_helps_and_when_it_cannot():
    noisy = holdout(sc.simulate(300, noise_sd=0.3, replicates=3, control_wells=4).screen)
    assert noisy.unit == "run"
    assert noisy.table().set_index("score").loc["squared error", "better"] == "shrunk"
    precise = holdout(sc.simulate(300, noise_sd=0.002).screen).table().set_index("score")
    assert (precise.loc[["rank correlation", "sign agreement"], ["raw", "shrunk"]] > 0.97).all(axis=None)


def test_holdout_predictions_do_not_see_the_held_out_wells():
    screen = sc.simulate(60, replicates=3, noise_sd=0.2).screen
    first = (screen.wells["replicate"] == "Rep_1") & (screen.wells["candidate"] == "Protein_1")
    changed = screen.with_wells(screen.wells.assign(value=screen.wells["value"] * np.where(first, 50, 1)))
    before, after = (holdout(one).predictions.query("fold == 1") for one in (screen, changed))
    assert_allclose(after[["raw", "shrunk"]], before[["raw", "shrunk"]])
    assert (after["held_out"] - before["held_out"]).max() > 3


def test_holdout_takes_single_wells_where_there_are_no_runs():
    table = sc.simulate(batches=1, replicates=3, run_sd=0).table[["Protein", "Fluorescence"]]
    result = holdout(sc.read(table, candidate="Protein", value="Fluorescence", control="Control"))
    assert (result.unit, len(result.predictions)) == ("well", 3 * 94)


def test_real_screens(real_screen):
    biofilm = real_screen("biofilm.csv")
    leaders = shrink_screen(biofilm).table().nlargest(2, "mean")
    assert leaders["candidate"].tolist() == ["5", "14"]
    assert_allclose(np.exp(leaders["estimate"]), [4.8, 2.0], atol=0.1)
    assert holdout(biofilm).unit == "batch"
    rbs = shrink_screen(real_screen("rbs.csv")).table()
    assert set(rbs.nlargest(2, "mean")["candidate"]) == {"RBS_BA4_2729", "RBS_BA4_2731"}


@given(
    st.lists(
        st.tuples(
            st.sampled_from("Wabcdefg"), st.sampled_from("123"), st.sampled_from("12"), st.integers(0, 9)
        ),
        min_size=3,
        max_size=50,
    ),
    st.booleans(),
)
def test_any_ragged_screen_gives_finite_results_or_a_reason(wells, has_control):
    table = pd.DataFrame(wells, columns=["name", "day", "run", "signal"])
    roles = {"candidate": "name", "value": "signal", "batch": "day", "replicate": "run"}
    with suppress(sc.ScreenError):
        screen = sc.read(table, **roles, control="W" if has_control else None)
        raw = sc.contrasts(screen)
        assert np.isfinite(raw.table()["estimate"]).all()
        assert raw.noise is None or (np.isfinite(raw.se) & (raw.se > 0)).all()
        assert np.isfinite(shrink_screen(raw).table()[["mean", "sd", "lower", "lfsr"]]).all(axis=None)
        assert np.isfinite(holdout(screen).table()[["raw", "shrunk"]]).all(axis=None)


def test_a_limit_that_was_bound_to_be_passed_adds_no_noise():
    screen = sc.simulate(60, batches=1, crossovers=0, seed=1).screen
    wells = screen.wells.copy()
    # Its other well puts this one far above the limit, so the two do not disagree.
    wells.loc[0, ["value", "censored"]] = wells.loc[0, "value"] / 2, 1
    raw = sc.contrasts(screen.with_wells(wells))
    assert raw.own_se[0] == pytest.approx(2**0.5 * np.median(raw.own_se), rel=0.15)
