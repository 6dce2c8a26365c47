"""Robust Bayesian estimation of groups against a control (Kruschke 2013), with batches."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import xarray as xr

from screening.errors import ScreenError, suggestion
from screening.groups.background import Background
from screening.groups.problem import CHOOSE, Problem
from screening.groups.result import Comparison, equivalence_region
from screening.screen.indices import group_mean, group_median
from screening.screen.screen import Screen

MOST_GROUPS = 500
MOST_RHAT, LEAST_ESS = 1.01, 400
PREDICTIVE_DRAWS = 500


def compare(
    screen: Screen,
    groups: Iterable[str] | str | None = None,
    *,
    rope: float | None = None,
    seed: int | None = None,
) -> Comparison:
    """Estimate how each group differs from the control, without pooling the groups' means.

    y ~ StudentT(df, mean[group] + run + preparation[group, batch], spread[group]), where the run's level
    includes its batch's, and the preparation term is present if `screen.design.terms` has candidate:batch.
    Wells outside the chosen groups still help to place the runs. A group with one well borrows its spread
    from the rest, and a censored well counts as lying past its limit.

    Args:
        screen: Without a control, the reference is the median group of the whole screen.
        groups: Labels to compare with the control; by default every candidate.
        rope: Half the width of the region of practical equivalence: 0.2 is a factor of 1.2 on the log
            scale and 0.2 units on the linear. By default it reaches as far as the `margin` setting, or if
            that is zero, 10% on the log scale and a tenth of the readings' standard deviation on the linear.
        seed: By default the screen's.

    Raises:
        ScreenError: A label is unknown, the groups are too many, or nothing was measured twice.

    Example:
        >>> import screening as sc
        >>> screen = sc.simulate(seed=1).screen
        >>> sc.compare(screen, ["Protein_7", "Protein_41"]).table()["candidate"].tolist()
        ['Protein_7', 'Protein_41']
    """
    names = _chosen(screen, groups)
    settings = screen.settings.changed(**({} if seed is None else {"seed": seed}))
    if rope is not None and not 0 <= rope < np.inf:
        raise ScreenError(f"rope cannot be {rope}: give zero or a positive number, such as 0.1.")
    if not screen.design.replicated:
        raise ScreenError("Nothing was measured twice, so the groups' spreads are unknown. Add replicates.")
    centre, unit = float(screen.y.mean()), float(screen.y.std()) or 1.0
    background = Background.of(screen, (screen.y - centre) / unit)
    control = screen.control or _median_group(background)
    labels = pd.Index([control, *(name for name in names if name != control)], name="group")
    if len(labels) == 1:
        raise ScreenError(
            f"'{control}' is the reference, so there is nothing to compare. Name another group."
        )
    problem = Problem.of(background, screen.labels.get_indexer(labels))
    about = _about(screen, labels)

    from screening.groups.model import sample

    for drawn in sample(problem, settings.tails == "student", settings.seed):
        convergence = _diagnose(drawn, labels)
        if convergence["passed"].all() and not drawn["diverging"].any():
            break

    location = drawn["location"].to_numpy()
    runs = location[..., len(labels) : len(labels) + len(problem.runs)]
    component = screen.design.component[screen.index.run_batch[problem.runs]]
    average_run = runs[..., component == component[problem.design[1, problem.group == 0][0] - len(labels)]]
    average_run = average_run.mean(axis=-1, keepdims=True)
    mean = centre + unit * (location[..., : len(labels)] + average_run)
    listed = [name for name in names if name != screen.control]
    each = ("chain", "draw")
    posterior = xr.Dataset(
        {
            "mean": ((*each, "group"), mean),
            "spread": drawn["spread"] * unit,
            "effect": ((*each, "candidate"), mean[..., labels.get_indexer(listed)] - mean[..., :1]),
            "df": drawn["df"],
            "preparation_sd": drawn["tau"] * unit,
        },
        {"group": labels.to_numpy(object), "candidate": np.array(listed, object)},
    )
    run_level = (runs - average_run).mean(axis=(0, 1))[problem.design[1] - len(labels)]
    columns = ["candidate", "batch", "replicate", "well", "value", "censored", "y"]
    points = screen.wells.iloc[problem.wells][columns].reset_index(drop=True)
    predicted = centre + unit * (_new_readings(problem, drawn, settings.seed) - run_level)
    return Comparison(
        posterior=posterior,
        points=points.assign(adjusted=points["y"] - unit * run_level),
        predicted=xr.DataArray(predicted, dims=("draw", "point"), name="predicted"),
        groups=about,
        convergence=convergence,
        divergences=int(drawn["diverging"].sum()),
        control=control,
        control_named=screen.control is not None,
        rope=equivalence_region(screen, rope),
        scale=screen.scale,
        interval=settings.interval,
    )


def _chosen(screen: Screen, groups: Iterable[str] | str | None) -> list[str]:
    given = screen.candidates if groups is None else [groups] if isinstance(groups, str) else groups
    names = list(dict.fromkeys(map(str, given)))
    if len(names) > MOST_GROUPS:
        raise ScreenError(f"compare takes up to {MOST_GROUPS} groups, and here are {len(names):,}. {CHOOSE}")
    for name in pd.Index(names, dtype=str).difference(screen.labels):
        raise ScreenError(f"The screen has no group '{name}'.{suggestion(name, screen.labels)}")
    return names


def _median_group(background: Background) -> str:
    """The middle candidate, or the lower of the middle two, in the main set of linked batches."""
    screen, index = background.screen, background.screen.index
    adjusted = background.y - background.offsets(np.ones(len(background.y), bool))[index.run]
    linked = screen.design.linked[index.batch] | ~screen.design.linked.any()
    eligible = np.unique(index.label[linked])
    order = eligible[np.argsort(group_median(adjusted, index.label)[eligible], kind="stable")]
    return screen.labels[order[(len(order) - 1) // 2]]


def _about(screen: Screen, labels: pd.Index) -> pd.DataFrame:
    index, chosen = screen.index, screen.labels.get_indexer(labels)
    component = screen.design.component[index.batch[np.searchsorted(index.label, chosen)]]
    bound = np.trunc(group_mean(screen.wells["censored"].to_numpy(float), index.label)[chosen]).astype(int)
    wells = np.bincount(index.label)[chosen]
    return pd.DataFrame({"wells": wells, "linked": component == component[0], "bound": bound}, labels)


def _diagnose(drawn: xr.Dataset, labels: pd.Index) -> pd.DataFrame:
    from arviz_stats.base import array_stats

    mean = drawn["location"].to_numpy()[..., : len(labels)]
    effect, spread = mean[..., 1:] - mean[..., :1], drawn["spread"].to_numpy()
    quantities = [("effect", label, effect[..., n]) for n, label in enumerate(labels[1:])]
    quantities += [("spread", label, spread[..., n]) for n, label in enumerate(labels)]
    for name, key in ("df", "df"), ("preparation_sd", "tau"):
        if drawn[key].min() < drawn[key].max():
            quantities.append((name, "", drawn[key].to_numpy()))
    values = np.array([values for *_, values in quantities])
    table = pd.DataFrame([names for *names, _ in quantities], columns=["quantity", "candidate"])
    table = table.assign(rhat=array_stats.rhat(values), ess=array_stats.ess(values, method="bulk"))
    return table.assign(passed=(table["rhat"] <= MOST_RHAT) & (table["ess"] >= LEAST_ESS))


def _new_readings(problem: Problem, drawn: xr.Dataset, seed: int) -> np.ndarray:
    """Shape (draws, wells): the same wells read again, and clipped where the reader's range clipped them."""
    rng = np.random.default_rng(seed)
    chain, draw = (rng.integers(drawn.sizes[name], size=PREDICTIVE_DRAWS) for name in ("chain", "draw"))
    location, spread, df = (drawn[name].to_numpy()[chain, draw] for name in ("location", "spread", "df"))
    noise = rng.standard_t(np.minimum(df, 1e9)[:, None], (PREDICTIVE_DRAWS, len(problem.y)))
    new = sum(location[:, term] for term in problem.design) + spread[:, problem.group] * noise
    floor = problem.y.min() if (problem.censored < 0).any() else -np.inf
    ceiling = problem.y.max() if (problem.censored > 0).any() else np.inf
    low, high = (
        np.where(problem.censored == side, problem.y, limit) for side, limit in ((-1, floor), (1, ceiling))
    )
    return np.clip(new, low, high)
