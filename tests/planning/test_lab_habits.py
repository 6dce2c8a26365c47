"""Ways in which labs really measure, each of which once gave a wrong pick list."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import screening as sc
from screening.planning.reasons import DISAGREE
from screening.planning.sides import better_side

COLUMNS = ["candidate", "batch", "replicate", "value"]


def plates(levels, rng, count, controls, gain=0.3, background=0.0):
    """Duplicate plates that share out `levels`, each with six wells of every control. One is 1,000."""
    rows = []
    for plate, names in enumerate(np.array_split(levels.index, count)):
        level, own = pd.concat([levels[names], pd.Series(controls).repeat(6)]), rng.lognormal(0, gain)
        for replicate in range(2):
            value = own * level * rng.lognormal(0, 0.1, len(level)) + rng.normal(0, background, len(level))
            rows += [(name, plate, replicate, 1000 * one) for name, one in value.items()]
    return pd.DataFrame(rows, columns=COLUMNS)


def named(values):
    return pd.Series(values).rename("v{}".format)


@pytest.mark.parametrize("dead", [0.3, 0.7])
def test_a_blank_subtracted_library_with_many_dead_keeps_its_hits(dead):
    advanced, false = 0, []
    for rng in map(np.random.default_rng, range(1, 5)):
        living = np.exp(-rng.exponential(0.4, 160) * rng.integers(2, size=160))
        fold = named(np.where(np.arange(160) % 20 == 0, 2, living * (rng.random(160) > dead)))
        table = plates(fold, rng, 2, {"WT": 1.0, "Vector": 0.0}, background=0.03)
        fit = sc.fit(sc.read(table, control=["WT", "Vector"]))
        picks, hits = sc.pick(fit), fold.index[fold == 2]
        assert fit.screen.scale == "log" and not set(hits) & set(picks.drop)
        assert float(fit.effects.sel(candidate=hits).mean()) == pytest.approx(np.log(2), abs=0.12)
        advanced += set(hits) <= set(picks.advance)
        false.append((fold[picks.advance] <= 1).sum() / max(len(picks.advance), 1))
    # A tenth is promised, and the mean of four screens has an error of about 0.05.
    assert advanced >= 3 and np.mean(false) < 0.2


@pytest.mark.parametrize("exact_control", [False, True])
def test_a_viability_that_is_capped_makes_no_hits(exact_control):
    rng = np.random.default_rng(0)
    fold = named(np.where(np.arange(160) % 20 == 0, 0.4, 1))
    table = plates(fold, rng, 2, {"DMSO": 1.0}, gain=0).eval("value = value / 10")
    exact = (table["candidate"] == "DMSO") & exact_control
    table.loc[exact, "value"] = 100
    screen = sc.read(table.assign(value=table["value"].clip(upper=100)), control="DMSO", better="lower")
    assert screen.wells["censored"].sum() == (table["value"][~exact] >= 100).sum()
    assert set(sc.pick(sc.fit(screen)).advance) == set(fold.index[fold < 1])


@pytest.mark.parametrize("kind", ["score", "ratio to the best"])
def test_ties_that_are_no_limit_are_not_censored(kind):
    rng, names = np.random.default_rng(0), np.repeat([*"abcdefghij", "WT"], 8)
    value = (
        rng.choice([1, 2, 3, *[4] * 20], 88)
        if kind == "score"
        else np.where(names == "WT", 1, rng.random(88))
    )
    assert not sc.read(pd.DataFrame({"candidate": names, "value": value})).wells["censored"].any()


def test_hits_of_a_plate_whose_duplicate_failed_are_retested():
    rng = np.random.default_rng(0)
    fold = named(np.where(np.arange(240) % 20 == 0, 0.3, 1))
    table = plates(fold, rng, 3, {"DMSO": 1.0})
    failed = (table["batch"] == 0) & (table["replicate"] == 0)
    table.loc[failed, "value"] = 1000 * rng.lognormal(0, 0.1, failed.sum())
    fit = sc.fit(sc.read(table, control="DMSO", better="lower"))
    picks, lost = sc.pick(fit), fold.index[fold < 1][:4]
    assert set(picks.table().set_index("candidate")["reason"][lost]) == {DISAGREE} and len(picks.retest) < 8
    assert set(lost) <= set(sc.plan(fit, 96, top=5).table()["candidate"])


def cultures(seed, culture_sd, batches=1, replicates=3):
    """Three cultures of each strain, each read in three wells. No strain differs from WT."""
    rng = np.random.default_rng(seed)
    batch, replicate, strain, _ = np.indices((batches, replicates, 21, 3)).reshape(4, -1)
    y = rng.normal(0, culture_sd, (batches, replicates, 21))[batch, replicate, strain] + rng.normal(
        0, 0.05, len(batch)
    )
    name = np.where(strain == 0, "WT", (100 * batch + strain).astype(str))
    return pd.DataFrame(dict(zip(COLUMNS, (name, batch, replicate, np.exp(y)), strict=True)))


@pytest.mark.parametrize("batches", [1, 2])
def test_wells_of_one_culture_are_not_taken_for_independent(batches):
    screen = sc.read(cultures(0, 0.15, batches), control="WT")
    assert (len(screen.batches), len(screen.libraries)) == (3 * batches, batches)
    fit = sc.fit(screen)
    assert fit.variance_table().set_index("source")["scale"]["candidate:batch"] == pytest.approx(
        0.15, rel=0.2
    )
    assert not sc.pick(fit).advance


def test_runs_stay_runs_where_cultures_do_not_differ():
    assert sum(len(sc.read(cultures(seed, 0)).batches) > 1 for seed in range(40)) <= 5


def test_a_day_beside_a_plate_gets_a_note():
    table = plates(named(np.ones(20)), np.random.default_rng(0), 2, {"WT": 1.0})
    screen = sc.read(table.rename(columns={"batch": "Plate", "replicate": "Day"}))
    assert "name 'Day' with the replicate setting" in " ".join(screen.notes)


def test_the_better_side_matches_bayes_rule_in_a_lopsided_library():
    rng = np.random.default_rng(0)
    z = rng.normal(rng.exponential(5, 20_000) * np.where(rng.random(20_000) < 0.05, 1, -1))
    # An exponential effect plus a normal error has a closed form.
    gain, loss = (np.exp(-side * z / 5) * norm.cdf(side * z - 1 / 5) for side in (1, -1))
    assert np.abs(better_side(z) - 0.05 * gain / (0.05 * gain + 0.95 * loss))[z > 0].mean() < 0.05


def test_a_percentage_with_even_noise_stays_linear():
    rng = np.random.default_rng(0)
    names = np.tile([*map(str, range(90)), *["Drug"] * 8], 2)
    value = rng.normal(100 * (names == "Drug"), 7)
    assert sc.read(pd.DataFrame({"candidate": names, "value": value}), control="Drug").scale == "linear"


def test_a_weak_control_is_still_seen_once_runs_are_batches():
    wells = cultures(0, 0.06, batches=3, replicates=2)
    weak = (wells["candidate"] == "WT") & (wells["batch"] == 1)
    screen = sc.read(wells.assign(value=wells["value"] * np.where(weak, 0.5, 1)), control="WT")
    lead = sc.check(screen)["Batches that rest on the control"].evidence["lead"]
    assert lead.tolist() == pytest.approx([0, 0, 0.7, 0.7, 0, 0], abs=0.15)
    assert not sc.pick(sc.fit(screen)).advance


def test_a_retest_leaves_cultures_as_batches():
    first = cultures(0, 0.15)
    retest = first[first["replicate"] == 0].head(24).assign(batch="Retest").eval("value = 1.1 * value")
    screen = sc.read(pd.concat([first, retest]), control="WT")
    assert screen.batches.tolist() == ["0 run 0", "0 run 1", "0 run 2", "Retest"]
