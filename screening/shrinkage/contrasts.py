"""Each candidate against the control: adjusted for batches, and not pooled with other candidates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from scipy.special import stdtr, stdtrit

from screening.display import Tabular
from screening.errors import ScreenError
from screening.screen.membership import indicators
from screening.screen.screen import Screen
from screening.shrinkage.adjust import Adjustment, Layout, row_variances
from screening.shrinkage.frozen import freeze
from screening.shrinkage.levels import fit_levels
from screening.shrinkage.moderate import Moderation

MOST_RUNS = 6000
# Position is adjusted for only if the replicates leave this many df for each of its terms.
DF_FOR_POSITION = 3


@dataclass(frozen=True, eq=False, repr=False)
class Contrasts(Tabular):
    """Unpooled effects on the analysis scale. Arrays follow `screen.candidates`.

    Attributes:
        estimate: The candidate less the control or, without one, less the median candidate.
        own_se: The error from the candidate's own wells and preparations, independent between candidates.
        shared_se: The error from the control and the links between batches, which candidates have in common.
        df: Degrees of freedom of the standard errors.
        own_df: Those that would be left if the variances that candidates have in common were known.
        wells: How many wells the candidate has.
        bound: 1 where every well is above the top, so that the effect is at least the estimate; -1 where
            every well is below detection; otherwise 0.
        noise: The moderation of each label's well variance, controls last. None if nothing shows the noise,
            and then every standard error is NaN.
        preparation_sd: The spread of a candidate between batches, beyond its noise.
        loadings, shared_covariance: The shared errors have covariance
            `loadings @ shared_covariance @ loadings.T`. The first is sparse, of shape (candidates, terms).
        notes: What the standard errors assume or leave out in this screen.
    """

    screen: Screen
    estimate: np.ndarray
    own_se: np.ndarray
    shared_se: np.ndarray
    df: np.ndarray
    own_df: np.ndarray
    wells: np.ndarray
    bound: np.ndarray
    noise: Moderation | None
    preparation_sd: float
    loadings: csr_array
    shared_covariance: np.ndarray
    notes: tuple[str, ...]

    def __post_init__(self) -> None:
        freeze(self)

    @property
    def se(self) -> np.ndarray:
        """The whole standard error of each estimate."""
        return np.hypot(self.own_se, self.shared_se)

    def table(self) -> pd.DataFrame:
        """A row for each candidate, with its interval and moderated t. A bound's interval is open."""
        reach = stdtrit(self.df, (1 + self.screen.settings.interval) / 2) * self.se
        t = self.estimate / self.se
        return pd.DataFrame(
            {
                "candidate": self.screen.candidates,
                "estimate": self.estimate,
                "se": self.se,
                "df": self.df,
                "lower": np.where(self.bound < 0, -np.inf, self.estimate - reach),
                "upper": np.where(self.bound > 0, np.inf, self.estimate + reach),
                "t": t,
                "p": 2 * stdtr(self.df, -np.abs(t)),
                "own_se": self.own_se,
                "shared_se": self.shared_se,
                "wells": self.wells,
                "bound": self.bound,
            }
        )

    def summary(self) -> str:
        reference = self.screen.control or "the median candidate"
        return " ".join(
            [f"Unpooled effects against {reference}, on the {self.screen.scale} scale.", *self.notes]
        )


def contrasts(screen: Screen, *, known_noise: tuple[float, float] | None = None) -> Contrasts:
    """Estimate each candidate's effect from its own wells, with runs and batches taken out.

        reading = run + position + candidate + preparation + noise

    Runs and candidates are fixed effects, fitted by generalised least squares. Each label's noise variance
    is moderated towards the others', so a candidate with one well takes the screen's. A censored well
    counts as a bound. A batch that nothing links to the control is assumed to be average, give or take
    the spread of all readings. With nothing measured twice there are estimates but no standard errors.

    Args:
        screen: From `read`.
        known_noise: The variance of a well on the analysis scale, and its df, if other readings show them.

    Raises:
        ScreenError: The screen has more than 6,000 runs.

    Example:
        >>> import screening as sc
        >>> table = pd.DataFrame({"name": ["WT", "WT", "a", "a"], "signal": [9, 11, 19, 21]})
        >>> result = contrasts(sc.read(table, candidate="name", value="signal", control="WT", scale="linear"))
        >>> result.estimate.round(3), result.se.round(3), result.df.round(3)
        (array([10.]), array([1.414]), array([2.]))
    """
    index, count = screen.index, len(screen.candidates)
    censored = screen.wells["censored"].to_numpy()
    layout = _layout(screen)
    preparations = "candidate:batch" in screen.design.terms
    y = screen.y - np.median(screen.y)
    levels = fit_levels(
        y, censored, index, layout, preparations, screen.settings.noise == "auto", known_noise
    )
    level, covariance = _against_reference(levels.fit, count, layout.runs)
    known = np.nan if levels.noise is None else 1.0
    loadings, wells = levels.fit.loadings[:count], np.bincount(index.label)
    bound = np.trunc(np.bincount(index.label, censored) / wells).astype(int)
    return Contrasts(
        screen=screen,
        estimate=level,
        own_se=known * np.sqrt(levels.fit.own_variance[:count]),
        shared_se=known * np.sqrt(row_variances(loadings, covariance)),
        df=levels.df[:count],
        own_df=levels.own_df[:count],
        wells=wells[:count],
        bound=bound[:count],
        noise=levels.noise,
        preparation_sd=float(np.sqrt(levels.preparation)),
        loadings=loadings,
        shared_covariance=known * covariance,
        notes=_notes(screen, layout, levels.fit.parts, levels.noise is not None, bound),
    )


def _layout(screen: Screen) -> Layout:
    index, design = screen.index, screen.design
    if index.n_runs > MOST_RUNS:
        raise ScreenError(
            f"The screen has {index.n_runs:,} runs, and contrasts take up to {MOST_RUNS:,}. Check that the "
            "replicate column names runs and not single wells, or split the screen."
        )
    factors = [index.run]
    # Where candidates keep their wells, only pooling can tell them from position.
    if "position" in design.terms and "position" not in design.caveats:
        places = [np.unique(place, return_inverse=True)[1] for place in (index.row, index.column, index.edge)]
        if design.noise_df >= DF_FOR_POSITION * sum(place.max() for place in places):
            factors += places
    nuisance = hstack([indicators(factor) for factor in factors], format="csr")
    return Layout(nuisance, index.n_runs, index.cell, float(screen.y.var()) or 1.0)


def _against_reference(fit: Adjustment, count: int, runs: int) -> tuple[np.ndarray, np.ndarray]:
    """The candidates' contrasts, and the covariance of the nuisance errors as seen from the reference."""
    level = fit.level[:count]
    if len(fit.level) > count:
        reference, own, loading = (
            fit.level[count],
            fit.own_variance[count],
            fit.loadings[[count]].toarray()[0],
        )
    else:
        # Noise moves the median only through the candidates that it carries across it.
        typical = np.median(fit.own_variance)
        own = 2 * np.sqrt(typical * max(typical, level.var())) / count
        reference, loading = np.median(level), fit.loadings.mean(axis=0)
    # Every candidate's loadings on the runs sum to one, so the reference's error can be put into each run's.
    is_run, cross = np.arange(len(loading)) < runs, fit.covariance @ loading
    half = np.outer(is_run, (loading @ cross + own) / 2 * is_run - cross)
    return level - reference, fit.covariance + half + half.T


def _notes(
    screen: Screen, layout: Layout, parts: int, noise_known: bool, bound: np.ndarray
) -> tuple[str, ...]:
    count, notes = len(screen.candidates), []
    if not noise_known:
        notes.append("No repeated wells show the noise, so there are no standard errors.")
    elif "candidate:batch" in screen.design.dropped:
        notes.append(screen.design.dropped["candidate:batch"])
    if parts > 1:
        notes.append(
            f"The runs form {parts:,} sets that no shared label joins. Each is taken to be average, "
            "and comparisons across them are wide."
        )
    if (screen.index.row >= 0).all() and layout.nuisance.shape[1] == layout.runs:
        notes.append("The estimates include any effect of position on the plate.")
    if bound[:count].any():
        notes.append(
            f"Estimates that are only bounds, with every well censored: {(bound[:count] != 0).sum():,}."
        )
    if screen.controls and bound[count]:
        notes.append("Every well of the control is censored, so effects are measured from its limit.")
    return tuple(notes)
