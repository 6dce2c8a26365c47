"""A screen's contrasts, shrunk with the errors that they share kept apart."""

from dataclasses import replace

import pandas as pd
from numpy.typing import ArrayLike

from screening.errors import ScreenError
from screening.screen.screen import Screen
from screening.shrinkage.contrasts import MOST_RUNS, Contrasts, contrasts
from screening.shrinkage.result import Shrinkage
from screening.shrinkage.shared_error import separate
from screening.shrinkage.shrink import Centre, PriorChoice, shrink

LEAST_CANDIDATES = 3


def why_not_shrunk(raw: Contrasts) -> str | None:
    """A sentence on why these contrasts cannot be shrunk, or None if they can."""
    if raw.noise is None:
        return "No repeated wells show the noise, so there is nothing to shrink by. Measure some twice."
    if len(raw.estimate) < LEAST_CANDIDATES:
        return f"Shrinkage learns from the candidates, and needs {LEAST_CANDIDATES} of them or more."
    if len(raw.screen.libraries) > MOST_RUNS:
        return f"Shrinkage takes up to {MOST_RUNS:,} libraries. Check the library column."
    return None


def shrink_screen(
    source: Screen | Contrasts,
    prior: PriorChoice = "adaptive",
    *,
    centre: Centre = "fit",
    point_mass: bool | None = None,
    groups: ArrayLike | None = None,
    se_power: float = 0.0,
) -> Shrinkage:
    """Shrink each candidate towards its library, by its own error alone.

        estimate - shared error - library = u + own_se * t(df)
        u ~ prior
        effect = library + u

    The doubt left in the shared error is then added back to every interval and probability. The result's
    `estimate` and `se` are the raw contrasts. Its interval and margin are the screen's settings. A bound
    is shrunk as if it were a reading, which understates the size of that effect.

    Args:
        source: A screen, or its contrasts.
        prior, centre, point_mass, groups, se_power: As for `shrink`. The centre is fitted for every family,
            since candidates need not be centred on the control. A fixed prior keeps its own.

    Raises:
        ScreenError: Nothing was measured twice, the candidates are too few, or the libraries too many.

    Example:
        >>> import screening as sc
        >>> simulated = sc.simulate(noise_sd=0.3, seed=1)
        >>> result = shrink_screen(simulated.screen)
        >>> bool((result.mean - simulated.truth).std() < (result.estimate - simulated.truth).std())
        True
    """
    raw = source if isinstance(source, Contrasts) else contrasts(source)
    if reason := why_not_shrunk(raw):
        raise ScreenError(reason)
    screen, settings = raw.screen, raw.screen.settings
    shared = separate(raw.estimate, raw.own_se, raw.loadings, raw.shared_covariance, screen.index.library)
    own = pd.Series(raw.estimate - shared.error - shared.library, screen.candidates)
    # The prior is fitted without the doubt about the noise that all candidates have in common. That doubt
    # scales every error alike, and makes no outliers among them.
    priors = shrink(
        own,
        raw.own_se,
        prior,
        df=raw.own_df,
        centre=None if centre == "fit" and not isinstance(prior, str) else centre,
        point_mass=point_mass,
        groups=groups,
        se_power=se_power,
    ).priors
    result = shrink(
        own,
        raw.own_se,
        priors,
        df=raw.df,
        groups=groups,
        shared_se=shared.se,
        margin=settings.threshold(screen.scale),
        interval=settings.interval,
    )
    return replace(result, estimate=raw.estimate, se=raw.se, offset=shared.library)
