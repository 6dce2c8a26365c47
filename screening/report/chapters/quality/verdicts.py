"""The checks' verdicts, the runs that they compare, and the wells that they name."""

import numpy as np
import pandas as pd

from screening.analysis.decomposition import decomposition
from screening.analysis.pipeline import Analysis
from screening.analysis.quality import run_levels
from screening.checks.record import Check
from screening.checks.wording import count, listed, run_name, size
from screening.report.page.cells import Parts
from screening.report.page.figures import Picture, canvas, legend, name_columns, reading_axis
from screening.report.page.needs import NotApplicable, has, needs
from screening.report.page.style import BLUE, CONTROL, INK, MUTED, PALE
from screening.report.page.tables import table
from screening.report.page.text import aside, block, bullets, lead, md, sentences, when
from screening.report.page.words import chance

SECTIONS = {
    "plates": (
        *("Shifted or rotated runs", "Dead part of a plate", "Edge effect", "Row effect", "Column effect"),
        *("Hits grouped by position", "Position in the model"),
    ),
    "runs": (
        "Replicate agreement",
        "Width of the batches",
        "Control drift",
        "Batches that rest on the control",
        "Preparations the model set aside",
        "Linked batches",
        "Copied values",
    ),
    "assay": ("Replication", "Noise", "Repeatability", "Control separation", "Smallest detectable change"),
    "wells": ("Outlying wells", "Wells the model set aside", "Wells left out"),
}
"""The checks that each section shows. The section "model" shows all the others."""
WELLS_LISTED = 6
REASONS_LISTED = 20
NOISES_DIFFER = 1.25


def finding(analysis: Analysis) -> Parts:
    checks = analysis.checks
    failed, warned = checks.failures, checks.warnings
    if failed:
        opening = f"{count(len(failed), 'check')} failed, so the results may mislead."
    elif warned:
        opening = f"No check failed, but {len(warned)} {'asks' if len(warned) == 1 else 'ask'} for a look."
    else:
        opening = "No check found a fault."
    yield lead(opening, f"Of {len(checks)} checks, {checks.tally}.")
    if failed:
        yield bullets(lead(f"{check.name}.", check.finding) for check in failed)
    if warned:
        yield f"Warnings: {'; '.join(check.name.lower() for check in warned)}."
    if checks["Noise"].verdict == "pass":
        yield sentences(checks["Noise"].finding, two_noises(analysis, brief=True))


def two_noises(analysis: Analysis, *, brief: bool = False) -> str:
    """Why the checks' noise is not the model's. Empty where the two are close."""
    screen, measured = analysis.screen, analysis.checks["Smallest detectable change"].evidence
    if measured.empty or not has(screen, "fit"):
        return ""
    plain, typical = measured["noise_sd"].iloc[0], decomposition(analysis).usual_noise
    if max(plain, typical) <= NOISES_DIFFER * min(plain, typical):
        return ""
    figure = f"The model puts a typical well’s noise at {size(screen, typical)}"
    if brief:
        return md("{} (see @sec-assay).", figure)
    if plain < typical:
        return f"{figure}, which is more than the checks find. They leave outliers aside, and it keeps them."
    return (
        f"{figure}, which is less than the checks find. They take one average over the whole screen, in "
        "which the noisiest wells count most. The model can allow separately for stray wells, position and "
        "uneven noise, so its intervals can be narrower than the checks suggest."
    )


def verdicts(analysis: Analysis, section: str) -> Parts:
    """One section's checks: alarms with their remedies, then passes, then those that do not apply."""
    placed = {name for names in SECTIONS.values() for name in names}
    checks = [
        check
        for check in analysis.checks
        if (check.name not in placed if section == "model" else check.name in SECTIONS[section])
    ]
    if section == "model":
        needs(analysis.screen, "fit")
    alarms = [_alarm(check) for verdict in ("fail", "warn") for check in checks if check.verdict == verdict]
    if alarms:
        yield block("alert", *alarms)
    yield bullets(lead(f"{c.name}: pass.", c.finding) for c in checks if c.verdict == "pass")
    skipped: dict[str, list[str]] = {}
    for check in checks:
        if check.verdict == "skipped":
            skipped.setdefault(check.finding, []).append(check.name.lower())
    if skipped:
        yield aside(" ".join(f"Skipped: {', '.join(names)}. {why}" for why, names in skipped.items()))


def _alarm(check: Check) -> str:
    verdict = "failed" if check.verdict == "fail" else "warning"
    return lead(f"{check.name}: {verdict}.", check.finding, md("*{}*", check.remedy))


def runs(analysis: Analysis) -> Parts:
    screen, levels = analysis.screen, run_levels(analysis)
    if len(levels) < 2:
        raise NotApplicable("this screen has one run")
    compared, flagged = levels["correlation"].notna().any(), levels["flagged"]
    figure, axes = canvas(3.3 if compared else 2.4, rows=1 + compared, sharex=True, squeeze=False)
    top, bottom = axes[0, 0], axes[-1, 0]
    dot = float(np.clip(40 / len(levels) ** 0.5, 2, 5))
    if compared:
        top.plot(levels["correlation"][~flagged], "o", color=BLUE, ms=dot)
        if flagged.any():
            top.plot(levels["correlation"][flagged], "X", color=INK, ms=7, label="Flagged run")
        top.set(
            title="Rank correlation with replicates", ylim=(min(levels["correlation"].min(), 0) - 0.05, 1.1)
        )
        top.tick_params(axis="x", length=0)
        top.grid(axis="y")
    bottom.plot(levels["median"], "o", color=MUTED, ms=dot, label="Median candidate")
    if screen.control:
        bottom.plot(levels["control"], "D", color=CONTROL, ms=dot, label="Control")
    bottom.set_title("Level of the run")
    reading_axis(bottom, screen)
    bottom.set_ylabel("Reading")
    starts = np.searchsorted(screen.index.run_batch, np.arange(len(screen.batches) + 1)) - 0.5
    if len(screen.batches) == 1:
        name_columns(bottom, levels["replicate"].tolist(), width=12)
    else:
        name_columns(bottom, screen.batches.tolist(), most=20, width=14)
        middles = (starts[:-1] + starts[1:]) / 2
        bottom.set_xticks(middles[bottom.get_xticks()], [x.get_text() for x in bottom.get_xticklabels()])
        bottom.set(xlim=(starts[0], starts[-1]), xlabel="Batch")
        for panel in axes[:, 0]:
            stripes = list(zip(starts[1:-1:2], np.diff(starts)[1::2], strict=True))
            panel.broken_barh(stripes, (0, 1), transform=panel.get_xaxis_transform(), fc=PALE, alpha=0.5)
    legend(figure)
    names = [run_name(screen, run) for run in np.flatnonzero(flagged)]
    yield Picture(
        figure,
        "fig-runs",
        sentences(
            "A point for each run, grouped by batch.",
            when(compared, "Top: a run well below the others disagrees with its replicates."),
            when(
                screen.control,
                f"{'Bottom: the' if compared else 'The'} control should rise and fall with the median "
                "candidate. The gap between them may change from batch to batch, if the candidates do.",
            ),
        ),
        f"Dot chart of {count(len(levels), 'run')}. "
        f"{f'Flagged: {listed(names)}' if names else 'None is flagged'}.",
    )


def outliers(analysis: Analysis) -> Parts:
    """The wells that their replicates single out, with the model’s view of each."""
    wells = analysis.checks.wells
    found = wells[wells["outlying"]].sort_values("z", key=np.abs, ascending=False, kind="stable")
    if found.empty:
        return
    rows = analysis.screen.wells.loc[found.index[:WELLS_LISTED]]
    shown = pd.DataFrame(
        {
            "Candidate": rows["candidate"],
            "Run": [run_name(analysis.screen, run) for run in analysis.screen.index.run[rows.index]],
            "Well": _places(rows),
            "Reading": rows["value"],
            "Noise SDs off": found["z"].head(WELLS_LISTED),
        }
    )
    if "p_outlier" in wells:
        shown["Bad, says the model"] = found["p_outlier"]
    yield table(
        shown,
        "tbl-outliers",
        f"The wells furthest from their replicates: {len(shown)} of {len(found):,}. "
        "They stay in the analysis.",
        {"Noise SDs off": lambda z: f"{z:+,.0f}".replace("-", "−"), "Bad, says the model": chance},
    )


def left_out(analysis: Analysis) -> Parts:
    wells = analysis.screen.readings.left_out
    if wells.empty:
        return
    rows = []
    for reason, some in wells.groupby("reason", sort=False):
        first = some.head(3)
        parts = zip(first["batch"], first["replicate"], _places(first), strict=True)
        places = [", ".join(filter(None, place)) for place in parts]
        rows.append((reason, len(some), listed(places, "; ", len(some))))
    yield table(
        pd.DataFrame(rows, columns=["Reason", "Wells", "Batch, run and well"]),
        "tbl-left-out",
        "Readings that the analysis does not use. The file left-out.csv lists every one.",
        most=REASONS_LISTED,
    )


def _places(wells: pd.DataFrame) -> pd.Series:
    return wells["well"].where(wells["well"] != "", "file row " + wells["line"].astype(str))
