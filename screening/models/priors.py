"""The priors, all stated on the standardised readout so that units do not matter.

    sigma ~ HalfNormal(1)        R2 ~ Beta(a, b)        phi ~ Dirichlet(c), with c at least 1 for candidates
    W = sigma^2 R2 / (1 - R2)    variance of term k = phi_k W

A candidate is ordinary, Normal(0, v) with v its term's variance, or it stands out with a Cauchy distribution
of scale sqrt(v + b^2 e^2). Real hits lie too far out for a lighter tail, and often come together, so each
library has a breadth b ~ HalfCauchy(1), which also multiplies the odds of standing out.

A bridge's preparations have their term's scale times its relative noise to a power, coupling ~ Uniform(0, 1).

One t for all would not do: in a screen with hits it narrows its core and passes the ordinary candidates'
spread to candidate:batch, whatever the bridges show.
"""

import numpy as np
import pandas as pd

from screening.screen.screen import Screen

MEAN_SD = 2.5
CONTROL_SD = 10.0
NOISE_SD = 1.0

# Degrees of freedom of the noise: 1 + Gamma(shape, rate), from Cauchy to nearly normal.
TAIL_SHAPE, TAIL_RATE = 2.0, 0.1

# The share of candidates that stand out is Beta; their extra scale e is HalfNormal.
STANDOUT_SHARE_PRIOR = (1.0, 4.0)
STANDOUT_SD = 2.0

# A preparation can fail. Where other batches can expose that, this share of preparations is Cauchy
# with this multiple of their variance, so that one failure neither bends a link nor discredits the rest.
SPOILED_SHARE, SPOILED_VARIANCE = 0.02, 64.0

# A library has many dead if this share of its wells reads under this share of the control.
MANY_DEAD, DEAD_LEVEL = 0.1, 0.25

# A censored reading is past its limit by a half-normal distance: of this scale in logs, or else of the
# readings' range. Otherwise a candidate with no other readings would follow the Cauchy's tail for ever.
BEYOND_LIMIT = float(np.log(10))

# Multiples of the position variance. The edge is one number that must carry a whole pattern.
LINE_VARIANCE, EDGE_VARIANCE = 0.25, 2.0


def concentrations(terms: tuple[str, ...], share_prior: float) -> np.ndarray:
    """The Dirichlet's parameters. Below 1 a term tends to fade, which suits all but the candidates.

    A few bridges cannot say whether differences belong to candidates or to their preparations. A prior that
    found "all preparation" as likely as "no preparation" would shrink every real difference too far.

    Example:
        >>> concentrations(("batch", "candidate"), 0.25).tolist()
        [0.25, 1.0]
    """
    return np.array([max(share_prior, 1.0) if term == "candidate" else share_prior for term in terms])


def preparations_need_a_bound(screen: Screen) -> bool:
    """Whether their prior takes the further factor 1 / (1 + their variance / sigma^2)^2.

    On the log scale the dead make W vast, and with it the preparations that the prior allows. Where only
    controls link the batches, the data can hardly rule those out, and no hit would be told from its quirks.
    """
    index, design = screen.index, screen.design
    if screen.scale != "log" or "candidate:batch" not in design.terms:
        return False
    if (design.bridges < index.n_candidates).any():
        return False
    control = pd.Series(screen.y).where(index.label == index.n_candidates).groupby(index.batch)
    dead = screen.y < control.transform("median").to_numpy() + np.log(DEAD_LEVEL)
    return bool(dead[index.label < index.n_candidates].mean() >= MANY_DEAD)


def prior_shares(screen: Screen, draws: int = 4000, seed: int = 0) -> pd.DataFrame:
    """Draw the shares of variance from the R2D2 prior: phi_k R2 for each term, and 1 - R2 for noise.

    Example:
        >>> from screening import simulate
        >>> prior_shares(simulate().screen).mean().round(2)[["batch", "candidate", "noise"]].tolist()
        [0.06, 0.25, 0.5]
    """
    rng = np.random.default_rng(seed)
    terms = screen.design.terms
    r2 = rng.beta(*screen.settings.r2_prior, draws)
    phi = rng.dirichlet(concentrations(terms, screen.settings.share_prior), draws)
    shares = pd.DataFrame(phi * r2[:, None], columns=terms).assign(noise=1 - r2)
    if preparations_need_a_bound(screen):
        weight = (1 + shares["candidate:batch"] / shares["noise"]) ** -2
        return shares.sample(draws, replace=True, weights=weight, random_state=rng, ignore_index=True)
    return shares
