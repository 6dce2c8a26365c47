"""Checks that need only the layout: what was left out, what was repeated, and what links the batches."""

import numpy as np
import pandas as pd

from screening.checks.evidence import Evidence
from screening.checks.record import Check
from screening.checks.wording import batch_name, count, listed, percent
from screening.reading.readings import SUMMARY_ROW, UNNAMED_WELL

MANY_LEFT_OUT = 0.05
FEW_REPEATS = 4
BRIDGE_THEM = "Measure the control and a few candidates from each batch together in one more run."


def left_out_wells(evidence: Evidence) -> Check:
    name, screen = "Wells left out", evidence.screen
    left_out, used = screen.readings.left_out, len(screen.wells)
    if left_out.empty:
        return Check(name, "pass", f"All {count(used, 'well')} were used.")
    share = len(left_out) / (len(left_out) + used)
    reasons = [f"{reason} ({wells:,})" for reason, wells in left_out["reason"].value_counts().items()]
    finding = (
        f"The analysis leaves out {count(len(left_out), 'well')}, {percent(share)} of the total: "
        f"{listed(reasons, '; ')}."
    )
    chosen = [exclusion.reason for exclusion in screen.settings.exclude]
    on_purpose = left_out["reason"].isin([*chosen, SUMMARY_ROW])
    lost = left_out[~(on_purpose | left_out["candidate"].isin(screen.settings.blank))]
    if unnamed := int((lost["reason"] == UNNAMED_WELL).sum()):
        finding += f" No candidate is named for {count(unnamed, 'well')}."
        remedy = "If the unnamed wells were not empty, add their names to the table or the plate map."
        return Check(name, "warn", finding, remedy, left_out)
    if len(lost) > MANY_LEFT_OUT * (len(lost) + used):
        remedy = "Make sure that the lost wells are not mostly the weakest or the strongest candidates."
        return Check(name, "warn", finding, remedy, left_out)
    return Check(name, "pass", finding, evidence=left_out)


def replication(evidence: Evidence) -> Check:
    name, screen = "Replication", evidence.screen
    wells = np.bincount(screen.index.label[evidence.ranked])
    table = pd.Series(wells, name="wells").value_counts().sort_index().reset_index(name="candidates")
    remedy = "Measure the control and at least ten candidates twice or more."
    if not screen.design.replicated:
        finding = "No repeated measurement shows the noise, so a hit cannot be told from a lucky well."
        return Check(name, "fail", finding, remedy, table)
    finding = f"A typical candidate has {count(int(np.median(wells)), 'well')}."
    if once := int((wells == 1).sum()):
        finding += f" Of {count(len(wells), 'candidate')}, {once:,} had only one."
    if screen.design.noise_df < FEW_REPEATS:
        finding += f" The noise is judged from just {count(screen.design.noise_df, 'spare well')}."
        return Check(name, "warn", finding, remedy, table)
    return Check(name, "pass", finding, evidence=table)


def linked_batches(evidence: Evidence) -> Check:
    name, screen = "Linked batches", evidence.screen
    index, design = screen.index, screen.design
    if index.n_batches == 1:
        return Check(name, "skipped", "There is one batch.")
    shared = np.bincount(index.cell_batch, np.isin(index.cell_label, design.bridges)).astype(int)
    table = pd.DataFrame({"batch": screen.batches, "shared_labels": shared, "linked": design.linked})
    if design.linked.all():
        finding = (
            f"The {count(index.n_batches, 'batch')} are linked by shared controls or candidates, "
            f"and each has at least {shared.min():,} of them."
        )
        return Check(name, "pass", finding, evidence=table)
    apart = listed([batch_name(screen, batch) for batch in np.flatnonzero(~design.linked)])
    finding = (
        f"No shared control or candidate links {apart} to the rest of the screen, so better candidates "
        "there cannot be told from a brighter batch."
    )
    return Check(name, "warn" if design.linked.mean() > 0.5 else "fail", finding, BRIDGE_THEM, table)
