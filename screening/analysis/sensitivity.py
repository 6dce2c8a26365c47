"""How much a screen's shrunken effects owe to the choice of prior, and of who shares one."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from screening.shrinkage.contrasts import Contrasts
    from screening.shrinkage.result import Shrinkage

DEFAULT = "Adaptive (this chapter)"
PRIORS = {
    "One normal": "normal",
    "Cauchy": "cauchy",
    "Mixture of normals": "normal-mixture",
    "Mixture of half-uniforms": "half-uniform-mixture",
}
FOLLOWED = 300
"""The other choices are applied to this many of the best, by the raw and by the shrunken estimate."""
LEAST_IN_GROUP = 10
MOST_GROUPS = 20


def alternatives(raw: Contrasts, result: Shrinkage, sample: np.ndarray) -> tuple[pd.DataFrame, pd.Series]:
    """Shrink again under each choice, with the priors fitted to the rows `sample`.

    Returns:
        The leading candidates' effects, with a column for each choice; and each choice's log likelihood
        on the sample, less the default's.
    """
    from screening.shrinkage.shrink import shrink

    sign, evidence = raw.screen.settings.sign, result.evidence
    best = (np.argsort(-sign * by, kind="stable")[:FOLLOWED] for by in (raw.estimate, result.mean))
    rows = np.union1d(*best)

    def refit(
        family: str, offset: np.ndarray = result.offset, groups: Any = None, **options: Any
    ) -> tuple[np.ndarray, float]:
        estimate = evidence.estimate + result.offset - offset

        def on(some: np.ndarray, prior: Any, df: np.ndarray, **more: Any) -> Shrinkage:
            members = None if groups is None else groups[some]
            return shrink(estimate[some], evidence.se[some], prior, df=df[some], groups=members, **more)

        priors = on(sample, family, raw.own_df, centre="fit", **options).priors
        return offset[rows] + on(rows, priors, raw.df).mean, on(sample, priors, raw.df).log_likelihood

    fits = {DEFAULT: (result.mean[rows], result.take(sample).log_likelihood)}
    fits |= {name: refit(family) for name, family in PRIORS.items()}
    library = raw.screen.index.library
    if library.any():
        fits["One centre for all libraries"] = refit("adaptive", offset=0 * result.offset)
    if (groups := _large_groups(library, sample)) is not None:
        fits["A prior for each library"] = refit("adaptive", groups=groups)
    if np.ptp(np.log(np.quantile(evidence.se, [0.1, 0.9]))) > 0.1:
        fits["Noisier effects are larger"] = refit("adaptive", se_power=1.0)
    means = pd.DataFrame({name: mean for name, (mean, _) in fits.items()}, result.labels[rows])
    return means, pd.Series({name: fit - fits[DEFAULT][1] for name, (_, fit) in fits.items()})


def _large_groups(library: np.ndarray, sample: np.ndarray) -> np.ndarray | None:
    """Each row's library, with the small ones joined to the largest. None if that leaves only one."""
    sizes = np.bincount(library[sample], minlength=library.max() + 1)
    large = sizes >= max(LEAST_IN_GROUP, len(sample) / MOST_GROUPS)
    return np.where(large[library], library, sizes.argmax()) if large.sum() > 1 else None


def against_default(means: pd.DataFrame, sign: float, top: int) -> pd.DataFrame:
    """By choice: who is `first`, how many of the default's `top` it `keeps`, and their largest `change`.

    Example:
        >>> means = pd.DataFrame({DEFAULT: [3.0, 2, 1], "Other": [2.5, 0, 1]}, list("abc"))
        >>> against_default(means, 1, 2).to_dict("index")["Other"]
        {'first': 'a', 'keeps': 1, 'change': 2.0}
    """
    ranks = (-sign * means).rank(method="first")
    leaders = ranks[DEFAULT] <= top
    return pd.DataFrame(
        {
            "first": ranks.idxmin(),
            "keeps": (ranks[leaders] <= top).sum(),
            "change": means[leaders].sub(means[DEFAULT][leaders], axis=0).abs().max(),
        }
    )
