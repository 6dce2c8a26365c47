"""The simple rules by which labs rank a screen. Each maps a `Screen` to effects, as `Fit.effects` has them.

On the log scale their means are geometric and their differences are ratios.
A censored well counts as its limit.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from screening.errors import ScreenError
from screening.screen.indices import group_mean
from screening.screen.screen import Screen

type Rule = Callable[[Screen], np.ndarray]


def raw_means(screen: Screen) -> np.ndarray:
    """Shape (candidates,): each candidate's mean reading, whatever run it came from.

    Example:
        >>> import screening as sc
        >>> table = pd.DataFrame({"b": list("1122"), "c": ["WT", "x", "WT", "y"], "v": [1, 3, 4, 6]})
        >>> screen = sc.read(table, candidate="c", value="v", batch="b", control="WT")
        >>> np.exp(raw_means(screen)).round(3).tolist(), np.exp(control_ratios(screen)).round(3).tolist()
        ([1.5, 3.0], [3.0, 1.5])
    """
    return _effects(screen, screen.y)


def plate_medians(screen: Screen) -> np.ndarray:
    """Shape (candidates,): the mean of reading - the median of the candidates' wells in its run.

    A run without candidates is centred on its controls.
    """
    return _effects(screen, screen.y - _run_medians(screen)[screen.index.run])


def control_ratios(screen: Screen) -> np.ndarray:
    """Shape (candidates,): the mean of reading - the mean of the first control's wells in its run.

    In a run without the control, it is taken to lie as far from the run's median as it does on average.

    Raises:
        ScreenError: The screen has no control.
    """
    if not screen.controls:
        raise ScreenError("Ratios to the control need a control. Name one with the control setting.")
    index, median = screen.index, _run_medians(screen)
    gap = _by_run(screen, index.label == index.n_candidates, "mean") - median
    control = median + np.where(np.isnan(gap), np.nanmean(gap), gap)
    return _effects(screen, screen.y - control[index.run])


def simple_rules(screen: Screen) -> dict[str, Rule]:
    """The rules that apply to `screen`, by name."""
    rules: dict[str, Rule] = {"Raw means": raw_means, "Plate medians": plate_medians}
    return rules | ({"Control ratios": control_ratios} if screen.controls else {})


def _run_medians(screen: Screen) -> np.ndarray:
    ranked = screen.index.label < screen.index.n_candidates
    median = _by_run(screen, ranked, "median")
    return np.where(np.isnan(median), _by_run(screen, ~ranked, "median"), median)


def _by_run(screen: Screen, wells: np.ndarray, statistic: str) -> np.ndarray:
    grouped = pd.Series(screen.y[wells]).groupby(screen.index.run[wells]).agg(statistic)
    return grouped.reindex(range(screen.index.n_runs)).to_numpy(float)


def _effects(screen: Screen, corrected: np.ndarray) -> np.ndarray:
    level, count = group_mean(corrected, screen.index.label), screen.index.n_candidates
    return level[:count] - (level[count] if screen.controls else np.median(level))
