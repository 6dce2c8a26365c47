"""The screen model in PyMC: its readable statement, and the base for extending it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from screening.models import priors
from screening.models.noise import BOUNDS
from screening.models.problem import Problem
from screening.screen.indices import group_mean
from screening.screen.screen import Screen


def build_model(screen: Screen) -> pm.Model:
    """The model that `fit` samples, as a `pymc.Model`.

    It works on the standardised readout, `(screen.y - median) / spread`, with batches at one width.
    Its variable `effect` is on the analysis scale, like `Fit.effects`. Some priors are potentials, so it
    has no prior predictive.

    Example:
        >>> from screening import simulate
        >>> {"effect", "shares", "r2"} <= set(build_model(simulate().screen).named_vars)
        True
    """
    return model_of(screen, Problem.of(screen))


def model_of(screen: Screen, problem: Problem) -> pm.Model:
    index, terms = problem.index, problem.terms
    count = index.n_candidates
    noise = problem.noise.typical / problem.spread

    def error_of(level: np.ndarray, levels: int = 0) -> np.ndarray:
        return noise / np.sqrt(np.maximum(np.bincount(level, minlength=levels), 1))

    with pm.Model(coords={"candidate": screen.candidates.tolist(), "source": problem.sources}) as model:
        scale = _r2d2(problem)
        zero = pt.zeros(len(problem.y))
        part = dict.fromkeys(("library", "candidate:batch", "position"), zero)

        batch = pm.Normal("mean", 0, priors.MEAN_SD) * pt.ones(index.n_batches)
        if "batch" in terms:
            batch = _normal("batch", batch, scale["batch"], error_of(index.batch) + 0.3)
        run = batch[index.run_batch]
        if "run" in terms:
            run = _normal("run", run, scale["run"], error_of(index.run))
        shifts = {"batch": batch[index.batch], "run": run[index.run] - batch[index.batch]}
        part["run"] = pt.as_tensor(problem.contrast)

        library = pt.zeros(index.n_labels)
        if "library" in terms:
            means = _normal("library", 0.0, scale["library"], np.full(index.library.max() + 1, noise))
            library = library[:count].set(means[index.library])
            part["library"] = library[index.label]
        if "candidate:batch" in terms:
            preparation = _preparations(problem, scale["candidate:batch"], error_of(index.cell))
            part["candidate:batch"] = pm.Deterministic("preparation", preparation)[index.cell]
        if "position" in terms:
            rows, columns = index.row.max() + 1, index.column.max() + 1
            multiple = np.r_[np.full(rows + columns, priors.LINE_VARIANCE), priors.EDGE_VARIANCE]
            error = np.r_[error_of(index.row), error_of(index.column), 2 * noise / np.sqrt(len(problem.y))]
            place = pm.Deterministic(
                "position", _normal("position", 0.0, scale["position"] * multiple**0.5, error)
            )
            part["position"] = place[index.row] + place[rows + index.column] + place[-1] * index.edge

        others = run[index.run] + sum(part.values())
        own = _own_effects(problem, others, scale["candidate"], error_of(index.label))
        part["candidate"] = own[index.label]
        relative_noise = _relative_noise(problem, part["candidate"] + part["candidate:batch"])
        part["noise"] = _likelihood(problem, others + part["candidate"], scale["noise"] * relative_noise)

        level = library + own
        reference = level[count] if screen.controls else pt.median(level)
        relative = pm.Deterministic("standard_effect", level - reference)
        pm.Deterministic("effect", relative[:count] * problem.spread, dims="candidate")
        pm.Deterministic("baseline", run + reference)
        ranked = np.flatnonzero(index.label < count)
        width = problem.noise.width[index.batch]
        as_read = [shifts.get(source, zero) + width * part.get(source, 0) for source in problem.sources]
        realised = pt.stack([values[ranked].var() for values in as_read])
        pm.Deterministic("shares", realised / realised.sum(), dims="source")
    _start_near_the_data(model, problem, noise, error_of)
    return model


def _start_near_the_data(
    model: pm.Model, problem: Problem, noise: float, error_of: Callable[[np.ndarray], np.ndarray]
) -> None:
    """From a start far off, a chain can settle where every candidate is a standout, and never leave."""
    index, count = problem.index, problem.index.n_candidates
    spread = max(float(problem.noise.level.std()) / problem.spread, noise)
    guess = {"candidate": spread, "candidate:batch": noise / 3, "library": noise, "position": noise / 3}
    reading = group_mean(problem.y, index.label)
    starts = {
        "sigma": problem.least_noise + noise,
        "log_variance": 2 * np.log([guess.get(term, 0.5) for term in problem.terms]),
        "standout_share": 0.02,
        "standout_scale": spread,
        "run_raw": group_mean(problem.y, index.run) / error_of(index.run),
        "candidate_raw": (reading / error_of(index.label))[:count],
        "control_reading": reading[count:],
    }
    for variable in model.free_RVs:
        if variable.name in starts:
            model.set_initval(variable, starts[variable.name])


def _r2d2(problem: Problem) -> dict[str, Any]:
    """Each source's scale, under R2 ~ Beta, phi ~ Dirichlet and variance = phi sigma^2 R2 / (1 - R2).

    The data pin down the variances, not R2 and phi, so those are what is sampled.
    """
    sigma = pm.TruncatedNormal("sigma", 0, priors.NOISE_SD, lower=problem.least_noise)
    variance = pt.exp(pm.Flat("log_variance", shape=len(problem.terms)))
    r2 = pm.Deterministic("r2", variance.sum() / (variance.sum() + sigma**2))
    phi = pm.Deterministic("phi", variance / variance.sum())
    # The logs are the Jacobians of the change to log variances.
    pm.Potential("r2_prior", pm.logp(pm.Beta.dist(*problem.r2_prior), r2) + pt.log(r2 * (1 - r2)))
    concentration = priors.concentrations(problem.terms, problem.share_prior)
    pm.Potential("phi_prior", ((concentration - 1) * pt.log(phi) + pt.log(phi)).sum())
    if problem.bounded:
        preparation = variance[problem.terms.index("candidate:batch")]
        pm.Potential("preparation_bound", -2 * pt.log1p(preparation / sigma**2))
    variances = pm.Deterministic("variance", pt.concatenate([variance, [sigma**2]]), dims="source")
    return {source: pt.sqrt(variances[number]) for number, source in enumerate(problem.sources)}


def _blend(mean: Any, scale: Any, error: np.ndarray) -> tuple[Any, Any]:
    """Shift and width that make an effect centred where data outweigh its prior, and else non-centred."""
    weight = error**2 / (error**2 + scale**2)
    return weight * mean, scale * pt.sqrt(weight)


def _normal(name: str, mean: Any, scale: Any, error: np.ndarray) -> Any:
    """Normal(mean, scale) effects, which the data measure to about `error`. That only guides the sampler."""
    shift, width = _blend(mean, scale, error)
    return shift + width * pm.Normal(f"{name}_raw", (mean - shift) / width, scale / width, shape=len(error))


def _preparations(problem: Problem, scale: Any, error: np.ndarray) -> Any:
    """The candidate:batch effects. Only a bridge's are measured, or can be seen to be spoiled."""
    bridging = np.bincount(problem.index.cell_label)[problem.index.cell_label] > 1
    if problem.coupled:
        scale = scale * pt.exp(pm.Uniform("coupling", 0, 1) * problem.noisiness)
    _, width = _blend(0.0, scale, np.where(bridging, error, 10.0))
    if not problem.student:
        return width * pm.Normal("preparation_raw", 0, scale / width, shape=len(error))
    spoiled = priors.SPOILED_SHARE * bridging
    ordinary = pm.Normal.dist(0, scale / width)
    failed = pm.Cauchy.dist(0, priors.SPOILED_VARIANCE**0.5 * scale / width)
    weights = np.column_stack([1 - spoiled, spoiled])
    return width * pm.Mixture("preparation_raw", weights, [ordinary, failed], shape=len(error))


def _own_effects(problem: Problem, others: Any, scale: Any, error: np.ndarray) -> Any:
    """Each label's effect. Sampling its mean reading instead takes the ridge out of the posterior."""
    index, count = problem.index, problem.index.n_candidates
    surroundings = pt.zeros(index.n_labels)[index.label].inc(others) / np.bincount(index.label)
    shift, width = _blend(surroundings[:count], scale, error[:count])
    mean = (surroundings[:count] - shift) / width
    if problem.student:
        share = pm.Beta("standout_share", *priors.STANDOUT_SHARE_PRIOR)
        extra = pm.HalfNormal("standout_scale", priors.STANDOUT_SD)
        if "library" in problem.terms:
            breadth = pm.HalfCauchy("library_breadth", 1, shape=int(index.library.max()) + 1)
            extra, odds = extra * breadth[index.library], share / (1 - share) * breadth[index.library]
            share = odds / (1 + odds)
        ordinary = pm.Normal.dist(mean, scale / width)
        standout = pm.Cauchy.dist(mean, pt.sqrt(scale**2 + extra**2) / width)
        raw = pm.Mixture(
            "candidate_raw", pt.stack([1 - share, share], axis=-1), [ordinary, standout], shape=count
        )
    else:
        raw = pm.Normal("candidate_raw", mean, scale / width, shape=count)
    reading = shift + width * raw
    if index.n_labels > count:
        controls = pm.Normal(
            "control_reading", surroundings[count:], priors.CONTROL_SD, shape=index.n_labels - count
        )
        reading = pt.concatenate([reading, controls])
    return reading - surroundings


def _relative_noise(problem: Problem, own: Any) -> Any:
    """Each well's noise over sigma. A follower's depends on `own`, its effect plus its preparation."""
    followers, index = problem.followers, problem.index
    wells = np.flatnonzero(followers.label[index.label])
    if len(wells) == 0:
        return problem.relative_noise
    level, widths = followers.origin[index.cell[wells]] + own[wells], np.diff(followers.knots)
    passed = pt.clip((level[:, None] - followers.knots[:-1]) / np.maximum(widths, 1e-9), 0, 1)
    height = followers.curve[0] + passed @ np.diff(followers.curve) + followers.batch[index.cell[wells]]
    return pt.as_tensor(problem.relative_noise)[wells].set(pt.clip(pt.exp(height), *BOUNDS))


def _likelihood(problem: Problem, expected: Any, scale: Any) -> Any:
    """Tie the readings to `expected`, and return the misses that were seen."""
    family: Any = pm.Normal
    tails = {}
    if problem.student:
        excess = pm.Gamma("noise_df_above_one", priors.TAIL_SHAPE, priors.TAIL_RATE)
        family, tails = pm.StudentT, {"nu": pm.Deterministic("noise_df", 1 + excess)}
    seen, hidden = np.flatnonzero(problem.censored == 0), np.flatnonzero(problem.censored)
    family("y", mu=expected[seen], sigma=scale[seen], observed=problem.y[seen], **tails)
    miss = problem.y - expected
    if len(hidden) == 0:
        return miss
    true_reading = problem.y[hidden] + problem.censored[hidden] * pm.HalfNormal(
        "beyond_limit", problem.reach, shape=len(hidden)
    )
    pm.Potential(
        "censored",
        pm.logp(family.dist(mu=expected[hidden], sigma=scale[hidden], **tails), true_reading).sum(),
    )
    return pt.where(problem.censored * miss < 0, 0, miss)
