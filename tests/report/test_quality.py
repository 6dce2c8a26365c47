"""The quality chapter shows every check, and puts each well where it was."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

import screening as sc
from screening.analysis import quality
from screening.report.chapters.quality import exports, plates, verdicts
from screening.report.page.figures import Picture

ROOT = Path(__file__).parents[2]
PAGE = "chapters/quality.qmd"


def turned_screen():
    """Three replicates in one layout, of which one plate went in backwards."""
    screen = sc.simulate(180, batches=2, replicates=3, crossovers=4, control_wells=2, plate=96, seed=1).screen
    wells = screen.wells.copy()
    run = wells[screen.index.run == 4].sort_values(["row", "column"])
    wells.loc[run.index, "value"] = run["value"].to_numpy()[::-1]
    return screen.with_wells(wells)


def test_every_check_is_on_the_page(page_on):
    text = page_on("shipped", PAGE).computed.lower()
    names = [check.name for check in sc.check(sc.read(ROOT / "data" / "screen.yml"))]
    assert {name for section in verdicts.SECTIONS.values() for name in section} >= set(names)
    for name in *names, "Convergence", "Share of biology", "Predictive check", "Position in the model":
        assert f"{name.lower()}: pass" in text or f"skipped: {name.lower()}" in text


def test_a_screen_without_replicates_fails(page_on):
    assert "1 check failed" in page_on("no replication", PAGE).computed


def test_maps_hold_each_well_and_open_on_the_turned_plate():
    screen = turned_screen()
    checks, index = sc.check(screen), screen.index
    maps = quality.plate_maps(screen, checks)
    assert maps.flagged.tolist() == [False] * 4 + [True, False]
    assert maps.suspects[0] == 4
    np.testing.assert_array_equal(maps.readings[index.run, index.row, index.column], checks.wells["relative"])
    assert "framed runs: Exp_2 Rep_2" in next(plates.heat_maps(screen, checks)).alt


def test_a_flagged_plate_is_kept_when_plates_are_too_many(monkeypatch):
    monkeypatch.setattr(quality, "MOST_PLATES", 4)
    screen = turned_screen()
    checks = sc.check(screen)
    assert 4 in quality.plate_maps(screen, checks).runs
    assert "The 4 most suspect of 6 runs" in next(plates.heat_maps(screen, checks)).caption


def test_stacked_plates_show_the_true_edge():
    screen = sc.simulate(1800, batches=20, plate=96, shuffle=True, edge_effect=0.3, seed=2).screen
    stacked = quality.plate_maps(screen, sc.check(screen)).stacked[0]
    assert stacked[[0, -1]].mean() - stacked[1:-1, 1:-1].mean() == pytest.approx(0.3, abs=0.04)


@pytest.mark.parametrize(("batches", "figures"), [(1, 1), (2, 1), (5, 2), (60, 3)])
def test_heat_maps_draw_at_any_number_of_plates(batches, figures):
    screen = sc.simulate(12 * batches, batches=batches, replicates=1, plate=24, seed=3).screen
    pictures = list(plates.heat_maps(screen, sc.check(screen)))
    assert len(pictures) == figures
    assert all(isinstance(picture, Picture) and "<image" in picture.svg() for picture in pictures)


def test_an_excluded_well_is_listed_with_its_reason():
    table = next(verdicts.left_out(sc.analyze(exports.FOLDER / "screen.yml")))
    assert "| a bubble raised its OD | 1 | Day 2, 1, C07 |" in table


def test_the_wheel_carries_the_example():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    folder = exports.FOLDER.relative_to(ROOT)
    needed = [ROOT / folder / "screen.yml", *sc.Settings.load(ROOT / folder / "screen.yml").files()]
    assert {file.relative_to(ROOT).as_posix() for file in needed} <= set(wheel["force-include"])
