"""Several files and sheets, and the settings file that names them."""

import contextlib
from pathlib import Path

import pytest

from screening.errors import ScreenError
from screening.settings.settings import Settings

ONE, TWO = "Name,Value\na,1\nb,2\n", "Name,Value\na,3\nb,4\n"
ROWS = [["Name", "Value", "Note"], ["a", 1], ["b", 2]]


def test_files_with_one_base_name_stay_apart(file, load):
    readings = load([file(ONE, "mon/plate.csv"), file(TWO, "tue/plate.csv"), file(ONE + "c,1", "wed.csv")])
    assert readings.wells["batch"].unique().tolist() == ["mon/plate", "tue/plate", "wed"]
    assert [source.name for source in readings.sources] == ["mon/plate.csv", "tue/plate.csv", "wed.csv"]


def test_nothing_counts_twice(file, load):
    path = file(ONE)
    for again in (path, path.parent / ".." / path.parent.name / path.name, file(ONE, "copy.csv")):
        with pytest.raises(ScreenError, match="count twice"):
            load([path, again])


def test_two_files_that_both_say_plate_1(file, load):
    paths = [file(f"Name,Value,Plate\na,{n},1\nb,9,1\n", f"day{n}.csv") for n in (1, 2)]
    with pytest.raises(ScreenError, match=r"day2\.csv, row 2 repeats the batch"):
        load(paths)
    assert set(load(paths, batch="Plate+file").wells["batch"]) == {"1 / day1", "1 / day2"}
    assert set(load(paths, replicate="file").wells["replicate"]) == {"day1", "day2"}


def test_files_of_different_readouts_are_not_pooled(file, load):
    with pytest.raises(ScreenError, match=r"holds 'Value' and b\.csv holds 'OD'"):
        load([file(ONE), file(TWO.replace("Value", "OD"), "b.csv")])


def test_sheets_are_batches_and_notes_are_passed_over(workbook, load):
    path = workbook({"Notes": [["Ann made this"]], "Mon": ROWS, "Tue": ROWS, "Empty": []})
    readings = load(path)
    assert readings.wells["batch"].tolist() == ["Mon", "Mon", "Tue", "Tue"]
    assert "'Notes'" in " ".join(readings.notes)
    assert load(path, sheet="tue").wells["file"].tolist() == ["a.xlsx, sheet Tue"] * 2


@pytest.mark.parametrize(
    ("header", "message"),
    [(["Nmae", "Value", "Note"], "sheet Tue"), (["Name", "Mean value"], "'Mean value'")],
)
def test_a_sheet_that_is_nearly_data_stops_the_reading(workbook, load, header, message):
    with pytest.raises(ScreenError, match=message):
        load(workbook({"Mon": ROWS, "Tue": [header, *ROWS[1:]]}))


def test_settings_name_their_files_from_their_own_folder(file, tmp_path):
    for name in ("lab [1]/p2.csv", "lab [1]/p1.csv"):
        file(ONE, name)
    path = file(
        "data: p*.csv\nmap:\xa0m.csv\nplates:\n- {file: x.csv, map: n.csv, batch: 01}\n", "lab [1]/s.yml"
    )
    settings = Settings.load(path)
    assert settings.files() == [path.parent / f"{name}.csv" for name in ("p1", "p2", "x", "m", "n")]
    assert settings.plates[0].batch == "01"


def test_dumped_settings_load_back_anywhere(tmp_path):
    example = Settings.load(Path(__file__).parents[2] / "data" / "plates" / "screen.yml")
    settings = example.changed(data="here.csv", control=["NO", "001", "µ: #\xa0x"], r2_prior=(2, 3), top=4)
    settings.dump(tmp_path / "screen.yml")
    with contextlib.chdir(tmp_path):
        assert Settings.load(Path("screen.yml")) == settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("control: a\ncontrol: b\n", "'control' is set twice"),
        ("exclude:\n- well: A1\n", "exclude.reason"),
        ("exclude:\n- reason: all\n", "name a batch"),
        ("title: x\n", "No data file"),
    ],
)
def test_faulty_settings(file, load, text, message):
    with pytest.raises(ScreenError, match=message):
        load(file(text, "screen.yml"))
