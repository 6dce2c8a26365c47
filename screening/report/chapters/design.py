"""The design chapter: who was measured where."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from screening.analysis.layout import batch_table, bridge_readings, wells_per_candidate
from screening.checks.wording import batch_name, change, count, listed, size
from screening.report.page import words
from screening.report.page.cells import Parts
from screening.report.page.figures import (
    Picture,
    canvas,
    legend,
    name_columns,
    name_rows,
    reading_axis,
    rows_height,
)
from screening.report.page.needs import has, needs
from screening.report.page.style import BLUE, CONTROL, INK, PALE, RAW, SEQUENTIAL, SKY
from screening.report.page.tables import table
from screening.report.page.text import lead, sentences, when
from screening.screen.design import TERMS
from screening.screen.screen import Screen

BRIDGES_SHOWN = 12
NUMBERED_BATCHES = 12

MEANINGS = {
    "batch": "What everything in one batch shares.",
    "run": "What the wells of one run share, beyond their batch.",
    "library": "What the candidates of one library share.",
    "candidate": "What belongs to the candidate, wherever it is measured.",
    "candidate:batch": "What a candidate’s wells share in one batch and not in the next.",
    "position": "What a row, a column or the plate’s edge adds.",
}


def _batch_names(screen: Screen) -> list[str]:
    return [batch_name(screen, batch) for batch in range(len(screen.batches))]


def extent(screen: Screen) -> str:
    """Such as "94 candidates and 1 control in 210 wells, over 3 batches and 6 runs"."""
    controls = f" and {count(len(screen.controls), 'control')}" if screen.controls else ""
    runs = f" and {count(len(screen.runs), 'run')}" if has(screen, "runs") else ""
    return (
        f"{count(len(screen.candidates), 'candidate')}{controls} in {count(len(screen.wells), 'well')}, "
        f"over {count(len(screen.batches), 'batch')}{runs}"
    )


def finding(screen: Screen) -> Parts:
    wells = wells_per_candidate(screen)
    each = (
        f"Each candidate has {count(wells[0], 'well')}."
        if wells.min() == wells.max()
        else f"A typical candidate has {count(int(np.median(wells)), 'well')}, "
        f"and the range is {wells.min():,} to {wells.max():,}."
    )
    yield f"The screen measured {extent(screen)}. {each}"
    yield linkage(screen)
    if not has(screen, "fit"):
        yield lead("No repeated measurement shows the noise,", "so a hit cannot be told from a lucky well.")


def linkage(screen: Screen) -> str:
    apart = np.flatnonzero(~screen.design.linked)
    if not has(screen, "batches"):
        return lead("There is one batch,", "so nothing shows whether a result would recur in another.")
    if len(apart) == len(screen.batches):
        return lead(
            "The batches fall into groups that share nothing.",
            "Across groups, better candidates cannot be told from a brighter batch.",
        )
    if len(apart):
        return lead(
            f"Nothing links {words.batches(screen, apart)} to the rest.",
            "Better candidates there cannot be told from a brighter batch.",
        )
    bridges = len(screen.design.bridges)
    return lead(
        "Every batch is linked to the rest,",
        f"through {count(bridges, 'bridge')}: a bridge is a control or a candidate measured in more than "
        "one. So candidates from different batches can be compared.",
    )


def readings(screen: Screen) -> Parts:
    batches, index = batch_table(screen), screen.index
    figure, axes = canvas(3.0)
    place = index.batch + np.random.default_rng(0).uniform(-0.28, 0.28, len(screen.y))
    ranked, control = index.label < index.n_candidates, index.label == index.n_candidates
    dot = float(np.clip(4000 / len(screen.y), 1.5, 12))
    axes.scatter(place[ranked], screen.y[ranked], dot, RAW, linewidths=0, label="Candidate’s well")
    middle = np.arange(len(batches))
    axes.hlines(batches["median"], middle - 0.38, middle + 0.38, INK, label="Their median")
    if control.any():
        axes.scatter(
            place[control],
            screen.y[control],
            6 + 1.5 * dot,
            CONTROL,
            marker="D",
            lw=0,
            label="Control’s well",
        )
    name_columns(axes, _batch_names(screen))
    reading_axis(axes, screen)
    legend(figure)
    spread = _batch_spread(screen, batches)
    yield Picture(
        figure,
        "fig-readings",
        sentences(
            "The raw readings of each batch, before any correction.",
            when(
                screen.wells["censored"].any(),
                "A reading beyond the instrument’s range is drawn at its limit.",
            ),
        ),
        f"Strip plot of {words.readout(screen)} in {count(len(batches), 'batch')}. {spread}",
    )
    yield sentences(spread, _control_spread(screen, batches))


def _batch_spread(screen: Screen, batches: pd.DataFrame) -> str:
    median = batches["median"].dropna()
    if len(median) < 2:
        return "All candidates share one batch, so no shift between batches can disturb their order."
    if median.max() == median.min():
        return "Every batch has the same median."
    return (
        f"The median candidate’s well reads {change(screen, median.max() - median.min())} in "
        f"{batch_name(screen, median.idxmax())} than in {batch_name(screen, median.idxmin())}."
    )


def _control_spread(screen: Screen, batches: pd.DataFrame) -> str:
    if not has(screen, "control"):
        return "No control is named, so effects are relative to the median candidate."
    control, absent = batches["control"].dropna(), np.flatnonzero(batches["control"].isna())
    missing = f" It was not measured in {words.batches(screen, absent)}." if len(absent) else ""
    if len(control) < 2:
        return f"The control is in one batch only.{missing}" if missing else ""
    return (
        "The control is the same thing in every batch that has it, and its highest and lowest medians "
        f"differ by {size(screen, control.max() - control.min())}.{missing}"
    )


def layout(screen: Screen) -> Parts:
    needs(screen, "batches")
    batches, shared = batch_table(screen), screen.design.shared_labels().astype(float)
    np.fill_diagonal(shared, np.nan)
    figure, (left, right) = canvas(min(rows_height(len(batches)) + 0.9, 4.4), 2, sharey=True)
    rows = np.arange(len(batches))
    left.barh(rows, batches["shared"], 0.7, color=BLUE, label="Also in another batch")
    left.barh(rows, batches["own"], 0.7, left=batches["shared"], color=SKY, label="In this batch only")
    left.set(title="Candidates in each batch", xlabel="Candidates")
    left.xaxis.get_major_locator().set_params(integer=True, nbins=5)
    most = max(np.nanmax(shared), 1)
    image = right.imshow(shared, SEQUENTIAL.with_extremes(bad=PALE), aspect="auto", vmin=0, vmax=1.3 * most)
    if len(batches) <= NUMBERED_BATCHES:
        for row, column in np.argwhere(~np.isnan(shared)):
            colour = "white" if shared[row, column] > 0.6 * most else INK
            right.text(column, row, f"{shared[row, column]:.0f}", ha="center", va="center", c=colour, size=8)
    else:
        figure.colorbar(image, boundaries=np.linspace(0, most, 50), ticks=MaxNLocator(4, integer=True))
    right.set_title("Bridges that two batches share")
    right.spines[:].set_visible(False)
    right.tick_params(length=0)
    name_columns(right, _batch_names(screen), most=15, width=14, room=32)
    name_rows(left, _batch_names(screen), most=20, width=18)
    legend(figure)
    pairs = shared[np.triu_indices(len(batches), 1)]
    summary = (
        f"Each pair of batches shares {count(int(pairs[0]), 'bridge')}."
        if pairs.min() == pairs.max()
        else f"A pair of batches shares between {pairs.min():,.0f} and {pairs.max():,.0f} bridges."
    )
    yield Picture(
        figure,
        "fig-layout",
        "Who was measured where. Two batches that share no bridge may still be linked through a third.",
        f"Bars of the candidates in {len(batches):,} batches, and a matrix of bridges. {summary}",
    )
    alone, total = int(batches["own"].sum()), len(screen.candidates)
    who = {0: "No candidate was", total: "Every candidate was"}.get(
        alone, f"Of the {total:,} candidates, {alone:,} {words.agree(alone, 'was', 'were')}"
    )
    yield f"{summary} {who} confined to one batch."


def bridges(screen: Screen) -> Parts:
    needs(screen, "batches", "bridges")
    means, total = bridge_readings(screen, BRIDGES_SHOWN), len(screen.design.bridges)
    figure, axes = canvas(2.7)
    for label, values in means.iterrows():
        if label == screen.control:
            look = {"color": CONTROL, "marker": "D", "zorder": 3, "label": "Control"}
        elif label in screen.controls:
            look = {"color": INK, "marker": "s", "linewidth": 0.9, "label": "Further control"}
        else:
            look = {"color": BLUE, "marker": "o", "linewidth": 0.9, "alpha": 0.7, "label": "Candidate"}
        seen = np.flatnonzero(values.notna())
        axes.plot(seen, values.iloc[seen], markersize=4 if len(values) < 20 else 2.5, **look)
    name_columns(axes, _batch_names(screen))
    reading_axis(axes, screen)
    legend(figure)
    shown = when(total > len(means), f" These are the {len(means)} of {total:,} that span the most batches.")
    yield Picture(
        figure,
        "fig-bridges",
        "Each line is one bridge’s mean reading. Lines that rise and fall together show the batches. "
        f"Lines that cross show noise, or a preparation that differed.{shown}",
        f"Line chart of {listed(means.index.tolist())} across {count(len(screen.batches), 'batch')}.",
    )


def terms(screen: Screen) -> Parts:
    design = screen.design
    rows = [
        (
            words.SOURCES[term],
            MEANINGS[term],
            f"No. {design.dropped[term]}"
            if term in design.dropped
            else f"Yes. {design.caveats.get(term, '')}",
        )
        for term in TERMS
    ]
    noise = (
        f"Yes, from repeated wells ({count(design.noise_df, 'degree')} of freedom)."
        if design.replicated
        else "No. Without it no term can be given an interval, so no model is fitted."
    )
    rows.append(("Noise", "What is left in a single well.", noise))
    yield table(
        pd.DataFrame(rows, columns=["Term", "What it is", "Can this design show it?"]),
        "tbl-terms",
        "The terms of the model, and which of them this layout supports.",
    )


def scale(screen: Screen) -> str:
    if screen.scale == "log":
        return (
            f"Here a reading is taken as the natural logarithm of {words.readout(screen)}. Terms that add "
            "on this analysis scale multiply at the bench, so effects are reported as fold changes, and "
            "spreads in percent."
        )
    return (
        f"Here the analysis scale is {words.readout(screen)} itself, without a logarithm, so effects are "
        "reported as differences in its units."
    )
