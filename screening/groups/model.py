"""Kruschke's model with batches, in PyMC, and its sampler."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt
import xarray as xr
from nutpie.compiled_pyfunc import from_pyfunc
from pytensor.graph import graph_replace, rewrite_graph

from screening.groups.problem import SPREAD_VARIATION, Problem, coordinates

CHAINS = 4
LEAST_DF, MEAN_DF, NORMAL_DF = 2.0, 30.0, 1e6
TAU_SD = 0.5
# Each attempt is (warm-up, draws, acceptance rate). The later ones are for awkward data.
ATTEMPTS = ((300, 1000, 0.85), (800, 2000, 0.96), (1500, 3000, 0.995))
# Every input of the model, with its number of dimensions. No size is fixed, so one compilation serves all.
NUMBERS = {"basis": 2, "prior_precision": 2}
NUMBERS |= dict.fromkeys(["pull", "from_tau", "prior_mean", "spread_guess", "y", "limit", "side"], 1)
NUMBERS |= dict.fromkeys(["noise", "least_spread", "least_df", "df_slope"], 0)
NUMBERS |= dict.fromkeys(["tau_guess", "tau_squares", "tau_df", "tau_noise"], 0)
INDICES = ("y_design", "limit_design")


def normal_equivalent(t: Any, df: Any) -> Any:
    """Wallace's normal deviate with the tail area of Student's `t`, whose own is slow to differentiate."""
    square = t**2 + 1e-12
    rough = df * np.log1p(square / df)
    fading = 1 - np.exp(-((0.184 * (8 * df + 3)) ** 2) / (df * rough))
    return (1 - 2 * fading**0.5 / (8 * df + 3)) * t * (rough / square) ** 0.5


def build(data: dict[str, Any]) -> pm.Model:
    """y ~ StudentT(df, mean[group] + run + preparation[group, batch], spread[group]), for symbolic `data`."""
    with pm.Model(check_bounds=False) as model:
        tau_ratio = pm.HalfNormal("tau_ratio", TAU_SD / data["tau_guess"])
        df = data["least_df"] + data["df_slope"] * pm.Exponential("df_excess", 1.0)
        common = pm.Normal("log_common", 0, SPREAD_VARIATION)
        pooled = pt.log(data["noise"] / data["spread_guess"])
        own = pm.Normal("log_spread", pooled + common, SPREAD_VARIATION)
        spread = pt.sqrt((data["spread_guess"] * pt.exp(own)) ** 2 + data["least_spread"] ** 2)

        # The locations are a function of z (see `Problem`), so their priors are potentials.
        z = pm.Flat("z", shape=data["pull"].shape)
        weights, precision = coordinates(z, tau_ratio, data["pull"], data["from_tau"])
        location, fixed = data["basis"] @ weights, data["prior_mean"].shape[0]
        gap, tau = location[:fixed] - data["prior_mean"], tau_ratio * data["tau_guess"]
        pm.Potential("change_of_variables", -pt.log(precision).sum() / 2)
        pm.Potential("means_and_runs", -(gap * (data["prior_precision"] @ gap)).sum() / 2)
        pm.Potential("preparations", pm.logp(pm.Normal.dist(0, tau), location[fixed:]).sum())
        variance = tau**2 + data["tau_noise"]
        pm.Potential(
            "other_preparations", -(data["tau_df"] * pt.log(variance) + data["tau_squares"] / variance) / 2
        )

        def expected(design: Any) -> tuple[Any, Any]:
            return location[design.ravel()].reshape(design.shape).sum(axis=0), spread[design[0]]

        mean, scale = expected(data["y_design"])
        unit_noise = pm.StudentT.dist(df)
        pm.Potential("readings", (pm.logp(unit_noise, (data["y"] - mean) / scale) - pt.log(scale)).sum())
        mean, scale = expected(data["limit_design"])
        beyond = normal_equivalent(data["side"] * (mean - data["limit"]) / scale, df)
        pm.Potential("censored", pm.logcdf(pm.Normal.dist(), beyond).sum())
    return model


def _split(point: Any, groups: Any) -> list[Any]:
    """The model's free variables, unconstrained and in its order, from the first axis of `point`."""
    return [point[0], point[1], point[2], point[3 : 3 + groups], point[3 + groups :]]


@cache
# With fast math, freshly compiled code and cached code round differently, and one seed gives two results.
@pytensor.config.change_flags(numba__fastmath=False)
def _log_density() -> Callable[..., tuple[np.ndarray, np.ndarray]]:
    """The log density and its gradient, as a function of a point and the inputs.

    `nutpie.compile_pymc_model` would spend ten seconds on each screen, compiling a wrapper that no cache
    keeps. This function is compiled once for all screens, and PyTensor keeps it on disk.
    """
    data = {name: pt.tensor(name, shape=(None,) * ndim) for name, ndim in NUMBERS.items()}
    data |= {name: pt.lmatrix(name) for name in INDICES}
    model, point = build(data), pt.vector("point")
    parts = dict(zip(model.value_vars, _split(point, data["spread_guess"].shape[0]), strict=True))
    rewrites = ["local_remove_check_parameter", "canonicalize", "stabilize"]
    density: Any = rewrite_graph(graph_replace(model.logp(), parts), include=rewrites)
    outputs: list[Any] = [density, pt.grad(density, point)]
    # The bare compiled function has no state, so chains can share it.
    return pytensor.function([point, *data.values()], outputs, mode="NUMBA").vm.jit_fn


def sample(problem: Problem, student: bool, seed: int) -> Iterator[xr.Dataset]:
    """Yield draws of `location`, `spread`, `df`, `tau` and `diverging`, each time from a more careful run."""
    past = problem.censored != 0
    values = vars(problem) | {
        "y": problem.y[~past],
        "y_design": problem.design[:, ~past],
        "limit": problem.y[past],
        "limit_design": problem.design[:, past],
        "side": problem.censored[past],
        "least_df": LEAST_DF if student else NORMAL_DF,
        "df_slope": (MEAN_DF - LEAST_DF) * student,
    }
    inputs = [np.array(values[name], float, order="C") for name in NUMBERS]
    inputs += [np.array(values[name], np.int64, order="C") for name in INDICES]
    log_density, size = _log_density(), 3 + problem.n_groups + len(problem.basis)

    def at(point: np.ndarray) -> tuple[float, np.ndarray]:
        density, gradient = log_density(point, *inputs)
        return float(density), gradient

    compiled = from_pyfunc(
        size,
        make_logp_fn=lambda: at,
        make_expand_fn=lambda *seeds: lambda point: {"point": point},
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[(size,)],
        expanded_names=["point"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-1, 1, size),
    )
    for tune, draws, accept in ATTEMPTS:
        trace = nutpie.sample(
            compiled,
            tune=tune,
            draws=draws,
            chains=CHAINS,
            # Each gradient holds Python's lock, so more threads would only queue for it.
            cores=1,
            target_accept=accept,
            seed=seed,
            save_warmup=False,
            progress_bar=False,
        )
        points = np.moveaxis(trace["posterior"]["point"].to_numpy(), -1, 0)
        log_tau, log_df, _, own, z = _split(points, problem.n_groups)
        weights, _ = coordinates(
            np.moveaxis(z, 0, -1), np.exp(log_tau)[..., None], problem.pull, problem.from_tau
        )
        spread = np.hypot(problem.spread_guess * np.exp(np.moveaxis(own, 0, -1)), problem.least_spread)
        each = ("chain", "draw")
        yield xr.Dataset(
            {
                "location": ((*each, "place"), weights @ problem.basis.T),
                "spread": ((*each, "group"), spread),
                "df": (each, values["least_df"] + values["df_slope"] * np.exp(log_df)),
                "tau": (each, np.exp(log_tau) * problem.tau_guess * problem.interacts),
                "diverging": (each, trace["sample_stats"]["diverging"].to_numpy()),
            }
        )
