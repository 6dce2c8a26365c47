"""Real screens: predict wells that were held out."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import screening as sc
from screening.models.prediction import expected_readings, predict
from validation import peers

# Wells enough for a steady figure: a small screen is split more often. A large one needs several splits too,
# as a few hits make much of its squared error.
WELLS_TO_PREDICT = 1000
LEAST_SPLITS, MOST_SPLITS = 4, 30
LARGEST_FOR_TUTORIAL = 5000
METHODS = (*peers.RULES, "lme4", "tutorial", "ours")
RATIO = ("ours over lme4", "its error")
COVERAGE = ("all", "low", "middle", "high")


def split(screen, seed):
    """Hold out a random quarter of the wells of each repeated candidate, and one at least."""
    rng = np.random.default_rng(seed)
    wells = screen.wells[screen.wells["candidate"].isin(screen.candidates)]
    repeated = wells[wells.duplicated("candidate", keep=False) & (wells["censored"] == 0)]
    shuffled = repeated.sample(frac=1, random_state=rng)
    own = shuffled.groupby("candidate")["y"]
    held = shuffled[own.cumcount() < np.maximum(own.transform("size") // 4, 1)]
    if len(wells) < 3 * len(held):
        # With duplicates, taking one of every pair would leave nothing to measure noise by.
        held = held.sample(frac=1 / 3, random_state=rng)
    return screen.with_wells(screen.wells.drop(held.index)), held


def splits(screen):
    first = split(screen, 0)
    count = np.clip(-(-WELLS_TO_PREDICT // len(first[1])), LEAST_SPLITS, MOST_SPLITS)
    return [first, *(split(screen, seed) for seed in range(1, count))]


def ours(screen, held):
    """Each held-out well's expected reading, whether its 95% interval covered it, and its level."""
    fit = sc.fit(screen)
    lower, upper = np.quantile(predict(fit, held), [0.025, 0.975], axis=0, method="weibull")
    level = fit.effects.mean(("chain", "draw")).to_series()[held["candidate"]].to_numpy()
    covered = (lower < held["y"]) & (held["y"] < upper)
    expected = expected_readings(fit, held).mean(axis=0)
    return pd.DataFrame({"ours": expected, "covered": covered, "level": level})


def coverage(wells):
    thirds = wells.groupby(pd.qcut(wells["level"].rank(method="first"), 3, labels=COVERAGE[1:]))
    return pd.Series({"wells": len(wells), "all": wells["covered"].mean(), **thirds["covered"].mean()})


def against_lme4(errors, candidate):
    """Our RMSE over lme4's, and its standard error over candidates."""
    ours, theirs = ((errors[method] ** 2).groupby(candidate).sum() for method in ("ours", "lme4"))
    ratio = ours.sum() / theirs.sum()
    return np.sqrt(ratio), (ours - ratio * theirs).sem() / theirs.mean() / (2 * np.sqrt(ratio))


def study(screen):
    """Root mean squared error of each method on the analysis scale, and our coverage."""
    tasks, parts = splits(screen), []
    fits = Parallel(-1)(delayed(ours)(*task) for task in tasks)
    for (train, held), (_, by_lme4), fitted in zip(tasks, peers.lme4(tasks), fits, strict=True):
        effects = {name: rule(train) for name, rule in peers.RULES.items()}
        expected = {
            name: peers.expected_by_rule(train, e, held) for name, e in effects.items() if e is not None
        }
        parts.append(fitted.assign(**expected, lme4=by_lme4, y=held["y"], candidate=held["candidate"]))
    wells = pd.concat(parts, ignore_index=True)
    print(screen, flush=True)
    errors = wells.filter(METHODS).sub(wells["y"], axis=0)
    squared, absolute = np.sqrt((errors**2).mean()), errors.abs().mean()
    squared[RATIO[0]], squared[RATIO[1]] = against_lme4(errors, wells["candidate"])
    if len(screen.wells) < LARGEST_FOR_TUTORIAL:
        # Each split has its own layout and so its own compilation: two stand for all, scaled by ours.
        few = tasks[:2]
        theirs = np.concatenate(
            [peers.Tutorial(train).fit(train, held)[1] - held["y"] for train, held in few]
        )
        same = errors["ours"][: len(theirs)]
        squared["tutorial"] = squared["ours"] * np.sqrt((theirs**2).mean() / (same**2).mean())
        absolute["tutorial"] = absolute["ours"] * np.abs(theirs).mean() / same.abs().mean()
    return squared, absolute, coverage(wells)
