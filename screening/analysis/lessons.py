"""Shrinkage on made-up tables whose truth is known. No screen affects it, so it is cached on the code."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from screening.analysis.cache import cached, code_digest

if TYPE_CHECKING:
    from screening.shrinkage.result import Shrinkage

ROWS = 2000
SMALL_ROWS, SMALL_TABLES = 6, 150

type _Case = tuple[str, np.ndarray, list["Shrinkage"], list["Shrinkage"], np.ndarray]
"""A name, the true effects, the careless and the mended results, and which rows are judged."""


@dataclass(frozen=True, eq=False)
class Lessons:
    """The numbers behind the shrinkage chapter's teaching examples.

    Attributes:
        genes: The two-gene example: `prior_variance`, `gene`, `estimate`, `se`, `mean` and `sd`.
        tails: By `estimate`, with a standard error of 0.5: the mean under a `normal` and a `cauchy` prior.
        failures: By `case` and `analysis` (careless or mended): squared `error` over that of the careless
            analysis's raw estimates, and the `coverage` of 95% intervals.
    """

    genes: pd.DataFrame
    tails: pd.DataFrame
    failures: pd.DataFrame


def lessons() -> Lessons:
    return cached(f"lessons-{code_digest()}", _compute, dict, lambda name: None)


def _compute() -> Lessons:
    from screening.shrinkage.priors import Cauchy, Normal
    from screening.shrinkage.shrink import shrink

    genes = pd.concat(
        shrink(pd.Series(2.0, pd.Index(["A", "B"], name="gene")), [0.5, 2], Normal(variance**0.5))
        .table()[["gene", "estimate", "se", "mean", "sd"]]
        .assign(prior_variance=variance)
        for variance in (1, 4)
    )
    grid = pd.Index(np.linspace(0, 10, 101), name="estimate")
    priors = {"normal": Normal(1), "cauchy": Cauchy(1)}
    tails = pd.DataFrame({name: shrink(grid, 0.5, prior).mean for name, prior in priors.items()}, grid)
    rows = {}
    for case, truth, careless, mended, judged in _cases(np.random.default_rng(0)):
        raw_error = np.mean((_joined(careless, "estimate") - truth)[judged] ** 2)
        for analysis, results in ("careless", careless), ("mended", mended):
            if results:
                mean, lower, upper = (_joined(results, name) for name in ("mean", "lower", "upper"))
                covered = (lower <= truth) & (truth <= upper)
                rows[case, analysis] = (
                    np.mean((mean - truth)[judged] ** 2) / raw_error,
                    covered[judged].mean(),
                )
    failures = pd.DataFrame(rows, ["error", "coverage"]).T.rename_axis(["case", "analysis"])
    return Lessons(genes.reset_index(drop=True), tails, failures)


def _joined(results: list[Shrinkage], field: str) -> np.ndarray:
    return np.concatenate([getattr(result, field) for result in results])


def _cases(rng: np.random.Generator) -> Iterator[_Case]:
    """Effects and errors are standard normal, except for the one thing that each case breaks."""
    from screening.shrinkage.moderate import moderate
    from screening.shrinkage.shrink import shrink

    truth, noise = rng.standard_normal((2, ROWS))
    every, seen = np.ones(ROWS, bool), truth + noise
    honest = [shrink(seen, 1, "normal")]
    yield "Nothing wrong", truth, honest, [], every
    yield "Errors understated", truth, [shrink(seen, 0.5, "normal")], honest, every

    variance = rng.chisquare(1, ROWS)
    steadied = moderate(variance, 1)
    careless, mended = (
        shrink(seen, variance**0.5, "normal"),
        shrink(seen, steadied.variance**0.5, "normal", df=steadied.df),
    )
    yield "Errors from two wells", truth, [careless], [mended], every

    shift = 2.0 * (np.arange(ROWS) % 2)
    yield "A batch left in", truth, [shrink(seen + shift, 1, "normal", centre="fit")], honest, every

    classes = rng.choice([-3.0, 3.0], ROWS) + 0.3 * truth
    careless, mended = (shrink(classes + noise, 1, prior) for prior in ("normal-mixture", "adaptive"))
    yield "Two classes", classes, [careless], [mended], every

    hit = np.arange(ROWS) % 20 == 0
    sparse = np.where(hit, 6 + truth, 0.3 * truth)
    careless, mended = (shrink(sparse + noise, 1, prior) for prior in ("normal", "adaptive"))
    yield "Rare large hits", sparse, [careless], [mended], hit

    se = np.exp(0.7 * rng.standard_normal(ROWS))
    careless, mended = (shrink(se * (2 * truth + noise), se, "normal", se_power=power) for power in (0, 1))
    yield "Noisier effects are larger", 2 * se * truth, [careless], [mended], se > np.quantile(se, 0.75)

    size = SMALL_ROWS * SMALL_TABLES
    tables = seen[:size].reshape(SMALL_TABLES, SMALL_ROWS)
    thin, wary = ([shrink(table, 1, prior, centre=0) for table in tables] for prior in ("normal", "adaptive"))
    yield "Six candidates", truth[:size], thin, wary, every[:size]
