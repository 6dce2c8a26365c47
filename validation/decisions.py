"""Known truth: whether the pick list keeps its promise, and what a planned retest finds."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import screening as sc
from screening.planning.plates import Plates
from screening.simulation.process import Process

TOP = 10
PICK_SCREENS = 100
RETEST_SCREENS = 200
INERT, DEAD = "mostly dead or unchanged", "plain, a fifth dead"
PICK_CASES = {
    "all null": dict(candidate_sd=0),
    "all null, preparation effects": dict(candidate_sd=0, preparation_sd=0.05),
    "all null, bad wells": dict(candidate_sd=0, bad_wells=0.02),
    "a few hits among nulls": dict(candidate_sd=0, hits=0.08, hit_size=0.2),
    INERT: dict(candidate_sd=0),
    "plain": {},
    "noisy": dict(noise_sd=0.2),
    "preparation effects": dict(preparation_sd=0.1),
    DEAD: {},
}
RULES = {"10% tolerated": {}, "margin of 20%": dict(margin=0.2), f"budget of {TOP}": dict(budget=TOP)}
# The replicates of the first round, and its process.
RETEST_CASES = {
    "one well each": (1, dict(noise_sd=0.1)),
    "noisy": (2, dict(noise_sd=0.2)),
    "preparation effects": (2, dict(noise_sd=0.1, preparation_sd=0.1)),
}
OURS = "our retest"


def dead_or_unchanged(count, rng):
    """A library of mutants: 60% are worse than the control, 32% equal it exactly and 8% are better."""
    return rng.choice([-0.5, 0, 0.25], count, p=[0.6, 0.32, 0.08]) * rng.exponential(size=count)


def a_fifth_dead(count, rng):
    return np.log(0.02) * (rng.random(count) < 0.2)


CHANGES = {INERT: dead_or_unchanged, DEAD: a_fifth_dead}


def pick_once(case, number):
    seed = 100_000 + 1000 * list(PICK_CASES).index(case) + number
    simulation = sc.simulate(seed=seed, **PICK_CASES[case])
    screen, truth = simulation.screen, simulation.truth
    if case in CHANGES:
        change = pd.Series(CHANGES[case](len(truth), np.random.default_rng([seed, 1])), truth.index)
        value = screen.wells["value"] * np.exp(screen.wells["candidate"].map(change).fillna(0))
        screen, truth = screen.with_wells(screen.wells.assign(value=value)), truth + change
    fit, rows = sc.fit(screen), []
    for rule, settings in RULES.items():
        picks = sc.pick(fit, **settings)
        true = truth > picks.settings.threshold("log")
        false, count = (~true[picks.advance]).sum(), len(picks.advance)
        rows.append(
            {
                "case": case,
                "rule": rule,
                "truly better": true.sum(),
                "advanced": count,
                "false, stated": picks.expected_false,
                "false, realised": false,
                "share, realised": false / max(count, 1),
            }
        )
    return rows


def false_picks(screens=PICK_SCREENS):
    """Means over screens. A screen without picks has a share of zero, as in a false discovery rate."""
    results = Parallel(-1)(delayed(pick_once)(case, n) for case in PICK_CASES for n in range(screens))
    groups = pd.DataFrame([row for rows in results for row in rows]).groupby(["case", "rule"], sort=False)
    return groups.mean().assign(error=groups["share, realised"].sem())


def measured_again(screen, layout, truth, process, rng):
    """The screen with a new reading for each well of `layout`, in fresh batches and preparations."""

    def shift(spread, *columns):
        group = layout.groupby(list(columns)).ngroup().to_numpy()
        return rng.normal(0, spread, group.max() + 1)[group]

    y = layout["candidate"].map(truth).fillna(0) + rng.normal(0, process.noise_sd, len(layout))
    y += shift(process.batch_sd, "batch") + shift(process.run_sd, "batch", "replicate")
    y += shift(process.preparation_sd, "batch", "candidate")
    wells = layout.assign(
        value=1000 * np.exp(y), censored=0, file="retest", line=0, well="", row=-1, column=-1
    )
    return screen.with_wells(pd.concat([screen.wells, wells], join="inner", ignore_index=True))


def retest_once(case, number):
    seed = 200_000 + 1000 * list(RETEST_CASES).index(case) + number
    replicates, sizes = RETEST_CASES[case]
    simulation = sc.simulate(replicates=replicates, seed=seed, **sizes)
    screen, truth = simulation.screen, simulation.truth
    fit, wells = sc.fit(screen), len(screen.wells) // 2
    plan = sc.plan(fit, wells, top=TOP)

    # The rival retest has the same batches, controls and bridges, and deals the rest evenly to the leaders.
    plates = Plates.of(screen, wells, plan.batches, None, plan.contested)
    leaders = np.argsort(-fit.effects.mean(("chain", "draw")).to_numpy())[: 2 * TOP]
    evenly = np.bincount(np.resize(leaders, plates.room), minlength=len(truth))
    libraries = pd.Series(screen.libraries[screen.index.library], screen.candidates)
    whole = screen.wells.assign(library=screen.wells["candidate"].map(libraries).fillna(""))
    repeats = [whole.assign(batch=whole["batch"] + f" again {n}") for n in (1, 2)]
    layouts = {
        OURS: plan.layout(),
        f"retest of the {2 * TOP} leaders": plates.lay_out(screen, evenly, seed),
        "the whole round twice": repeats[0],
        "the whole round three times": pd.concat(repeats, ignore_index=True),
    }
    fits = {"one round": fit} | {
        name: sc.fit(
            measured_again(screen, layout, truth, Process(**sizes), np.random.default_rng([seed, n]))
        )
        for n, (name, layout) in enumerate(layouts.items(), 1)
    }
    forecast, rows = {"one round": plan.found_now, OURS: plan.found_after}, []
    for name, one in fits.items():
        chosen = one.effects.mean(("chain", "draw")).to_series().nlargest(TOP).index
        found = chosen.isin(truth.nlargest(TOP).index).sum()
        rows.append((case, number, name, len(one.screen.wells), found, forecast.get(name, np.nan)))
    return rows


def retests(screens=RETEST_SCREENS):
    """How many of the true top ten lead at the end, and the paired difference from our retest."""
    results = Parallel(-1)(delayed(retest_once)(case, n) for case in RETEST_CASES for n in range(screens))
    columns = ["case", "screen", "strategy", "wells", "found", "forecast"]
    table = pd.DataFrame([row for rows in results for row in rows], columns=columns)
    ours = table["found"].where(table["strategy"] == OURS).groupby([table["case"], table["screen"]])
    table["less ours"] = table["found"] - ours.transform("max")
    groups = table.drop(columns="screen").groupby(["case", "strategy"], sort=False)
    return groups.mean().assign(error=groups["less ours"].sem())


def run() -> dict[str, pd.DataFrame]:
    return {"False picks": false_picks(), f"Finding the true top {TOP}": retests()}
