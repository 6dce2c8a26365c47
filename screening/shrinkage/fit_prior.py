"""Each family of priors, fitted by marginal likelihood."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from screening.shrinkage.evidence import Evidence
from screening.shrinkage.normal_posterior import normal_likelihoods
from screening.shrinkage.priors import (
    Cauchy,
    Normal,
    NormalMixture,
    Prior,
    UniformMixture,
    cauchy_lattice,
    cauchy_weights,
)
from screening.shrinkage.uniform_posterior import uniform_likelihoods
from screening.shrinkage.weights import solve_weights

MIXTURES = ("normal-mixture", "uniform-mixture", "half-uniform-mixture")
FAMILIES = ("adaptive", "normal", *MIXTURES, "cauchy")

NULL_PSEUDO_COUNT = 9.0
MOST_SCALES = 64
ROWS_FOR_CENTRE = 4000
MOST_BUMPS = 30
SPREAD_PSEUDO_COUNT = 2.0

# Takes evidence about a centre, and gives a prior that waits for `centre` and `se_power`, and its objective.
type Fitter = Callable[[Evidence], tuple[Callable[..., Prior], float]]


def fit_prior(
    evidence: Evidence, family: str, centre: float | None, point_mass: bool, se_power: float
) -> Prior:
    """The member of `family` under which the estimates are most likely. A `centre` of None is fitted."""
    start = float(np.median(evidence.estimate)) if centre is None else centre
    about = evidence.about(start, se_power)
    # A prior narrower than the doubt about its own centre would give every row that centre's sign.
    least = 2 * np.median(about.se) / np.sqrt(len(about)) if centre is None and not point_mass else 0.0
    fitter: Fitter
    if family == "normal":
        fitter = partial(_fit_normal, least=least)
    elif family == "cauchy":
        fitter = partial(_fit_cauchy, least=least or np.median(about.se) / (100 * len(about)))
    elif family == "adaptive":
        fitter = partial(_fit_adaptive, scales=_resolvable_scales(about), bumps=False)
    else:
        fitter = partial(_fit_mixture, family=family, scales=scale_grid(about, point_mass, least))
    if centre is None:
        centre = _best_centre(evidence, fitter, se_power)
        if family == "normal" and evidence.normal:
            # Given the spread, the best centre is a weighted mean, which needs neither a search nor a sample.
            spread = fitter(evidence.about(centre, se_power))[0]().reach * evidence.se**se_power
            centre = float(np.average(evidence.estimate, weights=1 / (spread**2 + evidence.se**2)))
        about = evidence.about(centre, se_power)
        if family in MIXTURES:
            fitter = partial(fitter, scales=scale_grid(about, point_mass, least))
    if family == "adaptive":
        fitter = partial(_fit_adaptive, scales=_resolvable_scales(about), bumps=True)
    return fitter(about)[0](centre=centre, se_power=se_power)


def scale_grid(evidence: Evidence, point_mass: bool, least: float = 0.0) -> np.ndarray:
    """ashr's grid: down by factors of sqrt 2, from 2 sqrt(max(x^2 - s^2)) until it passes min(s) / 10."""
    bottom = max(evidence.se.min() / 10, 2 * least)
    excess = (evidence.estimate**2 - evidence.se**2).max()
    top = max(2 * np.sqrt(excess), bottom) if excess > 0 else 8 * bottom
    steps = int(np.ceil(2 * np.log2(top / bottom) - 1e-9))
    scales = np.geomspace(top / np.sqrt(2) ** steps, top, min(steps + 1, MOST_SCALES))
    return np.r_[0.0, scales] if point_mass else scales


def _fit_mixture(evidence: Evidence, family: str, scales: np.ndarray) -> tuple[Callable[..., Prior], float]:
    halves = family == "half-uniform-mixture"
    if family == "normal-mixture":
        likelihoods = normal_likelihoods(evidence, np.zeros(1), scales)
    else:
        likelihoods = uniform_likelihoods(evidence, scales, halves)
    pseudo_counts = np.zeros(len(likelihoods))
    pseudo_counts[0] = NULL_PSEUDO_COUNT * (scales[0] == 0)
    weights, objective = solve_weights(likelihoods, pseudo_counts)
    if family == "normal-mixture":
        return partial(NormalMixture, weights, scales), objective
    wide = scales[scales > 0]
    ends = (np.r_[-scales, 0 * wide], np.r_[0 * scales, wide]) if halves else (-scales, scales)
    return partial(UniformMixture, weights, *ends), objective


def _fit_normal(evidence: Evidence, least: float) -> tuple[Callable[..., Prior], float]:
    def log_likelihood(sd: float) -> float:
        if evidence.normal:
            total = sd**2 + evidence.se**2
            return -0.5 * float((evidence.estimate**2 / total + np.log(2 * np.pi * total)).sum())
        prior = Normal(sd)
        return sum(prior.posterior(evidence[rows]).log_marginal.sum() for rows in evidence.blocks())

    trials = np.r_[least, scale_grid(evidence, False, least)[::-2][::-1]]
    sd, objective = _maximise(log_likelihood, trials, 1e-8)
    if evidence.normal:
        # Near its peak the likelihood is too flat for a search to find the last digits. Scoring finds them.
        for _ in range(2):
            weight = ((sd**2 + evidence.se.min() ** 2) / (sd**2 + evidence.se**2)) ** 2
            excess = np.average(evidence.estimate**2 - evidence.se**2, weights=weight)
            scored = np.sqrt(max(excess, least**2))
            sd = scored if log_likelihood(scored) > objective - 1e-9 * len(evidence) ** 0.5 else sd
    return partial(Normal, float(sd)), objective


def _fit_cauchy(evidence: Evidence, least: float) -> tuple[Callable[..., Prior], float]:
    most = max(np.abs(evidence.estimate).max(), 2 * least)
    lattice = cauchy_lattice(least, evidence)
    likelihoods = normal_likelihoods(evidence, np.zeros(1), lattice)
    scale, objective = _maximise(
        lambda scale: np.log(cauchy_weights(scale, lattice) @ likelihoods).sum(),
        np.geomspace(least, most, 15),
        1e-7,
    )
    return partial(Cauchy, scale), objective


def _resolvable_scales(evidence: Evidence) -> np.ndarray:
    """Scales from the narrowest that these rows could tell from zero, up to the farthest estimate.

    The standard error of a prior variance near zero is s^2 sqrt(2 / rows).
    """
    typical = np.median(evidence.se)
    bottom = typical * (2 / len(evidence)) ** 0.25
    top = max(np.abs(evidence.estimate).max(), 2 * typical)
    return np.geomspace(bottom, top, min(int(np.log(top / bottom) / np.log(1.6)) + 2, MOST_SCALES))


def _fit_adaptive(evidence: Evidence, scales: np.ndarray, bumps: bool) -> tuple[Callable[..., Prior], float]:
    """Normals of every resolvable width at the centre, and others off it if the estimates demand them.

    Pseudo-counts spread over the widths keep a small table from ruling any of them out.
    """
    shifts, count = np.zeros(len(scales)), len(scales)
    pseudo_counts = np.full(count, SPREAD_PSEUDO_COUNT / count)
    if bumps:
        low, high = np.quantile(evidence.estimate, [0.001, 0.999])
        width = max(2 * scales[0], (high - low) / MOST_BUMPS)
        places = np.linspace(low, high, int((high - low) / width + 0.5) + 1)
        shifts, scales = np.r_[shifts, places], np.r_[scales, np.full(len(places), width)]
    likelihoods = normal_likelihoods(evidence, shifts, scales)
    weights, objective = solve_weights(likelihoods[:count], pseudo_counts)
    if bumps:
        richer, reached = solve_weights(likelihoods, np.r_[pseudo_counts, 0 * places])
        # Each bump in use spends about one degree of freedom.
        if reached - objective > 2 + (richer[count:] > 1e-9).sum():
            return partial(NormalMixture, richer, scales, shifts), reached
    return partial(NormalMixture, weights, scales[:count]), objective


def _best_centre(evidence: Evidence, fitter: Fitter, se_power: float) -> float:
    """Maximise the profile likelihood, which can have a peak for each class of effects."""
    sample = evidence.thinned(ROWS_FOR_CENTRE)
    trials = np.unique(np.quantile(sample.estimate, [0, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 1]))
    return _maximise(lambda centre: fitter(sample.about(centre, se_power))[1], trials, 1e-3)[0]


def _maximise(function: Callable[[float], Any], trials: np.ndarray, tolerance: float) -> tuple[float, float]:
    """The best of the ascending `trials`, refined between its neighbours, and the function there."""
    values = [function(trial) for trial in trials]
    best = int(np.argmax(values))
    low, high = trials[max(best - 1, 0)], trials[min(best + 1, len(trials) - 1)]
    # The search runs over shares of the bracket, so that it is the same in any units.
    found = minimize_scalar(
        lambda share: values[best] - function(low + share * (high - low)),
        bounds=(0, 1),
        method="bounded",
        options={"xatol": tolerance},
    )
    if found.fun < 0:
        return float(low + found.x * (high - low)), float(values[best] - found.fun)
    return float(trials[best]), float(values[best])
