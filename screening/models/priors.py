"""The priors, all stated on the standardised readout so that units do not matter.

    sigma ~ HalfNormal(1)        R2 ~ Beta(a, b)        phi ~ Dirichlet(c)
    W = sigma^2 R2 / (1 - R2)    variance of term k = phi_k W

A candidate is ordinary, Normal(0, v) with v its term's variance, or it stands out, t_3(0, sqrt(v + e^2)).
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

# A preparation can fail. Where other batches can expose that, this share of preparations is t_3 with this
# multiple of their variance, so that one failure neither bends a link nor makes every preparation look poor.
SPOILED_SHARE, SPOILED_VARIANCE = 0.05, 16.0

# Multiples of the position variance. The edge is one number that must carry a whole pattern.
LINE_VARIANCE, EDGE_VARIANCE = 0.25, 2.0


def prior_shares(screen: Screen, draws: int = 4000, seed: int = 0) -> pd.DataFrame:
    """Draw the shares of variance from the R2D2 prior: phi_k R2 for each term, and 1 - R2 for noise.

    Example:
        >>> from screening import simulate
        >>> prior_shares(simulate().screen).mean().round(1).tolist()
        [0.1, 0.1, 0.1, 0.1, 0.1, 0.5]
    """
    rng = np.random.default_rng(seed)
    terms = screen.design.terms
    r2 = rng.beta(*screen.settings.r2_prior, draws)
    phi = rng.dirichlet(np.full(len(terms), screen.settings.share_prior), draws)
    return pd.DataFrame(phi * r2[:, None], columns=terms).assign(noise=1 - r2)
