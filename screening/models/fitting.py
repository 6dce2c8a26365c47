"""Fit the screen model."""

from typing import Any

import numpy as np
import xarray as xr

from screening.models.convergence import diagnose
from screening.models.draws import Draws, Engine, Schedule
from screening.models.problem import Problem
from screening.models.result import Fit
from screening.screen.indices import group_median
from screening.screen.screen import Screen


def fit(screen: Screen, **settings: Any) -> Fit:
    """Fit the R2D2 screen model.

        y = mean + batch + run + library + candidate + candidate:batch + position + noise

    `y` is `screen.y`, and the terms are those in `screen.design.terms`. Candidates and noise have heavy
    tails. Sampling goes on until R-hat and effective sample size pass, up to a limit; `Fit.converged` says
    whether they did.

    Args:
        screen: From `read` or `simulate`.
        **settings: Any setting in place of the screen's own, such as `seed`, `engine="pymc"` or `tails`.

    Raises:
        ScreenError: There is one candidate, or nothing was measured twice, so that noise is unknown.

    Example:
        >>> from screening import simulate
        >>> result = fit(simulate(seed=1).screen, seed=0)
        >>> result.effects.dims, result.converged
        (('chain', 'draw', 'candidate'), True)
    """
    screen = screen.with_settings(**settings) if settings else screen
    problem = Problem.of(screen)
    engine = _engine(screen, problem)
    for _ in range(engine.rounds):
        draws = engine.sample()
        convergence = diagnose(draws.shares, draws.effect, problem.sources, screen.candidates)
        if convergence["passed"].all():
            break
    return Fit(screen, _labelled(screen, problem, draws), problem.noise, convergence, engine.divergences)


def _engine(screen: Screen, problem: Problem) -> Engine:
    # Each engine takes a second or more to import, so only the chosen one is.
    if screen.settings.engine == "pymc":
        from screening.models.pymc_engine import NutpieEngine

        return NutpieEngine(screen, problem, Schedule.of(problem))
    from screening.models.gibbs.engine import GibbsEngine

    return GibbsEngine(problem, Schedule.of(problem), screen.settings.seed)


def _labelled(screen: Screen, problem: Problem, draws: Draws) -> xr.Dataset:
    """Draws in the readout's own units, with names. The large arrays are rescaled in place."""
    for values in (draws.effect, draws.control, draws.run, draws.position, draws.preparation):
        values *= problem.spread
    by_draw = ("chain", "draw")
    index = screen.index
    pivot, width = group_median(screen.y, index.run), problem.noise.width[index.run_batch]
    chains, kept = draws.shares.shape[:2]
    variables: dict[str, Any] = {
        "effect": ((*by_draw, "candidate"), draws.effect),
        "control_effect": ((*by_draw, "control"), draws.control),
        "shares": ((*by_draw, "source"), draws.shares),
        "scale": ((*by_draw, "source"), np.sqrt(draws.variance) * problem.spread),
        "baseline": ((*by_draw, "run"), pivot + (draws.run + problem.centre - pivot) * width),
    }
    coords = {
        "chain": np.arange(chains),
        "draw": np.arange(kept),
        "candidate": screen.candidates.to_numpy(object),
        "control": np.array(screen.controls, object),
        "source": np.array(problem.sources, object),
    }
    if problem.student:
        variables["noise_df"] = (by_draw, draws.tails[..., 0])
        variables["standout_share"] = (by_draw, draws.tails[..., 1])
        variables["standout_scale"] = (by_draw, np.sqrt(draws.tails[..., 2]) * problem.spread)
    if problem.coupled:
        variables["coupling"] = (by_draw, draws.coupling)
    if "position" in problem.terms:
        rows = index.row.max() + 1
        variables["row_effect"] = ((*by_draw, "row"), draws.position[..., :rows])
        variables["column_effect"] = ((*by_draw, "column"), draws.position[..., rows:-1])
        variables["edge_effect"] = (by_draw, draws.position[..., -1])
    coords["subdraw"] = np.arange(0, kept, kept // draws.preparation.shape[1])
    if "candidate:batch" in problem.terms:
        variables["preparation"] = (("chain", "subdraw", "cell"), draws.preparation)
    for _, values in variables.values():
        values.flags.writeable = False
    return xr.Dataset(variables, coords)
