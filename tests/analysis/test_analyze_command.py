import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import screening as sc
from screening.cli.main import main


@pytest.fixture
def analyze(tmp_path, monkeypatch):
    def run(table, *flags, name="screen.csv", out=tmp_path / "out"):
        table.to_csv(tmp_path / name, index=False)
        monkeypatch.setattr(
            sys, "argv", ["screening", "analyze", str(tmp_path / name), "--out", str(out), *flags]
        )
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or pd.read_csv(out / "candidates.csv", index_col="candidate")

    return run


@pytest.mark.parametrize(
    "layout",
    [
        {},
        dict(batches=1),
        dict(replicates=1),
        dict(control_wells=0),
        dict(candidates=2, batches=1, crossovers=0, replicates=4),
    ],
)
def test_small_and_thin_screens_get_true_tables(analyze, layout):
    simulation = sc.simulate(**layout)
    result = analyze(simulation.table, *(["--control", "Control"] if simulation.screen.controls else []))
    truth = simulation.truth[result.index]
    assert ((result["lower"] < truth) & (truth < result["upper"])).mean() > 0.85


def test_without_replication_there_is_an_order_and_no_probability(analyze):
    simulation = sc.simulate(replicates=1, crossovers=0, noise_sd=0)
    result = analyze(simulation.table, "--control", "Control", "--better", "lower")
    np.testing.assert_allclose(result["effect"], simulation.truth.sort_values(), atol=1e-6)
    assert result.filter(regex="^p_|^lower|^upper").isna().all(axis=None)


def test_what_cannot_be_ranked_is_refused(analyze):
    table = sc.simulate(10).table
    assert "every reading is 5" in analyze(table.assign(Fluorescence=5))
    assert "only candidate" in analyze(
        table.query("Protein in ['Control', 'Crossover_1']"), "--control", "Control"
    )
    copies = table.assign(Fluorescence=table.groupby("Protein")["Fluorescence"].transform("mean"))
    assert "Repeated wells do not differ" in analyze(copies)
    assert "cannot be told from its run" in analyze(table.assign(Replicate=table.index))
    dark = table.assign(Fluorescence=table["Fluorescence"].where(table["Protein"] != "Control", 0))
    assert "Every reading of the control" in analyze(dark, "--control", "Control")
    assert "Setting 'top' cannot be 'many'" in analyze(table, "--top", "many")


def test_a_failed_run_leaves_the_last_results(analyze, tmp_path):
    table = sc.simulate(10).table
    analyze(table)
    before = {file: file.read_bytes() for file in (tmp_path / "out").iterdir()}
    assert analyze(table, "--control", "absent").startswith("Error")
    assert {file: file.read_bytes() for file in (tmp_path / "out").iterdir()} == before


def test_an_input_is_never_overwritten(analyze, tmp_path):
    table = sc.simulate(10).table
    assert "is an input" in analyze(table, name="candidates.csv", out=tmp_path)
    assert pd.read_csv(tmp_path / "candidates.csv").columns.tolist() == table.columns.tolist()


@pytest.mark.parametrize("command", [["--help"], ["check", "screen.csv"]])
def test_help_and_check_import_no_sampler(tmp_path, command):
    sc.simulate(10).table.to_csv(tmp_path / "screen.csv", index=False)
    program = [sys.executable, "-X", "importtime", "-c", "from screening.cli.main import main; main()"]
    run = subprocess.run([*program, *command], cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numba", "pymc", "nutpie", "arviz_stats"}
