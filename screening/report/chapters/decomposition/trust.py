"""Whether the fit can be believed: its tails, its chains and its predictions."""

import numpy as np
from matplotlib.ticker import FuncFormatter

from screening.analysis.decomposition import predictive
from screening.analysis.pipeline import Analysis
from screening.checks.model import slow_shares
from screening.checks.wording import batch_name, count, listed, run_name, size
from screening.report.chapters.decomposition.shares import fitted
from screening.report.page import words
from screening.report.page.cells import Parts
from screening.report.page.figures import Picture, canvas, legend, reading_axis
from screening.report.page.needs import needs
from screening.report.page.style import ESTIMATE, INK
from screening.report.page.text import block, lead, sentences

# A t with more degrees of freedom than this is hard to tell from a normal.
HEAVY_TAILS = 7


def standouts(analysis: Analysis) -> str:
    result, screen = fitted(analysis), analysis.screen
    ordinary = size(screen, result.shares.loc["candidate", "scale"])
    if not result.tails:
        return f"Here the tails are set to normal, so all candidates share one spread, of about {ordinary}."
    return (
        f"Here ordinary candidates have a spread of about {ordinary}. In a typical library, the fit puts "
        "the share of standouts near "
        f"{words.share(result.tails['standout_share'])} and their extra spread near "
        f"{size(screen, result.tails['standout_scale'])}. Both are loosely known unless there are clear hits."
    )


def noise(analysis: Analysis) -> str:
    result, screen = fitted(analysis), analysis.screen
    said = [f"Here a typical well’s noise is about {size(screen, result.usual_noise)}."]
    if result.tails:
        df = result.tails["noise_df"]
        shape = "heavy: some wells are far off" if df < HEAVY_TAILS else "not far from normal"
        said.append(f"Its tails are {shape} (ν is near {df:.{0 if df >= 10 else 1}f}).")
    if analysis.settings.noise == "constant":
        return sentences(*said, "The settings hold it constant across levels and batches.")
    if result.noise_by_level is not None:
        low, high = result.noise_by_level
        said.append(
            f"Noise is {low:.1f} times the typical at the lowest readings, "
            f"and {high:.1f} times at the highest."
        )
    else:
        said.append("The replicates show no clear change with the level.")
    if result.noise_by_batch is not None:
        ratio = result.noise_by_batch
        said.append(
            f"The noisiest batch, {batch_name(screen, int(ratio.argmax()))}, has "
            f"{ratio.max() / ratio.min():.1f} times the noise of the quietest."
        )
    elif len(screen.batches) > 1:
        said.append("Beyond that, the model gives every batch the same noise.")
    return sentences(*said)


def contrast(analysis: Analysis) -> str:
    widths, screen = fitted(analysis).contrast, analysis.screen
    if analysis.settings.noise == "constant":
        return "Here the settings give every run the same contrast."
    if widths is None:
        return "Here nothing shows that runs differ in contrast, so the model treats them alike."
    flattest, steepest = int(widths.argmin()), int(widths.argmax())
    return (
        f"Here runs differ in contrast. Differences between candidates are {widths[flattest]:.2f} times "
        f"their batch’s average in {run_name(screen, flattest)}, and {widths[steepest]:.2f} times in "
        f"{run_name(screen, steepest)}."
    )


def width(analysis: Analysis) -> str:
    needs(analysis.screen, "fit")
    check = analysis.checks["Width of the batches"]
    return sentences(f"Here {check.finding[0].lower()}{check.finding[1:]}", check.remedy)


def convergence(analysis: Analysis) -> Parts:
    result = fitted(analysis)
    rows = result.convergence
    figures = (
        "Over the shares and the slowest-moving effects, R-hat is at most "
        f"{rows['rhat'].max():.3f}, and there "
        f"are at least {rows['ess'].min():,.0f} effective draws.{slow_shares(rows)}"
    )
    if result.converged:
        yield lead("The chains agree.", figures)
    else:
        unsettled = [
            f"the {words.SOURCES[row.quantity].lower()} share" if row.kind == "share" else row.quantity
            for row in rows[~rows["passed"]].itertuples()
        ]
        advice = "Fit again with another seed, and trust only what stays the same."
        yield block("alert", lead(f"The chains have not settled for {listed(unsettled)}.", figures, advice))
    figure, axes = canvas(1.7)
    axes.plot(result.trace.T, linewidth=0.6, alpha=0.85)
    axes.set(xlabel="Draws, evenly spaced along the chain", ylabel="Biology’s share", xmargin=0.01)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.4g}%"))
    yield Picture(
        figure,
        "fig-trace",
        f"Biology’s share along each of the {len(result.trace)} chains. Healthy chains cover one "
        "band, with no "
        "drift and no colour standing apart.",
        f"Trace plot of {len(result.trace)} chains. {figures}",
    )


def prediction(analysis: Analysis) -> Parts:
    screen = analysis.screen
    needs(screen, "fit")
    result, check = predictive(analysis), analysis.checks["Predictive check"]
    readings, errors = result.readings, result.errors
    figure, (left, right) = canvas(2.4, 2)
    for axes, part, at in ((left, readings, readings.index), (right, errors, np.arange(len(errors)))):
        axes.fill_between(
            at, part["lower"], part["upper"], color=ESTIMATE, alpha=0.3, lw=0, label="Simulated"
        )
        axes.plot(at, part["observed"], "o-", color=INK, markersize=2.5, linewidth=1, label="This screen")
    reading_axis(left, screen, "x")
    left.set(title="The readings", ylabel="Share of the wells", ylim=(0, None))
    left.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.3g}%"))
    right.set_xticks(range(len(errors)), [f"{100 * quantile:.0f}" for quantile in errors.index])
    unit = "Error (log)" if screen.scale == "log" else "Error"
    right.set(title="Their errors", xlabel="Percentile of the wells", ylabel=unit, ylim=(0, None))
    legend(figure)
    yield Picture(
        figure,
        "fig-predictive",
        f"{count(result.wells, 'well')} of this screen, against the {words.level(screen)} range of "
        "the same wells "
        "simulated from the fit. A well’s error is its distance from what the fit expects of it. A "
        "line above "
        "the band on the right means more scatter than the model allows for.",
        f"Real and simulated readings, and real and simulated errors. {check.finding}",
    )
    yield sentences(check.finding, check.remedy)
