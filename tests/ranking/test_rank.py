from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import screening as sc
from screening.ranking import kernels
from screening.ranking import rank as rank_module


@pytest.fixture(scope="module")
def fit():
    return sc.fit(sc.simulate(21, noise_sd=0.15, seed=1).screen)


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_every_column_matches_its_definition(fit, better):
    ranking = sc.rank(fit, top=4, margin=0.1, better=better, interval=0.9)
    table = ranking.table()
    effects = fit.effects.sel(candidate=table["candidate"].tolist()).to_numpy().reshape(-1, len(table))
    score = effects if better == "higher" else -effects
    matrix = (score[:, :, None] > score[:, None, :]).mean(axis=0)
    np.fill_diagonal(matrix, np.nan)
    ranks = stats.rankdata(-score, axis=1)
    beats = np.exp(effects) > 1.1 if better == "higher" else np.exp(effects) < 0.9
    expected = {
        "effect": effects.mean(axis=0),
        "lower": np.quantile(effects, 0.05, axis=0),
        "fold_upper": np.exp(np.quantile(effects, 0.95, axis=0)),
        "mean_superiority": np.nanmean(matrix, axis=1),
        "min_superiority": np.nanmin(matrix, axis=1),
        "p_best": (ranks == 1).mean(axis=0),
        "p_top": (ranks <= 4).mean(axis=0),
        "p_beats_control": beats.mean(axis=0),
    }
    for column, values in expected.items():
        np.testing.assert_allclose(table[column], values, atol=2e-3, err_msg=column)
    np.testing.assert_allclose(ranking.matrix(), matrix, atol=2e-4)
    np.testing.assert_allclose(table["rank_upper"], np.quantile(ranks, 0.95, axis=0), atol=1)
    assert table["mean_superiority"].is_monotonic_decreasing
    assert ranking.superiority(*ranking.leaders[:2]) == pytest.approx(matrix[0, 1])


def test_labels_keep_their_own_readings(fit):
    table = sc.rank(fit).table().set_index("candidate")
    means = fit.screen.wells.groupby("candidate")["value"].mean()
    np.testing.assert_allclose(table["raw_mean"], means[table.index])
    assert "Control" not in table.index


def test_the_leading_rivals_give_the_same_minimum(fit, monkeypatch):
    exact = sc.rank(fit).table()["min_superiority"]
    monkeypatch.setattr(rank_module, "ALL_RIVALS", 10)
    monkeypatch.setattr(rank_module, "LEADING_RIVALS", 5)
    ranking = sc.rank(fit)
    assert 5 <= ranking.rivals <= 10
    np.testing.assert_allclose(ranking.table()["min_superiority"], exact, atol=0.002)


def test_a_long_shot_counts_among_the_leading_rivals(fit, monkeypatch):
    monkeypatch.setattr(rank_module, "ALL_RIVALS", 10)
    monkeypatch.setattr(rank_module, "LEADING_RIVALS", 3)
    effects = fit.effects.copy()
    effects[..., 0] = 5
    effects[..., 1] = np.where(np.arange(effects.sizes["draw"]) % 5 == 0, 9, -9)
    table = sc.rank(replace(fit, posterior=fit.posterior.assign(effect=effects))).table()
    assert table["min_superiority"][0] == pytest.approx(0.8)


def test_an_unknown_name_gets_a_suggestion(fit):
    with pytest.raises(sc.ScreenError, match="Did you mean 'Protein_3'"):
        sc.rank(fit).superiority("protein_3", "Protein_1")


@given(st.integers(0, 999), st.integers(2, 40), st.integers(1, 70))
def test_kernels_agree_with_plain_numpy_in_any_blocks(seed, count, draws):
    effects = np.random.default_rng(seed).normal(size=(draws, count)).astype(np.float32)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "_VALUES_AT_ONCE", 100)
        ranks = kernels.ranks(effects, 1)
        wins = kernels.wins(ranks, np.arange(count), np.arange(count))
        extremes = kernels.order_statistics(effects, (0, 1))
    np.testing.assert_array_equal(ranks, stats.rankdata(-effects, axis=1))
    np.testing.assert_array_equal(wins, (effects[:, :, None] > effects[:, None, :]).sum(axis=0))
    np.testing.assert_array_equal(extremes, [effects.min(axis=0), effects.max(axis=0)])
