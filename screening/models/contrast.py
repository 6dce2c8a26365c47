"""How runs of one batch differ in contrast: a raised background or a late read flattens a run's differences.

    reading = ... + contrast(run) * level of the cell

Contrasts sum to zero in each batch, so an effect is what the batch's average run would show. Like the noise
profile, they are estimated before the screen model is fitted, and are zero unless the replicates demand them.
Left in the noise, they would make the weakest and the strongest candidates of such a run look like bad wells.
"""

import numpy as np

from screening.models.noise import TAILS, NoiseProfile, pooled_offsets
from screening.screen.indices import Indices, group_mean, group_median

# Between two runs, a steeper one cannot be told from a noisier one.
LEAST_RUNS = 3
LEAST_CANDIDATES = 10


def run_contrasts(y: np.ndarray, observed: np.ndarray, index: Indices, noise: NoiseProfile) -> np.ndarray:
    """Shape (runs,). A robust slope of each run's residuals on the level, shrunk towards zero.

    Args:
        y: Shape (wells,). Readings on the analysis scale.
        observed: Shape (wells,). False for censored wells.
        index: The layout.
        noise: Gives each cell's level and weight.
    """
    used = _comparable(observed & (index.label < index.n_candidates), index)
    if not used.any():
        return np.zeros(index.n_runs)
    y, cell = y[used], index.cell[used]
    runs, run = np.unique(index.run[used], return_inverse=True)
    batch = np.unique(index.run_batch[runs], return_inverse=True)[1]
    wells, level = np.bincount(cell)[cell], noise.level.clip(noise.knots[0], noise.knots[-1])[cell]
    variance = (noise.typical * noise.relative(noise.level, index.cell_batch)[cell]) ** 2

    offset, slope = group_median(y - level, run), np.zeros(len(runs))
    for _ in range(10):
        residual = y - offset[run] - slope[run] * level
        residual -= group_mean(residual, cell)[cell]
        # A bad well moves its cell's mean, so the whole cell loses weight.
        weight = (TAILS + 1) / (TAILS * variance + np.bincount(cell, residual**2)[cell] / (wells - 1))
        total = np.bincount(run, weight)
        lever = level - (np.bincount(run, weight * level) / total)[run]
        information = np.bincount(run, weight * lever**2) + 1
        step = np.bincount(run, weight * residual * lever) / information
        step -= group_mean(step, batch)[batch]
        slope += step
        offset += np.bincount(run, weight * (residual - step[run] * level)) / total

    misfit = np.bincount(run, weight * residual**2) / np.bincount(run)
    chance = np.bincount(run, (weight * residual * lever) ** 2).clip(min=information * misfit.mean())
    # A noisy run drags each cell's level its own way, which passes for a slope of up to this much.
    drag = np.bincount(run, weight * residual**2 / (wells - 1))
    precision = information**2 / (chance * (TAILS + 3) / (TAILS + 1) + drag**2 + 1)
    shrunk = pooled_offsets(slope, precision, np.arange(len(runs)), len(runs))
    return np.bincount(runs, shrunk - group_mean(shrunk, batch)[batch], index.n_runs)


def _comparable(used: np.ndarray, index: Indices) -> np.ndarray:
    """Those of the `used` wells whose cell spans enough runs, and whose run holds enough such cells."""
    while True:
        cell, run = np.divmod(np.unique(index.cell[used] * index.n_runs + index.run[used]), index.n_runs)
        enough = np.bincount(cell, minlength=index.n_cells)[index.cell] >= LEAST_RUNS
        enough &= np.bincount(run, minlength=index.n_runs)[index.run] >= LEAST_CANDIDATES
        if enough[used].all():
            return used
        used = used & enough
