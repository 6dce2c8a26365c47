from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import screening as sc
from screening.analysis.results import candidate_table
from screening.planning.picks import within_share
from screening.planning.places import line_advantage
from screening.planning.reasons import DISAGREE, LIFTED, ONE_WELL, PLACED, UNLINKED
from screening.planning.ties import tie_probability
from screening.planning.wells import Scatter
from screening.reading.wells import name_wells


def scaled(screen, rows, factor):
    wells = screen.wells
    return screen.with_wells(wells.assign(value=wells["value"] * np.where(rows, factor, 1)))


def decided(picks):
    return picks.table().set_index("candidate")


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30), st.floats(0.01, 0.5))
def test_the_list_is_the_longest_within_the_share(chances, share):
    p = np.array(chances)
    kept = within_share(p, share, np.ones(len(p), bool))
    assert p[kept].sum() <= share * kept.sum() + 1e-12
    if (rest := p[~kept & (p <= 0.5)]).size:
        assert p[kept].sum() + rest.min() > share * (kept.sum() + 1) - 1e-12


def test_figures_match_the_draws_and_the_truth(noisy):
    simulation, fit = noisy
    picks = sc.pick(fit, budget=7, margin=0.05)
    draws = fit.effects.sel(candidate=picks.advance)
    assert len(picks.advance) == 7
    assert picks.advance == fit.effects.mean(("chain", "draw")).to_series().nlargest(7).index.tolist()
    assert picks.expected_gain == pytest.approx(float(draws.mean()), abs=1e-4)
    assert picks.expected_false >= float((draws <= np.log(1.05)).sum("candidate").mean())
    assert picks.effect_interval[0] < simulation.truth[picks.advance].mean() < picks.effect_interval[1]


def test_stricter_settings_give_shorter_lists(noisy):
    usual = sc.pick(noisy[1])
    assert 0 < usual.expected_false_share <= 0.1
    for settings in ({"false_picks": 0.03}, {"margin": 0.1}, {"budget": 5, "false_picks": 0.1}):
        assert set() < set(sc.pick(noisy[1], **settings).advance) < set(usual.advance)


def test_lower_is_better_mirrors_higher(noisy):
    fit = noisy[1]
    mirrored = [name for name in fit.posterior if name == "baseline" or name.endswith("effect")]
    mirror = replace(
        fit,
        screen=fit.screen.with_wells(fit.screen.wells.assign(value=1 / fit.screen.wells["value"])),
        posterior=fit.posterior.assign({name: -fit.posterior[name] for name in mirrored}),
    )
    lower, higher = sc.pick(mirror, better="lower", budget=10), sc.pick(fit, budget=10)
    assert (lower.advance, lower.retest) == (higher.advance, higher.retest)
    assert lower.expected_effect == pytest.approx(-higher.expected_effect)


def test_an_unlucky_control_makes_no_winners():
    screen = sc.simulate(candidate_sd=0, seed=0).screen
    fit = sc.fit(scaled(screen, screen.wells["candidate"] == "Control", 0.96))
    assert sc.rank(fit).table()["p_beats_control"].max() > 0.9
    for picks in (sc.pick(fit), sc.pick(fit, budget=10)):
        assert not picks.stands_out and not picks.advance and len(picks.retest) <= 10


def test_a_library_that_truly_beats_the_control_advances():
    screen = sc.simulate(candidate_sd=0, seed=0).screen
    assert len(sc.pick(sc.fit(scaled(screen, screen.wells["candidate"] == "Control", 0.6))).advance) == 94


@pytest.mark.parametrize("count", [100, 100_000])
def test_ties_are_found_at_any_size(count):
    rng = np.random.default_rng(0)
    z = rng.normal(1.2, 1, count)
    # The control reads two of its errors low, and still no candidate is sure enough to be picked.
    assert tie_probability(z, 0.6, np.ones(1)).min() > 0.1
    assert tie_probability(np.r_[z, 9], 0.6, np.ones(1))[-1] < 0.05
    assert tie_probability(4 * z, 0.6, np.ones(1)).mean() < 0.03


def test_tie_probability_matches_bayes_rule_under_the_true_mixture():
    rng = np.random.default_rng(1)
    z = np.r_[rng.normal(0, 1, 7000), rng.normal(4, 2, 3000)]
    tied, other = 0.7 * np.exp(-(z**2) / 2), 0.3 * np.exp(-((z - 4) ** 2) / 8) / 2
    assert np.abs(tie_probability(z, 0.3, np.ones(1)) - tied / (tied + other)).mean() < 0.02


@pytest.mark.parametrize(
    ("far", "width"),
    # Beside far hits a crowd of 2.5 errors counts as tied by design, so theirs is wider.
    [
        ([-40] * 10, 2.5),
        ([-40] * 400, 2.5),
        ([20] * 10, 3.5),
        ([-40] * 20 + [20] * 10, 3.5),
        (np.linspace(-45, -10, 50), 2.5),
    ],
    ids=["some dead", "mostly dead", "large hits", "both", "a smear"],
)
@pytest.mark.parametrize("seed", range(3))
def test_far_groups_neither_make_ties_nor_hide_them(far, width, seed):
    rng = np.random.default_rng(seed)
    crowd, far = rng.standard_normal(90), far + rng.standard_normal(len(far))
    alone, beside = (tie_probability(np.r_[width * crowd, more], 0.6, np.ones(1)) for more in ([], far))
    assert (beside[:90] < alone + 0.05).all()
    assert np.median(tie_probability(np.r_[crowd, far], 0.6, np.ones(1))[:90]) > 0.5


@pytest.mark.parametrize("dead", [0, 100])
def test_a_crowd_that_is_a_little_too_wide_beside_far_hits_is_still_tied(dead):
    rng = np.random.default_rng(0)
    z = np.r_[rng.normal(0, 1.8, 1500), rng.normal(12, 3, 30), rng.normal(-40, 1, dead)]
    tied = tie_probability(z, 0.3, np.ones(1))
    assert np.median(tied[:1500]) > 0.9 and np.median(tied[1500:1530]) < 0.01


def test_a_tight_crowd_far_above_the_control_is_no_tie():
    rng = np.random.default_rng(0)
    z = np.r_[rng.normal(7, 1, 300), rng.uniform(15, 50, 30), -9]
    assert tie_probability(z, 0.2, np.ones(1)).max() < 0.01


def test_dead_candidates_do_not_cost_the_winners_their_places():
    simulation = sc.simulate(90, batches=1, replicates=3, candidate_sd=0.3, noise_sd=0.15, seed=1)
    screen, dead = simulation.screen, simulation.truth.nsmallest(15).index
    before = sc.pick(sc.fit(screen), budget=10).advance
    after = sc.pick(sc.fit(scaled(screen, screen.wells["candidate"].isin(dead), 0.02)), budget=10).advance
    assert len(before) == 10 and len(set(before) & set(after)) >= 9


@pytest.mark.parametrize("seed", range(6))
def test_without_a_control_only_the_hits_of_unlinked_batches_advance(seed):
    layout = dict(batches=4, replicates=3, control_wells=0, crossovers=0)
    simulation = sc.simulate(90, candidate_sd=0, hits=0.05, noise_sd=0.1, seed=seed, **layout)
    advance = sc.pick(sc.fit(simulation.screen), budget=10).advance
    assert advance and (simulation.truth[advance] > 0.2).all()


HITS = ["3", "40", "150"]


def fixed_plates(pattern, control_columns, better="higher"):
    """Two plates in duplicate, whose candidates are inert but for `HITS`, and never move."""
    plate, replicate, row, column = np.indices((2, 2, 8, 12)).reshape(4, -1)
    name = np.where(np.isin(column, control_columns), "Control", (96 * plate + 12 * row + column).astype(str))
    gain = (
        pattern(row, column) + 1.1 * np.isin(name, HITS) + np.random.default_rng(0).normal(0, 0.1, len(name))
    )
    value = np.exp(gain if better == "higher" else -gain)
    table = dict(candidate=name, value=value, batch=plate, replicate=replicate, well=name_wells(row, column))
    return sc.read(pd.DataFrame(table), control="Control", better=better)


@pytest.mark.parametrize(("edge", "better"), [(-0.3, "higher"), (-0.3, "lower"), (0, "higher")])
def test_inner_wells_do_not_advance_on_a_control_that_the_edge_holds_back(edge, better):
    screen = fixed_plates(lambda row, column: edge * ((row % 7 == 0) | (column % 11 == 0)), [0, 11], better)
    assert sorted(sc.pick(sc.fit(screen)).advance) == sorted(HITS)
    assert ("Control lies on the edge" in sc.check(screen)["Edge effect"].finding) == (edge != 0)


@pytest.mark.parametrize("slopes", [(0.4 / 7, 0), (0, 0.3 / 11)], ids=["rows", "columns"])
def test_a_lead_that_a_gradient_explains_is_a_retest(slopes):
    picks = sc.pick(sc.fit(fixed_plates(lambda row, column: slopes[0] * row + slopes[1] * column, [0])))
    assert sorted(picks.advance) == sorted(HITS)
    place = decided(picks).loc[lambda table: table["reason"] == PLACED].index.astype(int) % 96
    assert len(place) and (slopes[0] * (place // 12 - 3.5) + slopes[1] * (place % 12) > 0).all()


def test_effects_that_truly_rise_across_the_plate_are_not_dropped():
    table = decided(sc.pick(sc.fit(fixed_plates(lambda row, column: 0.11 * column, [0]))))
    assert "drop" not in table["decision"][table.index.astype(int) % 12 >= 4].tolist()


@pytest.mark.parametrize("position", ["auto", "on"])
def test_the_dead_do_not_hide_an_edge_effect(position):
    def pattern(row, column):
        dead = (column > 0) & (np.isin((12 * row + column) % 5, [1, 2]))
        return -4 * dead - 0.3 * ((row % 7 == 0) | (column % 11 == 0))

    advance = sc.pick(sc.fit(fixed_plates(pattern, [0]), position=position)).advance
    assert set(HITS) <= set(advance) and len(advance) <= 4


def test_an_advantage_makes_no_pick():
    fit = sc.fit(fixed_plates(lambda row, column: 0.8 * ((row < 4) & (column > 0)), [0]))
    trusting = replace(fit, screen=fit.screen.with_settings(position="off"))
    picks, as_read = sc.pick(fit), sc.pick(trusting)
    assert (decided(picks)["p_false"] >= decided(as_read)["p_false"]).all()
    assert not set(picks.drop) & set(as_read.advance)


def test_a_weak_control_in_most_batches_advances_no_ties_and_the_plan_bridges_them():
    simulation = sc.simulate(160, batches=4, crossovers=0, control_wells=4, candidate_sd=0, hits=0.03)
    wells = simulation.screen.wells
    fit = sc.fit(
        scaled(simulation.screen, (wells["candidate"] == "Control") & (wells["batch"] != "Exp_1"), 0.6)
    )
    advance = sc.pick(fit).advance
    assert len(advance) >= 4 and (simulation.truth[advance] <= 0).sum() <= 1
    planned = wells["candidate"].isin(sc.plan(fit, top=3).table()["candidate"])
    assert {"Exp_2", "Exp_3", "Exp_4"} <= set(wells["batch"][planned])


def unbridged(seed, control_in_second):
    layout = dict(replicates=3, crossovers=0, control_wells=3)
    simulation = sc.simulate(90, candidate_sd=0.3, noise_sd=0.15, seed=seed, **layout)
    wells = simulation.screen.wells
    weak = (wells["candidate"] == "Control") & (wells["batch"] == "Exp_2")
    return scaled(simulation.screen, weak, control_in_second), simulation.truth


@pytest.mark.parametrize("seed", range(3))
def test_a_failed_control_does_not_carry_its_batch_through(seed):
    screen, truth = unbridged(seed, 0.1)
    fit, second = sc.fit(screen), screen.wells.query("batch == 'Exp_2'")["candidate"]
    table = decided(sc.pick(fit))
    duds = truth.index[(truth < -0.25) & truth.index.isin(second)]
    assert len(duds) and (table["reason"][duds] == LIFTED).mean() > 0.8
    # The batch holds a third of the library, and as read would fill the whole budget.
    assert pd.Index(sc.pick(fit, budget=10).advance).isin(second).sum() <= 6
    check = sc.check(screen)["Batches that rest on the control"]
    assert check.verdict == "warn" and "Exp_2" in check.finding
    assert check.evidence["lead"].tolist() == pytest.approx([0, np.log(10), 0], abs=0.25)


def test_sound_batches_seldom_seem_to_rest_on_their_control():
    checks = [sc.check(unbridged(seed, 1)[0])["Batches that rest on the control"] for seed in range(30)]
    assert [check.verdict for check in checks] == ["pass"] * 30


def test_hits_advance_from_a_weak_library_that_is_sorted_by_merit():
    screen = fixed_plates(lambda row, column: np.where(column == 0, 0, 0.2 * column - 1.5), [0])
    assert {"40", "150"} <= set(sc.pick(sc.fit(screen)).advance)


def test_a_percentage_that_is_cut_off_at_zero_keeps_its_hits_and_makes_no_more():
    rng = np.random.default_rng(0)
    truth = pd.Series(np.r_[rng.uniform(40, 100, 10), np.zeros(81)], [*map(str, range(90)), "Control"])
    names = np.tile([*truth.index, *["Control"] * 5], 2)
    value = np.clip(rng.normal(truth[names], 8), 0, 100)
    screen = sc.read(pd.DataFrame({"candidate": names, "value": value}), control="Control")
    advance = sc.pick(sc.fit(screen)).advance
    assert screen.scale == "linear" and screen.wells["censored"].sum() == -(value == 0).sum()
    assert set(truth.index[:10]) <= set(advance) and len(advance) <= 12


def test_a_pick_on_one_well_is_a_retest():
    screen = sc.simulate(hits=0.1, control_wells=4, seed=4).screen
    wells = screen.wells.copy()
    control = wells.query("candidate == 'Control' and batch == 'Exp_1'").groupby("replicate")["value"].mean()
    folds = {"Protein_1": [8, np.nan], "Protein_2": [8, 1.06], "Protein_3": [8, 8], "Protein_4": [8, 4]}
    for name, fold in folds.items():
        wells.loc[wells["candidate"] == name, "value"] = control.to_numpy() * fold
    table = decided(sc.pick(sc.fit(screen.with_wells(wells.dropna(subset="value"))))).loc[list(folds)]
    assert table["reason"].tolist()[:2] == [ONE_WELL, DISAGREE]
    assert table["decision"].tolist() == ["retest", "retest", "advance", "advance"]


def test_a_hit_in_an_unlinked_batch_is_a_retest():
    screen = sc.simulate(seed=5).screen
    screen = scaled(screen, screen.wells["candidate"] == "Protein_90", 10)
    wells = screen.wells
    cut = (wells["batch"] == "Exp_3") & ~wells["candidate"].str.startswith("Protein")
    table = decided(sc.pick(sc.fit(screen.with_wells(wells[~cut]))))
    assert table["reason"]["Protein_90"] == UNLINKED
    assert "advance" not in table["decision"][wells["candidate"][(wells["batch"] == "Exp_3") & ~cut]].tolist()


def test_without_replication_nothing_advances(unreplicated, noisy):
    picks = sc.pick(unreplicated, budget=4)
    assert (picks.advance, len(picks.retest)) == ([], 12)
    with pytest.raises(sc.ScreenError, match="give its fit"):
        sc.pick(noisy[0].screen)


def test_decisions_reach_the_table_without_a_second_fit(noisy, monkeypatch):
    table = noisy[0].table
    table = table.assign(decision="mine " + table["Protein"])
    candidate_table(sc.analyze(table, control="Control"))
    monkeypatch.setattr("screening.models.fitting.fit", lambda *_: pytest.fail("fitted again"))
    rows = candidate_table(sc.analyze(table, control="Control", budget=3, margin=0.1, false_picks=0.2))
    assert rows["decision"].tolist()[:3] == ["advance"] * 3 and (rows["decision"] == "advance").sum() == 3
    assert (rows["decision_input"] == "mine " + rows["candidate"]).all()


def test_ties_are_judged_as_if_the_prior_favoured_neither(monkeypatch):
    screen = sc.simulate(candidate_sd=0, preparation_sd=0.05, seed=2).screen
    fit = sc.fit(screen)
    monkeypatch.setattr(
        "screening.models.gibbs.engine.concentrations", lambda terms, c: np.full(len(terms), c)
    )
    even = Scatter.of(sc.fit(screen)).preparation_sd
    assert abs(Scatter.doubting(fit).preparation_sd - even) < 0.5 * (even - Scatter.of(fit).preparation_sd)


@pytest.mark.parametrize(("name", "fate"), [("rbs.csv", "advance"), ("nuclease.csv", "retest")])
def test_the_leaders_of_real_screens_go_on(real_screen, name, fate):
    """rbs is laid out by merit. nuclease's leaders have one well each, in a crowd far above the control."""
    leaders = sc.pick(sc.fit(real_screen(name))).table().head(2)
    assert (leaders["decision"] == fate).all() and (leaders["p_false"] < 0.05).all()


@pytest.mark.parametrize(
    "faulty",
    [lambda row, column: row == 2, lambda row, column: column == 7, lambda row, column: row % 2 == 1],
    ids=["a row", "a column", "every other row"],
)
def test_a_faulty_line_is_retested_and_its_hits_still_advance(faulty):
    fit = sc.fit(fixed_plates(lambda row, column: 0.5 * faulty(row, column) * (column % 11 > 0), [0, 11]))
    picks = sc.pick(fit)
    assert set(HITS) <= set(picks.advance) and len(picks.advance) <= 4
    table = decided(picks)
    inside = faulty(*np.divmod(table.index.astype(int) % 96, 12))
    assert not (table["decision"][inside] == "drop").any() and not table["advantage"][~inside].any()
    assert table["advantage"][inside].median() == pytest.approx(0.5, abs=0.1)


def test_scattered_hits_seldom_make_a_line():
    screen = fixed_plates(lambda row, column: 0 * row, [0, 11])
    label, rng = screen.index.label, np.random.default_rng(0)
    readings = (
        (rng.random(label.max() + 1) < 0.3)[label] + rng.normal(0, 0.1, len(label)) for _ in range(100)
    )
    assert sum(line_advantage(screen, reading).any() for reading in readings) <= 4


def test_the_plan_measures_a_leader_whose_place_may_have_made_it():
    def pattern(row, column):
        return 0.8 * (row == 3) + 1.1 * ((row == 6) & (column == 2))

    # Candidate 40 is a hit in the faulty row: far ahead as read, and level with four others without it.
    assert "40" in sc.plan(sc.fit(fixed_plates(pattern, [0, 11])), budget=2).table()["candidate"].tolist()


def test_a_batch_in_one_line_with_ties_has_no_advantage():
    screen = fixed_plates(lambda row, column: 0 * row, [0, 11])
    screen = screen.with_wells(screen.wells.query("batch == '0' or row == 0"))
    assert not line_advantage(screen, 1.0 * (screen.index.label % 3 == 0) * (screen.index.batch == 1)).any()
