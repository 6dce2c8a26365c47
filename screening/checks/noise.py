"""How noisy the assay is, and which wells lie outside that noise."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc, fdtri

from screening.checks import robust
from screening.checks.evidence import DF_FOR_OWN_NOISE, Evidence
from screening.checks.record import FALSE_ALARM, Check
from screening.checks.wording import (
    NAMED,
    batch_name,
    count,
    listed,
    number,
    percent,
    run_name,
    size,
    well_name,
)

NO_REPEATS = "No repeated measurement shows the noise."
HIGH_CV = 0.5
NOISY_BATCH = 2.0
SPOILED_RUN = 0.1


def outlying_wells(evidence: Evidence) -> Check:
    name, screen = "Outlying wells", evidence.screen
    checked = ~np.isnan(evidence.z)
    if not checked.any():
        return Check(name, "skipped", NO_REPEATS)
    found = np.flatnonzero(evidence.outlying)
    found = found[np.argsort(-np.abs(evidence.z[found]).round(6), kind="stable")]
    paired = np.bincount(evidence.unit, evidence.measured)[evidence.unit[found]] == 2
    columns = ["candidate", "batch", "replicate", "well", "file", "line", "value"]
    table = screen.wells.iloc[found][columns].reset_index(drop=True)
    table = table.assign(residual=evidence.residual[found], z=evidence.z[found], one_of_a_pair=paired)
    among = f"{count(int(checked.sum()), 'well')} with replicates"
    if not len(found):
        return Check(name, "pass", f"None of the {among} lies far from them.", evidence=table)

    def described(well: int) -> str:
        others = (evidence.unit == evidence.unit[well]) & evidence.measured
        others[well] = False
        gap = evidence.levelled[well] - np.median(evidence.levelled[others])
        return f"{well_name(screen, well)} ({size(screen, gap)} off)"

    one_each = found[~(paired & pd.Series(evidence.unit[found]).duplicated().to_numpy())]
    worst = listed([described(well) for well in one_each[:NAMED]], "; ")
    finding = f"Of {among}, {len(found):,} lay far from them. Furthest: {worst}."
    if paired.any():
        finding += " Where a candidate has two wells both are listed, since either may be wrong."
    run = screen.index.run
    hit = np.bincount(run, evidence.outlying)
    spoiled = np.flatnonzero((hit >= 5) & (hit > SPOILED_RUN * np.bincount(run)))
    if len(spoiled):
        names = listed([run_name(screen, run) for run in spoiled])
        finding += f" They fill over {percent(SPOILED_RUN)} of {names}."
    remedy = (
        "Look these wells up in the lab notes. Exclude those with a known cause, and remeasure any leader."
    )
    return Check(name, "fail" if len(spoiled) else "warn", finding, remedy, table)


def noise_level(evidence: Evidence) -> Check:
    """The coefficient of variation, sqrt(exp(sd^2) - 1) on the log scale, and batches that exceed it."""
    name, screen = "Noise", evidence.screen
    variance, df = evidence.well_variance
    if not df:
        return Check(name, "skipped", NO_REPEATS)
    error, freedom = evidence.kept_errors
    if freedom[~evidence.alone].any():
        freedom = freedom * ~evidence.alone
    batch = screen.index.batch
    batch_df = np.bincount(batch, freedom)
    batch_variance = robust.ratio(np.bincount(batch, np.nan_to_num(freedom * error**2)), batch_df)
    on_log = screen.scale == "log"

    def cv(variance: np.ndarray | float) -> np.ndarray:
        return np.sqrt(np.expm1(np.minimum(variance, 50))) if on_log else np.asarray(variance) * np.nan

    def amount(variance: float) -> str:
        return percent(float(cv(variance))) if on_log else f"{number(np.sqrt(variance))} units"

    table = pd.DataFrame(
        {"batch": screen.batches, "sd": np.sqrt(batch_variance), "cv": cv(batch_variance), "df": batch_df}
    )
    finding = f"Repeated wells vary by {amount(variance)} ({'CV' if on_log else 'SD'}), outliers aside."
    judged = np.flatnonzero(batch_df >= DF_FOR_OWN_NOISE)
    noisy = judged[:0]
    if len(judged) > 1:
        usual = judged[np.argsort(batch_variance[judged])[(len(judged) - 1) // 2]]
        excess = robust.ratio(batch_variance[judged], np.full(len(judged), batch_variance[usual]))
        chance = fdtrc(batch_df[judged], batch_df[usual], excess)
        noisy = judged[(excess > NOISY_BATCH**2) & (chance < FALSE_ALARM / len(judged))]
    if len(noisy):
        noisy = noisy[np.argsort(-batch_variance[noisy])]
        names = listed([f"{batch_name(screen, b)} ({amount(batch_variance[b])})" for b in noisy])
        finding += f" Noise is over twice a typical batch's {amount(batch_variance[usual])} in {names}."
        return Check(name, "warn", finding, "Find what differed there, and remeasure its leaders.", table)
    if cv(variance / fdtri(df, 1e6, 1 - FALSE_ALARM)) > HIGH_CV:
        remedy = "Look for readings near the blank and for uneven pipetting, or add replicates."
        return Check(name, "warn", f"{finding} That is more than {percent(HIGH_CV)}.", remedy, table)
    return Check(name, "pass", finding, evidence=table)
