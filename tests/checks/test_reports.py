"""Whole reports: real screens, clean screens, odd screens and the command."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import screening as sc

ROLES = {"candidate": "Protein", "value": "Fluorescence", "batch": "Experiment", "replicate": "Replicate"}


def test_the_shifted_rbs_run_is_flagged_only_as_published(real_screen):
    published, mended = (sc.check(real_screen(name)) for name in ("rbs-as-published.csv", "rbs.csv"))
    assert {check.name for check in published.failures} == {"Shifted or rotated runs", "Replicate agreement"}
    assert all("First_Plate Rep3" in check.finding for check in published.failures)
    assert not mended.failures
    assert not any("First_Plate Rep3" in check.finding for check in mended)
    assert "Second_Plate" in mended["Linked batches"].finding


def test_rnai_shows_its_edge_and_its_unnamed_wells(real_screen):
    checks = sc.check(real_screen("rnai.csv"))
    assert checks["Edge effect"].verdict == checks["Wells left out"].verdict == "warn"
    assert 0.03 < checks["Edge effect"].evidence["effect"][1] < 0.1
    assert "No candidate is named for 2,602 wells" in checks["Wells left out"].finding


@pytest.mark.parametrize("name", ["biofilm.csv", "nuclease.csv", "wheat.tsv"])
def test_sound_real_screens_do_not_fail(real_screen, name):
    assert not sc.check(real_screen(name)).failures


def test_clean_screens_seldom_raise_an_alarm():
    script = runpy.run_path(str(Path(__file__).with_name("false_alarms.py")))
    raised = [
        script["alarms"](1000 * number + seed, **layout)
        for number, layout in enumerate(script["LAYOUTS"].values())
        for seed in range(14)
    ]
    assert np.mean([bool(report) for report in raised]) < 0.05


@pytest.mark.parametrize("scale", ["log", "linear"])
@pytest.mark.parametrize("factor", [1e-8, 1e8])
def test_units_row_order_and_names_change_nothing(scale, factor):
    table = sc.simulate(plate=48, shuffle=True, replicates=3, bad_wells=0.01, edge_effect=0.1).table
    other = table.sample(frac=1, random_state=0).assign(Fluorescence=table["Fluorescence"] * factor)
    for column in "Protein", "Experiment", "Replicate":
        other[column] = other[column].str[::-1]
    first, second = (
        sc.check(sc.read(data, **ROLES, well="Well", control=control, scale=scale))
        for data, control in ((table, "Control"), (other, "lortnoC"))
    )
    assert first.warnings
    assert first.table()["verdict"].tolist() == second.table()["verdict"].tolist()
    assert np.sort(first.wells["z"]) == pytest.approx(np.sort(second.wells["z"]), abs=1e-4)
    assert first["Repeatability"].finding == second["Repeatability"].finding


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    wells=st.integers(3, 120),
    sizes=st.tuples(st.integers(3, 40), st.integers(1, 4), st.integers(1, 4), st.integers(1, 8)),
    levels=st.sampled_from([2, 5, 10**6]),
    lowest=st.sampled_from([-3, 0, 1]),
    controls=st.integers(0, 2),
    seed=st.integers(0, 1000),
)
def test_any_layout_gives_whole_sentences(wells, sizes, levels, lowest, controls, seed):
    rng = np.random.default_rng(seed)
    label, batch, run, row = (rng.integers(size, size=wells) for size in sizes)
    label[:3], value = [0, 1, 2], rng.integers(levels, size=wells) + lowest
    value[:2] = 1, 2
    well = [f"{'ABCDEFGH'[r]}{rng.integers(1, 13)}" for r in row]
    table = pd.DataFrame({"c": label, "b": batch, "r": run, "w": well, "v": value}).drop_duplicates(
        ["b", "r", "w"]
    )
    named = table["c"].astype(str).unique()
    if len(named) < 3 or table["v"].nunique() < 2 or table.groupby(["b", "r"])["c"].nunique().max() < 2:
        return
    screen = sc.read(
        table, candidate="c", value="v", batch="b", replicate="r", well="w", control=[*named[:controls]]
    )
    checks = sc.check(screen)
    assert len(checks.wells) == len(screen.wells)
    for check in checks:
        assert check.finding.endswith(".")
        assert not {"nan", "inf"} & set(
            check.finding.replace("%", " ").replace(".", " ").replace("-", " ").split()
        )
        assert bool(check.remedy) == (check.verdict in ("warn", "fail"))


@pytest.fixture
def hostile_table():
    table = sc.simulate(replicates=3).table
    table.loc[10, "Fluorescence"] *= 50
    return table.replace(table.loc[10, "Protein"], "<b>[red]:smile:x[/red]")


def test_labels_stay_text_in_html(hostile_table):
    html = sc.check(sc.read(hostile_table, **ROLES))._repr_html_()
    assert "&lt;b&gt;[red]" in html
    assert "<b>" not in html


def test_the_command_prints_plain_labels_writes_a_table_and_loads_no_sampler(hostile_table, tmp_path):
    hostile_table.to_csv(tmp_path / "screen.csv", index=False)
    flags = [word for role, column in ROLES.items() for word in (f"--{role}", column)]
    code = (
        "import atexit, sys; from screening.cli.main import main;"
        "atexit.register(lambda: print('loaded', {'numba', 'pymc', 'arviz'} & set(sys.modules))); main()"
    )
    command = [sys.executable, "-c", code, "check", "screen.csv", *flags, "--out", "results"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "<b>[red]:smile:x[/red]" in output
    assert "loaded set()" in output
    written = pd.read_csv(tmp_path / "results" / "checks.csv", index_col="check")
    assert written.loc["Outlying wells", "verdict"] == "warn"


def test_wells_left_out_on_purpose_are_listed_without_a_warning():
    table = sc.simulate(replicates=3).table
    exclude = [{"batch": "Exp_1", "replicate": "Rep_1", "reason": "dropped on the floor"}]
    chosen = sc.check(sc.read(table, **ROLES, exclude=exclude))["Wells left out"]
    assert (chosen.verdict, len(chosen.evidence)) == ("pass", 35)
    assert "dropped on the floor" in chosen.finding
    table.loc[:34, "Fluorescence"] = np.nan
    assert sc.check(sc.read(table, **ROLES))["Wells left out"].verdict == "warn"
