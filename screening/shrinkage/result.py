"""What `shrink` returns: each row's posterior, beside the estimate that it came from."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from screening.display import Tabular
from screening.errors import ScreenError
from screening.shrinkage.evidence import Evidence
from screening.shrinkage.frozen import freeze, read_only
from screening.shrinkage.normal_posterior import NormalPosterior
from screening.shrinkage.priors import Cauchy, Prior

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = (
    *("estimate", "se", "mean", "sd", "lower", "upper"),
    *("lfsr", "svalue", "p_wrong_or_small", "lfdr", "qvalue", "stands_out"),
)

# The posterior means in use, by id, so that `shrink` knows one that comes back to it.
POOLED: WeakValueDictionary[int, np.ndarray] = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class _Block:
    """The posterior of some rows: effect = origin + stretch * u + shared error."""

    rows: np.ndarray
    origin: np.ndarray
    stretch: np.ndarray
    own: NormalPosterior
    whole: NormalPosterior


@dataclass(frozen=True, eq=False, repr=False)
class Shrinkage(Tabular):
    """Shrunken effects. Arrays have a value for each row, in the order given, and are NaN for a missing row.

    Every probability and interval is conditional on the prior: doubt about the prior is left out.

    Attributes:
        labels: The rows' names.
        estimate, se: The raw evidence.
        priors: Each group's prior. Without groups the one key is None; see `prior`.
        group: Each row's position in `priors`.
        evidence: What the priors saw. For a table it is the raw evidence. For a screen, it is each
            candidate's distance from its library's mean, with the candidate's own error alone.
        offset: What to add to an effect in `evidence` to get the effect reported.
        shared_se: Error that the rows have in common. It is added after shrinking, which cannot remove it.
        interval: The probability between `lower` and `upper`.
        margin: The size at or below which `p_wrong_or_small` counts an effect as too small.
    """

    labels: pd.Index
    estimate: np.ndarray
    se: np.ndarray
    priors: Mapping[Hashable, Prior]
    group: np.ndarray
    evidence: Evidence
    offset: np.ndarray
    shared_se: np.ndarray
    interval: float
    margin: float

    def __post_init__(self) -> None:
        freeze(self)
        freeze(self.evidence)

    @property
    def prior(self) -> Prior:
        """The prior, which `shrink` takes back as it is."""
        if len(self.priors) > 1:
            raise ScreenError("Each group has its own prior: use `priors`.")
        return next(iter(self.priors.values()))

    @property
    def mean(self) -> np.ndarray:
        """The posterior mean: the shrunken estimate."""
        return self._core["mean"]

    @property
    def sd(self) -> np.ndarray:
        """The posterior standard deviation."""
        return self._core["sd"]

    @property
    def lower(self) -> np.ndarray:
        """The lower end of the equal-tailed interval."""
        return self._ends[0]

    @property
    def upper(self) -> np.ndarray:
        """The upper end of the equal-tailed interval."""
        return self._ends[1]

    @property
    def p_positive(self) -> np.ndarray:
        """P(effect > 0)."""
        return 1 - self._core["at_most_zero"]

    @property
    def p_negative(self) -> np.ndarray:
        """P(effect < 0)."""
        return 1 - self._core["at_least_zero"]

    @cached_property
    def lfsr(self) -> np.ndarray:
        """The local false sign rate: the smaller of P(effect <= 0) and P(effect >= 0)."""
        return read_only(np.minimum(self._core["at_most_zero"], self._core["at_least_zero"]))

    @property
    def lfdr(self) -> np.ndarray:
        """The local false discovery rate: P(effect = the centre). NaN if the prior has no point mass."""
        return self._core["lfdr"]

    @cached_property
    def svalue(self) -> np.ndarray:
        """The expected share of wrong signs among this row and all that are at least as sure."""
        return _running_mean(self.lfsr)

    @cached_property
    def qvalue(self) -> np.ndarray:
        """The expected share of null effects among this row and all that are at least as sure."""
        return _running_mean(self.lfdr)

    @cached_property
    def p_wrong_or_small(self) -> np.ndarray:
        """P(the likelier sign is wrong, or the effect is no larger than `margin`)."""
        if not self.margin:
            return self.lfsr
        return read_only(np.minimum(self.sides(self.margin)[0], self.sides(-self.margin)[1]))

    @cached_property
    def stands_out(self) -> np.ndarray:
        """Whether the row is clearly off its prior's centre: its interval, less shared error, excludes it."""
        doubt = self._gather(lambda block: np.minimum(*block.own.sides(0 * block.origin)))[0]
        doubt[self._exact] = (self.evidence.estimate == self._centres)[self._exact]
        return read_only((doubt < (1 - self.interval) / 2) & (self.evidence.se < np.inf))

    @property
    def log_likelihood(self) -> float:
        """The log marginal likelihood of the informative rows, without any penalty."""
        return float(self._core["log_marginal"][self.evidence.informative].sum())

    @cached_property
    def pit(self) -> np.ndarray:
        """Each estimate's quantile among those that the prior and the noise predict.

        These are uniform if both are right. A pile at either end means tails that are too thin, or
        standard errors that are too small. Rows that are not informative have NaN.
        """
        result = np.full(len(self.labels), np.nan)
        for prior, rows in self._members(self.evidence.informative):
            about = self.evidence[rows].about(prior.centre, prior.se_power)
            for part in about.blocks():
                result[rows[part]] = prior.marginal_cdf(about[part])
        return read_only(result.clip(0, 1))

    def sides(self, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """P(effect <= threshold) and P(effect >= threshold) for each row."""
        sides = self._gather(lambda block: block.whole.sides((threshold - block.origin) / block.stretch), 2)
        sides[:, self._exact] = self._exact_sides(threshold)
        return sides[0].clip(0, 1), sides[1].clip(0, 1)

    def take(self, rows: np.ndarray) -> Shrinkage:
        """Some rows under the same priors, which spares the intervals of all the rest.

        Only `svalue` and `qvalue` change, since they average over the rows that are there.
        """
        names = ("labels", "estimate", "se", "group", "evidence", "offset", "shared_se")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def table(self) -> pd.DataFrame:
        """A row for each estimate. `lfdr` and `qvalue` are there if the prior has a point mass."""
        point_mass = any(prior.null_weight is not None for prior in self.priors.values())
        names = [name for name in COLUMNS if point_mass or name not in ("lfdr", "qvalue")]
        columns = {name: getattr(self, name) for name in names}
        if None not in self.priors:
            columns = {"group": pd.Index(list(self.priors), tupleize_cols=False)[self.group]} | columns
        name = self.labels.name if self.labels.name not in (None, *columns) else "label"
        table = pd.DataFrame({name: self.labels} | columns)
        table.attrs["pooled"] = ["mean"]
        return table

    def plot(self) -> "Figure":
        """Estimates before and after shrinking."""
        from screening.report.notebook import plot_shrinkage

        return plot_shrinkage(self)

    def summary(self) -> str:
        count, total = int(self.stands_out.sum()), int((~np.isnan(self.mean)).sum())
        centre = f"the centre, {self.prior.centre:.3g}"
        if len(self.priors) > 1 or self.offset.any():
            centre = "the centre of their group"
        found = (
            f"{count:,} of {total:,} effects {'stands' if count == 1 else 'stand'} out from {centre}."
            if count
            else f"Nothing stands out: none of {total:,} effects is clearly apart from {centre}."
        )
        above, below = ((side < (1 - self.interval) / 2).sum() for side in self._zero_sides)
        signs = f" Clearly above zero: {above:,}. Clearly below: {below:,}." if above + below else ""
        return f"{found}{signs} Intervals hold {100 * self.interval:g}%, given the prior."

    @property
    def _zero_sides(self) -> tuple[np.ndarray, np.ndarray]:
        return self._core["at_most_zero"], self._core["at_least_zero"]

    @property
    def _exact(self) -> np.ndarray:
        return (self.evidence.se == 0) & np.isfinite(self.evidence.estimate)

    @property
    def _centres(self) -> np.ndarray:
        return np.array([prior.centre for prior in self.priors.values()])[self.group]

    def _exact_sides(self, threshold: float) -> np.ndarray:
        gap, sd = (threshold - self.evidence.estimate - self.offset)[self._exact], self.shared_se[self._exact]
        gaps = np.stack([gap, -gap])
        return np.where(sd > 0, ndtr(gaps / np.where(sd > 0, sd, 1)), gaps >= 0)

    @cached_property
    def _core(self) -> dict[str, np.ndarray]:
        def summarise(block: _Block) -> tuple[np.ndarray, ...]:
            mean, variance = block.whole.moments()
            return (
                block.origin + block.stretch * mean,
                block.stretch * np.sqrt(variance),
                *block.whole.sides(-block.origin / block.stretch),
                block.own.null,
                block.own.log_marginal - np.log(block.stretch),
            )

        values, exact, priors = self._gather(summarise, 6), self._exact, self.priors.values()
        mean, sd, _, _, lfdr, _ = values
        mean[exact], sd[exact] = (self.evidence.estimate + self.offset)[exact], self.shared_se[exact]
        values[2:4, exact] = self._exact_sides(0.0)
        lfdr[exact] = (self.evidence.estimate == self._centres)[exact]
        values[2:5] = values[2:5].clip(0, 1)
        lfdr[np.array([prior.null_weight is None for prior in priors])[self.group]] = np.nan
        unbounded = np.array([isinstance(prior, Cauchy) for prior in priors])[self.group]
        sd[unbounded & (self.evidence.se == np.inf)] = np.inf
        names = ("mean", "sd", "at_most_zero", "at_least_zero", "lfdr", "log_marginal")
        core = dict(zip(names, read_only(values), strict=True))
        POOLED[id(core["mean"])] = core["mean"]
        return core

    @cached_property
    def _ends(self) -> np.ndarray:
        levels = (1 - self.interval) / 2, (1 + self.interval) / 2
        ends = self._gather(
            lambda block: [block.origin + block.stretch * block.whole.quantile(p) for p in levels], 2
        )
        ends[:, self._exact] = self.mean[self._exact] + np.outer(ndtri(levels), self.sd[self._exact])
        return read_only(ends)

    def _members(self, chosen: np.ndarray) -> Iterator[tuple[Prior, np.ndarray]]:
        rows = np.flatnonzero(chosen)
        rows = rows[np.argsort(self.group[rows], kind="stable")]
        ends = np.searchsorted(self.group[rows], np.arange(1, len(self.priors)))
        return zip(self.priors.values(), np.split(rows, ends), strict=True)

    def _gather(self, summarise: Callable[[_Block], object], count: int = 1) -> np.ndarray:
        """Shape (count, rows). Posteriors are made a block at a time, so that memory stays small."""
        result = np.full((count, len(self.labels)), np.nan)
        for block in self._blocks():
            result[:, block.rows] = summarise(block)
        return result

    def _blocks(self) -> Iterator[_Block]:
        informative, blind = self.evidence.informative, self.evidence.se == np.inf
        for prior, rows in self._members(informative):
            about = self.evidence[rows].about(prior.centre, prior.se_power)
            yield from self._update(prior, rows, about, self.evidence.se[rows] ** prior.se_power)
        if blind.any():
            typical = np.median(self.evidence.se[informative]) if informative.any() else 1.0
            for prior, rows in self._members(blind):
                # Noise this wide leaves the prior as it is, to the last digit.
                ones = np.ones(len(rows))
                nothing = Evidence(0 * ones, 1e12 * (prior.reach or 1) * ones, np.inf * ones)
                yield from self._update(prior, rows, nothing, typical**prior.se_power * ones)

    def _update(
        self, prior: Prior, rows: np.ndarray, about: Evidence, stretch: np.ndarray
    ) -> Iterator[_Block]:
        for part in about.blocks():
            own, shared = prior.posterior(about[part]), self.shared_se[rows[part]] / stretch[part]
            whole = own.blurred(shared) if shared.any() else own
            yield _Block(rows[part], prior.centre + self.offset[rows[part]], stretch[part], own, whole)


def _running_mean(rates: np.ndarray) -> np.ndarray:
    """For each rate, the mean of all that are no larger. Ties share a value, so row order does not matter."""
    order = np.argsort(rates)
    ordered, result = rates[order], np.empty(len(rates))
    last = np.searchsorted(ordered, ordered, side="right")
    result[order] = ordered.cumsum()[last - 1] / last
    return read_only(result.clip(0, 1))
