"""A comparison of groups: plain draws, and the tables and sentences made from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from screening.display import as_html
from screening.errors import ScreenError, suggestion
from screening.screen.scale import Scale
from screening.screen.screen import Screen

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_ROPE = 0.1


def equivalence_region(screen: Screen, rope: float | None = None) -> float:
    """Half the width of the region of practical equivalence on the analysis scale, as `compare` sets it."""
    if rope is None and screen.settings.margin:
        return screen.settings.threshold(screen.scale)
    if rope is None:
        rope = DEFAULT_ROPE * (1 if screen.scale == "log" else float(screen.y.std()))
    return float(np.log1p(rope) if screen.scale == "log" else rope)


def highest_density(draws: np.ndarray, interval: float) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the shortest interval that holds that share of each column's draws.

    >>> [end.tolist() for end in highest_density(np.array([[0.0], [1], [2], [3], [50]]), 0.75)]
    [[0.0], [3.0]]
    """
    ordered = np.sort(draws, axis=0)
    inside = int(interval * len(ordered))
    start = (ordered[inside:] - ordered[: len(ordered) - inside]).argmin(axis=0)
    columns = np.arange(ordered.shape[1])
    return ordered[start, columns], ordered[start + inside, columns]


@dataclass(frozen=True, eq=False)
class Comparison:
    """Groups against a control. It pickles, and loads without PyMC.

    Attributes:
        posterior: By `chain` and `draw`, on the analysis scale: `mean` and `spread` (group, the control
            first), with means as in an average run; `effect` (candidate); `df` of the tails; and
            `preparation_sd`, the group by batch term, which is zero where the design has none.
        points: A row for each well in the model: `candidate`, `batch`, `replicate`, `well`, `value`,
            `censored`, `y`, and `adjusted`, which is y less its run's level and is comparable with `mean`.
        predicted: (draw, point): new readings for the same wells, adjusted in the same way.
        groups: Indexed by label: `wells` in the screen; whether it is `linked` to the control by shared
            labels; and `bound`, which is 1 or -1 if every well is above or below the reader's range.
        convergence: `quantity`, `candidate`, `rhat`, `ess` and `passed` for each reported quantity.
        divergences: Divergent transitions in the draws.
        control: What effects are relative to: the named control, or else the median group.
        control_named: Whether the control was named.
        rope: Half the width of the region of practical equivalence, on the analysis scale.
    """

    posterior: xr.Dataset
    points: pd.DataFrame
    predicted: xr.DataArray
    groups: pd.DataFrame
    convergence: pd.DataFrame
    divergences: int
    control: str
    control_named: bool
    rope: float
    scale: Scale
    interval: float

    @property
    def effects(self) -> xr.DataArray:
        """(chain, draw, candidate): each group's mean less the control's."""
        return self.posterior["effect"]

    @property
    def converged(self) -> bool:
        return bool(self.convergence["passed"].all()) and not self.divergences

    def table(self) -> pd.DataFrame:
        """A row for each group, with posterior medians and highest-density intervals.

        Columns: `candidate`, `wells`; `effect`, `lower`, `upper` on the analysis scale; `fold` (the
        exponential of those, so missing on the linear scale), `difference` in the readout's units and
        `standardised` (effect over the root mean square of the two spreads), each with `_lower` and
        `_upper`; `p_below`, `p_equivalent` and `p_above` the region of practical equivalence; `verdict`
        (higher, lower, equivalent or undecided; reference for the median group); `linked` and `bound`.
        """
        return self._table.copy()

    @cached_property
    def _table(self) -> pd.DataFrame:
        names = self.effects["candidate"].to_numpy()

        def draws(variable: str, groups: np.ndarray | list[str]) -> np.ndarray:
            return self.posterior[variable].sel(group=groups).to_numpy().reshape(-1, len(groups))

        mean, control = draws("mean", names), draws("mean", [self.control])
        effect, on_log = mean - control, self.scale == "log"
        pooled = np.sqrt((draws("spread", names) ** 2 + draws("spread", [self.control]) ** 2) / 2)
        about = self.groups.loc[names].reset_index(drop=True)
        table = pd.DataFrame({"candidate": names, "wells": about["wells"]})

        def summary(values: np.ndarray) -> np.ndarray:
            return np.column_stack([np.median(values, axis=0), *highest_density(values, self.interval)])

        table[["effect", "lower", "upper"]] = effects = summary(effect)
        for name, values in {
            "fold": np.exp(effects) if on_log else effects * np.nan,
            "difference": summary(np.exp(mean) - np.exp(control)) if on_log else effects,
            "standardised": summary(effect / pooled),
        }.items():
            table[[name, f"{name}_lower", f"{name}_upper"]] = values
        table["p_below"] = (effect < -self.rope).mean(axis=0)
        table["p_equivalent"] = (np.abs(effect) <= self.rope).mean(axis=0)
        table["p_above"] = (effect > self.rope).mean(axis=0)
        lower, upper = table["lower"], table["upper"]
        table["verdict"] = np.select(
            [
                names == self.control,
                lower > self.rope,
                upper < -self.rope,
                np.maximum(-lower, upper) <= self.rope,
            ],
            ["reference", "higher", "lower", "equivalent"],
            "undecided",
        )
        return table.join(about[["linked", "bound"]])

    def sentence(self, name: str) -> str:
        """One group's result in plain text, fit for a paper."""
        name = self._known(name)
        if name == self.control:
            return f"{name} is the reference for the other groups."
        row = self._table.set_index("candidate").loc[name]
        control = self.control if self.control_named else f"{self.control}, the median group"
        # A sentence that opened with a bare "5" would read as a count.
        subject = f"Group {name}" if name.isdigit() else name
        hdi = f"{100 * self.interval:g}% HDI"

        def estimate(column: str) -> list[str]:
            return _rounded(*row[[column, f"{column}_lower", f"{column}_upper"]])

        if self.scale == "log":
            middle, lower, upper = estimate("fold")
            claim = f"{subject} read {middle} times as high as {control}"
            region = f"{np.exp(-self.rope):.3g} to {np.exp(self.rope):.3g} times"
        else:
            middle, lower, upper = estimate("difference")
            claim = f"{subject} differed by {middle} units from {control}"
            region = f"±{self.rope:.3g} units"
        detail = "standardised effect {}, {} to {}".format(*estimate("standardised"))
        relations = {"higher": "lies above", "lower": "lies below", "equivalent": "lies within"}
        relation = relations.get(row["verdict"], "overlaps")
        words = [
            f"{claim} ({hdi} {lower} to {upper}; {detail}; n = {row['wells']:,} and "
            f"{self.groups.loc[self.control, 'wells']:,}).",
            f"The interval {relation} the region of practical equivalence, {region}.",
        ]
        for label in name, self.control:
            if bound := self.groups.loc[label, "bound"]:
                side = "above" if bound > 0 else "below"
                words.append(f"Every reading of {label} was {side} the range, so how far rests on the prior.")
        if not row["linked"]:
            words.append(
                "No shared label links their batches, so the interval rests on the prior for batches."
            )
        if not self.converged:
            words.append("The sampler did not converge, so these figures are rough.")
        return " ".join(words)

    def ecdf(self, name: str) -> pd.DataFrame:
        """A group's wells against the model's, well against well.

        Returns:
            A row for each well in rising order: its cumulative `share`, its `observed` adjusted reading,
            and the median (`predicted`) and band (`lower`, `upper`) of the well of that rank in a new
            experiment of the same size.
        """
        own = (self.points["candidate"] == self._known(name)).to_numpy()
        outside = (1 - self.interval) / 2
        ordered = np.sort(self.predicted.to_numpy()[:, own], axis=1)
        middle, lower, upper = np.quantile(ordered, [0.5, outside, 1 - outside], axis=0)
        observed = np.sort(self.points["adjusted"].to_numpy()[own])
        share = np.arange(1, len(observed) + 1) / len(observed)
        return pd.DataFrame(
            {"share": share, "observed": observed, "predicted": middle, "lower": lower, "upper": upper}
        )

    def plot(self) -> "Figure":
        """Each group's effect and interval, with its wells."""
        from screening.report.notebook import plot_comparison

        return plot_comparison(self)

    def _repr_html_(self) -> str:
        return as_html(self._table)

    def _known(self, name: str) -> str:
        if (name := str(name)) not in self.groups.index:
            raise ScreenError(
                f"'{name}' is not among the groups compared.{suggestion(name, self.groups.index)}"
            )
        return name

    def __repr__(self) -> str:
        state = "converged" if self.converged else "NOT CONVERGED"
        return f"<Comparison: {len(self.groups) - 1:,} against {self.control!r}, {state}>"


def _rounded(middle: float, lower: float, upper: float) -> list[str]:
    """The three numbers, to as many decimals as the interval's width and their own sizes call for."""
    finest = min(upper - lower, max(abs(middle), (upper - lower) / 10), lower if lower > 0 else np.inf)
    decimals = 1 - int(np.floor(np.log10(finest or 1)))
    return [f"{round(value, decimals):z,.{max(decimals, 0)}f}" for value in (middle, lower, upper)]
