"""Whether each run ranks its candidates as their replicates do."""

import numpy as np
from scipy.special import ndtri

from screening.checks import robust
from screening.checks.evidence import Evidence
from screening.checks.record import FALSE_ALARM, Check
from screening.checks.wording import batch_name, listed, run_name, run_table

FEWEST_SHARED = 8
DROP_THAT_MATTERS = 0.2
EXTRA_SCATTER = 1.3


def expected_readings(evidence: Evidence, trusted: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """What other runs say each well's label should read, and for each run whether they are in its batch."""
    index = evidence.screen.index
    in_batch = evidence.elsewhere(index.cell, trusted)
    one_each = robust.firsts(robust.codes(index.label, index.run))
    has_replicates = np.bincount(index.run[one_each], ~np.isnan(in_batch[one_each])) >= FEWEST_SHARED
    if has_replicates.all():
        return in_batch, has_replicates
    anywhere = evidence.elsewhere(index.label, trusted)
    return np.where(has_replicates[index.run], in_batch, anywhere), has_replicates


def replicate_agreement(evidence: Evidence) -> Check:
    """Flag a run whose rank correlation is well below its peers', and whose scatter is above theirs.

    Correlation alone would blame a plate whose candidates happen to be alike.
    """
    name, screen, index = "Replicate agreement", evidence.screen, evidence.screen.index
    trusted = np.ones(index.n_runs, bool)
    for _ in range(3):
        correlation, shared, scatter, in_batch = _compare_runs(evidence, trusted)
        usual, poor = _judge(correlation, shared, scatter, in_batch, index.run_batch)
        # A bad run drags down the runs that are compared with it: set it aside and look again.
        order = np.argsort(correlation)
        suspects = order[(poor & trusted & in_batch)[order]]
        suspects = suspects[robust.firsts(index.run_batch[suspects])]
        suspects = suspects[np.bincount(index.run_batch, trusted)[index.run_batch[suspects]] > 2]
        if not len(suspects):
            break
        trusted[suspects] = False
    if np.isnan(correlation).all():
        return Check(name, "skipped", f"No run shares {FEWEST_SHARED} candidates with other runs.")
    against = np.where(in_batch, "its batch", "other batches")
    table = run_table(
        screen, shared=shared, against=against, correlation=correlation, sd=scatter, flagged=poor
    )
    if not poor.any():
        finding = (
            f"No run agrees clearly worse than the rest. A run's rank correlation with its replicates "
            f"is typically {np.nanmedian(correlation):.2f}, and at worst {np.nanmin(correlation):.2f}."
        )
        return Check(name, "pass", finding, evidence=table)
    worst = np.flatnonzero(poor)[np.argsort(correlation[poor].round(9), kind="stable")]
    in_pair = in_batch & (np.bincount(index.run_batch, poor)[index.run_batch] == 2)
    in_pair &= np.bincount(index.run_batch)[index.run_batch] == 2
    cases = {
        f"the two runs of {batch_name(screen, index.run_batch[run])}"
        if in_pair[run]
        else run_name(screen, run): run
        for run in worst
    }
    names = listed([f"{place} ({correlation[run]:.2f})" for place, run in cases.items()])
    finding = (
        f"Agreement with the same candidates in other runs is poor for {names}, where a rank correlation "
        f"of {usual[worst[0]]:.2f} is typical."
    )
    remedy = "Check the plate map and the export of each such run. Correct it, exclude it or repeat it."
    unrelated = robust.fisher(correlation) < -ndtri(FALSE_ALARM) * rank_error(shared)
    grave = ~trusted | (in_batch & unrelated)
    return Check(name, "fail" if grave[worst].any() else "warn", finding, remedy, table)


def _compare_runs(evidence: Evidence, trusted: np.ndarray) -> tuple[np.ndarray, ...]:
    index = evidence.screen.index
    expected, in_batch = expected_readings(evidence, trusted)
    entry = robust.codes(index.label, index.run)
    first = robust.firsts(entry)
    run, expected = index.run[first], expected[first]
    observed = np.where(np.isnan(expected), np.nan, robust.means(evidence.linked, entry))
    ranks = (robust.quantiles(side, run) for side in (observed, expected))
    correlation, shared = robust.correlations(next(ranks), next(ranks), run, index.n_runs)
    gap = observed - expected
    scatter = np.sqrt(robust.means((gap - robust.means(gap, run)[run]) ** 2, run))
    # A run that reads the same in every well agrees with nothing.
    return np.where(shared >= FEWEST_SHARED, np.nan_to_num(correlation), np.nan), shared, scatter, in_batch


def rank_error(pairs: np.ndarray) -> np.ndarray:
    """The standard error of a rank correlation on Fisher's scale."""
    return np.sqrt(1.2 / np.maximum(pairs - 3, 1e-9))


def _judge(
    correlation: np.ndarray, shared: np.ndarray, scatter: np.ndarray, in_batch: np.ndarray, batch: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The correlation that is usual for each run, and whether the run falls short of it."""
    kind, tested = in_batch.astype(int), ~np.isnan(correlation)
    scatter = np.where(tested, scatter, np.nan)
    usual = robust.medians(correlation, kind)[kind]
    usual_scatter = np.fmin(robust.medians(scatter, kind)[kind], robust.medians(scatter, batch)[batch])
    limit = -ndtri(FALSE_ALARM / max(1, tested.sum()))
    poor = robust.fisher(usual) - robust.fisher(correlation) > limit * rank_error(shared)
    poor &= usual - correlation > DROP_THAT_MATTERS
    return usual, poor & (scatter > EXTRA_SCATTER * usual_scatter)
