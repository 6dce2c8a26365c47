"""A retest holds the leaders alone, and must not change what is said of the whole library."""

import numpy as np
import pandas as pd
import pytest

import screening as sc
from screening.analysis.study import process_like
from screening.models.rounds import in_a_retest

NOISE = 0.12


@pytest.fixture(scope="module")
def rounds():
    """The first round, and a function that gives both, with the retest's plate turned or not."""
    first = sc.simulate(160, batches=2, crossovers=0, control_wells=8, plate=96, hits=0.06, noise_sd=NOISE)
    layout = sc.plan(sc.fit(first.screen), 96, batches=1).layout()
    y = layout["candidate"].map(first.truth).fillna(0) + np.random.default_rng(0).normal(0, NOISE, 96)
    retest = layout[["candidate", "batch", "replicate", "well"]].assign(value=3000 * np.exp(y))

    def both(turned=False):
        readings = retest.assign(value=retest["value"].to_numpy()[:: -1 if turned else 1])
        return sc.read(pd.concat([first.screen.wells[retest.columns], readings]), control="Control")

    return first, both


def test_only_the_retest_counts_as_one(rounds):
    screen = rounds[1]()
    assert in_a_retest(screen).tolist() == (screen.wells["batch"] == "Retest 1").tolist()
    for layout in ({}, {"candidates": 1, "crossovers": 20}):
        assert not in_a_retest(sc.simulate(**layout).screen).any()
    table = sc.simulate(76, batches=1).table
    most = table[table["Protein"].isin(table["Protein"].unique()[:60])].assign(Experiment="Again")
    assert not in_a_retest(sc.read(pd.concat([table, most]))).any()


@pytest.mark.parametrize("turned", [False, True])
def test_findings_on_the_library_stay_as_they_were(rounds, turned):
    before, after = sc.check(rounds[0].screen), sc.check(rounds[1](turned))
    for name in ("Edge effect", "Row effect", "Column effect", "Repeatability"):
        assert after[name].finding == before[name].finding
    assert ("turned by 180 degrees" in after["Shifted or rotated runs"].finding) == turned


def test_screens_like_this_one_have_the_librarys_spread_and_layout(rounds):
    first, fit = rounds[0], sc.fit(rounds[1]())
    process = process_like(fit)
    assert process.candidate_sd == pytest.approx(first.truth.std(), rel=0.1)
    assert process.noise_sd == pytest.approx(NOISE, rel=0.15)
    designs = sc.compare_designs(fit, screens=2)
    assert (designs.wells, designs.table()["batches"][0]) == (len(first.screen.wells), 2)


def test_more_wells_leave_no_doubt_of_a_clear_hit(rounds):
    screen, truth = rounds[1](), rounds[0].truth
    contrasts = sc.contrasts(screen)
    assert contrasts.wells.max() > 10 and contrasts.df.min() > 6
    table = contrasts.table()
    assert truth.reset_index(drop=True).between(table["lower"], table["upper"]).mean() > 0.9
