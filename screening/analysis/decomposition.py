"""What the book shows of a fit, small enough to open without its draws."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from screening.analysis.layout import wells_per_candidate
from screening.analysis.pipeline import Analysis

if TYPE_CHECKING:
    from screening.models.result import Fit

DRAWS_KEPT, TRACE_DRAWS, PREDICTED_WELLS = 4000, 250, 4000
ERROR_QUANTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99])
_BINS = 24


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Where the variance comes from.

    Attributes:
        shares: By source: `share`, `lower`, `upper`, and the median `scale`.
        totals: `mean`, `lower` and `upper` of `r2`, of `biology`, and of `corrected`, which is biology's
            share of biology, preparation and noise together. `within` is that without the libraries.
        posterior, prior: Draws of the shares, with a column for each source.
        trace: Shape (chains, draws). Biology's share along each chain, thinned.
        convergence: As `Fit.convergence`.
        tails: Medians of `noise_df`, `standout_share` and `standout_scale`. Empty with normal tails.
        noise_by_level: Relative noise at the lowest and highest levels, if it varies with the level.
        noise_by_batch: Each batch's relative noise, if that varies.
        usual_noise: The noise of a well in a usual batch, in the units of the effects.
        contrast: How wide each run spreads the candidates, as a multiple of its batch's, if that varies.
        width: How wide each batch spreads them, as a multiple of the usual, if that varies.
        coupled: Whether noisier bridges may have more erratic preparations.
    """

    shares: pd.DataFrame
    totals: pd.DataFrame
    posterior: pd.DataFrame
    prior: pd.DataFrame
    trace: np.ndarray
    convergence: pd.DataFrame
    tails: dict[str, float]
    noise_by_level: np.ndarray | None
    noise_by_batch: np.ndarray | None
    usual_noise: float
    contrast: np.ndarray | None
    width: np.ndarray | None
    coupled: bool

    @property
    def converged(self) -> bool:
        return bool(self.convergence["passed"].all())


@dataclass(frozen=True, eq=False)
class Predictive:
    """Real wells beside wells simulated from the fit. Each table has `observed`, `lower` and `upper`.

    Attributes:
        readings: By the middle of each bin of readings: the share of the wells in it.
        errors: By `ERROR_QUANTILES`: the distance of a well from its expected reading.
        wells: How many wells were compared. Censored ones are not.
    """

    readings: pd.DataFrame
    errors: pd.DataFrame
    wells: int


def decomposition(analysis: Analysis) -> Decomposition:
    return analysis.stage(
        "decomposition", lambda: _decompose(analysis.fit, analysis.settings.interval), "interval"
    )


def predictive(analysis: Analysis) -> Predictive:
    return analysis.stage(
        "predictive", lambda: _predict(analysis.fit, analysis.settings.interval), "interval"
    )


def protocol_errors(analysis: Analysis) -> pd.Series:
    """A typical candidate's own error, sqrt(tau_p^2 / batches + sigma^2 / wells), and after each change.

    Scales are posterior medians. The error of the bridges is left out.
    """
    result, index = decomposition(analysis), analysis.screen.index
    scale = result.shares["scale"]
    preparation = scale.get("candidate:batch", 0.0) ** 2 / np.median(np.bincount(index.cell_label))
    noise = result.usual_noise**2 / np.median(wells_per_candidate(analysis.screen))
    variances = {
        "now": preparation + noise,
        "wells": preparation + noise / 2,
        "noise": preparation + noise / 4,
    }
    if "candidate:batch" in scale:
        variances |= {"batches": (preparation + noise) / 2, "preparation": preparation / 4 + noise}
    return pd.Series(variances) ** 0.5


def _decompose(fit: Fit, interval: float) -> Decomposition:
    from screening.models.priors import prior_shares

    shares, noise = fit.shares, fit.noise
    error = shares.sel(source=shares["source"].isin(["candidate:batch", "noise"])).sum("source")
    parts = {"corrected": fit.biology, "within": shares.sel(source="candidate", drop=True)}
    totals = (fit.r2, fit.biology, *((part / (part + error)).rename(name) for name, part in parts.items()))
    flat, trace = shares.to_numpy().reshape(-1, shares.sizes["source"]), fit.biology.to_numpy()
    tails = ("noise_df", "standout_share", "standout_scale")
    return Decomposition(
        shares=fit.variance_table(interval).set_index("source"),
        totals=pd.concat([fit.summarise(draws, interval) for draws in totals]),
        posterior=pd.DataFrame(flat[:: max(len(flat) // DRAWS_KEPT, 1)], columns=shares["source"].to_numpy()),
        prior=prior_shares(fit.screen, DRAWS_KEPT, fit.screen.settings.seed),
        trace=trace[:, :: max(trace.shape[1] // TRACE_DRAWS, 1)].copy(),
        convergence=fit.convergence,
        tails={name: float(fit.posterior[name].median()) for name in tails if name in fit.posterior},
        noise_by_level=noise.relative(noise.knots[[0, -1]]) if noise.follows_level else None,
        noise_by_batch=np.exp(noise.batch) if noise.follows_batch else None,
        usual_noise=float(fit.posterior["scale"].sel(source="noise").median()) * noise.usual,
        contrast=1 + noise.contrast if noise.contrast.any() else None,
        width=noise.width if np.ptp(noise.width) else None,
        coupled="coupling" in fit.posterior,
    )


def _predict(fit: Fit, interval: float) -> Predictive:
    from screening.models.prediction import expected_readings, predict

    seed, wells = fit.screen.settings.seed, fit.screen.wells.query("censored == 0")
    wells = wells.sample(min(len(wells), PREDICTED_WELLS), random_state=np.random.default_rng(seed))
    y, expected, simulated = (
        wells["y"].to_numpy(),
        expected_readings(fit, wells, seed),
        predict(fit, wells, seed),
    )

    def compared(observed: np.ndarray, draws: np.ndarray, index: np.ndarray) -> pd.DataFrame:
        lower, upper = np.quantile(draws, [(1 - interval) / 2, (1 + interval) / 2], axis=0)
        return pd.DataFrame({"observed": observed, "lower": lower, "upper": upper}, index)

    edges = np.histogram_bin_edges(y, min(_BINS, max(len(y) // 8, 4)))
    shares = np.array([np.histogram(readings, edges)[0] for readings in (y, *simulated)]) / len(y)
    real, made = (np.quantile(np.abs(x - expected), ERROR_QUANTILES, axis=1).T for x in (y, simulated))
    return Predictive(
        compared(shares[0], shares[1:], (edges[1:] + edges[:-1]) / 2),
        compared(np.median(real, axis=0), made, ERROR_QUANTILES),
        len(y),
    )
