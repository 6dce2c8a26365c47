"""Empirical-Bayes shrinkage of one screen, reduced to tables that open without SciPy."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from screening.analysis.pipeline import Analysis
from screening.analysis.results import candidate_table
from screening.errors import ScreenError
from screening.screen.screen import Screen

if TYPE_CHECKING:
    from screening.shrinkage.contrasts import Contrasts
    from screening.shrinkage.result import Shrinkage

LEADERS = 12
SAMPLED = 2000
"""How many candidates check the prior's fit, and have other priors fitted to them."""
MOST_HELD_OUT = 10_000
_CURVE_POINTS, _CURVE_ERRORS = 120, 40


@dataclass(frozen=True, eq=False)
class Shrunk:
    """A screen's raw and shrunken effects, on the analysis scale.

    Attributes:
        rows: By candidate: `raw`; `levelled`, which is that less the estimated shared error; `departure`,
            which is that less its library, and is what the prior describes; `own_se`; `shrunk`; `lfsr`.
        leaders: The best raw estimates: `raw` and `shrunk`, each with `_lower` and `_upper`.
        curves: On a grid of `departure`: the `prior` density, and that of the estimates that it `predicts`.
        pit: The quantiles of up to `SAMPLED` estimates under the fitted model.
        centre: Of the prior.
        noise: By candidate with replicates: its `raw` and `moderated` standard deviation of a well.
        noise_prior_df: What the ensemble of variances is worth.
        alternatives: Shrunken effects of the leading candidates, with a column for each other choice.
        support: Each choice's log likelihood, less that of the default.
        notes: What the standard errors assume or leave out.
    """

    rows: pd.DataFrame
    leaders: pd.DataFrame
    curves: pd.DataFrame
    pit: np.ndarray
    centre: float
    noise: pd.DataFrame
    noise_prior_df: float
    alternatives: pd.DataFrame
    support: pd.Series
    notes: tuple[str, ...]

    @property
    def spreads(self) -> tuple[float, float, float]:
        """Standard deviations by moments: of the estimates, of their errors, and what is left for effects."""
        seen, noise = self.rows["departure"].var(), (self.rows["own_se"] ** 2).mean()
        return seen**0.5, noise**0.5, max(seen - noise, 0) ** 0.5

    @property
    def kept(self) -> float:
        """The candidates' median distance from their centre after shrinking, over that before."""
        before = self.rows["departure"] - self.centre
        after = before + self.rows["shrunk"] - self.rows["levelled"]
        return float(after.abs().median() / (before.abs().median() or np.inf))

    @property
    def misfit(self) -> tuple[float, float]:
        """Kolmogorov's distance of `pit` from uniform, and its 5% limit had the prior not been fitted."""
        size = len(self.pit)
        middles = (np.arange(size) + 0.5) / size
        return float(np.abs(np.sort(self.pit) - middles).max() + 0.5 / size), 1.36 / (size**0.5 + 0.12)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The held-out-replicate test.

    Attributes:
        scores: `Holdout.table`.
        gain, gain_se: Raw less shrunken squared error, over candidates, and a rough standard error of that.
    """

    unit: str
    scores: pd.DataFrame
    candidates: int
    gain: float
    gain_se: float
    notes: tuple[str, ...]


def shrunk(analysis: Analysis) -> Shrunk | str:
    """The screen's shrinkage, or a sentence on why it has none."""

    def compute() -> Shrunk | str:
        from screening.shrinkage.contrasts import contrasts
        from screening.shrinkage.screen import shrink_screen

        try:
            raw = contrasts(analysis.screen)
            result = shrink_screen(raw)
        except ScreenError as error:
            return str(error)
        return _reduce(raw, result)

    return analysis.stage("shrunk", compute, "better", "interval")


def _reduce(raw: Contrasts, result: Shrinkage) -> Shrunk:
    from screening.analysis.sensitivity import alternatives

    screen, departure = raw.screen, result.evidence.estimate
    rows = {
        "raw": raw.estimate,
        "levelled": departure + result.offset,
        "departure": departure,
        "own_se": raw.own_se,
        "shrunk": result.mean,
        "lfsr": result.lfsr,
    }
    best = np.argsort(-screen.settings.sign * raw.estimate, kind="stable")[:LEADERS]
    few, unpooled = result.take(best), raw.table().iloc[best]
    reach = unpooled[["lower", "upper"]].to_numpy().T
    leaders = {"raw": few.estimate, "raw_lower": reach[0], "raw_upper": reach[1]}
    leaders |= {"shrunk": few.mean, "shrunk_lower": few.lower, "shrunk_upper": few.upper}
    sample = _evenly(departure, SAMPLED)
    means, support = alternatives(raw, result, sample)
    assert raw.noise is not None
    noise = raw.noise.table().head(len(departure)).set_axis(screen.candidates).query("raw_df > 0")
    return Shrunk(
        rows=pd.DataFrame(rows, screen.candidates),
        leaders=pd.DataFrame(leaders, few.labels),
        curves=_curves(result),
        pit=np.array(result.take(sample).pit),
        centre=result.prior.centre,
        noise=pd.DataFrame({"raw": noise["raw_variance"], "moderated": noise["variance"]}) ** 0.5,
        noise_prior_df=raw.noise.prior_df,
        alternatives=means,
        support=support,
        notes=raw.notes,
    )


def _evenly(values: np.ndarray, most: int) -> np.ndarray:
    """The rows of up to `most` evenly spaced quantiles."""
    size = min(most, len(values))
    return np.argsort(values, kind="stable")[((np.arange(size) + 0.5) * len(values) / size).astype(int)]


def _curves(result: Shrinkage) -> pd.DataFrame:
    from screening.shrinkage.evidence import Evidence

    evidence, prior = result.evidence, result.prior
    low, high = np.quantile(evidence.estimate, [0.005, 0.995])
    pad = 0.1 * (high - low) + 2 * np.median(evidence.se)
    edges = np.linspace(low - pad, high + pad, _CURVE_POINTS + 1)
    errors = evidence[_evenly(evidence.se, _CURVE_ERRORS)]
    ones = np.ones(len(edges))
    below = [
        prior.marginal_cdf(Evidence(edges - prior.centre, se * ones, df * ones))
        for se, df in zip(errors.se, errors.df, strict=True)
    ]
    return pd.DataFrame(
        {
            "departure": (edges[:-1] + edges[1:]) / 2,
            "prior": np.diff(prior.cdf(edges)) / np.diff(edges),
            "predicts": np.diff(np.mean(below, axis=0)) / np.diff(edges),
        }
    )


def held_out(analysis: Analysis) -> HeldOut | str:
    """The held-out test, on a random part of a very large screen; or a sentence on why there is none."""

    def compute() -> HeldOut | str:
        from screening.shrinkage.holdout import holdout

        try:
            test = holdout(_affordable(analysis.screen))
        except ScreenError as error:
            return str(error)
        rows = test.predictions
        gains = (rows["raw"] - rows["held_out"]) ** 2 - (rows["shrunk"] - rows["held_out"]) ** 2
        gain = gains.groupby(rows["candidate"]).mean()
        return HeldOut(test.unit, test.table(), len(gain), gain.mean(), gain.sem(), test.notes)

    return analysis.stage("held out", compute)


def _affordable(screen: Screen) -> Screen:
    """Up to `MOST_HELD_OUT` random candidates, with the controls and bridges that hold them together."""
    count, rng = len(screen.candidates), np.random.default_rng(screen.settings.seed)
    if count <= MOST_HELD_OUT:
        return screen
    bridges = screen.design.bridges[:MOST_HELD_OUT]
    kept = np.isin(screen.index.label, [*rng.choice(count, MOST_HELD_OUT, replace=False), *bridges])
    return screen.with_wells(screen.wells[kept | (screen.index.label >= count)])


def three_ranks(analysis: Analysis, result: Shrunk) -> pd.DataFrame:
    """The candidate table by label, with the `raw_rank` and `shrunk_rank` beside the model's `rank`."""
    merit = -analysis.settings.sign * result.rows[["raw", "shrunk"]]
    ranks = merit.rank(method="first").astype(int).add_suffix("_rank").assign(own_se=result.rows["own_se"])
    table = candidate_table(analysis).set_index("candidate")
    return table[["rank", "p_top", "wells", "censored_wells", "linked"]].join(ranks)
