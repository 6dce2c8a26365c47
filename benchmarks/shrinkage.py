"""`shrink` against ashr for the same outputs, and its peak memory at a million rows.

    python benchmarks/shrinkage.py

It needs Rscript, on PATH or in $RSCRIPT, with the ashr package. Both sides get one thread. The clock covers
the fit and ashr's default outputs (mean, sd, P(<0), P(>0), lfdr, lfsr, q- and s-value), and not start-up
or files. Each side gives the median of three runs, taken in turn. Gaps are the largest over the rows.
"""

import os

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

import multiprocessing
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import screening as sc

ROWS, MANY_ROWS, RUNS = 100_000, 1_000_000, 3
COMPONENTS = {"normal-mixture": "normal", "uniform-mixture": "uniform"}
OUTPUTS = ("mean", "sd", "p_negative", "p_positive", "lfdr", "lfsr", "qvalue", "svalue")
ASHR = """
arguments <- commandArgs(TRUE)
rows <- read.csv(arguments[1])
invisible(ashr::ash(rows$estimate[1:200], rows$se[1:200], mixcompdist = arguments[2]))
seconds <- system.time(fit <- ashr::ash(rows$estimate, rows$se, mixcompdist = arguments[2]))[["elapsed"]]
write.csv(fit$result[c("PosteriorMean", "lfsr")], arguments[3], row.names = FALSE)
cat(format(c(seconds, fit$loglik + 9 * log(ashr::get_pi0(fit))), digits = 15))
"""


def simulate(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Effects that are 60% null and otherwise t on 4 df, under log-normal standard errors."""
    rng = np.random.default_rng(0)
    se = rng.lognormal(-0.5, 0.5, rows)
    return rng.normal(np.where(rng.random(rows) < 0.6, 0, rng.standard_t(4, rows)), se), se


def race(rscript: str, prior: str, folder: Path) -> str:
    estimate, se = simulate(ROWS)
    inputs, outputs, script = folder / "in.csv", folder / "out.csv", folder / "run.R"
    pd.DataFrame({"estimate": estimate, "se": se}).to_csv(inputs, index=False)
    script.write_text(ASHR)
    sc.shrink(estimate[:200], se[:200], prior).table()
    times = []
    for _ in range(RUNS):
        printed = subprocess.check_output([rscript, script, inputs, COMPONENTS[prior], outputs], text=True)
        seconds, objective = map(float, printed.split())
        start = time.perf_counter()
        result = sc.shrink(estimate, se, prior)
        values = {name: getattr(result, name) for name in OUTPUTS}
        times.append((seconds, time.perf_counter() - start))
    theirs, ours = np.median(times, axis=0)
    gaps = np.abs(pd.read_csv(outputs).to_numpy().T - [values["mean"], values["lfsr"]]).max(axis=1)
    gain = result.log_likelihood + 9 * np.log(result.prior.null_weight) - objective
    return (
        f"| {prior} | {theirs:.1f} s | {ours:.2f} s | {theirs / ours:.0f}× | {gain:+.1e} "
        f"| {gaps[0]:.1e} | {gaps[1]:.1e} |"
    )


def weigh(prior: str) -> str:
    estimate, se = simulate(MANY_ROWS)
    start = time.perf_counter()
    sc.shrink(estimate, se, prior).table()
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"| {prior} | {seconds:.1f} s | {peak / 1e9:.2f} GB |"


def main() -> None:
    rscript = os.environ.get("RSCRIPT") or shutil.which("Rscript")
    if not rscript:
        sys.exit("Rscript was not found. Put it on PATH, or its path in RSCRIPT.")
    print(f"| {ROWS:,} rows | ashr | Ours | Speed-up | Objective gained | Gap in mean | Gap in lfsr |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for prior in COMPONENTS:
            print(race(rscript, prior, Path(folder)), flush=True)
    print(f"\n| Prior, {MANY_ROWS:,} rows | Whole table, with intervals | Peak memory |\n|---|--:|--:|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh_process:
        for prior in (*COMPONENTS, "half-uniform-mixture", "adaptive"):
            print(fresh_process.apply(weigh, (prior,)), flush=True)


if __name__ == "__main__":
    main()
