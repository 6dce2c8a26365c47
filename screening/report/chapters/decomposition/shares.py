"""The shares of variance, their prior, and what they say about the protocol."""

import numpy as np
import pandas as pd

from screening.analysis.decomposition import Decomposition, decomposition, protocol_errors
from screening.analysis.layout import preparation_is_confounded, wells_per_candidate
from screening.analysis.pipeline import Analysis
from screening.checks.wording import count, size
from screening.models.rounds import in_a_retest
from screening.report.page import words
from screening.report.page.cells import Parts
from screening.report.page.figures import Picture, canvas, intervals, legend, name_rows, percent_axis
from screening.report.page.needs import needs
from screening.report.page.style import BLUE, ESTIMATE, GREY, INK, ORANGE, RAW
from screening.report.page.tables import table
from screening.report.page.text import lead, md, sentences, when

KINDS = {
    "Biology": (("library", "candidate"), BLUE),
    "Corrected for": (("batch", "run", "position"), GREY),
    "Left as error": (("candidate:batch", "noise"), ORANGE),
}
# Biology's share of the corrected variance. At a half, one well shows as much of the candidate as of error.
MOSTLY, LITTLE = 0.5, 0.25
WORTH_MENDING = 0.1

MENDS = {
    "batch": "Standardise what changes between batches (reagent lots, timing, the reader’s gain), and keep "
    "several bridges in each.",
    "run": "Look at what differs between the plates of one batch, such as the order and timing of "
    "their reads.",
    "position": "Give candidates new wells in each run, and guard the plate’s edge against evaporation.",
    "candidate:batch": "Repeat candidates from fresh preparations. More wells from the same one help little.",
    "noise": "More wells help, and so does anything that steadies pipetting and reading.",
}
CHANGES = {
    "now": "None",
    "wells": "Twice the wells, from the same preparations",
    "batches": "Twice the wells, by preparing each candidate again",
    "noise": "Half the noise in each well",
    "preparation": "Preparations that vary half as much",
}


def fitted(analysis: Analysis) -> Decomposition:
    needs(analysis.screen, "fit")
    return decomposition(analysis)


def _with_range(row: pd.Series, middle: str = "mean") -> str:
    return f"{words.share(row[middle])} ({words.share(row['lower'])} to {words.share(row['upper'])})"


def biology(analysis: Analysis) -> tuple[str, str]:
    """The verdict on whether the assay measures biology, and the figures behind it."""
    result = fitted(analysis)
    corrected = result.totals.loc["corrected"]
    # A library's lead is no evidence of biology where a weak control would give the same.
    in_doubt = analysis.checks["Batches that rest on the control"].verdict == "warn"
    judged = result.totals.loc["within"] if in_doubt else corrected
    if judged["lower"] >= MOSTLY:
        verdict = "The candidates differ by more than the assay’s error."
    elif judged["upper"] < LITTLE:
        verdict = "The assay shows little or no difference between candidates."
    elif judged["upper"] < MOSTLY:
        verdict = "One well shows more error than biology."
    else:
        verdict = "It is not clear that the candidates differ by more than the assay’s error."
    who = "Candidates and their libraries" if "library" in result.shares.index else "Candidates"
    figures = f"{who} account for {_with_range(result.totals.loc['biology'])} of the variance"
    if words.share(corrected["mean"]) != words.share(result.totals.loc["biology", "mean"]):
        figures += f", and for {_with_range(corrected)} once the shifts that the model corrects are taken out"
    if in_doubt:
        figures += (
            ". But a batch may lead only because its control is weak, so the verdict goes by the "
            f"differences within libraries, whose corrected share is {_with_range(judged)}"
        )
    quirks = " That includes the quirks of each candidate’s preparation, which this design cannot show."
    retest = " Shares count every well, so the leaders that were retested weigh more than the rest."
    return verdict, (
        f"{figures}.{when(preparation_is_confounded(analysis.screen), quirks)}"
        f"{when(in_a_retest(analysis.screen).any(), retest)}"
    )


def largest_nuisance(analysis: Analysis) -> str:
    """What to mend: the largest share that the model corrects for, and the larger part of what it cannot."""
    shares = fitted(analysis).shares
    correctable = shares[shares.index.isin(KINDS["Corrected for"][0]) & (shares["share"] >= WORTH_MENDING)]
    said = []
    if len(correctable):
        source = correctable["share"].idxmax()
        said += [
            f"{words.SOURCES[source]} is the largest source that the model corrects for, at "
            f"{_with_range(shares.loc[source], 'share')}.",
            MENDS[source],
        ]
    errors = protocol_errors(analysis)
    source = "candidate:batch" if errors.get("preparation", np.inf) < errors["noise"] else "noise"
    cause = "noise between wells" if source == "noise" else "differences between its preparations"
    wells = count(int(np.median(wells_per_candidate(analysis.screen))), "well")
    own = f"With {wells}, a typical candidate’s own standard error is about "
    own += size(analysis.screen, errors["now"])
    own += f", mostly from {cause}." if "preparation" in errors else ", as far as this design can show."
    uneven = when(fitted(analysis).noise_by_level is not None, "It differs between low and high readings.")
    return sentences(*said, own, uneven, MENDS[source])


def finding(analysis: Analysis) -> Parts:
    yield lead(*biology(analysis), f"Ranges are {words.level(analysis.screen)} intervals.")
    yield largest_nuisance(analysis)
    if not fitted(analysis).converged:
        yield lead("The sampler did not converge,", md("so these figures are rough (@sec-convergence)."))


def _by_kind(shares: pd.DataFrame) -> list[str]:
    return [source for sources, _ in KINDS.values() for source in sources if source in shares.index]


def share_bars(analysis: Analysis, label: str) -> Picture:
    shares = fitted(analysis).shares
    order = _by_kind(shares)
    shares, rows = shares.loc[order], np.arange(len(order))
    figure, axes = canvas(0.95 + 0.2 * len(order))
    for kind, (sources, colour) in KINDS.items():
        if (own := shares.index.isin(sources)).any():
            axes.barh(rows[own], shares["share"][own], 0.68, color=colour, label=kind)
    axes.hlines(rows, shares["lower"], shares["upper"], INK, linewidth=1)
    for row, source in enumerate(shares.itertuples()):
        end = (max(source.upper, source.share), row)
        axes.annotate(words.share(source.share), end, (4, 0), textcoords="offset points", va="center")
    name_rows(axes, [words.SOURCES[source] for source in order])
    percent_axis(axes, "x", "Share of the variance among the candidates’ wells")
    axes.set_xlim(0, 1.08)
    legend(figure)
    said = ", ".join(f"{words.SOURCES[s].lower()} {words.share(x)}" for s, x in shares["share"].items())
    caption = sentences(
        f"Where the variance of this screen comes from. Lines are {words.level(analysis.screen)} intervals.",
        when("library" in order, "A library is a group of candidates designed together."),
        when("candidate:batch" in order, "A preparation is one candidate’s culture or prep for one batch."),
    )
    return Picture(figure, label, caption, f"Bars of the share of variance of each source: {said}.")


def prior_and_posterior(analysis: Analysis) -> Parts:
    result, settings = fitted(analysis), analysis.settings
    prior, posterior = (
        draws[_by_kind(result.shares)].rename(columns=words.SOURCES).assign(**{"R²": 1 - draws["noise"]})
        for draws in (result.prior, result.posterior)
    )
    figure, axes = canvas(0.9 + 0.27 * prior.shape[1])
    rows, tail = np.arange(prior.shape[1]), (1 - settings.interval) / 2
    for draws, shift, colour, kind in (
        (prior, -0.17, RAW, "Prior"),
        (posterior, 0.17, ESTIMATE, "Posterior"),
    ):
        intervals(
            axes, draws.mean(), draws.quantile(tail), draws.quantile(1 - tail), rows + shift, colour, kind
        )
    name_rows(axes, list(prior))
    percent_axis(axes, "x", "Share of the variance")
    legend(figure)
    r2 = f"The fit puts R² at {_with_range(result.totals.loc['r2'])}."
    a, b = settings.r2_prior
    yield sentences(
        md("Here $a = {}$, $b = {}$ and $c = {}$.", *(md(f"{x:g}") for x in (a, b, settings.share_prior))),
        f"Before the data, that gives noise {words.share(b / (a + b))} of the variance on average. {r2}",
    )
    yield Picture(
        figure,
        "fig-prior",
        f"Each share’s mean and {words.level(analysis.screen)} interval, before the data and after. Where "
        "the blue line is much shorter than the grey, the data have spoken. Where it is not, the design says "
        "little, and the prior matters."
        + when(result.tails, " The grey lines leave out the standouts of the next section."),
        f"Intervals of the prior and the posterior of each share of variance. {r2}",
    )


def protocol(analysis: Analysis) -> Parts:
    screen, shares = analysis.screen, fitted(analysis).shares
    errors = protocol_errors(analysis)
    rows = [
        (change, size(screen, errors[key]), f"{errors[key] / errors['now']:.2f}×")
        for key, change in CHANGES.items()
        if key in errors
    ]
    yield table(
        pd.DataFrame(rows, columns=["Change to the protocol", "Own standard error", "Relative"]),
        "tbl-protocol",
        sentences(
            "What each change would do for a typical candidate.",
            when(
                "candidate:batch" not in shares.index,
                "This design cannot separate out preparations, so the gains may be overstated.",
            ),
        ),
    )
