"""ashr's and limma's outputs for simulated inputs, made by reference/make_reference.R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import screening as sc
from screening.shrinkage.priors import NormalMixture, UniformMixture

REFERENCE = Path(__file__).parent / "reference"
INPUTS = pd.read_csv(REFERENCE / "inputs.csv")
ROWS = pd.read_csv(REFERENCE / "ashr-rows.csv", index_col="case")
FITS = pd.read_csv(REFERENCE / "ashr-fits.csv", index_col="case")
LIMMA = pd.read_csv(REFERENCE / "limma.csv")

UNIFORM = UniformMixture([0.5, 0.3, 0.2], [0, -1, -6], [0, 1, 6])
FIXED = {
    "fixed-normal": {"prior": NormalMixture([0.5, 0.3, 0.2], [0, 0.5, 2])},
    "fixed-uniform": {"prior": UNIFORM},
    "fixed-half": {"prior": UniformMixture([0.4, 0.3, 0.1, 0.2], [0, -1, -12, 0], [0, 0, 0, 16])},
    "fixed-uniform-t": {"prior": UNIFORM, "df": 4},
    "fixed-normal-alpha": {"prior": NormalMixture([0.5, 0.3, 0.2], [0, 0.5, 2], se_power=1)},
}
FITTED = {
    "normal": {"prior": "normal-mixture"},
    "uniform": {"prior": "uniform-mixture"},
    "half": {"prior": "half-uniform-mixture"},
    "uniform-t": {"prior": "uniform-mixture", "df": 4},
    "normal-alpha": {"prior": "normal-mixture", "se_power": 0.5},
    "normal-no-null": {"prior": "normal-mixture", "point_mass": False},
}


@pytest.mark.parametrize("case", FIXED)
def test_a_fixed_prior_matches_ashr(case):
    result = sc.shrink(INPUTS["estimate"], INPUTS["se"], **FIXED[case])
    for name, expected in ROWS.loc[case].items():
        assert_allclose(getattr(result, name), expected, rtol=0, atol=1e-6, err_msg=name)
    assert result.log_likelihood == pytest.approx(FITS.loc[case, "log_likelihood"], abs=1e-6)


@pytest.mark.parametrize("case", FITTED)
def test_a_fitted_prior_is_as_good_as_ashrs(case):
    result = sc.shrink(INPUTS["estimate"], INPUTS["se"], **FITTED[case])
    log_likelihood, null_weight = FITS.loc[case]
    ours = result.log_likelihood + 9 * np.log(result.prior.null_weight or 1)
    assert ours >= log_likelihood + 9 * np.log(null_weight or 1) - 1e-7
    for name in ("mean", "sd", "lfsr", "svalue"):
        assert_allclose(getattr(result, name), ROWS.loc[case, name], rtol=0, atol=0.01, err_msg=name)


@pytest.mark.parametrize(
    ("case", "options", "tolerance"),
    [
        ("plain", {}, 1e-6),
        ("trend", {"trend": LIMMA["intensity"]}, 1e-6),
        ("robust", {"robust": True}, 1e-3),
    ],
)
def test_moderation_matches_limma(case, options, tolerance):
    result = sc.moderate(LIMMA["variance"], 4, **options)
    assert_allclose(result.row_prior_df, LIMMA[f"{case}.df.prior"], rtol=tolerance)
    assert_allclose(result.prior_variance, LIMMA[f"{case}.var.prior"], rtol=tolerance)
    assert_allclose(result.variance, LIMMA[f"{case}.var.post"], rtol=tolerance)


def test_a_robust_trend_is_near_limmas_which_uses_another_smoother():
    result = sc.moderate(LIMMA["variance"], 4, trend=LIMMA["intensity"], robust=True)
    assert result.prior_df == pytest.approx(LIMMA["both.df.prior"].max(), rel=0.2)
    assert np.median(np.abs(np.log(result.variance / LIMMA["both.var.post"]))) < 0.05
