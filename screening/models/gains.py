"""Batches read at another gain. On the linear scale that multiplies every difference, and the noise too.

`widths` needs batches of much the same candidates. A retest holds a few, chosen for their readings, and a
later library shares only bridges. So two kinds of evidence are weighed, neither of which would do alone:

    log(noise of the batch / usual noise) ~ t(log gain)
    slope of the shared labels on their other readings ~ t(gain * kept)

`kept` is the part of the first readings' differences that was not luck. With even odds it is no less than
the noise of the wells allows, or else preparations differ too and it is Beta(2, 1).
"""

import numpy as np

from screening.models.adjusted import without_runs
from screening.models.rounds import in_first_round
from screening.models.widths import LEAST_CANDIDATES, LEAST_RATIO
from screening.screen.indices import Indices, group_mean, group_median

# The prior odds of another gain, and the standard deviation of its log.
ODDS_IN_A_RETEST, ODDS_IN_ONE_ROUND, GAIN_SD = 0.25, 0.02, 1.2
# At one gain, log noise still differs between batches: by a t with this scale and these df.
OWN_NOISE, OWN_NOISE_DF = 0.2, 4.0
_LOG_GAINS = np.linspace(-5, 5, 501)
_KEPT = np.linspace(0.01, 0.99, 50)


def batch_gains(y: np.ndarray, observed: np.ndarray, index: Indices) -> np.ndarray:
    """Shape (batches,). Each batch's gain over that of the first round; 1 unless another is likelier.

    Args:
        y: Shape (wells,). Readings on the linear scale.
        observed: Shape (wells,). False for censored wells.
        index: The layout.
    """
    gain, first_round = np.ones(index.n_batches), in_first_round(observed, index)
    if index.n_batches == 1 or not first_round.any():
        return gain
    within = without_runs(y, index.cell, index.run)
    log_noise, df = _log_noise(within, observed, index)
    usual, usual_df = _usual(log_noise, df, np.bincount(index.cell_batch) * first_round)
    ratio, error = log_noise - usual, np.sqrt(0.6 / df.clip(0.5) + 0.6 / max(usual_df, 0.5))
    anchor = first_round & ~(np.abs(ratio) > 2 * np.hypot(error, OWN_NOISE))
    if anchor.all():
        return gain

    level, reading = _levels(y, observed, anchor[index.batch], index), group_median(within, index.cell)
    kept = _kept_prior(level, np.exp(usual), np.bincount(index.label, anchor[index.batch]), index)
    shared = (np.bincount(index.cell, ~observed) == 0) & np.isfinite(level)[index.cell_label]
    for batch in np.flatnonzero(~anchor & (np.bincount(index.cell_batch, shared) >= LEAST_CANDIDATES)):
        cells = np.flatnonzero(shared & (index.cell_batch == batch))
        likelihood = _by_slope(reading[cells], level[index.cell_label[cells]], kept)
        likelihood *= _by_noise(ratio[batch], error[batch])
        gain[batch] = _likeliest(likelihood, ODDS_IN_ONE_ROUND if first_round[batch] else ODDS_IN_A_RETEST)
    return gain


def _likeliest(likelihood: np.ndarray, odds: float) -> float:
    """The posterior's mode if another gain is likelier than the same, and is large enough to matter."""
    prior = np.exp(-((_LOG_GAINS / GAIN_SD) ** 2) / 2)
    gain = float(np.exp(_LOG_GAINS[np.argmax(prior * likelihood)]))
    differs = odds * np.average(likelihood, weights=prior) > likelihood[len(prior) // 2]
    return round(gain, 4) if differs and max(gain, 1 / gain) > LEAST_RATIO else 1.0


def _kept_prior(level: np.ndarray, noise: float, wells: np.ndarray, index: Indices) -> np.ndarray:
    """The weight of each of `_KEPT`, given each label's `level` in so many `wells` of this `noise`."""
    known = np.flatnonzero(np.isfinite(level[: index.n_candidates]))
    spread = level[known].var() if len(known) else 0.0
    luck = noise**2 * np.mean(1 / wells[known]) / spread if spread else np.nan
    allowed = min(1 - np.nan_to_num(luck, nan=1), _KEPT[-1]) <= _KEPT
    return allowed / allowed.sum() + _KEPT / _KEPT.sum()


def _by_slope(reading: np.ndarray, level: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The likelihood of each gain. Its error is the jackknife's, so no one label can vouch for itself."""
    y, x = reading - reading.mean(), level - level.mean()
    with np.errstate(divide="ignore", invalid="ignore"):
        slope, leverage = x @ y / (x @ x), 1 / len(x) + x**2 / (x @ x)
        error = np.linalg.norm(x * (y - slope * x) / (1 - leverage)) / (x @ x)
    if not error > 0:
        return np.ones(len(_LOG_GAINS))
    # The floor keeps the likelihood smooth on the grid.
    miss = (slope - np.exp(_LOG_GAINS)[:, None] * _KEPT) / np.hypot(error, 0.03 * slope)
    return _student(miss, len(x) - 2) @ kept


def _by_noise(ratio: float, error: float) -> np.ndarray:
    """The likelihood of each gain. Where noise is unknown, a low gain cannot be told from failed leaders."""
    if np.isnan(ratio):
        return (_LOG_GAINS > -1e-9).astype(float)
    return _student((ratio - _LOG_GAINS) / np.hypot(error, OWN_NOISE), OWN_NOISE_DF)


def _student(miss: np.ndarray, df: float) -> np.ndarray:
    return (1 + miss**2 / df) ** (-(df + 1) / 2)


def _log_noise(within: np.ndarray, observed: np.ndarray, index: Indices) -> tuple[np.ndarray, np.ndarray]:
    """Each batch's log noise with bad wells reined in, or else NaN, and its degrees of freedom."""
    count = np.bincount(index.cell)[index.cell]
    used = (count > 1) & (np.bincount(index.cell, ~observed) == 0)[index.cell]
    log_noise, df = np.full(index.n_batches, np.nan), np.zeros(index.n_batches)
    if not used.any():
        return log_noise, df
    batches, batch = np.unique(index.batch[used], return_inverse=True)
    spare = 1 - 1 / count[used]
    size = np.abs(within - group_mean(within, index.cell)[index.cell])[used] / np.sqrt(spare)
    size = np.minimum(size, 4.5 * group_median(size, batch)[batch])
    df[batches] = np.bincount(batch, spare) - np.bincount(index.run_batch)[batches] + 1
    variance = np.bincount(batch, size**2 * spare) / df[batches].clip(1)
    known = (df[batches] >= 1) & (variance > 1e-14 * within.var())
    log_noise[batches[known]] = np.log(variance[known]) / 2
    return log_noise, df * np.isfinite(log_noise)


def _usual(log_noise: np.ndarray, df: np.ndarray, candidates: np.ndarray) -> tuple[float, float]:
    """The log noise that the median candidate of the first round met, and the df of that round."""
    known = (df > 0) & (candidates > 0)
    if not known.any():
        return np.nan, 0.0
    median = np.quantile(log_noise[known], 0.5, weights=candidates[known], method="inverted_cdf")
    return float(median), float(df[known].sum())


def _levels(y: np.ndarray, observed: np.ndarray, used: np.ndarray, index: Indices) -> np.ndarray:
    """Shape (labels,). Each label's level in the `used` wells; NaN if it has none, or a censored one."""
    labels, label = np.unique(index.label[used], return_inverse=True)
    run = np.unique(index.run[used], return_inverse=True)[1]
    level = np.full(index.n_labels, np.nan)
    level[labels] = group_median(without_runs(y[used], label, run), label)
    level[index.label[used & ~observed]] = np.nan
    return level
