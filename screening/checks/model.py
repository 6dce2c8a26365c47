"""What the fitted model says about the screen, and about itself."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from screening.checks.record import FALSE_ALARM, Check
from screening.checks.wording import NAMED, batch_name, change, count, listed, percent, size, well_name
from screening.models.gate import mixed
from screening.models.prediction import OUTLIER_Z, expected_readings, predict
from screening.models.widths import compared_cells

if TYPE_CHECKING:
    from screening.models.result import Fit

LITTLE_BIOLOGY, NO_BIOLOGY = 0.25, 0.1
"""Shares of the variation that remains after batches, runs and position are corrected for."""
SET_ASIDE = 0.4
"""Of two wells that disagree, each has about an even chance of being the bad one."""
MANY_SET_ASIDE = 0.01
MISFIT = 1.3
PREDICTED_WELLS = 5000
LARGE_POSITION = 0.25
LARGE_WIDTH = 2.0


def convergence(fit: Fit) -> Check:
    name, table = "Convergence", fit.convergence
    figures = (
        f"R-hat is at most {table['rhat'].max():.3f}, with at least {table['ess'].min():,.0f} effective draws"
    )
    if fit.divergences:
        figures += f" and {count(fit.divergences, 'divergence')}"
    if fit.converged and not fit.divergences:
        return Check(
            name, "pass", f"The sampler's chains agree: {figures}.{slow_shares(table)}", evidence=table
        )
    unsettled = _named(table[~table["passed"]])
    which = f" for {listed(unsettled)}" if unsettled else ""
    remedy = "Fit again with another seed, and trust what stays the same. Mend any failed check first."
    grave = table["rhat"].max() > 1.05 or table["ess"].min() < 100
    return Check(name, "fail" if grave else "warn", f"Sampling is unsteady{which}: {figures}.", remedy, table)


def slow_shares(table: pd.DataFrame) -> str:
    """A sentence, with a space before it, on shares that pass only because all their draws are alike."""
    slow = _named(table[table["passed"] & ~mixed(table)])
    harmless = "but all the draws lie within one percentage point, so that does no harm"
    return f" Mixing is slow for the share of {listed(slow)}, {harmless}." if slow else ""


def _named(rows: pd.DataFrame) -> list[str]:
    return rows["quantity"].replace("candidate:batch", "preparation").tolist()


def biology(fit: Fit) -> Check:
    """Judge the candidates against noise alone: batches can be large and still be corrected for."""
    name, shares = "Share of biology", fit.shares
    error = shares.sel(source=shares["source"].isin(["candidate:batch", "noise"])).sum("source")
    whole, corrected = (
        fit.summarise(draws).iloc[0] for draws in (fit.biology, fit.biology / (fit.biology + error))
    )
    finding = (
        f"The candidates account for {whole['mean']:.0%} of the variance ({whole['lower']:.0%} to "
        f"{whole['upper']:.0%}), and for {corrected['mean']:.0%} of what the model's corrections leave."
    )
    if corrected["mean"] >= LITTLE_BIOLOGY:
        return Check(name, "pass", finding, evidence=fit.variance_table())
    remedy = "The readings are mostly noise. Improve the assay or add replicates before choosing."
    return Check(
        name, "fail" if corrected["upper"] < NO_BIOLOGY else "warn", finding, remedy, fit.variance_table()
    )


def predictive(fit: Fit) -> Check:
    """Compare the wells' errors with those of wells simulated from the fit, draw by draw."""
    name, wells = "Predictive check", fit.screen.wells
    wells = wells[wells["censored"] == 0]
    wells = wells.sort_values("y", kind="stable").iloc[:: -(-len(wells) // PREDICTED_WELLS)]
    expected, simulated, y = expected_readings(fit, wells), predict(fit, wells), wells["y"].to_numpy()
    errors = np.abs(y - expected), np.abs(simulated - expected)
    by_level = np.array_split(np.argsort(expected.mean(axis=0)), min(5, len(y)))
    everything = np.arange(len(y))
    rows = []
    for statistic, chosen, quantile in (
        ("typical errors", everything, 0.5),
        ("large errors", everything, 0.95),
        ("errors among low readings", by_level[0], 0.75),
        ("errors among high readings", by_level[-1], 0.75),
    ):
        observed, predicted = (np.quantile(error[:, chosen], quantile, axis=1) for error in errors)
        rows.append((statistic, np.median(observed), np.median(predicted), np.mean(predicted >= observed)))
    table = pd.DataFrame(rows, columns=["statistic", "observed", "predicted", "p"])
    excess = table["observed"] / table["predicted"]
    # Errors smaller than predicted only make intervals cautious.
    misfits = table[(table["p"] < FALSE_ALARM) & (excess > MISFIT)]
    if misfits.empty:
        finding = "The real wells scatter no more than wells simulated from the model, at any level."
        return Check(name, "pass", finding, evidence=table)
    cases = [f"{row.statistic} are {excess[row.Index]:.1f} times as large" for row in misfits.itertuples()]
    finding = f"The real wells scatter more than wells simulated from the model: {listed(cases)}."
    remedy = "Intervals may be too narrow there. Use student tails and auto noise, or try the other scale."
    return Check(name, "warn", finding, remedy, table)


def wells_set_aside(fit: Fit, wells: pd.DataFrame) -> Check:
    """Name the outliers in `wells`, which is the fit's `well_table`."""
    name, screen = "Wells the model set aside", fit.screen
    if screen.settings.tails == "normal":
        return Check(name, "skipped", "With normal tails the model gives every well its full weight.")
    found = wells[wells["p_outlier"] > SET_ASIDE].sort_values("z", key=np.abs, ascending=False)
    table = found[
        ["candidate", "batch", "replicate", "well", "file", "line", "value", "residual", "p_outlier"]
    ]
    if found.empty:
        return Check(name, "pass", "The model treats no well as an outlier.", evidence=table)
    cases = [
        f"{well_name(screen, well)} ({change(screen, residual)} than expected)"
        for well, residual in found["residual"].head(NAMED).items()
    ]
    share = len(found) / len(wells)
    finding = (
        f"The model gives little weight to {count(len(found), 'well')}, {percent(share)} of the total: "
        f"{listed(cases, '; ', len(found))}."
    )
    if share <= MANY_SET_ASIDE:
        return Check(name, "pass", finding, evidence=table)
    return Check(
        name, "warn", finding, "Look for a common cause, and remeasure any leader among them.", table
    )


def preparations_set_aside(fit: Fit) -> Check:
    """Name the labels that read so differently in one batch that the model all but ignores it."""
    name, screen, index = "Preparations the model set aside", fit.screen, fit.screen.index
    if screen.settings.tails == "normal":
        return Check(name, "skipped", "With normal tails the model gives every preparation its full weight.")
    if "preparation" not in fit.posterior:
        return Check(name, "skipped", screen.design.dropped["candidate:batch"])
    # Only another batch can contradict a preparation.
    bridging = np.flatnonzero(np.isin(index.cell_label, screen.design.bridges))
    draws = fit.posterior["preparation"].to_numpy().reshape(-1, index.n_cells)[:, bridging]
    scale = fit.posterior["scale"].sel(source=["candidate:batch", "noise"]).median(("chain", "draw"))
    noise = float(scale[1]) * fit.noise.relative(fit.noise.level, index.cell_batch)
    error = np.hypot(float(scale[0]), noise / np.sqrt(np.bincount(index.cell)))
    far = np.abs(draws) > OUTLIER_Z * error[bridging]
    found = far.mean(axis=0) > SET_ASIDE
    cells, draws, far = bridging[found], draws[:, found], far[:, found]
    table = pd.DataFrame(
        {
            "candidate": screen.labels[index.cell_label[cells]],
            "batch": screen.batches[index.cell_batch[cells]],
            "residual": (draws * far).sum(axis=0) / far.sum(axis=0),
            "p_outlier": far.mean(axis=0),
        },
        index.cell_batch[cells],
    ).sort_values("residual", key=np.abs, ascending=False, kind="stable")
    if table.empty:
        return Check(name, "pass", "The model treats no preparation as spoiled.", evidence=table)
    cases = [
        f"{case.candidate} in {batch_name(screen, case.Index)} ({change(screen, case.residual)})"
        for case in table.head(NAMED).itertuples()
    ]
    finding = (
        f"The model gives little weight to {count(len(table), 'preparation')} that other batches "
        f"contradict: {listed(cases, '; ', len(table))}."
    )
    remedy = "Look for a swapped or spoiled sample. With few batches, the model may have kept the wrong one."
    return Check(name, "warn", finding, remedy, table.reset_index(drop=True))


def batch_width(fit: Fit) -> Check:
    name, screen, width = "Width of the batches", fit.screen, fit.noise.width
    if screen.settings.noise == "constant":
        return Check(name, "skipped", "With constant noise the model gives every batch the same width.")
    if not (np.ptp(width) or compared_cells(screen.wells["censored"].to_numpy() == 0, screen.index).any()):
        return Check(name, "skipped", "No two batches hold much the same candidates.")
    table = pd.DataFrame({"batch": screen.batches, "width": width})
    ratio = np.maximum(width, 1 / width)
    odd = np.argsort(-ratio, kind="stable")[: (ratio > 1).sum()]
    if not len(odd):
        finding = "No batch clearly narrows or widens the differences between candidates."
        return Check(name, "pass", finding, evidence=table)
    cases = [f"{width[batch]:.2f} times their usual size in {batch_name(screen, batch)}" for batch in odd]
    finding = f"Differences between candidates are {listed(cases)}. The model corrects for that."
    if width.max() / width.min() < LARGE_WIDTH:
        return Check(name, "pass", finding, evidence=table)
    remedy = (
        "Look for saturation, a weak induction or a wrong plate map in the narrower batch. "
        "If it stands for a condition of its own, analyse it apart."
    )
    if screen.scale == "linear":
        remedy = f"If the reader's gain changed, divide it out: the correction is only an estimate. {remedy}"
    return Check(name, "warn", finding, remedy, table)


def position_term(fit: Fit) -> Check:
    name, screen = "Position in the model", fit.screen
    if "position" not in screen.design.terms:
        return Check(name, "skipped", screen.design.dropped["position"])
    share = fit.shares.sel(source="position", drop=True)
    parts = [fit.summarise(fit.posterior[f"{axis}_effect"]) for axis in ("edge", "row", "column")]
    table = pd.concat(parts, keys=["edge", "row", "column"], names=["axis", "line"]).reset_index()
    table["line"] = table["line"].astype(str).where(table["axis"] != "edge", "")
    edge, rows, columns = (part["mean"].to_numpy() for part in parts)
    finding = (
        f"Position accounts for {percent(float(share.mean()))} of the variance. The model corrects for "
        f"an edge that reads {change(screen, edge[0])}, rows that differ by up to "
        f"{size(screen, np.ptp(rows))} and columns by up to {size(screen, np.ptp(columns))}."
    )
    if fit.summarise(share / fit.biology)["lower"].iloc[0] < LARGE_POSITION:
        return Check(name, "pass", finding, evidence=table)
    finding += " That is large beside the candidates' differences, so the ranking leans on the correction."
    return Check(name, "warn", finding, "Measure the leaders again in new, random wells.", table)
