"""Plan, pipette, read: the second round must join the first and leave it as it was."""

import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

import screening as sc
from screening.cli.main import app
from screening.reading.wells import ROW_NAMES, name_wells

DATA = Path(__file__).parents[2] / "data"


def command(*arguments):
    return CliRunner().invoke(app, ["plan", *map(str, arguments)], catch_exceptions=False).output


def type_readings(folder, truth):
    rng, book = np.random.default_rng(0), openpyxl.load_workbook(folder / "readings.xlsx")
    for row in book.active.iter_rows(min_row=2):
        row[-1].value = 500 * np.exp(truth.get(row[3].value, 0) + rng.normal(0, 0.1))
    book.save(folder / "readings.xlsx")


def grid(title, cells):
    lines = [title, "," + ",".join(map(str, range(1, 13)))]
    lines += [
        ",".join([row, *(str(cells.get(f"{row}{n:02d}", "")) for n in range(1, 13))]) for row in ROW_NAMES[:8]
    ]
    return "\n".join(lines) + "\n\n"


def libraries(screen):
    return pd.Series(screen.index.library, screen.candidates)


def assert_joined(first, both, wells):
    new = both.wells["batch"].str.startswith("Retest") & ~both.wells["batch"].isin(first.batches)
    assert new.sum() == wells and not both.unlinked_batches and both.design.replicated
    assert np.sort(both.y[~new]) == pytest.approx(np.sort(first.y), rel=1e-12)
    assert both.wells["censored"].abs().sum() == first.wells["censored"].abs().sum()
    assert (both.controls, len(both.batches) - both.wells["batch"][new].nunique()) == (
        first.controls,
        len(first.batches),
    )
    assert libraries(both).equals(libraries(first))


def test_a_table_from_command_to_better_estimates(noisy, tmp_path):
    simulation, fit = noisy
    source, out = tmp_path / "screen.csv", tmp_path / "two"
    simulation.table.to_csv(source, index=False)
    assert "96 wells" in command(source, "--control", "Control", "--wells", 96, "--out", out)
    type_readings(out, simulation.truth)
    both = sc.analyze(out / "screen.yml")
    assert_joined(simulation.screen, both.screen, 96)
    retested = pd.read_csv(out / "plan.csv")["candidate"].tolist()

    def error(fit):
        return (fit.effects.mean(("chain", "draw")).to_series() - simulation.truth)[retested].std()

    assert error(both.fit) < 0.8 * error(fit)
    third = sc.plan(both.fit, 48)
    sc.write_plan(third, tmp_path / "three")
    type_readings(tmp_path / "three", simulation.truth)
    assert_joined(both.screen, sc.read(tmp_path / "three" / "screen.yml"), 48)


@pytest.mark.parametrize("shape", ["two columns", "wide", "limits"])
def test_any_table_joins_with_its_labels_intact(shape, tmp_path):
    names = ["+WT", "001", "=A1", "SEPT2", "蛋白质", "-x", "NA", "1e3"]
    values = np.random.default_rng(0).lognormal(0, 0.3, (2, 8)).round(3)
    table = {
        "two columns": {"Name": names, "Signal": values[0]},
        "wide": {"Name": names, "Rep1": values[0], "Rep2": values[1]},
        "limits": {"Name": names, "Signal": ["1.25", "<0.5", ">3", *map(str, values[0, 3:])]},
    }[shape]
    first = sc.read(pd.DataFrame(table), control="+WT")
    sc.write_plan(sc.plan(sc.fit(first) if first.design.replicated else first, 48, top=5), tmp_path)
    type_readings(tmp_path, {})
    assert_joined(first, sc.read(tmp_path / "screen.yml"), 48)


def test_whole_plates_of_raw_readings_can_be_pasted(tmp_path):
    table = sc.simulate(20, batches=2, plate=24, seed=1).table
    blanks = table.query("Protein == 'Control'").assign(Protein="Blank", Well="D06", Fluorescence=0)
    table = pd.concat([table, blanks]).eval("Fluorescence = Fluorescence + 200")
    first = sc.read(table, control="Control", blank="Blank")
    plan = sc.plan(sc.fit(first), 60, batches=1)
    sc.write_plan(plan, tmp_path)
    signal = plan.layout().set_index("well").eval("(role != 'blank') * (100 + 12 * row + column)")
    book = openpyxl.load_workbook(tmp_path / "readings.xlsx")
    for at, row in enumerate(book.active.iter_rows(min_row=2)):
        row[-1].value = 70 + signal.get(f"{ROW_NAMES[at // 12]}{at % 12 + 1:02d}", 0)
    book.save(tmp_path / "readings.xlsx")
    both = sc.read(tmp_path / "screen.yml")
    assert_joined(first, both, 57)
    read = both.wells.query("batch == 'Retest 1'").set_index("well")["value"]
    assert read.to_dict() == signal[signal > 0].to_dict()
    assert sc.check(both)["Wells left out"].verdict == "pass"


@pytest.mark.parametrize("empty_wells_read", [False, True])
def test_exports_join_with_blanks_division_and_exclusions(tmp_path, empty_wells_read):
    shutil.copytree(DATA / "plates", tmp_path / "lab" / "one")
    command(tmp_path / "lab" / "one" / "screen.yml", "--wells", 120, "--out", tmp_path / "lab" / "two")
    lab = (tmp_path / "lab").rename(tmp_path / "moved")
    layout, rng = pd.read_csv(lab / "two" / "map.csv"), np.random.default_rng(0)
    for plate, wells in layout.set_index("Well").groupby("Plate"):
        grown = (wells["Role"] != "blank") * rng.uniform(0.9, 1.1, len(wells))
        if empty_wells_read:
            grown = grown.reindex(name_wells(*np.indices((8, 12)).reshape(2, -1)), fill_value=0)
        export = grid("OD600", 0.04 + grown / 2) + grid(
            "GFP", 100 + 5000 * grown * rng.uniform(0.9, 1.1, len(grown))
        )
        (lab / "two" / f"{plate}.csv").write_text(export)
    both = sc.read(lab / "two" / "screen.yml")
    assert_joined(sc.read(lab / "one" / "screen.yml"), both, (layout["Role"] != "blank").sum())
    left_out = both.readings.left_out
    assert set(left_out["candidate"][left_out["batch"].str.startswith("Retest")]) == {"Blank"}
    assert "data lack" not in " ".join(both.notes)
    read = both.wells.query("batch == 'Retest 1' and replicate == '1'").set_index("well")["candidate"]
    drawn = sc.read_plates(lab / "two" / "grids.xlsx", "retest-1-1").set_index("well")["text"]
    assert read.to_dict() == drawn[drawn != "Blank"].to_dict()


@pytest.mark.parametrize("settings", [{}, {"batch": "none"}])
def test_plates_in_one_file_keep_their_libraries_when_most_are_retested(settings, tmp_path):
    table = sc.simulate(12, batches=2, replicates=1, crossovers=2, plate=96, seed=1).table.set_index("Well")
    for name, column in (("map", "Protein"), ("export", "Fluorescence")):
        grids = [grid(f"Plate {batch[-1]}", wells[column]) for batch, wells in table.groupby("Experiment")]
        (tmp_path / f"{name}.csv").write_text("".join(grids))
    first = sc.read(tmp_path / "export.csv", map=tmp_path / "map.csv", control="Control", **settings)
    plan = sc.plan(sc.fit(first), 190, top=7)
    assert len(plan.table()) > 8
    sc.write_plan(plan, tmp_path / "two")
    for plate, wells in plan.layout().set_index("well").groupby("plate"):
        readings = pd.Series(
            np.random.default_rng(int(plate[-3::2])).uniform(900, 1100, len(wells)), wells.index
        )
        (tmp_path / "two" / f"{plate}.csv").write_text(grid("Plate 1", readings))
    assert_joined(first, sc.read(tmp_path / "two" / "screen.yml"), plan.wells)


def test_a_plan_replaces_nothing(noisy, tmp_path):
    (tmp_path / "readings.xlsx").write_text("a day's work")
    with pytest.raises(sc.ScreenError, match="replaces nothing"):
        sc.write_plan(sc.plan(noisy[1], 48), tmp_path)
    with pytest.raises(sc.ScreenError, match="replaces nothing"):
        command("--candidates", 30, "--out", tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["a day's work"]


def test_the_command_compares_designs_without_data(tmp_path):
    said = command("--candidates", 60, "--preparation-sd", 0.2, "--out", tmp_path)
    assert "preparation 0.2" in said and "“replicates in different batches”" in said
    assert pd.read_csv(tmp_path / "designs.csv")["design"][0] == "baseline"
    with pytest.raises(sc.ScreenError, match="--candidates"):
        command()
