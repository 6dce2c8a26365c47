from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import screening as sc
from screening.errors import ScreenError

EXAMPLE = Path(__file__).parents[2] / "data" / "plates"
GRID, OTHER = ",1,2\nA,10,20\nB,30,40\n", ",1,2\nA,1,2\nB,3,4\n"
MAP = ",1,2\nA,WT,001\nB,NA,\n"


def view(readings, *columns):
    return readings.wells[list(columns)].to_numpy().tolist()


@pytest.mark.parametrize(
    "layout",
    [
        MAP,
        "Well,Strain\nb1,NA\nA01,WT\nA2,001\nB2,\n",
        "Row,Column,Name\nA,1,WT\nA,2,001\nB,1,NA\n",
        "Dose,1,2\nA,1,1\nB,1,1\n\nStrain" + MAP,
    ],
)
@pytest.mark.parametrize("export", [GRID, "Well,RFU\nA1,10\nA2,20\nB1,30\nB2,40\n"])
def test_a_map_names_the_wells(file, load, layout, export):
    readings = load(file(export), map=file(layout, "map.csv"))
    assert view(readings, "candidate", "well", "value") == [
        ["WT", "A01", 10],
        ["001", "A02", 20],
        ["NA", "B01", 30],
    ]
    assert readings.left_out[["well", "reason"]].to_numpy().tolist() == [["B02", "no candidate"]]
    assert [source.name for source in readings.sources] == ["a.csv", "map.csv"]


def test_a_maps_other_columns_travel_and_absent_wells_are_noted(file, load):
    readings = load(
        file(GRID), map=file("Well,Name,Library,Sequence\nA1,a,L1,MK\nA2,b,L2,MV\nC1,c,L2,\n", "m.csv")
    )
    assert view(readings, "library") == [["L1"], ["L2"]]
    assert readings.annotations["Sequence"].to_dict() == {"a": "MK", "b": "MV"}
    assert "Wells that m.csv names but the data lack: 1." in readings.notes


def test_an_export_without_a_map_is_told_what_to_do(file):
    for text in (GRID, "Protein" + GRID):
        with pytest.raises(ScreenError, match="Give a plate map"):
            sc.read(file(text))


@pytest.mark.parametrize(
    "layout",
    ["Plate,Well,Name\n2,A1,second\n1,A1,first\n", "Plate 2\n,1,2\nA,second,\n\nPlate 1\n,1,2\nA,first,\n"],
)
def test_each_plate_finds_its_part_of_the_map(file, workbook, load, layout):
    layout = file(layout, "map.csv")
    sheets = {"Plate 1": [["", 1, 2], ["A", 10, 20]], "Plate 2": [["", 1, 2], ["A", 1, 2]]}
    for source in (
        file(f"Plate:,Plate01\n{GRID}\nPlate:,Plate02\n{OTHER}"),
        workbook(sheets),
        # Readers call every file's only plate Plate 1.
        [
            file("Plate Number,Plate 1\n" + GRID, "plate1.csv"),
            file("Plate Number,Plate 1\n" + OTHER, "plate2.csv"),
        ],
        file("Plate,Well,Value\n1,A1,10\n2,A1,1\n"),
    ):
        readings = load(source, map=layout)
        assert view(readings, "candidate", "value") == [["first", 10], ["second", 1]]
        assert readings.wells["batch"].nunique() == 2


def test_one_entry_for_each_plate_of_a_file(file, load):
    path = file(f"Plate 1\n{GRID}\nPlate 2\n{OTHER}")
    plates = [{"file": path, "plate": n, "batch": "Mon", "replicate": f"r{n}"} for n in (1, 2)]
    readings = load([], plates=plates, map=file(MAP, "map.csv"))
    assert view(readings, "batch", "replicate", "value")[::3] == [["Mon", "r1", 10], ["Mon", "r2", 1]]


def test_reads_of_one_plate_in_two_files(file, load):
    plates = [
        {"file": file(text, name), "batch": "1", "replicate": "1"}
        for name, text in [("gfp.csv", GRID), ("od.csv", OTHER)]
    ]
    readings = load([], plates=plates, map=file(MAP, "map.csv"), read="gfp", divide_by="od")
    assert readings.wells["value"].tolist() == [10, 10, 10]


@pytest.mark.parametrize(
    ("export", "layout", "given", "message"),
    [
        (f"OD{GRID}GFP{OTHER}", MAP, {}, "has several reads.*'OD', 'GFP'"),
        (f"OD{GRID}GFP{OTHER}", MAP, {"read": "RFP"}, "has no read 'RFP'"),
        (f"OD{GRID}GFP{OTHER}", MAP, {"read": "1", "divide_by": "od"}, "two different reads"),
        (f"Plate 1 OD\n{GRID}Plate 2 GFP\n{OTHER}", MAP, {}, "on different plates"),
        (GRID, "Well,Name\nA1,a\nA01,b\n", {}, "row 3: well A01 already has another candidate"),
        (GRID, "Plate,Well,Name\nx,A1,a\ny,A1,b\n", {}, "has no plate for a.csv"),
        (GRID, "Name,Dose\na,1\n", {}, "nor a column of wells"),
        (GRID, MAP, {"batch": "Day"}, "have no column 'Day'"),
    ],
)
def test_doubt_about_plates(file, load, export, layout, given, message):
    with pytest.raises(ScreenError, match=message):
        load(file(export), map=file(layout, "map.csv"), **given)


def test_the_map_of_one_plate_does_not_name_another(file, load):
    export = file(f"Plate 1\n{GRID}\nPlate 2\n{OTHER}")
    with pytest.raises(ScreenError, match="has no plate for"):
        load(export, map=file("Plate,Well,Name\n1,A1,a\n", "map.csv"))
    assert len(load(export, map=file("Plate,Well,Name\nsource,A1,a\n", "map.csv")).wells) == 2


def test_the_same_export_twice(file, load):
    with pytest.raises(ScreenError, match="twice"):
        load([file(GRID)] * 2, map=file(MAP, "map.csv"))


def test_the_worked_example_recovers_its_truth():
    screen = sc.read(EXAMPLE / "screen.yml")
    wells = screen.wells
    assert screen.runs.size == 6
    assert (
        (wells["censored"] == 1).sum() == sum(f.read_text().count("OVRFLW") for f in EXAMPLE.glob("day*")) > 0
    )
    control = wells["y"].where(wells["candidate"] == "Control").groupby([wells["batch"], wells["replicate"]])
    effect = (wells["y"] - control.transform("mean")).groupby(wells["candidate"]).mean()
    truth = pd.read_csv(EXAMPLE / "truth.csv", index_col=0)["effect"]
    # Noise of 0.05 over two wells and preparations of 0.03 leave about 0.06; the truth spreads by 0.2.
    assert np.sqrt(np.mean((effect[truth.index] - truth) ** 2)) < 0.08


def test_gen5_exports_with_their_map(public_data):
    folder = public_data / "plates"
    exports = [folder / "gen5-four-reads.xlsx", folder / "gen5-overflow.xlsx"]
    screen = sc.read(
        exports, map=folder / "gen5-plate-map.csv", read="465", divide_by="600", control="ScBTX20_A"
    )
    wells = screen.wells.set_index(["batch", "well"]).loc["gen5-overflow"]
    assert wells.loc["B01", ["candidate", "value"]].tolist() == ["ScBTX20_A", 36282 / 1.5022]
    assert wells.loc["E01", ["candidate", "value", "censored"]].tolist() == ["ScBTX21_A", 40646 / 1.426, 1]
