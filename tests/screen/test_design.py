import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import screening as sc
from screening.screen.screen import SHARED_LIBRARY


def screen_of(values, **settings):
    return sc.read(pd.DataFrame({"candidate": np.arange(len(values)) // 2, "value": values}), **settings)


@pytest.mark.parametrize(
    ("layout", "terms"),
    [
        ({}, "batch run library candidate candidate:batch"),
        (dict(batches=1), "run candidate"),
        (dict(replicates=1), "batch library candidate"),
        (dict(crossovers=0), "batch run library candidate"),
        (dict(plate=48), "batch run library candidate candidate:batch"),
        (dict(plate=48, shuffle=True), "batch run library candidate candidate:batch position"),
        (dict(candidates=430, batches=10, plate=48), "batch run library candidate candidate:batch position"),
    ],
)
def test_the_layout_decides_the_terms(layout, terms):
    design = sc.simulate(**layout).screen.design
    assert design.terms == tuple(terms.split())
    assert len(design.terms) + len(design.dropped) == 6


@given(st.integers(0, 999), st.floats(0, 0.6), st.integers(1, 2), st.integers(0, 2))
def test_noise_degrees_of_freedom_are_those_of_least_squares(seed, missing, replicates, crossovers):
    screen = sc.simulate(20, replicates=replicates, crossovers=crossovers, missing=missing, seed=seed).screen
    index = screen.index
    group = index.cell if "candidate:batch" in screen.design.terms else index.label
    matrix = np.hstack([np.eye(group.max() + 1)[group], np.eye(index.n_runs)[index.run]])
    assert screen.design.noise_df == len(matrix) - np.linalg.matrix_rank(matrix)


def test_second_plate_of_rbs_is_unlinked(real_screen):
    assert real_screen("rbs.csv").unlinked_batches == ["Second_Plate"]


def test_a_retested_candidate_stays_in_its_library():
    table = sc.simulate().table
    again = table[table["Protein"].isin(["Control", "Protein_1", "Protein_90"])]
    retest = again.drop_duplicates(["Protein", "Replicate"]).assign(Experiment="Retest")
    screen = sc.read(pd.concat([table, retest]), control="Control")
    library = pd.Series(screen.libraries[screen.index.library], screen.candidates)
    assert library[["Protein_1", "Protein_90", "Crossover_1"]].tolist() == ["Exp_1", "Exp_3", SHARED_LIBRARY]


def test_a_rare_negative_is_censored_and_common_ones_make_the_scale_linear():
    rare = screen_of([-1.0, 0.0, *range(2, 40)])
    assert rare.scale == "log"
    assert rare.wells.query("censored == -1")["y"].tolist() == [np.log(2)] * 2
    assert screen_of(np.arange(-10.0, 30)).scale == "linear"
    assert screen_of(np.arange(1.0, 30), scale="linear").scale == "linear"


def test_a_mistyped_control_gets_a_suggestion():
    with pytest.raises(sc.ScreenError, match=r"'contrl' has no reading\. Did you mean 'Control'"):
        sc.read(sc.simulate().table, control="contrl")
