"""How much of the variation is real, and what the assay can detect in spite of its noise."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtri, stdtrit

from screening.checks import robust
from screening.checks.evidence import DF_FOR_OWN_NOISE, Evidence
from screening.checks.noise import NO_REPEATS
from screening.checks.record import FALSE_ALARM, Check
from screening.checks.wording import size

POWER = 0.8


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
    evidence = evidence.of_the_library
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
