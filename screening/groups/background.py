"""What wells say about the levels of runs, in a Gaussian approximation that is linear in their number.

A few leaders are a poor guide to their batches: they were picked for reading high. So every other well of
the screen speaks too, through a normal prior on the runs that the leaders are in.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import block_array, csc_array, csr_array, diags_array, hstack
from scipy.sparse.linalg import SuperLU, splu

from screening.screen.design import residual_df
from screening.screen.indices import group_mean, group_median
from screening.screen.membership import indicators
from screening.screen.screen import Screen

VAGUE = 100.0
"""The prior standard deviation of a group's mean, on the standardised readout."""
BATCH_SD = 1.5
CLIP = 3.0
LEAST_SD = 1e-3
MOST_RUNS_TO_ELIMINATE = 40


def _clipped_squares(residual: np.ndarray) -> tuple[float, np.ndarray]:
    """The sum of squares with outliers pulled in, and weights that do the same."""
    size = np.abs(residual)
    limit = CLIP * max(1.4826 * np.median(size), size.mean() / 2, 1e-12)
    return float((np.minimum(size, limit) ** 2).sum()), limit / np.maximum(size, limit)


@dataclass(frozen=True, eq=False)
class Background:
    """A quick outlier-resistant fit of y = run + label + label:batch + noise, on the standardised readout.

    Attributes:
        y: Shape (wells,).
        noise, preparation, run_sd, batch_sd: Standard deviations.
        well_weight, cell_weight: One, or less for an outlier.
    """

    screen: Screen
    y: np.ndarray
    noise: float
    preparation: float
    run_sd: float
    batch_sd: float
    well_weight: np.ndarray
    cell_weight: np.ndarray

    @classmethod
    def of(cls, screen: Screen, y: np.ndarray) -> Self:
        index, interacts = screen.index, "candidate:batch" in screen.design.terms
        run_level = group_median(y, index.run)
        batch_level = group_mean(run_level, index.run_batch)
        spare_runs = max(1, index.n_runs - index.n_batches)
        # Generous on purpose: these priors matter only where the data cannot place a run.
        run_sd = 2 * np.sqrt(((run_level - batch_level[index.run_batch]) ** 2).sum() / spare_runs)
        batch_sd = max(BATCH_SD, np.ptp(batch_level) / 3)
        # A limit says little about its run.
        trust = np.where(screen.wells["censored"] == 0, 1, 1e-3)
        noise, preparation, weight, cell_weight = 0.1, 0.1 * interacts, trust, np.ones(index.n_cells)
        everything = np.ones(len(y), bool)
        unit = index.cell if interacts else index.label
        repeated = (np.bincount(unit, trust == 1)[unit] > 1) & (trust == 1)
        df = residual_df(index.run[repeated], unit[repeated]) if repeated.any() else 0
        for _ in range(4):
            fit = cls(screen, y, noise, preparation, max(run_sd, noise), batch_sd, weight, cell_weight)
            adjusted = y - fit.offsets(everything)[index.run]
            weight = trust.copy()
            if df > 0:
                residual = adjusted - group_mean(adjusted * repeated, unit)[unit] / np.maximum(
                    group_mean(repeated * 1.0, unit)[unit], 1e-12
                )
                squares, weight[repeated] = _clipped_squares(residual[repeated])
                noise = max(np.sqrt(squares / df), LEAST_SD)
            if interacts:
                squares, spare, from_noise, cell_weight = fit.between_batches(everything, adjusted)
                # With few degrees of freedom it cannot be shown to be zero.
                least = noise**2 * from_noise / np.sqrt(max(spare, 1))
                preparation = np.sqrt(max(squares / max(spare, 1) - noise**2 * from_noise, least))
        return cls(screen, y, noise, preparation, max(run_sd, noise), batch_sd, weight, cell_weight)

    def between_batches(self, used: np.ndarray, adjusted: np.ndarray) -> tuple[float, int, float, np.ndarray]:
        """How the `used` labels vary between batches.

        Returns:
            A sum of squares; its df; the share of the noise variance in each square; each cell's weight.
        """
        index = self.screen.index
        used = used & (self.screen.wells["censored"].to_numpy() == 0)
        wells, weight = np.bincount(index.cell, used), np.ones(index.n_cells)
        cells = np.flatnonzero((wells > 0) & (np.bincount(index.cell_label, wells > 0)[index.cell_label] > 1))
        if not len(cells):
            return 0.0, 0, 1.0, weight
        label, level = index.cell_label[cells], np.bincount(index.cell, adjusted * used)[cells] / wells[cells]
        squares, weight[cells] = _clipped_squares(level - group_mean(level, label)[label])
        return squares, residual_df(index.cell_batch[cells], label), float(np.mean(1 / wells[cells])), weight

    def offsets(self, used: np.ndarray) -> np.ndarray:
        """Shape (runs,): the posterior mean of each run's level, from the `used` wells."""
        solver, pull = self._system(used, 0)
        return solver.solve(pull)[: self.screen.index.n_runs]

    def prior(self, used: np.ndarray, runs: np.ndarray, control: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the precision of the `runs`' levels and then the control's, given the `used` wells."""
        solver, pull = self._system(used, control)
        wanted = np.append(runs, self.screen.index.n_runs)
        covariance = solver.solve(indicators(wanted, len(pull)).T.toarray())[wanted]
        return solver.solve(pull)[wanted], np.linalg.inv((covariance + covariance.T) / 2)

    def _system(self, used: np.ndarray, control: int) -> tuple[SuperLU, np.ndarray]:
        """Normal equations for the runs, the control, other labels in many runs, and the batches.

        Cells and the remaining labels are integrated out, each under a flat prior on the label.
        """
        index = self.screen.index
        common = np.flatnonzero(np.bincount(index.label) > MOST_RUNS_TO_ELIMINATE)
        kept = np.append(control, common[common != control])
        slot = np.full(index.n_labels, -1)
        slot[kept] = np.arange(len(kept))
        design = [indicators(index.run, index.n_runs), indicators(slot[index.label], len(kept))]
        data = hstack([*design, csr_array(self.y[:, None])], format="csr")
        weight = used * self.well_weight / self.noise**2
        cell_precision = np.bincount(index.cell, weight)
        share = weight / np.maximum(cell_precision, 1e-300)[index.cell]
        cell_mean = indicators(index.cell, index.n_cells).T @ diags_array(share) @ data
        between = cell_precision * self.cell_weight / (1 + cell_precision * self.preparation**2)
        label_sum = indicators(index.cell_label, index.n_labels).T @ diags_array(between) @ cell_mean
        label_precision = np.bincount(index.cell_label, between)
        eliminated = ((slot < 0) & (label_precision > 0)) / np.maximum(label_precision, 1e-300)
        gram = csr_array(
            data.T @ diags_array(weight) @ data
            + cell_mean.T @ diags_array(between - cell_precision) @ cell_mean
            - label_sum.T @ diags_array(eliminated) @ label_sum
        )
        run_precision, in_batch = self.run_sd**-2, indicators(index.run_batch, index.n_batches)
        own = np.append(np.full(index.n_runs, run_precision), np.full(len(kept), VAGUE**-2))
        link = -run_precision * indicators(
            np.append(index.run_batch, -np.ones(len(kept), int)), index.n_batches
        )
        batches = diags_array(run_precision * in_batch.sum(axis=0) + self.batch_sd**-2)
        system = block_array([[gram[:-1, :-1] + diags_array(own), link], [link.T, batches]])
        return splu(csc_array(system)), np.append(gram[:-1, [-1]].toarray(), np.zeros(index.n_batches))
