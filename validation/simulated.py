"""Known truth: coverage, width and error of the effects, and whether probabilities come true."""

from itertools import pairwise

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import screening as sc
from validation import peers

SCREENS = 100
SCREENS_FOR_PEERS = 15
TOP = 10
CASES = {
    "plain": {},
    "noisy": dict(noise_sd=0.25),
    "bad wells": dict(bad_wells=0.02),
    "preparation effects": dict(preparation_sd=0.1),
    "better later libraries": dict(library_step=0.3),
    "a few large hits": dict(hits=0.05, candidate_sd=0.1, noise_sd=0.1),
    "level-dependent noise": dict(noise_sd=0.08, noise_slope=-0.6),
}
# The cases above hold most faults at exactly zero. In a varied screen each has an even chance, and any size.
VARIED, VARIED_SCREENS = "varied screens", 400
LARGEST_FAULTS = dict(preparation_sd=0.15, library_step=0.3, bad_wells=0.02, hits=0.05, noise_slope=-0.6)
BINS = [0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1]


def simulate(case, number):
    if case == VARIED:
        rng = np.random.default_rng(number)
        faults = {name: most * rng.random() * rng.integers(2) for name, most in LARGEST_FAULTS.items()}
        return sc.simulate(plate=48, seed=20_000 + number, noise_sd=0.05 * 5 ** rng.random(), **faults)
    return sc.simulate(plate=48, seed=1000 * (1 + list(CASES).index(case)) + number, **CASES[case])


def fit_one(case, number):
    """Our table beside the truth, and the claims that it makes about neighbours in the ranking."""
    simulation = simulate(case, number)
    ranking = sc.rank(sc.fit(simulation.screen), top=TOP)
    table = ranking.table().assign(case=case, screen=number, converged=ranking.fit.converged)
    truth = simulation.truth[table["candidate"]].to_numpy()
    table = table.assign(truth=truth, in_top=truth >= np.sort(truth)[-TOP])
    # Which of a pair comes first is random: names would give away the better libraries.
    turn = np.random.default_rng(number).permutation(len(table))
    first, second = np.nonzero(turn[:, None] < turn)
    pairs = pd.DataFrame(
        {"p": ranking.matrix().to_numpy()[first, second], "true": truth[first] > truth[second]}
    )
    return table, binned(pairs["p"], pairs["true"]), binned(table["p_top"], table["in_top"])


def binned(probability, outcome):
    groups = pd.DataFrame({"claims": 1, "promised": probability, "happened": outcome.astype(float)})
    return groups.groupby(pd.cut(probability, BINS, include_lowest=True), observed=False).sum()


def reliability(screens):
    """Promised against happened, by bin. A screen's claims are not independent, so errors are by screen."""
    total = sum(screens)
    gap = (total["happened"] - total["promised"]) / total["claims"]
    squares = sum((one["happened"] - one["promised"] - gap * one["claims"]) ** 2 for one in screens)
    table = total[["promised", "happened"]].div(total["claims"], axis=0)
    table.index = pd.Index([f"{low:g} to {high:g}" for low, high in pairwise(BINS)], name="stated")
    return table.assign(
        error=(np.sqrt(squares) / total["claims"]).to_numpy(), claims=total["claims"].to_numpy()
    )


def interval_summary(table):
    error, covered = table["effect"] - table["truth"], table["truth"].between(table["lower"], table["upper"])
    reach = np.where(error > 0, table["effect"] - table["lower"], table["upper"] - table["effect"])
    by_screen = covered.groupby([table["case"], table["screen"]]).mean()
    return pd.Series(
        {
            "coverage": covered.mean(),
            "its error": by_screen.sem(),
            "width over 3.92 RMSE": (table["upper"] - table["lower"]).mean()
            / (3.92 * np.sqrt((error**2).mean())),
            "width over that which covers 95%": 1 / np.quantile(error.abs() / reach, 0.95),
            "converged": table["converged"].mean(),
        }
    )


def study_ours(cases, screens):
    """Every candidate of every screen, and the reliability of each kind of claim."""
    results = Parallel(-1)(delayed(fit_one)(case, number) for case in cases for number in range(screens))
    tables, pairs, tops = zip(*results, strict=True)
    claims = {"P(A > B)": reliability(pairs), f"P(top {TOP})": reliability(tops)}
    return pd.concat(tables, ignore_index=True), pd.concat(claims, names=["claim"])


def intervals(ours, varied):
    rows = {case: interval_summary(ours[ours["case"] == case]) for case in CASES}
    rows["the ten leaders, all cases"] = interval_summary(ours[ours["rank"] <= TOP])
    rows[VARIED] = interval_summary(varied)
    return pd.DataFrame(rows).T.rename_axis("case")


def against_peers(ours):
    """Error of the effects, share of the true top ten found, and the tutorial's coverage."""
    keys = [(case, number) for case in CASES for number in range(SCREENS_FOR_PEERS)]
    simulations = [simulate(*key) for key in keys]
    tasks = [(simulation.screen, simulation.screen.wells[:0]) for simulation in simulations]
    tutorial, ours, rows = peers.Tutorial(tasks[0][0]), ours.set_index(["case", "screen"]).sort_index(), []
    for key, simulation, task, (by_lme4, _) in zip(keys, simulations, tasks, peers.lme4(tasks), strict=True):
        screen, truth = simulation.screen, simulation.truth.to_numpy()
        draws, _ = tutorial.fit(*task)
        lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
        estimates = {name: rule(screen) for name, rule in peers.RULES.items()}
        estimates |= {"lme4": by_lme4, "tutorial": draws.mean(axis=0)}
        estimates["ours"] = ours.loc[key].set_index("candidate")["effect"][screen.candidates].to_numpy()
        for method, effect in estimates.items():
            found = len(np.intersect1d(np.argsort(-effect)[:TOP], np.argsort(-truth)[:TOP])) / TOP
            covered = ((lower < truth) & (truth < upper)).mean() if method == "tutorial" else np.nan
            rows.append(
                (key[0], method, ((effect - truth) ** 2).mean(), (effect - truth).var(), found, covered)
            )
    scores = pd.DataFrame(rows, columns=["case", "method", "squared", "centred", "found", "covered"])
    means = {name: scores.pivot_table(name, "case", "method", sort=False) for name in scores.columns[2:]}
    return np.sqrt(means["squared"]), np.sqrt(means["centred"]), means["found"], means["covered"]["tutorial"]
