"""A fitted screen."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from screening.models.noise import NoiseProfile
from screening.screen.indices import group_median
from screening.screen.screen import Screen

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BIOLOGY = ("library", "candidate")


@dataclass(frozen=True, eq=False)
class Fit:
    """Posterior draws of the screen model, with the screen that they came from.

    `screening.models.prediction` has fitted values, residuals and predictive draws.

    Attributes:
        screen: The data and the settings.
        posterior: On the analysis scale, by `chain` and `draw`:
            `effect` (candidate) and `control_effect` (control), relative to the reference;
            `baseline` (run), what the reference reads in each of `screen.runs`;
            `shares` and `scale` (source), the latter being each term's standard deviation
            (for `candidate`, among ordinary ones) or the noise's t scale;
            `noise_df`, `standout_share` and `standout_scale`, with Student-t tails (see `priors`);
            `coupling`, where bridges differ in noise: the power of it by which their preparations vary;
            `row_effect`, `column_effect` and `edge_effect`, with the position term;
            `preparation` (cell), with the candidate:batch term, for the draws in `subdraw` only.
        noise: How noise varies with level and batch, and each run's contrast. The noise `scale` is that
            of a typical well.
        convergence: R-hat and effective sample size of each share and of the effects that mix worst.
        divergences: Divergent transitions, which only the PyMC engine can have.
    """

    screen: Screen
    posterior: xr.Dataset
    noise: NoiseProfile
    convergence: pd.DataFrame
    divergences: int = 0

    @property
    def effects(self) -> xr.DataArray:
        """(chain, draw, candidate): each candidate minus the control, or minus the median candidate."""
        return self.posterior["effect"]

    @property
    def shares(self) -> xr.DataArray:
        """(chain, draw, source): shares of the variance among the candidates' wells, which sum to one."""
        return self.posterior["shares"]

    @property
    def r2(self) -> xr.DataArray:
        """(chain, draw): the share that is not noise."""
        return (1 - self.shares.sel(source="noise", drop=True)).rename("r2")

    @property
    def biology(self) -> xr.DataArray:
        """(chain, draw): the share that belongs to the candidates and their libraries."""
        return self.shares.sel(source=self.shares["source"].isin(BIOLOGY)).sum("source").rename("biology")

    @cached_property
    def batch_medians(self) -> np.ndarray:
        """Shape (batches,): the effect of the typical well from which `noise` counts each batch's levels."""
        parts = (
            self.posterior[name].to_numpy().mean(axis=(0, 1), dtype=float)
            for name in ("effect", "control_effect")
        )
        index = self.screen.index
        return group_median(
            np.concatenate(list(parts))[index.label] - self.noise.level[index.cell], index.batch
        )

    @property
    def converged(self) -> bool:
        """Whether every row of `convergence` passed."""
        return bool(self.convergence["passed"].all())

    def variance_table(self, interval: float | None = None) -> pd.DataFrame:
        """A row for each `source`: its mean `share` with `lower` and `upper`, and its median `scale`."""
        table = self.summarise(self.shares, interval).rename(columns={"mean": "share"})
        table["scale"] = self.posterior["scale"].median(("chain", "draw")).to_numpy()
        return table.reset_index()

    def summarise(self, draws: xr.DataArray, interval: float | None = None) -> pd.DataFrame:
        """The `mean` and the equal-tailed interval, `lower` to `upper`, of a scalar or a vector of draws."""
        outside = (1 - (interval or self.screen.settings.interval)) / 2
        values = draws.to_numpy().reshape(draws.sizes["chain"] * draws.sizes["draw"], -1)
        lower, upper = np.quantile(values, [outside, 1 - outside], axis=0)
        index = draws.get_index(draws.dims[2]) if draws.ndim == 3 else pd.Index([draws.name])
        return pd.DataFrame({"mean": values.mean(axis=0), "lower": lower, "upper": upper}, index)

    def to_datatree(self) -> xr.DataTree:
        """The draws and the readings, in the groups that ArviZ expects."""
        posterior = self.posterior.drop_dims("subdraw").drop_vars("control_effect").drop_vars("control")
        observed = xr.Dataset({"y": ("well", self.screen.y)})
        return xr.DataTree.from_dict({"posterior": posterior.assign(r2=self.r2), "observed_data": observed})

    def plot(self) -> "Figure":
        """The shares of variance, with their intervals."""
        from screening.report.notebook import plot_fit

        return plot_fit(self)

    def __repr__(self) -> str:
        state = "converged" if self.converged else "NOT CONVERGED"
        biology = float(self.biology.mean())
        return f"<Fit: {len(self.screen.candidates):,} candidates, {biology:.0%} biology, {state}>"

    def _repr_html_(self) -> str:
        return self.variance_table().to_html(index=False, float_format="{:.3f}".format)
