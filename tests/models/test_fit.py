import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import screening as sc
from screening.models.convergence import diagnose
from screening.models.draws import Schedule
from screening.models.gibbs.engine import GibbsEngine
from screening.models.gibbs.layout import CANDIDATE
from screening.models.prediction import predict, well_table
from screening.models.problem import Problem


def ranked(table, **options):
    return sc.rank(sc.fit(sc.read(table, control="Control", **options))).table().set_index("candidate")


def test_the_seed_fixes_the_draws():
    screen = sc.simulate(30).screen
    xr.testing.assert_identical(sc.fit(screen, seed=3).posterior, sc.fit(screen, seed=3).posterior)
    assert not sc.fit(screen, seed=3).effects.equals(sc.fit(screen, seed=4).effects)


def test_shares_sum_to_one_and_cover_the_truth():
    simulation = sc.simulate(300, batches=6, crossovers=10, preparation_sd=0.08, seed=2)
    fit = sc.fit(simulation.screen)
    np.testing.assert_allclose(fit.shares.sum("source"), 1)
    table = fit.variance_table(0.99).set_index("source").drop("library")
    truth = simulation.shares[table.index]
    assert ((table["lower"] < truth) & (truth < table["upper"])).all()


def test_given_its_variances_the_posterior_mean_is_the_closed_form():
    """One run and normal tails: the mean of n wells is shrunk by v / (v + sigma^2 / n)."""
    rng = np.random.default_rng(0)
    y = rng.normal(0, 1, (200, 1)) + rng.normal(0, 1.5, (200, 3))
    table = pd.DataFrame({"candidate": np.repeat(np.arange(200), 3), "value": y.ravel()})
    fit = sc.fit(sc.read(table, tails="normal", noise="constant"))
    candidate, noise = np.moveaxis(fit.posterior["scale"].to_numpy() ** 2, 2, 0)
    slope = np.polyfit(y.mean(axis=1), fit.effects.mean(("chain", "draw")), 1)[0]
    assert slope == pytest.approx((candidate / (candidate + noise / 3)).mean(), abs=0.003)


@settings(max_examples=8)
@given(st.integers(0, 999), st.sampled_from([1e-3, 1e4]), st.sampled_from(["log", "linear"]))
def test_row_order_names_and_units_change_nothing(seed, unit, scale):
    table = sc.simulate(24, plate=24, shuffle=True, missing=0.05, seed=seed).table
    rng = np.random.default_rng(seed)
    names = table["Protein"].unique()
    renamed = dict(zip(names, (f"x{n}" for n in rng.permutation(len(names))), strict=True))
    renamed["Control"] = "Control"
    other = table.sample(frac=1, random_state=seed).replace(
        {"Protein": renamed, "Experiment": {"Exp_1": "z"}}
    )
    other["Fluorescence"] *= unit
    before, after = ranked(table, scale=scale).rename(renamed), ranked(other, scale=scale)
    assert before.index.tolist() == after.index.tolist()
    np.testing.assert_allclose(after["p_top"], before["p_top"], atol=0.001)
    np.testing.assert_allclose(
        after["effect"] / (unit if scale == "linear" else 1), before["effect"], atol=1e-3
    )


@pytest.mark.parametrize("seed", range(10))
def test_one_tenfold_well_makes_no_winner(seed):
    simulation = sc.simulate(seed=seed)
    middling = simulation.truth.filter(like="Protein").sort_values().index[45]
    table = simulation.table
    table.loc[(table["Protein"] == middling).idxmax(), "Fluorescence"] *= 10
    fit = sc.fit(sc.read(table, control="Control"))
    assert sc.rank(fit).table().set_index("candidate").loc[middling, "p_top"] < 0.1
    assert well_table(fit).query("p_outlier > 0.9")["candidate"].tolist() == [middling]


def test_a_better_later_library_keeps_its_advantage():
    errors = []
    for seed in range(10):
        simulation = sc.simulate(library_step=0.3, seed=seed)
        error = sc.fit(simulation.screen).effects.mean(("chain", "draw")).to_series() - simulation.truth
        errors.append(error["Protein_61":].mean() - error["Protein_1":"Protein_30"].mean())
    assert abs(np.mean(errors)) < 0.04


def test_hits_are_not_taken_for_preparation_effects():
    fit = sc.fit(sc.simulate(900, hits=0.05, seed=1).screen)
    assert fit.converged
    assert fit.posterior["scale"].sel(source="candidate:batch").median() < 0.04


@pytest.mark.parametrize("seed", range(3))
def test_no_chain_of_a_large_screen_gives_the_candidates_spread_to_preparations(seed):
    problem = Problem.of(sc.simulate(9995, seed=10_000).screen)
    shares = GibbsEngine(problem, Schedule(10, 1, 10), seed).sample().shares.mean(axis=1)
    assert (shares[:, problem.sources.index("candidate:batch")] < 0.1).all()


def test_one_failed_preparation_of_a_bridge_does_little_harm():
    table = sc.simulate(seed=1).table
    clean = ranked(table).filter(like="Protein", axis=0)
    table.loc[(table["Protein"] == "Crossover_1") & (table["Experiment"] == "Exp_2"), "Fluorescence"] /= 3
    plain_link_error = np.log(3) / 5
    spoiled = ranked(table).loc[clean.index]
    assert (spoiled["effect"] - clean["effect"]).abs().max() < 0.25 * plain_link_error
    assert (spoiled["upper"] - spoiled["lower"]).median() < 1.4 * (clean["upper"] - clean["lower"]).median()


def test_an_edge_effect_is_measured_and_removed():
    simulation = sc.simulate(270, plate=96, shuffle=True, edge_effect=0.3, seed=1)

    def error(fit):
        return (fit.effects.mean(("chain", "draw")).to_series() - simulation.truth).std()

    fit = sc.fit(simulation.screen)
    assert fit.posterior["edge_effect"].mean() == pytest.approx(0.3, abs=0.03)
    assert error(fit) < 0.5 * error(sc.fit(simulation.screen, position="off"))


@pytest.mark.parametrize("zeros", [1, 2])
def test_a_zero_reading_counts_as_low(zeros):
    table = sc.simulate(replicates=zeros, batches=3, seed=1).table
    table.loc[table["Protein"] == "Protein_7", "Fluorescence"] = 0
    result = ranked(table)
    assert result.loc["Protein_7", "rank"] > 85
    assert result.loc["Protein_7", "censored_wells"] == zeros


def test_dead_candidates_stay_within_reach_of_the_limit():
    table = sc.simulate(seed=1).table
    table.loc[table["Protein"].isin(["Protein_7", "Protein_40"]), "Fluorescence"] = 0
    dead = ranked(table).loc[["Protein_7", "Protein_40"]]
    assert (dead["upper"] - dead["lower"]).between(1, 2 * np.log(10)).all()


def test_a_candidate_that_saturates_the_reader_leads():
    table = sc.simulate(batch_sd=0, seed=1).table.astype(str)
    table.loc[table["Protein"] == "Protein_7", "Fluorescence"] = "OVER"
    assert ranked(table).index[0] == "Protein_7"


def test_an_unlinked_batch_has_wider_intervals():
    table = sc.simulate(seed=1).table
    result = ranked(table[(table["Experiment"] != "Exp_2") | table["Protein"].str.startswith("Protein")])
    width = (result["upper"] - result["lower"]).groupby(result["linked"]).median()
    assert width[False] > 1.3 * width[True]


def test_noise_that_follows_the_level_is_found_and_no_other():
    noise = sc.fit(sc.simulate(600, replicates=3, noise_slope=-0.5, seed=1).screen).noise
    low, high = noise.relative(np.array([-0.2, 0.2]))
    assert low / high == pytest.approx(np.e, rel=0.25)
    plain = [sc.fit(sc.simulate(30, bad_wells=0.02, seed=seed).screen).noise for seed in range(10)]
    assert sum(noise.follows_level or noise.follows_batch for noise in plain) <= 1


def test_a_lone_well_of_a_real_hit_is_not_dismissed_as_noisy():
    """Dead candidates are noisy, but an ordinary one is not: so one very low well is strong evidence."""
    rng = np.random.default_rng(0)
    truth = np.where(rng.random(1500) < 0.1, -rng.uniform(0.2, 1.2, 1500), rng.normal(0, 0.03, 1500))
    y = truth[:, None] + rng.normal(0, 0.03, (1500, 2)) * np.clip(1 - 8 * truth[:, None], 1, 4)
    table = pd.DataFrame({"candidate": np.repeat(np.arange(1500), 2), "value": np.exp(y.ravel())})
    fit = sc.fit(sc.read(table.drop(range(0, 1000, 2))))
    assert fit.noise.follows_level
    lone_hits = np.flatnonzero(truth[:500] < -0.5)
    error = fit.effects.mean(("chain", "draw")).to_numpy()[lone_hits] - truth[lone_hits]
    assert abs(error.mean()) < 0.07


def test_far_hits_are_believed_on_one_well_in_a_library_of_hits():
    """One small, noisy plate of earlier hits, beside a large screen in which little happens."""
    rng = np.random.default_rng(0)
    picked = np.arange(1220) >= 1200
    truth = np.where(picked, -rng.uniform(0, 2.5, 1220), 0.03 * rng.standard_t(3, 1220))
    y = truth[:, None] + rng.standard_t(3, (1220, 2)) * np.where(picked, 0.2, 0.03)[:, None]
    table = pd.DataFrame({"candidate": np.repeat(np.arange(1220), 2), "value": np.exp(y.ravel())})
    table = table.assign(batch=table["candidate"] // 400).drop(range(2400, 2420, 2))
    controls = pd.DataFrame(
        {"candidate": "c", "value": rng.lognormal(0, 0.03, 24), "batch": np.arange(24) % 4}
    )
    fit = sc.fit(sc.read(pd.concat([table, controls]), control="c"))
    effect = fit.effects.mean(("chain", "draw")).to_series()[list(map(str, range(1200, 1210)))]
    assert fit.converged
    # No worse than the noise of one well there.
    assert np.sqrt(((effect - truth[1200:1210]) ** 2).mean()) < 0.2 * np.sqrt(3)


@pytest.mark.parametrize("seed", [2, 3])
def test_chains_agree_on_which_half_of_a_library_is_its_crowd(seed):
    """They start with a narrow crowd. No move leads there from one wide enough to hold both halves."""
    screen = sc.simulate(seed=seed, candidate_sd=0.05).screen
    dead = np.r_[
        np.random.default_rng(seed).random(94) < np.r_[0.5, 0.3, 0.6, 0][screen.index.library], False
    ]
    value = screen.wells["value"] * np.exp(-2 * dead[screen.index.label])
    problem = Problem.of(screen.with_wells(screen.wells.assign(value=value)))
    engine = GibbsEngine(problem, Schedule.of(problem), 0)
    for state in engine._states:
        state.variance[CANDIDATE], state.tails[1] = (0.05 / problem.spread) ** 2, 0.3
    draws = engine.sample()
    assert diagnose(draws.shares, draws.effect, problem.sources, screen.candidates)["passed"].all()


def test_a_large_noisy_screen_converges():
    assert sc.fit(sc.simulate(2000, noise_sd=0.25).screen).converged


def test_either_preparation_of_a_bridge_may_be_the_spoiled_one():
    """With two batches alike and a far-off crowd, the two stories are equally likely."""
    table = sc.simulate(60, batches=2, crossovers=12, candidate_sd=1, seed=1).table
    rows = table["Protein"] == "Crossover_1"
    usual = np.log(table["Fluorescence"]).groupby(table["Experiment"]).transform("mean")
    table.loc[rows, "Fluorescence"] *= np.exp((usual - np.log(table["Fluorescence"]))[rows].mean())
    table.loc[rows, "Fluorescence"] *= np.where(table.loc[rows, "Experiment"] == "Exp_1", 2, 0.5)
    effect = sc.fit(sc.read(table, control="Control")).effects.sel(candidate="Crossover_1")
    high = (effect > effect.mean()).to_numpy()
    assert np.abs(high.mean(axis=1) - 0.5).max() < 0.1
    assert np.diff(high).mean() > 0.1


def test_predictions_cover_held_out_wells():
    screen = sc.simulate(450, replicates=3, plate=384, shuffle=True, noise_slope=-0.4, edge_effect=0.1).screen
    held = screen.wells.groupby("candidate").sample(1, random_state=0)
    lower, upper = np.quantile(
        predict(sc.fit(screen.with_wells(screen.wells.drop(held.index))), held), [0.025, 0.975], 0
    )
    assert 0.92 < ((lower < held["y"]) & (held["y"] < upper)).mean() < 0.98


def test_coarse_scores_do_not_pass_for_noiseless():
    rng = np.random.default_rng(0)
    score = np.round(rng.normal(5, 1, (60, 1)) + rng.normal(0, 0.2, (60, 3))).ravel()
    fit = sc.fit(
        sc.read(pd.DataFrame({"candidate": np.repeat(np.arange(60), 3), "value": score}), scale="linear")
    )
    assert fit.converged and fit.posterior["scale"].sel(source="noise").min() > 0.25


def test_an_absurd_reading_on_the_linear_scale_changes_little():
    table = sc.simulate(batch_sd=0.05, seed=3).table
    clean = ranked(table, scale="linear")
    table.loc[10, "Fluorescence"] = 1e12
    assert ranked(table, scale="linear")["effect"].corr(clean["effect"]) > 0.98


def test_the_gate_finds_one_stuck_effect_among_many():
    rng = np.random.default_rng(0)
    shares, effects = rng.normal(size=(4, 500, 1)), rng.normal(size=(4, 500, 300))
    labels = pd.Index(map(str, range(300)))
    assert diagnose(shares, effects, ("noise",), labels)["passed"].all()
    effects[2, :, 123] += 0.8
    assert diagnose(shares, effects, ("noise",), labels).query("not passed")["quantity"].tolist() == ["123"]


def test_more_sampling_keeps_preparations_with_their_draws():
    problem = Problem.of(sc.simulate(12).screen)
    twice = GibbsEngine(problem, Schedule(40, 1, 10), 0)
    twice.sample()
    for longer, direct in zip(
        twice.sample(), GibbsEngine(problem, Schedule(40, 2, 10), 0).sample(), strict=True
    ):
        np.testing.assert_array_equal(longer, direct)


def test_known_answers_of_real_screens(real_screen):
    def table(name):
        fit = sc.fit(real_screen(name))
        assert fit.converged
        return sc.rank(fit).table().set_index("candidate")

    biofilm, nuclease, rbs = map(table, ("biofilm.csv", "nuclease.csv", "rbs.csv"))
    assert biofilm.index[:2].tolist() == ["5", "14"]
    np.testing.assert_allclose(biofilm["fold"][:2], [4.8, 2.0], rtol=0.1)
    assert (
        0 < nuclease.loc["O2360", "lower"] < nuclease.loc["O2360", "upper"] < nuclease.loc["O3760", "lower"]
    )
    assert set(rbs.index[:2]) == {"RBS_BA4_2729", "RBS_BA4_2731"}
