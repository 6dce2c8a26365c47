"""Empirical-Bayes shrinkage for any table of estimates and standard errors."""

from collections.abc import Hashable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from screening.errors import ScreenError, suggestion
from screening.settings.base import INTERVAL
from screening.shrinkage.evidence import Evidence, column, refuse
from screening.shrinkage.fit_prior import FAMILIES, MIXTURES, fit_prior
from screening.shrinkage.priors import Prior
from screening.shrinkage.result import POOLED, Shrinkage

type PriorChoice = str | Prior | Mapping[Hashable, Prior]
type Centre = float | Literal["fit"] | None

MOST_GROUPS = 2000


def shrink(
    estimate: ArrayLike,
    se: ArrayLike,
    prior: PriorChoice = "adaptive",
    *,
    df: ArrayLike | None = None,
    centre: Centre = None,
    point_mass: bool | None = None,
    groups: ArrayLike | None = None,
    se_power: float = 0.0,
    shared_se: ArrayLike = 0.0,
    margin: float = 0.0,
    interval: float = INTERVAL,
) -> Shrinkage:
    """Learn from all the rows how effects vary, and update that with each row's own evidence.

        estimate_j = effect_j + se_j * t(df_j)
        effect_j = centre + se_j ** se_power * u_j
        u_j ~ prior

    A standard error of zero keeps its estimate, an infinite one gets the prior, and a missing value gives
    NaN. None of these rows takes part in the fit.

    Args:
        estimate: Raw, unpooled estimates. A Series gives its index as the labels.
        se: Their standard errors, or one for all.
        prior: A family to fit: "adaptive", "normal", "normal-mixture", "uniform-mixture",
            "half-uniform-mixture" or "cauchy". Or a `Prior` to hold fixed, or a mapping of groups to those.
        df: Degrees of freedom of the standard errors, for a t likelihood. Without them it is normal.
        centre: A number, or "fit". The adaptive prior fits its centre, and the others take zero.
        point_mass: Whether one of the three mixtures has effects exactly at the centre, with ashr's penalty
            in their favour. It has, unless the centre is fitted.
        groups: A label for each row. Each group gets its own prior.
        se_power: From 0 to 1: how effects grow with their standard errors (ashr's alpha).
        shared_se: Error that all rows have in common, such as a control's, and that `se` leaves out.
        margin: Effects no larger than this count as too small in `p_wrong_or_small`.
        interval: The probability between `lower` and `upper`.

    Raises:
        ScreenError: A standard error is negative, the estimates are already pooled, or options clash.

    Example:
        >>> from screening.shrinkage.priors import Normal
        >>> result = shrink([2, 2], [0.5, 2], Normal(sd=1))
        >>> result.mean.round(3), result.sd.round(3)
        (array([1.6, 0.4]), array([0.447, 0.894]))
    """
    _refuse_pooled(estimate)
    evidence = Evidence.checked(estimate, se, df)
    labels = _labels(estimate, len(evidence), se=se, df=df, groups=groups, shared_se=shared_se)
    shared = column(shared_se, "shared_se", len(evidence))
    refuse(~((shared >= 0) & (shared < np.inf)), shared, "'shared_se' must be finite, and zero or more")
    if not (0 < interval < 1 and 0 <= margin < np.inf and 0 <= se_power <= 1):
        raise ScreenError(
            "Give an interval between 0 and 1, a margin of 0 or more, and se_power from 0 to 1."
        )
    group, names = _groups(groups, len(evidence))
    if isinstance(prior, str):
        priors = _fitted(evidence, group, names, prior, centre, point_mass, se_power)
    elif centre is not None or point_mass is not None or se_power:
        raise ScreenError("A fixed prior has its own centre, point mass and se_power. Set them on the prior.")
    else:
        priors = {name: _given(prior, name) for name in names}
    offset = np.zeros(len(evidence))
    return Shrinkage(
        labels, evidence.estimate, evidence.se, priors, group, evidence, offset, shared, interval, margin
    )


def _fitted(
    evidence: Evidence,
    group: np.ndarray,
    names: list[Hashable],
    family: str,
    centre: Centre,
    point_mass: bool | None,
    se_power: float,
) -> dict[Hashable, Prior]:
    if family not in FAMILIES:
        hint = suggestion(family, FAMILIES)
        raise ScreenError(f"There is no prior '{family}'.{hint} The priors are {', '.join(FAMILIES)}.")
    if point_mass and family not in MIXTURES:
        raise ScreenError(f"The {family} prior has no point mass. These have: {', '.join(MIXTURES)}.")
    if centre is None:
        centre = "fit" if family == "adaptive" else 0.0
    if centre != "fit" and (isinstance(centre, str) or not np.isfinite(centre)):
        raise ScreenError(f"The centre cannot be {centre!r}. Give a number, or 'fit'.")
    place = None if centre == "fit" else float(centre)
    if point_mass is None:
        point_mass = family in MIXTURES and place is not None
    needed, informative, priors = 3 if place is None else 1, evidence.informative, {}
    for number, name in enumerate(names):
        rows = evidence[informative & (group == number)]
        if len(rows) < needed:
            who = "The table" if name is None else f"Group {name!r}"
            raise ScreenError(
                f"{who} has {len(rows)} estimates with a finite "
                f"standard error above zero, and fitting this prior takes {needed}. "
                f"{'Give a fixed prior' if name is None else 'Merge it with another group'}."
            )
        priors[name] = fit_prior(rows, family, place, point_mass, se_power)
    return priors


def _given(prior: Any, name: Hashable) -> Prior:
    if isinstance(prior, Mapping):
        if name not in prior:
            raise ScreenError(f"There is no prior for group {name!r}. Give `groups`, and a prior for each.")
        prior = prior[name]
    if not isinstance(prior, Prior):
        raise ScreenError(f"A prior is a name or a Prior, such as Normal(sd=1), and not {prior!r}.")
    return prior


def _groups(groups: Any, rows: int) -> tuple[np.ndarray, list[Hashable]]:
    if groups is None:
        return np.zeros(rows, int), [None]
    codes, names = pd.factorize(pd.Series(groups), sort=True)
    if len(codes) != rows or (codes < 0).any():
        raise ScreenError(f"'groups' must name a group for each of the {rows:,} rows.")
    if len(names) > MOST_GROUPS:
        raise ScreenError(f"There are {len(names):,} groups, and the limit is {MOST_GROUPS:,}. Merge some.")
    return codes, names.tolist()


def _labels(estimate: Any, rows: int, **others: Any) -> pd.Index:
    if not isinstance(estimate, pd.Series):
        return pd.RangeIndex(rows)
    for name, values in others.items():
        if isinstance(values, pd.Series) and not values.index.equals(estimate.index):
            raise ScreenError(f"'estimate' and '{name}' have different indexes. Put them in the same order.")
    return estimate.index.to_flat_index()


def _refuse_pooled(estimate: Any) -> None:
    marked = isinstance(estimate, pd.Series) and estimate.name in estimate.attrs.get("pooled", ())
    if marked or id(estimate) in POOLED or isinstance(estimate, Shrinkage):
        raise ScreenError(
            "These estimates are already pooled, and shrinking them again would count the prior twice. "
            "Give the raw estimates."
        )
