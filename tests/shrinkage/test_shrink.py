import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import screening as sc
from screening.shrinkage.fit_prior import FAMILIES, MIXTURES
from screening.shrinkage.priors import Cauchy, Normal, NormalMixture, UniformMixture

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RATES = ("lfsr", "svalue", "p_wrong_or_small", "p_positive", "p_negative")
SYMMETRIC = ("normal", "normal-mixture", "uniform-mixture", "cauchy")


def table(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    se = rng.lognormal(-0.7, 0.5, rows)
    return rng.normal(np.where(rng.random(rows) < 0.5, 0, rng.standard_t(4, rows)), se), se


def test_the_two_gene_example():
    result = sc.shrink([2, 2], [0.5, 2], Normal(1))
    assert_allclose(result.mean, [1.6, 0.4])
    assert_allclose(result.sd, [0.447, 0.894], atol=5e-4)
    assert_allclose(result.lower, stats.norm.ppf(0.025, result.mean, result.sd))
    assert_allclose(sc.shrink([2, 2], [0.5, 2], Normal(2)).mean, [1.882, 1], atol=5e-4)


@pytest.mark.parametrize("seed", range(6))
def test_a_barely_overdispersed_normal_prior_matches_its_closed_form(seed):
    estimate = np.random.default_rng(seed).normal(0, np.sqrt(1.03), 2000)
    variance = max(np.mean(estimate**2) - 1, 0)
    result = sc.shrink(estimate, 1, "normal")
    assert result.prior.sd**2 == pytest.approx(variance, abs=1e-12)
    assert_allclose(result.mean, estimate * variance / (variance + 1), atol=1e-10)


def test_a_fitted_centre_matches_its_closed_form():
    estimate = np.random.default_rng(0).normal(-3, 2, 500)
    prior = sc.shrink(estimate, 1, "normal", centre="fit").prior
    assert (prior.centre, prior.sd**2) == pytest.approx((estimate.mean(), estimate.var() - 1), abs=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_exact_infinite_and_missing_rows(family):
    estimate, se = table()
    alone = sc.shrink(estimate, se, family)
    result = sc.shrink(np.r_[estimate, 7, 7, np.nan, 1], np.r_[se, 0, np.inf, 1, np.nan], family)
    assert_allclose(result.mean[:-4], alone.mean)
    assert [values[-4] for values in (result.mean, result.sd, result.lower, result.lfsr)] == [7, 0, 7, 0]
    prior = result.prior
    assert prior.cdf([result.lower[-3], result.upper[-3]]) == pytest.approx([0.025, 0.975], abs=1e-5)
    assert result.p_positive[-3] == pytest.approx(1 - prior.cdf(0), abs=1e-5)
    assert result.table().iloc[-2:][["mean", "lower", "lfsr", "svalue"]].isna().all(axis=None)


@pytest.mark.parametrize("df", [None, 1, 2, 5, 5000])
@pytest.mark.parametrize("prior", [*FAMILIES, Normal(0.1), UniformMixture([1, 1], [0, -1], [0, 1])], ids=str)
def test_z_of_forty_keeps_every_rate_a_probability(prior, df):
    estimate, se = table(40)
    result = sc.shrink(np.r_[estimate, 40, -60], np.r_[se, 1, 1], prior, df=df, margin=0.3)
    for name in RATES + ("lfdr", "qvalue") * (result.prior.null_weight is not None):
        assert ((getattr(result, name) >= 0) & (getattr(result, name) <= 1)).all(), name
    assert np.isfinite([result.mean, result.sd, result.lower, result.upper, result.pit]).all()
    assert (result.lower <= result.upper).all()


@given(
    st.lists(st.tuples(st.floats(-1e3, 1e3), st.floats(1e-4, 1e4)), min_size=1, max_size=12),
    st.sampled_from(SYMMETRIC),
    st.sampled_from([None, 3]),
    st.floats(-2, 2),
)
def test_shrinking_moves_towards_a_symmetric_priors_centre_and_stops_there(rows, family, df, centre):
    estimate, se = np.array(rows).T
    moved = sc.shrink(estimate, se, family, df=df, centre=centre).mean
    slack = 1e-8 * (se + np.abs(estimate) + 1)
    assert (moved >= np.minimum(estimate, centre) - slack).all()
    assert (moved <= np.maximum(estimate, centre) + slack).all()


@pytest.mark.parametrize("unit", [1e-8, 1e8])
@pytest.mark.parametrize("options", [{}, {"df": 6, "centre": "fit", "se_power": 0.5}], ids=["plain", "rich"])
@pytest.mark.parametrize("family", FAMILIES)
def test_units_change_nothing(family, options, unit):
    estimate, se = table(80)
    plain, scaled = (sc.shrink(k * estimate, k * se, family, margin=k * 0.2, **options) for k in (1, unit))
    for name in "mean", "sd", "lower", "upper":
        assert_allclose(getattr(scaled, name) / unit, getattr(plain, name), atol=1e-6, err_msg=name)
    for name in RATES:
        assert_allclose(getattr(scaled, name), getattr(plain, name), atol=1e-6, err_msg=name)


@pytest.mark.parametrize("centre", [None, "fit"])
@pytest.mark.parametrize("family", FAMILIES)
def test_nothing_stands_out_in_an_all_null_table(family, centre):
    rng = np.random.default_rng(0)
    se = rng.lognormal(0, 0.3, 1000)
    result = sc.shrink(rng.normal(0, se), se, family, centre=centre)
    assert result.summary().startswith("Nothing stands out")
    assert result.lfsr.min() > 0.05


@pytest.mark.parametrize("rows", [15, 300])
def test_the_default_suits_screens_in_which_most_variants_are_worse(rows):
    rng, errors, covered = np.random.default_rng(1), 0, []
    for _ in range(900 // rows):
        effect = 1 - rng.gamma(2, 1.5, rows)
        estimate = rng.normal(effect)
        result = sc.shrink(estimate, 1)
        rival = sc.shrink(estimate, 1, "normal-mixture").mean
        errors += np.sum((np.array([result.mean, estimate, rival]) - effect) ** 2, axis=1)
        covered += list((result.lower < effect) & (effect < result.upper))
    assert errors[0] < 0.9 * errors[1:].min()
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.parametrize("family", FAMILIES)
def test_a_fitted_prior_can_be_passed_back_and_row_order_does_not_matter(family):
    estimate, se = table()
    fitted = sc.shrink(estimate, se, family, centre="fit")
    assert_array_equal(sc.shrink(estimate, se, fitted.prior).lfsr, fitted.lfsr)
    assert_allclose(
        sc.shrink(estimate[::-1], se[::-1], family, centre="fit").mean[::-1], fitted.mean, atol=1e-6
    )


@pytest.mark.parametrize("family", MIXTURES)
def test_a_long_table_with_one_outlier_reaches_the_optimum(family):
    estimate, se = table(20_000)
    estimate[7] = 500
    result = sc.shrink(estimate, se, family, point_mass=False)
    assert result.mean[7] == pytest.approx(500, rel=1e-3)
    assert result.log_likelihood >= sc.shrink(estimate, se, family).log_likelihood - 1


def test_the_cauchy_scale_maximises_the_voigt_likelihood():
    from scipy.optimize import minimize_scalar
    from scipy.special import voigt_profile

    estimate, se = table()
    best = minimize_scalar(lambda scale: -np.log(voigt_profile(estimate, se, scale)).sum(), bounds=(0.01, 5))
    result = sc.shrink(estimate, se, "cauchy")
    assert (result.prior.scale, result.log_likelihood) == pytest.approx((best.x, -best.fun), abs=1e-3)


def test_each_group_gets_its_own_prior():
    estimate, se = table()
    groups = np.where(np.arange(200) % 2, "wide", "narrow")
    estimate[1::2] *= 5
    result = sc.shrink(estimate, se, "normal", groups=groups)
    assert_allclose(result.mean[1::2], sc.shrink(estimate[1::2], se[1::2], "normal").mean)
    assert_array_equal(sc.shrink(estimate, se, result.priors, groups=groups).mean, result.mean)
    assert_array_equal(result.table()["group"], groups)


def test_shared_error_widens_and_does_not_shrink():
    result = sc.shrink([2, 2], [0.5, 0], Normal(1), shared_se=0.3)
    assert_allclose(result.mean, [1.6, 2])
    assert_allclose(result.sd**2, [0.29, 0.09])
    assert_allclose(result.lfsr, stats.norm.cdf(0, result.mean, result.sd))


def test_pit_values_are_uniform_only_under_a_prior_that_fits():
    rng = np.random.default_rng(0)
    estimate = rng.normal(rng.standard_cauchy(3000), 0.3)
    assert stats.kstest(sc.shrink(estimate, 0.3, Cauchy(1)).pit, "uniform").pvalue > 0.01
    assert stats.kstest(sc.shrink(estimate, 0.3, "normal").pit, "uniform").pvalue < 1e-6


def test_labels_stay_text_and_inputs_stay_as_they_were():
    estimate = pd.Series([2.0, 1.0], pd.Index(["<b>x</b>", "y"], name="gene"))
    result = sc.shrink(estimate, 1, NormalMixture([1, 1], [0, 1]))
    assert result.table()["gene"].tolist() == ["<b>x</b>", "y"]
    assert "&lt;b&gt;x" in result._repr_html_()
    estimate.iloc[0] = 9
    assert result.estimate[0] == 2
    with pytest.raises(ValueError, match="read-only"):
        result.mean[0] = 0


def test_pooled_estimates_are_not_shrunk_again():
    result = sc.shrink(*table())
    for pooled in result.mean, result.table()["mean"], result:
        with pytest.raises(sc.ScreenError, match="already pooled"):
            sc.shrink(pooled, result.sd)
    assert_array_equal(sc.shrink(result.table()["estimate"], result.se).mean, result.mean)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"se": [1, -1, 1]}, "cannot be negative.*value 2 of 3"),
        ({"se": [1, 1]}, "2 values for 3 rows"),
        ({"estimate": [1, np.inf, 2]}, "must be finite"),
        ({"estimate": ["a", "b", "c"]}, "numbers only"),
        ({"estimate": []}, "one column"),
        ({"df": 0}, "1 or more"),
        ({"se": 0}, "Give a fixed prior"),
        ({"prior": "cauchi"}, "Did you mean 'cauchy'"),
        ({"prior": "normal", "point_mass": True}, "no point mass"),
        ({"prior": Normal(1), "centre": 2}, "fixed prior"),
        ({"groups": ["a", "a", "b"]}, "Merge it"),
        ({"groups": ["a", None, "a"]}, "name a group"),
        ({"interval": 95}, "between 0 and 1"),
        ({"estimate": pd.Series([1, 2, 3]), "se": pd.Series([1, 2, 3], [2, 1, 0])}, "different indexes"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(sc.ScreenError, match=message):
        sc.shrink(**{"estimate": [1, 2, 3], "se": 1} | arguments)
