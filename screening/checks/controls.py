"""Whether the control holds steady, and whether two controls are well apart."""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtrit

from screening.checks import robust
from screening.checks.design import BRIDGE_THEM
from screening.checks.evidence import Evidence
from screening.checks.record import FALSE_ALARM, Check
from screening.checks.signal import between_batches
from screening.checks.wording import batch_name, change, listed, number, run_name, run_table, size
from screening.models.noise import pooled_offsets
from screening.planning.links import unbridged_leads

DRIFT_THAT_MATTERS, LEAD_THAT_MATTERS = 0.5, 1.0
"""In spreads of the candidates."""


def control_drift(evidence: Evidence) -> Check:
    """A control that moves with its run is corrected for. One that moves alone shifts every effect."""
    name, screen, index = "Control drift", evidence.screen, evidence.screen.index
    if not screen.control:
        return Check(name, "skipped", "No control is named.")
    control = index.label == index.n_candidates
    run = index.run[control]
    reading = robust.medians(screen.wells["value"].to_numpy()[control], run, index.n_runs)
    if len(np.unique(run)) < 2:
        return Check(name, "skipped", f"{screen.control} is in only one run.")
    # Further controls mark the ends of the assay, and may fail in ways of their own.
    others = evidence.measured & evidence.ranked
    linked = screen.y - evidence.offsets(index.label, others)[index.run]
    wells = np.bincount(run, minlength=index.n_runs)
    level = robust.medians(np.where(evidence.measured, linked, np.nan)[control], run, index.n_runs)
    by_run, odd_runs = _between_runs(evidence, level, wells, control)
    by_batch, odd_batches = _between_batches(evidence, np.where(odd_runs, np.nan, level), wells, others)
    table = run_table(
        screen, wells=wells, reading=reading, run_drift=by_run, batch_drift=by_batch[index.run_batch]
    )
    lowest, highest = number(np.nanmin(reading)), number(np.nanmax(reading))
    finding = f"{screen.control} reads from {lowest} to {highest} across runs"
    if np.isnan(by_run).all() and np.isnan(by_batch).all():
        return Check(
            name, "skipped", f"{finding}, and too little else recurs to check it against.", "", table
        )
    drifts = [(by_batch[batch], batch_name(screen, batch)) for batch in np.flatnonzero(odd_batches)]
    drifts += [(by_run[run], run_name(screen, run)) for run in np.flatnonzero(odd_runs)]
    if not drifts:
        finding += ", and does not clearly move against the other wells that those runs share."
        if index.n_batches > 1 and np.isnan(by_batch).all():
            finding += " Too little else links the batches to show whether it drifts between them."
        return Check(name, "pass", finding, evidence=table)
    drifts.sort(key=lambda drift: -round(abs(drift[0]) / evidence.candidate_spread, 6))
    places = listed([f"{change(screen, drift)} in {place}" for drift, place in drifts])
    finding += f". Against the other wells that those runs share, it reads {places}."
    remedy = "Check the control's stock and its wells there: every effect is measured against it."
    return Check(name, "warn", finding, remedy, table)


def lone_control(evidence: Evidence) -> Check:
    """Batches that lead the rest on the word of their control alone."""
    name, screen, index = "Batches that rest on the control", evidence.screen, evidence.screen.index
    if not screen.control or index.n_batches == 1:
        return Check(name, "skipped", "There is one batch." if screen.control else "No control is named.")
    level, control = robust.means(evidence.linked, index.label), index.label == index.n_candidates
    gain = screen.settings.sign * (level[: index.n_candidates] - level[index.n_candidates])
    wells = np.bincount(index.batch, control).clip(1)
    lead = unbridged_leads(screen, gain, np.median(evidence.noise[control]) ** 2 / wells)
    table = pd.DataFrame({"batch": screen.batches, "lead": lead})
    ahead = np.argsort(-lead.round(9), kind="stable")[
        : (lead > LEAD_THAT_MATTERS * evidence.candidate_spread).sum()
    ]
    if not len(ahead):
        return Check(name, "pass", "No batch leads the rest on its control's word alone.", evidence=table)
    cases = [f"about {size(screen, lead[batch])} in {batch_name(screen, batch)}" for batch in ahead]
    finding = (
        f"Typical candidates lead both {screen.control} and those of another batch, by {listed(cases)}. "
        "No candidate was measured both there and elsewhere, so a better library cannot be told from a "
        "fault in the control."
    )
    return Check(name, "warn", finding, BRIDGE_THEM, table)


def _stands_out(evidence: Evidence, drift: np.ndarray, variance: np.ndarray, df: float) -> np.ndarray:
    limit = -stdtrit(max(df, 0.5), FALSE_ALARM / 4 / max(1, np.isfinite(drift).sum()))
    return np.abs(drift) > np.maximum(
        limit * np.sqrt(variance), DRIFT_THAT_MATTERS * evidence.candidate_spread
    )


def _from_peers(level: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Each level less its group's median; missing where it has no peer."""
    peers = np.bincount(group, ~np.isnan(level))[group]
    return np.where(peers > 1, level - robust.medians(level, group)[group], np.nan)


def _between_runs(
    evidence: Evidence, level: np.ndarray, wells: np.ndarray, control: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    index = evidence.screen.index
    in_several_runs = ~np.isnan(evidence.elsewhere(index.cell))
    anchors = np.bincount(index.run, in_several_runs & evidence.ranked & evidence.measured)
    drift = _from_peers(np.where(anchors > 1, level, np.nan), index.run_batch)
    noise = robust.means(evidence.noise[control], index.run[control], index.n_runs)
    # A median of wells has pi/2 times the variance of their mean.
    variance = noise**2 * (np.pi / 2 / np.maximum(wells, 1) + 1 / np.maximum(anchors, 1))
    return drift, _stands_out(evidence, drift, variance, robust.MAD_EFFICIENCY * evidence.well_variance[1])


def _between_batches(
    evidence: Evidence, level: np.ndarray, wells: np.ndarray, others: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    index, design = evidence.screen.index, evidence.screen.design
    presence = design.presence[design.bridges[design.bridges < index.n_candidates]]
    group = connected_components(presence.T @ presence, directed=False)[1]
    scatter, df, _ = between_batches(evidence, others)
    drift = _from_peers(robust.means(level, index.run_batch), group) * (1 if df else np.nan)
    noise = np.nan_to_num(evidence.well_variance[0]) / np.maximum(np.bincount(index.run_batch, wells), 1)
    variance = np.maximum(scatter, noise) + scatter / np.maximum(presence.sum(axis=0), 1)
    return drift, _stands_out(evidence, drift, variance, df)


def control_separation(evidence: Evidence) -> Check:
    """Z' = 1 - 3 (sd1 + sd2) / |mean1 - mean2| and SSMD = |mean1 - mean2| / sqrt(sd1^2 + sd2^2).

    Both are in the readout's units, after each run is scaled to its median candidate (but see
    `_moved_together`), and compare the first control with the one furthest from it.
    """
    name, screen, index = "Control separation", evidence.screen, evidence.screen.index
    if len(screen.controls) < 2:
        return Check(name, "skipped", "Z′ and SSMD need two controls, such as a negative and a positive.")
    centres = robust.medians(evidence.relative, index.label)[index.n_candidates :]
    other = 1 + int(np.abs(centres[1:] - centres[0]).argmax())
    pair = [index.label == index.n_candidates + control for control in (0, other)]
    names = f"{screen.control} and {screen.controls[other]}"
    if min(wells.sum() for wells in pair) < 3:
        return Check(name, "skipped", f"Z′ and SSMD need three wells each of {names}.")
    relative = evidence.relative - _moved_together(evidence, pair)[index.batch]
    scaled = np.exp(relative) if screen.scale == "log" else relative
    gap, sds = _separation(scaled, pair, index.run, index.n_runs)
    whole_gap, whole_sds = _separation(scaled, pair, np.zeros_like(index.run), 1)
    z_prime, ssmd = (float(score[0]) for score in _scores(whole_gap, whole_sds))
    run_z_prime, run_ssmd = _scores(gap, sds)
    table = run_table(screen, gap=gap, z_prime=run_z_prime, ssmd=run_ssmd)
    table = table.assign(screen_z_prime=z_prime, screen_ssmd=ssmd)
    grade = "well apart" if z_prime >= 0.5 else "apart, but narrowly" if z_prime >= 0 else "not clearly apart"
    finding = f"{names} are {grade}: Z′ is {z_prime:.2f} and SSMD is {ssmd:.1f}."
    usual = np.median(scaled[pair[1]]) - np.median(scaled[pair[0]])
    spreads = np.array([robust.spread(scaled[wells]) for wells in pair])
    scatter = np.hypot(*spreads)
    resistant, resistant_ssmd = _scores(usual, spreads)
    table = table.assign(median_z_prime=resistant, median_ssmd=resistant_ssmd)
    if resistant > z_prime + 0.2:
        finding += (
            f" From medians, which ignore stray wells, they are {resistant:.2f} and {resistant_ssmd:.1f}."
        )
    lost = (usual - gap) * np.sign(usual)
    closed = np.flatnonzero((lost > abs(usual) / 2) & (lost > 4 * scatter))
    if len(closed):
        finding += (
            f" Their gap is under half its usual size in {listed([run_name(screen, r) for r in closed])}."
        )
    if len(closed) or z_prime < 0:
        remedy = (
            "If these mark the two ends of the assay, check their wells, and repeat runs where they failed."
        )
        return Check(name, "warn", finding, remedy, table)
    return Check(name, "pass", finding, evidence=table)


def _moved_together(evidence: Evidence, pair: list[np.ndarray]) -> np.ndarray:
    """Shape (batches,). How far both controls clearly sit from their usual place among the candidates.

    It is then the candidates that differ, as in a retest of hits or a better library.
    """
    index = evidence.screen.index
    shifts = [np.zeros(index.n_batches)]
    for wells in pair:
        values, batch = evidence.relative[wells], index.batch[wells]
        own = robust.medians(values, batch, index.n_batches)
        repeated = np.bincount(batch)[batch] > 1
        scatter = robust.spread((values - own[batch])[repeated]) if repeated.any() else 0.0
        shift = pooled_offsets(values / (scatter or np.inf), np.ones(len(values)), batch, index.n_batches)
        shifts.append(scatter * shift)
    return np.median(shifts, axis=0)


def _separation(
    values: np.ndarray, pair: list[np.ndarray], group: np.ndarray, groups: int
) -> tuple[np.ndarray, np.ndarray]:
    """In each group, the gap between the controls' means and, shape (2, groups), their SDs."""
    centres, sds = [], []
    for wells in pair:
        members = group[wells]
        centres.append(robust.means(values[wells], members, groups))
        squares = np.bincount(members, (values[wells] - centres[-1][members]) ** 2, groups)
        sds.append(np.sqrt(robust.ratio(squares, np.bincount(members, minlength=groups) - 1)))
    return centres[1] - centres[0], np.array(sds)


def _scores(gap: np.ndarray, sds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    with np.errstate(divide="ignore", invalid="ignore"):
        return 1 - 3 * sds.sum(axis=0) / np.abs(gap), np.abs(gap) / np.hypot(*sds)
