"""Every summary of every kind of posterior, against brute-force integration."""

import numpy as np
import pytest
from scipy import stats

import screening as sc
from screening.shrinkage.priors import Cauchy, Normal, NormalMixture, UniformMixture
from screening.shrinkage.weights import solve_weights

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PRIORS = {
    "normals": NormalMixture([0.3, 0.4, 0.3], [0, 0.5, 2], centre=-0.5),
    "two modes": NormalMixture([0.5, 0.5], [0.2, 0.3], [-3, 2]),
    "uniforms": UniformMixture([0.3, 0.2, 0.3, 0.2], [0, -0.001, -4, 0], [0, 0.001, 0, 2], centre=0.25),
    "scaled": UniformMixture([0.5, 0.5], [-1, -3], [1, 3], centre=-1, se_power=0.5),
    "cauchy": Cauchy(0.4, centre=0.1),
}
ROWS = [(1.3, 0.5), (-0.4, 2), (-6, 0.7), (0.2, 0.03), (1, 300)]


@pytest.mark.parametrize("df", [None, 1, 2, 4.5, 80])
@pytest.mark.parametrize("name", PRIORS)
def test_summaries_match_integration(name, df):
    prior, noise = PRIORS[name], stats.norm() if df is None else stats.t(df)
    result = sc.shrink(*np.transpose(ROWS), prior, df=df, margin=0.3)
    log_likelihood = 0
    for row, (estimate, se) in enumerate(ROWS):
        marks = np.r_[0, 0.3, -0.3, np.linspace(result.lower[row], result.upper[row], 500)]
        marks = np.r_[marks, result.mean[row] + result.sd[row] * np.linspace(-20, 20, 4000)]
        edges = np.unique(np.r_[prior.centre + 0.01 * np.sinh(np.linspace(-21, 21, 60_001)), marks])
        effect = np.r_[(edges[1:] + edges[:-1]) / 2, prior.centre]
        weight = np.diff(prior.cdf(edges, se))
        null = prior.null_weight or 0
        weight[np.searchsorted(edges, prior.centre) - 1] -= null
        weight = np.r_[weight.clip(0), null]
        if row < 2:
            assert result.pit[row] == pytest.approx(weight @ noise.cdf((estimate - effect) / se), abs=1e-5)
        mass = weight * noise.pdf((estimate - effect) / se) / se
        log_likelihood += np.log(mass.sum())
        mass /= mass.sum()
        mean = mass @ effect
        assert result.mean[row] == pytest.approx(mean, abs=2e-5)
        assert result.sd[row] == pytest.approx(np.sqrt(mass @ (effect - mean) ** 2), rel=2e-4)
        assert result.p_positive[row] == pytest.approx(mass[effect > 0].sum(), abs=2e-5)
        sure = max(mass[effect > 0.3].sum(), mass[effect < -0.3].sum())
        assert result.p_wrong_or_small[row] == pytest.approx(1 - sure, abs=2e-5)
        for end, level in (result.lower[row], 0.025), (result.upper[row], 0.975):
            assert mass[effect < end].sum() - 2e-5 <= level <= mass[effect <= end].sum() + 2e-5
    assert result.log_likelihood == pytest.approx(log_likelihood, abs=1e-4)


def test_an_estimate_far_outside_a_uniform_prior_piles_up_at_its_edge():
    result = sc.shrink([61], [1], UniformMixture([1], [-1], [1]))
    exact = stats.truncnorm(-62, -60, loc=61)
    assert (result.mean[0], result.sd[0]) == pytest.approx((exact.mean(), exact.std()), rel=1e-4)
    assert (result.lower[0], result.upper[0]) == pytest.approx(exact.interval(0.95), abs=1e-4)


@pytest.mark.parametrize("df", [3, 200])
def test_t_noise_takes_the_blame_for_an_estimate_that_the_prior_cannot_explain(df):
    effect = np.linspace(-12, 12, 20_001)
    mass = stats.norm.pdf(effect) * stats.t.pdf(300 - effect, df)
    assert sc.shrink([300], 1, Normal(1), df=df).mean[0] == pytest.approx(
        mass @ effect / mass.sum(), rel=1e-4
    )


@pytest.mark.parametrize("name", PRIORS)
def test_a_priors_density_is_the_slope_of_its_cdf(name):
    effect, prior = np.array([-2.2, -0.7, 0.6, 1.9]), PRIORS[name]
    slope = (prior.cdf(effect + 1e-6, 2) - prior.cdf(effect - 1e-6, 2)) / 2e-6
    assert prior.density(effect, 2) == pytest.approx(slope, abs=1e-7)


@pytest.mark.parametrize("rows", [1, 30, 20_000])
def test_the_weights_meet_the_conditions_for_the_optimum(rows):
    estimate = np.random.default_rng(rows).standard_t(2, rows)
    likelihoods = stats.norm.pdf(estimate, 0, np.hypot(0.5, np.geomspace(0.01, 500, 30))[:, None])
    weights, _ = solve_weights(likelihoods, np.zeros(30))
    # No component's gradient exceeds the number of rows; by how much bounds the likelihood left unclaimed.
    assert (likelihoods @ (1 / (weights @ likelihoods))).max() - rows < 1e-4
