import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import screening as sc

DATA = Path(__file__).parents[2] / "data"


def test_the_default_is_the_tutorials_design():
    counts = sc.simulate().table.groupby("Protein").size()
    assert counts.value_counts().to_dict() == {2: 90, 6: 5}


def test_without_noise_the_control_ratio_is_the_truth():
    simulation = sc.simulate(noise_sd=0, hits=0.1, library_step=0.2)
    table = simulation.table.set_index(["Experiment", "Replicate"])
    ratio = np.log(
        table["Fluorescence"] / table.query("Protein == 'Control'")["Fluorescence"].reindex(table.index)
    )
    np.testing.assert_allclose(
        ratio.groupby(table["Protein"].to_numpy()).mean()[simulation.truth.index], simulation.truth
    )


def test_bad_wells_are_tenfold_and_missing_wells_are_gone():
    simulation = sc.simulate(
        3000, candidate_sd=0, batch_sd=0, run_sd=0, noise_sd=0, bad_wells=0.1, missing=0.2
    )
    value = simulation.screen.wells["value"]
    assert set(value[simulation.bad_wells].round()) == {100, 10_000}
    assert set(value[~simulation.bad_wells].round()) == {1000}
    assert len(value) == pytest.approx(0.8 * 6030, rel=0.03)


def test_a_mistyped_option_is_named():
    with pytest.raises(sc.ScreenError, match="Did you mean 'noise_sd'"):
        sc.simulate(noise=1)


def test_the_script_remakes_the_shipped_truth(tmp_path):
    runpy.run_path(shutil.copy(DATA / "make_screen.py", tmp_path))
    assert (tmp_path / "truth.csv").read_text() == (DATA / "truth.csv").read_text()
