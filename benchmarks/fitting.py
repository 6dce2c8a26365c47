"""Effective draws a second, on the worst share or effect, against two peers on nutpie."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

import screening as sc
from benchmarks.tutorial import sample_tutorial
from screening.models.draws import Schedule
from screening.models.problem import Problem
from screening.models.pymc_engine import NutpieEngine

SIZES = (95, 1000, 10_000)
LARGEST_FOR_PYMC = 1000
FIRST_FIT = "import screening as sc; sc.rank(sc.fit(sc.simulate().screen))"


def timed(work, repeats=1):
    """The last result and the median wall time."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, float(np.median(seconds))


def worst_ess(*variables):
    """The least bulk ESS over every element of arrays shaped (chain, draw, element)."""
    return min(
        array_stats.ess(np.moveaxis(np.asarray(v, float), 2, 0), method="bulk").min() for v in variables
    )


def race(size):
    simulation = sc.simulate(size - 5, seed=size)
    screen, table, repeats = simulation.screen, simulation.table, 3 if size < 5000 else 1
    sc.fit(sc.simulate().screen)
    ours, our_seconds = timed(lambda: sc.fit(screen), repeats)
    sample_tutorial(table, draws=2, tune=2)
    trace, tutorial_seconds = timed(lambda: sample_tutorial(table), repeats)

    # The tutorial's effects are taken from the control too, which spares them its slowest direction.
    levels = trace["posterior"]["label"].to_numpy()
    control = pd.unique(table["Protein"]).tolist().index("Control")
    effects = np.delete(levels - levels[..., [control]], control, axis=2)
    runs = {
        "default": (our_seconds, worst_ess(ours.effects, ours.shares)),
        "tutorial on nutpie": (tutorial_seconds, worst_ess(effects, trace["posterior"]["shares"])),
    }
    if size <= LARGEST_FOR_PYMC:
        problem = Problem.of(screen)
        NutpieEngine(screen, problem, Schedule.of(problem))  # Compiles.
        pymc, seconds = timed(lambda: sc.fit(screen, engine="pymc"))
        runs["our PyMC model"] = (seconds, worst_ess(pymc.effects, pymc.shares))
    table = pd.DataFrame(runs, ["seconds", "worst ESS"]).T.rename_axis("engine").reset_index()
    table["ESS a second"] = table["worst ESS"] / table["seconds"]
    table["default over this"] = table["ESS a second"][0] / table["ESS a second"]
    table.insert(0, "candidates", f"{size:,}")
    print(table, flush=True)
    return table


def compile_seconds():
    """How much longer a process that fits and ranks takes when Numba has compiled nothing yet."""
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        cold, warm = (
            timed(lambda: subprocess.run([sys.executable, "-c", FIRST_FIT], env=environment, check=True))[1]
            for _ in range(2)
        )
    return cold - warm


def double_loop(effects):
    matrix = np.zeros((effects.shape[1],) * 2)
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            if i != j:
                matrix[i, j] = np.mean(effects[:, i] > effects[:, j])
    return matrix


def ranking():
    fit = sc.fit(sc.simulate(996, seed=1).screen)
    effects = fit.effects.to_numpy().reshape(-1, 1000).astype(float)
    sc.rank(fit)
    loop = timed(lambda: double_loop(effects))[1]
    rows = {
        "the tutorial's double loop": loop,
        "`rank`: the whole table": timed(lambda: sc.rank(fit).table(), 5)[1],
        "`rank`, then the whole matrix": timed(lambda: sc.rank(fit).matrix(), 5)[1],
    }
    table = pd.Series(rows, name="seconds").rename_axis("1,000 candidates").to_frame()
    return table.assign(**{"times faster": loop / table["seconds"]})
