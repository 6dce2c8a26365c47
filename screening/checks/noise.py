"""How noisy the assay is, and what it can detect in spite of that."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc, fdtri, stdtrit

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
POWER = 0.8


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


@dataclass(frozen=True)
class _Signal:
    """Variances within a batch.

    Attributes:
        variance, at_most: Of the candidates' true effects: an estimate, and an upper confidence limit.
        well_noise, mean_noise: Of the error in one well, and in a candidate's average.
        least_mean_noise: The last, with the part that comes from preparations at its lower limit.
    """

    variance: float
    at_most: float
    well_noise: float
    mean_noise: float
    least_mean_noise: float


def _signal(evidence: Evidence) -> _Signal | None:
    """One-way analysis of variance of the candidates within batches, outliers aside."""
    index = evidence.screen.index
    within, df = evidence.well_variance
    used = evidence.ranked & ~evidence.outlying
    # Levelled by replicates, so that the luck of a run's median adds nothing.
    level = robust.means(np.where(used, evidence.linked, np.nan), index.cell)
    cells = ~np.isnan(level)
    batch, label = index.cell_batch[cells], robust.codes(index.cell_label[cells])
    between_df = cells.sum() - len(np.unique(batch))
    if not df or between_df < 2:
        return None
    between = float(((level[cells] - robust.means(level[cells], batch)[batch]) ** 2).sum() / between_df)
    wells = np.bincount(index.cell, used)[cells]
    in_cell = within * float(np.mean(1 / wells))
    in_mean = within * float(np.mean(1 / np.bincount(label, wells)))
    per_batch = float(np.mean(1 / np.bincount(label)))
    preparation, least_preparation = _preparation_variance(evidence)
    generous = between / fdtri(between_df, df, FALSE_ALARM)
    return _Signal(
        variance=max(0, between - in_cell - preparation),
        at_most=max(0, generous - in_cell - least_preparation),
        well_noise=within + preparation,
        mean_noise=in_mean + preparation * per_batch,
        least_mean_noise=in_mean + least_preparation * per_batch,
    )


def repeatability(evidence: Evidence) -> Check:
    """The intraclass correlation: variance among candidates / (that + the noise variance)."""
    name, signal = "Repeatability", _signal(evidence)
    if signal is None or not signal.variance + signal.well_noise:
        return Check(name, "skipped", "It needs repeated wells, and three candidates in a batch.")
    single, averaged = (
        signal.variance / (signal.variance + n) for n in (signal.well_noise, signal.mean_noise)
    )
    table = pd.DataFrame(
        {
            "repeatability": [single],
            "of_candidate_means": averaged,
            "candidate_sd": np.sqrt(signal.variance),
            "noise_sd": np.sqrt(signal.well_noise),
        }
    )
    finding = (
        f"Within a batch, {single:.0%} of the variation among single wells, and {averaged:.0%} of that "
        "among candidates' averages, comes from the candidates and not from noise."
    )
    if signal.at_most >= signal.least_mean_noise:
        if averaged < 0.5:
            finding += " That is low, but too uncertain to count against the screen."
        return Check(name, "pass", finding, evidence=table)
    remedy = "Most of the ranking is noise. Add replicates, or make the assay more precise, before choosing."
    return Check(name, "fail" if signal.variance < signal.mean_noise / 4 else "warn", finding, remedy, table)


def detectable_change(evidence: Evidence) -> Check:
    """(t[1 - alpha/2] + t[power]) times the standard error of a typical candidate less the control."""
    name, screen, index = "Smallest detectable change", evidence.screen, evidence.screen.index
    variance, df = evidence.well_variance
    if df < 1:
        return Check(name, "skipped", NO_REPEATS)
    wells = float(np.median(np.bincount(index.label[evidence.ranked])))
    batches = float(np.median(np.bincount(index.cell_label)[: index.n_candidates]))
    preparation = _preparation_variance(evidence)[0]
    squared_error = variance / wells + preparation / batches
    if screen.control:
        in_batch = np.bincount(index.batch[index.label == index.n_candidates])
        squared_error += (variance / np.median(in_batch[in_batch > 0]) + preparation) / batches
    level = screen.settings.interval
    smallest = float((stdtrit(df, (1 + level) / 2) + stdtrit(df, POWER)) * np.sqrt(squared_error))
    table = pd.DataFrame(
        {
            "difference": [smallest],
            "fold": np.exp(min(smallest, 700)) if screen.scale == "log" else np.nan,
            "wells": wells,
            "noise_sd": np.sqrt(variance),
            "preparation_sd": np.sqrt(preparation),
        }
    )
    finding = (
        f"A typical candidate must differ from {screen.control or 'the median candidate'} by "
        f"{size(screen, smallest)} to have an {POWER:.0%} chance that its {100 * level:g}% interval shows it."
    )
    signal = _signal(evidence)
    if signal and smallest * np.sqrt(signal.least_mean_noise) > 4 * np.sqrt(
        signal.at_most * signal.mean_noise
    ):
        finding += " That is more than nearly all the candidates differ from each other."
        return Check(name, "warn", finding, "Add replicates, and more wells of the control.", table)
    return Check(name, "pass", finding, evidence=table)


def between_batches(evidence: Evidence, used: np.ndarray) -> tuple[float, float, float]:
    """How a label's mean varies between batches: its variance, the df, and the wells behind such a mean."""
    index = evidence.screen.index
    linked = evidence.screen.y - evidence.offsets(index.label, used)[index.run]
    level = robust.means(np.where(used, linked, np.nan), index.cell)
    cells = ~np.isnan(level)
    cells &= np.bincount(index.cell_label, cells)[index.cell_label] > 1
    if not cells.any():
        return 0.0, 0.0, 1.0
    label = index.cell_label[cells]
    df = float(robust.residual_freedom(index.cell_batch[cells], label).sum())
    deviation = np.abs(level[cells] - robust.means(level[cells], label)[label])
    if df >= DF_FOR_OWN_NOISE:
        # One failed batch must not speak for all of them.
        deviation = np.minimum(deviation, 4 * robust.MAD_TO_SD * np.median(deviation))
    squares = (deviation**2).sum()
    wells = 1 / np.mean(1 / np.bincount(index.cell)[cells])
    return (float(squares / df), df, float(wells)) if df >= 1 else (0.0, 0.0, 1.0)


def _preparation_variance(evidence: Evidence) -> tuple[float, float]:
    """How much a candidate varies between batches beyond its wells' noise, and a lower limit on that."""
    index = evidence.screen.index
    if "candidate:batch" not in evidence.screen.design.terms:
        return 0.0, 0.0
    # Further controls mark the ends of the assay, and vary as no candidate does.
    used = evidence.measured & ~evidence.outlying & (index.label <= index.n_candidates)
    variance, df, wells = between_batches(evidence, used)
    noise = evidence.well_variance[0] / wells
    return max(0.0, variance - noise), max(0.0, variance / fdtri(max(df, 1), 1e6, 1 - FALSE_ALARM) - noise)
