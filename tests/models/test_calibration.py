"""Simulation-based calibration: with truth drawn from the prior, its rank among the draws is uniform."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import screening as sc
from screening.models import priors
from screening.models.draws import Schedule
from screening.models.gibbs.engine import GibbsEngine
from screening.models.problem import LEAST_NOISE, Problem

SCREENS = 300
LAYOUTS = {
    "every term": (dict(candidates=18, crossovers=3, plate=12, shuffle=True, missing=0.1), {}, 0),
    "censored": (dict(candidates=10, batches=2, crossovers=2, missing=0.15), {}, 0.2),
    "hubs": (dict(candidates=14, batches=14, replicates=1, crossovers=2, control_wells=2), {}, 0),
    "followers": (dict(candidates=12, crossovers=3, missing=0.1), {}, 0.1),
    "followers, no preparations": (dict(candidates=9, replicates=1, crossovers=5), {}, 0),
    "normal, no control": (dict(candidates=8, batches=1, control_wells=0), dict(tails="normal"), 0),
}


def draw_from_prior(problem, rng):
    """The model as its documentation states it, R2 and phi first."""
    index, count = problem.index, problem.index.n_candidates
    sigma, r2 = abs(rng.normal(0, priors.NOISE_SD)), rng.beta(*problem.r2_prior)
    phi = rng.dirichlet([1 if name == "candidate" else problem.share_prior for name in problem.terms])
    variance = dict(zip(problem.terms, phi * sigma**2 * r2 / (1 - r2), strict=True))

    def term(name, size, multiple=1.0):
        return rng.normal(0, np.sqrt(variance.get(name, 0) * multiple), size)

    own, noise, tails = term("candidate", count), rng.normal(size=len(problem.y)), []
    if problem.student:
        df = 1 + rng.gamma(priors.TAIL_SHAPE, 1 / priors.TAIL_RATE)
        share, extra = rng.beta(*priors.STANDOUT_SHARE_PRIOR), rng.normal(0, priors.STANDOUT_SD) ** 2
        breadth = (
            abs(rng.standard_cauchy(index.library.max() + 1))[index.library] if "library" in variance else 1
        )
        wide = np.sqrt(variance["candidate"] + extra * breadth**2) * rng.standard_cauchy(count)
        odds = breadth * share / (1 - share)
        own = np.where(rng.random(count) < odds / (1 + odds), wide, own)
        noise, tails = rng.standard_t(df, len(noise)), [df, share, extra]
    library = term("library", index.library.max() + 1)[index.library]
    level = np.r_[library + own, rng.normal(0, priors.CONTROL_SD, index.n_labels - count)]
    run = rng.normal(0, priors.MEAN_SD) + term("batch", index.n_batches)[index.run_batch]
    run += term("run", index.n_runs)
    preparation = term("candidate:batch", index.n_cells)
    coupling = rng.random(int(problem.coupled))
    preparation *= np.exp(coupling.sum() * problem.noisiness)
    bridging = np.bincount(index.cell_label)[index.cell_label] > 1
    spoiled = problem.student & bridging & (rng.random(index.n_cells) < priors.SPOILED_SHARE)
    preparation[spoiled] *= np.sqrt(priors.SPOILED_VARIANCE / rng.chisquare(1, spoiled.sum()))
    y = run[index.run] + problem.contrast + level[index.label] + preparation[index.cell]
    y += term("position", 99, priors.LINE_VARIANCE)[index.row]
    y += term("position", 99, priors.LINE_VARIANCE)[index.column]
    y += term("position", 1, priors.EDGE_VARIANCE) * index.edge
    reference = level[count] if len(level) > count else np.median(level)
    effect = level[:count] - reference
    truth = [
        *variance.values(),
        sigma**2,
        *tails,
        *coupling,
        effect[0],
        effect[-1],
        effect[0] - effect[-1],
        run[0] + reference,
    ]
    followers = problem.followers
    height = np.r_[own, np.zeros(index.n_labels - count)][index.label] + preparation[index.cell]
    following = np.exp(np.interp(height, followers.knots, followers.curve))
    relative = np.where(followers.label[index.label], following, problem.relative_noise)
    return y + sigma * relative * noise, truth


def draw_censored(problem, share, rng):
    """Readings far past a limit are thinned out by rejection, which gives the model's half-normal."""
    while True:
        y, truth = draw_from_prior(problem, rng)
        # A limit at an observed reading leaves the likelihood that of a fixed one.
        low, high = np.quantile(y, [share, 1 - share / 2], method="nearest")
        seen = y.clip(low, high)
        if np.sum((y - seen) ** 2) / (2 * problem.reach**2) < rng.exponential():
            return seen, np.sign(y - seen).astype(np.int8), truth


@pytest.mark.parametrize("name", LAYOUTS)
def test_ranks_of_the_truth_are_uniform(name):
    layout, settings, limit = LAYOUTS[name]
    rng = np.random.default_rng(0)
    base = Problem.of(sc.simulate(**layout).screen.with_settings(**settings))
    cell_label = base.index.cell_label
    base = replace(
        base,
        least_noise=LEAST_NOISE,
        relative_noise=rng.uniform(0.5, 2, base.index.n_cells)[base.index.cell],
        contrast=rng.normal(0, 0.2, len(base.y)),
        noisiness=rng.normal(0, 1, base.index.n_cells) * (np.bincount(cell_label)[cell_label] > 1),
        reach=3.0,
    )
    if name.startswith("followers"):
        labels = np.arange(base.index.n_labels)
        follows = (labels % 2 == 0) & (labels < base.index.n_candidates)
        curve = dict(knots=np.array([-1.0, 0.0, 1.0]), curve=np.array([1.2, 0.0, -0.3]))
        base = replace(base, followers=base.followers._replace(label=follows, **curve))
    ranks = []
    for seed in range(SCREENS):
        y, censored, truth = draw_censored(base, limit, rng)
        draws = GibbsEngine(replace(base, y=y, censored=censored), Schedule(20, 10, 10), seed).sample()
        ends = draws.effect[..., [0, -1]]
        tails = draws.tails[..., : 3 * base.student]
        coupling = draws.coupling[..., None][..., : int(base.coupled)]
        values = np.concatenate(
            [draws.variance, tails, coupling, ends, ends[..., :1] - ends[..., 1:], draws.run[..., :1]], axis=2
        )
        ranks.append(((values < truth).sum(axis=(0, 1)) + rng.random(len(truth))) / 81)
    p_values = stats.kstest(np.array(ranks), "uniform", axis=0).pvalue
    inside = (np.abs(np.array(ranks) - 0.5) < 0.45).mean(axis=0)
    assert p_values.min() > 0.01 / len(p_values), p_values
    assert np.abs(inside - 0.9).max() < 3.5 * np.sqrt(0.09 / SCREENS), inside
