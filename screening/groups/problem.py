"""The chosen groups as arrays, in coordinates that a sampler finds easy."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import diags_array, hstack

from screening.errors import ScreenError
from screening.groups.background import VAGUE, Background
from screening.screen.indices import group_mean, group_median
from screening.screen.membership import indicators

MOST_LOCATIONS = 1200
SPREAD_VARIATION = 0.5
"""The prior standard deviation of a group's log spread, around the groups' common one."""
BEYOND_THE_LIMIT = 1.5
CHOOSE = "Name the groups of interest, such as the leaders: compare(screen, groups=[...])."


@dataclass(frozen=True, eq=False)
class Problem:
    """Wells of the chosen groups on the standardised readout. Group 0 is the control.

    The locations are the groups' means, then the runs' levels, then the cells' preparation effects. Given
    the preparation sd tau, their posterior is nearly normal, and one basis makes its precision diagonal
    for every tau. Sampling in that basis removes both the ridge between groups and batches and the funnel
    at small tau. It is a change of variables only: the posterior is exact.

    Attributes:
        wells: Rows of the screen. The control's wells in batches without another group join the background.
        y, censored, group: Shape (wells,).
        design: Shape (terms, wells). The locations that add up to each well's expected reading.
        runs: The screen's numbers of the runs, in the order of their locations.
        prior_mean, prior_precision: Of the groups' means and the runs' levels.
        basis, pull, from_tau: The change of variables; see `locations`.
        noise, least_spread: The pooled noise, and the floor under every spread.
        spread_guess: Shape (groups,). Where the sampler starts.
        tau_guess, tau_squares, tau_df, tau_noise: What the background says of tau.
    """

    wells: np.ndarray
    y: np.ndarray
    censored: np.ndarray
    group: np.ndarray
    design: np.ndarray
    runs: np.ndarray
    prior_mean: np.ndarray
    prior_precision: np.ndarray
    basis: np.ndarray
    pull: np.ndarray
    from_tau: np.ndarray
    noise: float
    least_spread: float
    spread_guess: np.ndarray
    tau_guess: float
    tau_squares: float
    tau_df: int
    tau_noise: float

    @classmethod
    def of(cls, background: Background, labels: np.ndarray) -> Self:
        screen, index = background.screen, background.screen.index
        slot = np.full(index.n_labels, -1)
        slot[labels] = np.arange(len(labels))
        group = slot[index.label]
        chosen = (group >= 0) & np.isin(index.batch, index.batch[group > 0])
        if not (chosen & (group == 0)).any():
            chosen |= (group == 0) & (index.batch == np.bincount(index.batch[group == 0]).argmax())
        wells = np.flatnonzero(chosen)
        y, group, censored = background.y[wells], group[wells], screen.wells["censored"].to_numpy()[wells]
        runs, run = np.unique(index.run[wells], return_inverse=True)
        cell = np.unique(index.cell[wells], return_inverse=True)[1]
        n_groups, n_fixed = len(labels), len(labels) + len(runs)
        design = np.array([group, n_groups + run, n_fixed + cell][: 3 if background.preparation else 2])
        size = design.max() + 1
        if size > MOST_LOCATIONS:
            raise ScreenError(
                f"These {n_groups:,} groups in {len(runs):,} runs have {size:,} levels to estimate, and "
                f"compare takes {MOST_LOCATIONS:,}. {CHOOSE} The screen model, fit, takes any number."
            )

        adjusted = y - background.offsets(np.ones(len(chosen), bool))[index.run[wells]]
        mean, precision = np.zeros(n_fixed), np.eye(n_fixed) / VAGUE**2
        informed = np.append(np.arange(n_groups, n_fixed), 0)
        mean[informed], precision[np.ix_(informed, informed)] = background.prior(~chosen, runs, labels[0])
        # Wells that all lie past one limit set no bound on their mean, so the prior must.
        unbounded = np.flatnonzero(np.abs(group_mean(censored * 1.0, group)) == 1)
        pull = precision @ mean
        pull[unbounded] += group_mean(adjusted, group)[unbounded] / BEYOND_THE_LIMIT**2
        precision[unbounded, unbounded] += BEYOND_THE_LIMIT**-2
        mean = np.linalg.solve(precision, pull)

        least = max(background.noise / 10, _rounding(background.y, y) / np.sqrt(12))
        unit = cell if background.preparation else group
        residual = adjusted - group_median(adjusted, unit)[unit]
        repeats = (1 - 1 / np.bincount(unit)[unit]) * (censored == 0)
        spread = _spread_guess(residual, repeats, group, background.noise, least)
        weight = np.minimum(1, 4 * spread[group] ** 2 / np.maximum(residual**2, 1e-300)) / spread[group] ** 2
        weight = np.where(np.isin(group, unbounded), 0.5, weight)
        x = sum((indicators(term, size) for term in design[1:]), indicators(design[0], size))
        data = (x.T @ diags_array(weight) @ hstack([x, y[:, None]])).toarray()
        data[:n_fixed, :n_fixed] += precision
        data[:n_fixed, -1] += pull
        tau = background.preparation or 1.0
        of_tau = np.diag((np.arange(size) >= n_fixed) / tau**2)
        from_tau, basis = eigh(of_tau, data[:, :-1] + of_tau)

        adjusted_rest = background.y - background.offsets(~chosen)[index.run]
        squares, df, from_noise, _ = background.between_batches(~chosen, adjusted_rest)
        return cls(
            wells=wells,
            y=y,
            censored=censored,
            group=group,
            design=design,
            runs=runs,
            prior_mean=mean,
            prior_precision=precision,
            basis=np.ascontiguousarray(basis),
            pull=basis.T @ data[:, -1],
            from_tau=np.clip(from_tau, 0, 1 - 1e-12),
            noise=background.noise,
            least_spread=least,
            spread_guess=spread,
            tau_guess=tau,
            tau_squares=squares * (df > 0),
            tau_df=df,
            tau_noise=from_noise * background.noise**2,
        )

    @property
    def n_groups(self) -> int:
        return len(self.spread_guess)

    @property
    def interacts(self) -> bool:
        return len(self.design) == 3


def coordinates(z: Any, tau_ratio: Any, pull: Any, from_tau: Any) -> tuple[Any, Any]:
    """Weights on the basis, from nearly standard normal `z`, and their precisions. For arrays or tensors.

    Args:
        tau_ratio: Tau over `Problem.tau_guess`.
    """
    precision = 1 - from_tau + from_tau / tau_ratio**2
    return pull / precision + z / precision**0.5, precision


def _rounding(everything: np.ndarray, y: np.ndarray) -> float:
    """The typical gap from a reading to the next distinct one, if readings often tie; otherwise zero."""
    distinct = np.unique(everything)
    if len(distinct) > 0.8 * len(everything) or len(distinct) < 3:
        return 0.0
    # Few distinct readings may be far apart because the groups are, so the closest pair sets a cap.
    gaps = np.diff(distinct)
    return float(
        min(np.median(gaps[np.minimum(np.searchsorted(distinct, y), len(gaps) - 1)]), 4 * gaps.min())
    )


def _spread_guess(
    residual: np.ndarray, repeats: np.ndarray, group: np.ndarray, noise: float, least: float
) -> np.ndarray:
    """The posterior mode of each group's spread, from its mean absolute residual, on a grid."""
    df = np.bincount(group, repeats)[:, None]
    own = 1.25 * np.bincount(group, np.abs(residual) * (repeats > 0))[:, None] / np.maximum(df, 1e-9)
    step = np.linspace(-5, 5, 101)
    spread = np.hypot(noise * np.exp(step), least)
    cost = df * (np.log(spread) + (own / spread) ** 2 / 2) + (step / SPREAD_VARIATION) ** 2 / 2
    return spread[cost.argmin(axis=1)]
