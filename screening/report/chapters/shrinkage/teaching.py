"""Shrinkage on made-up numbers: the two genes, the prior's tails, and each way of going wrong."""

import numpy as np
import pandas as pd
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from screening.analysis.lessons import ROWS, SMALL_ROWS, SMALL_TABLES, lessons
from screening.report.page.cells import Parts
from screening.report.page.figures import Picture, canvas, legend, name_rows, percent_axis
from screening.report.page.style import BLUE, GREEN, GREY, INK, MUTED, VERMILION
from screening.report.page.tables import table


def _bell(x: np.ndarray, mean: float, sd: float) -> np.ndarray:
    return np.exp(-0.5 * ((x - mean) / sd) ** 2) / sd


def two_genes() -> Parts:
    genes = lessons().genes
    narrow = genes[genes["prior_variance"] == 1]
    figure, axes = canvas(1.8, 2, sharey=True)
    x = np.linspace(-3.5, 6, 200)
    for panel, gene in zip(axes, narrow.itertuples(), strict=True):
        panel.plot(x, _bell(x, 0, 1), "--", color=INK, lw=1.1, label="Prior: the other genes")
        panel.plot(x, _bell(x, gene.estimate, gene.se), color=MUTED, lw=1.1, label="Its own measurement")
        panel.fill_between(x, _bell(x, gene.mean, gene.sd), color=BLUE, alpha=0.4, lw=0, label="Posterior")
        panel.set(title=f"Gene {gene.gene}: {gene.estimate:g} ± {gene.se:g} becomes {gene.mean:.1f}")
        panel.set(xlabel="Effect (log₂ fold change)", yticks=[], ylim=(0, None))
        panel.spines["left"].set_visible(False)
    legend(figure)
    first, second = narrow["mean"]
    yield Picture(
        figure,
        "fig-two-genes",
        "The same estimate, measured well and badly. The posterior lies nearer whichever curve is sharper.",
        f"Two estimates of 2: the precise one is shrunk to {first:.1f}, and the noisy one to {second:.1f}.",
    )


def worked_example() -> Parts:
    genes = lessons().genes
    shown = {
        "Gene": genes["gene"],
        "Prior variance": genes["prior_variance"],
        "Standard error": genes["se"],
        "Share kept": (genes["mean"] / genes["estimate"]).map("{:.0%}".format),
        "Posterior mean": genes["mean"].map("{:.3f}".format),
        "Posterior SD": genes["sd"].map("{:.3f}".format),
    }
    yield table(
        pd.DataFrame(shown), "tbl-two-genes", "The two made-up genes, under a narrow prior and a wider one."
    )


def tails() -> Parts:
    means = lessons().tails
    figure, axes = canvas(1.9)
    axes.plot(means.index, means.index - means["normal"], color=VERMILION, label="Normal prior: thin tails")
    axes.plot(means.index, means.index - means["cauchy"], "--", color=BLUE, label="Cauchy prior: heavy tails")
    axes.set(xlabel="Estimate, with a standard error of 0.5", ylabel="Amount taken off")
    legend(figure)
    far, (normal, cauchy) = means.index[-1], means.iloc[-1]
    outcome = (
        f"An estimate of {far:g} becomes {normal:.2f} under the normal prior, and {cauchy:.2f} under the "
        "Cauchy."
    )
    yield Picture(
        figure,
        "fig-shrink-tails",
        f"Two priors of scale 1. {outcome}",
        f"Line chart of shrinkage against the size of the estimate. {outcome}",
    )


def failures() -> Parts:
    scores = lessons().failures
    cases = scores.index.unique("case")
    figure, (left, right) = canvas(2.7, 2, sharey=True)
    for panel, score, mark in (left, "error", 1), (right, "coverage", 0.95):
        values = scores[score].unstack().loc[cases]
        rows, broken = np.arange(len(cases)), values["mended"].notna()
        panel.axvline(mark, color=GREY, lw=0.9)
        panel.hlines(rows[broken], values["careless"][broken], values["mended"][broken], GREY, lw=0.8)
        panel.plot(values["careless"][broken], rows[broken], "X", color=VERMILION, ms=6, label="Ignored")
        panel.plot(values["mended"].fillna(values["careless"]), rows, "o", color=GREEN, label="Allowed for")
    left.set(xscale="log", xlabel="Squared error, shrunk over raw", title="Accuracy")
    left.xaxis.set(major_locator=FixedLocator([0.1, 0.3, 1, 3]), minor_locator=NullLocator())
    left.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:g}×"))
    percent_axis(right, "x", "95% intervals that hold the truth")
    right.set_title("Honesty")
    right.tick_params(axis="y", length=0)
    name_rows(left, cases.tolist())
    legend(figure)
    careless = scores.xs("careless", level="analysis")
    yield Picture(
        figure,
        "fig-shrink-failures",
        f"Simulated tables of {ROWS:,} effects, each with one assumption broken. The last line averages "
        f"{SMALL_TABLES} tables of {SMALL_ROWS}. Both marks on a line are set against the same raw "
        "estimates, and right of 1× shrinking did harm.",
        "Dot chart of error and coverage. Ignoring the fault, coverage is: "
        + "; ".join(f"{case}, {share:.0%}" for case, share in careless["coverage"].items())
        + ".",
    )
