import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import screening as sc

VARIANCES = np.array([0.02, 0.05, 0.11, 0.3, 0.04, 0.9, 0.07, 0.15, 0.01, 0.5, 0.08, 2.1])


def test_limmas_priors_for_equal_and_unequal_df():
    equal = sc.moderate(VARIANCES, df=3)
    assert (equal.prior_df, equal.prior_variance) == pytest.approx((2.1123266, 0.10219027), rel=1e-6)
    unequal = sc.moderate(VARIANCES, df=[1, 1, 2, 2, 1, 5, 5, 1, 1, 2, 5, 5])
    assert (unequal.prior_df, unequal.prior_variance) == pytest.approx((2.1063244, 0.21204072), rel=2e-4)


def test_zero_and_missing_variances_stay_out_of_the_fit():
    result = sc.moderate([*VARIANCES, 0, np.nan, 5], df=[3] * 14 + [0])
    assert result.prior_df == pytest.approx(2.1123266)
    assert_allclose(result.variance[-3:], 0.10219027 * np.array([2.1123266 / 5.1123266, 1, 1]), rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-16, 1e16])
@pytest.mark.parametrize("options", [{}, {"robust": True}, {"trend": np.arange(12)}])
def test_units_change_nothing(unit, options):
    df = [2, 3] * 6
    scaled, plain = (sc.moderate(k * VARIANCES, df, **options) for k in (unit, 1))
    assert_allclose(scaled.variance / unit, plain.variance, rtol=1e-5)


def test_the_robust_fit_recovers_a_trend_and_prior_df_despite_outliers_and_unequal_df():
    rng = np.random.default_rng(0)
    level, df = rng.uniform(0, 3, 6000), rng.integers(1, 9, 6000)
    variances = np.exp(-level) * rng.f(df, 10)
    variances[:30] *= 1e4
    robust = sc.moderate(variances, df, trend=level, robust=True)
    assert robust.prior_df == pytest.approx(10, rel=0.25)
    assert_allclose(robust.prior_variance, np.exp(-level), rtol=0.15)
    assert np.median(robust.variance[:30] / variances[:30]) > 0.9
    assert sc.moderate(variances, df, trend=level).prior_df < 6


def test_two_variances_are_pooled():
    result = sc.moderate([1, 4, np.nan], [1, 2, 0])
    assert_allclose([result.variance, result.df], 3)


@pytest.mark.parametrize(("variances", "df"), [([1, -1], 2), ([1, 2], -1), ([0, 0], 2), ([1, 2], 0)])
def test_impossible_input_is_refused(variances, df):
    with pytest.raises(sc.ScreenError):
        sc.moderate(variances, df)


def test_swirl(public_data):
    swirl = pd.read_csv(public_data / "shrinkage" / "swirl.csv", index_col="name")
    arrays = swirl.filter(like="array")
    result = sc.moderate(arrays.var(axis=1), df=3)
    assert (result.prior_df, result.prior_variance) == pytest.approx((4.1715, 0.050923), rel=2e-5)
    t = result.t_test(arrays.mean(axis=1), 0.5)["t"]
    assert t.abs().nlargest(4).index.tolist() == ["BMP2", "BMP2", "Dlx3", "Dlx3"]
    assert_allclose(t, swirl["limma_moderated_t"], atol=1e-4)
