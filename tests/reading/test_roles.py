import pandas as pd
import pytest

import screening as sc
from screening.errors import ScreenError


def table(*names):
    return pd.DataFrame([[1] * len(names), [2] * len(names)], columns=list(names))


@pytest.mark.parametrize(
    ("names", "given", "columns"),
    [
        (["Strain ID", "OD600", "Signal (RFU)"], {}, {"candidate": "Strain ID", "value": "Signal (RFU)"}),
        (
            ["x", "y", "Experiment"],
            {"candidate": "X", "value": "y"},
            {"candidate": "x", "value": "y", "batch": "Experiment"},
        ),
        (["Name", "Value", "Plate", "Group"], {"batch": "none"}, {"candidate": "Name", "value": "Value"}),
        (["Name", "Value", "Value SD", "Well"], {}, {"candidate": "Name", "value": "Value"}),
        (["Name", "Value", "Library"], {}, {"candidate": "Name", "value": "Value", "library": "Library"}),
        (
            ["Name", "Value", "Run", "Rep"],
            {},
            {"candidate": "Name", "value": "Value", "batch": "Run", "replicate": "Rep"},
        ),
    ],
)
def test_columns_that_say_what_they_are(load, names, given, columns):
    assert load(table(*names), **given).columns == columns


def test_the_choice_is_noted(load):
    readings = load(table("x", "Yield", "Day"), candidate="x")
    assert readings.notes == ("Columns chosen by their names: value 'Yield'; batch 'Day'.",)


@pytest.mark.parametrize(
    ("names", "given", "message"),
    [
        (["Name", "measurement", "normalized_measurement"], {}, "could be 'measurement' or 'normalized_"),
        (["Name", "Value", "Experiment", "Plate"], {}, r"join them as 'Experiment\+Plate'"),
        (["Name", "TIR"], {}, "The columns are: Name, TIR"),
        (["Protein concentration", "Value"], {}, "holds the candidate"),
        (["Name", "Value"], {"value": "Vlaue"}, "Did you mean 'Value'"),
        (["Name", "OD600", "OD700"], {}, "could be 'OD600' or 'OD700'"),
    ],
)
def test_doubtful_columns(load, names, given, message):
    with pytest.raises(ScreenError, match=message):
        load(table(*names), **given)


def test_joined_columns(file, load):
    readings = load(file("Name,Value,Day,Plate,Row,Column\na,1,1,2,b,7\n"), batch="Day+Plate")
    assert readings.wells.loc[0, ["batch", "well", "row", "column"]].tolist() == ["1 / 2", "B07", 1, 6]


@pytest.mark.parametrize(
    ("header", "given"),
    [
        ("Rep1,Rep2", {}),
        ("Replicate A,Replicate B", {}),
        ("1,2", {}),
        ("Signal_1,Signal_2", {}),
        ("Rep,Rep", {}),
        ("left,right", {"wide": ["left", "right"]}),
    ],
)
def test_wide_tables(file, load, header, given):
    readings = load(file(f"Protein,{header},Mean signal\nWT,1,2,1.5\nx,3,,3\n"), **given)
    assert readings.wells[["candidate", "value", "line"]].to_numpy().tolist() == [
        ["WT", 1, 2],
        ["x", 3, 3],
        ["WT", 2, 2],
    ]
    assert readings.wells["replicate"].nunique() == 2
    assert readings.left_out[["candidate", "reason"]].to_numpy().tolist() == [["x", "no reading"]]


def test_columns_that_describe_a_candidate_travel(file, load):
    readings = load(file("Name,Value,Sequence,Time\na,1,MKV,1\na,2,,2\nb,3,007,3\nc,3,,4\n"))
    assert readings.annotations.to_dict() == {"Sequence": {"a": "MKV", "b": "007", "c": ""}}


def test_a_mean_among_the_replicates_is_no_reading(file, load):
    readings = load(file("Name,Rep,Value\na,1,1\na,2,3\na,Mean,2\nb,1,5\n"))
    assert readings.wells["value"].tolist() == [1, 3, 5]


def test_public_screens(public_data, real_screen):
    nuclease = sc.read(public_data / "screens" / "nuclease.csv", control="O1757")
    assert nuclease.readings.columns == {"candidate": "strain", "value": "activity", "batch": "dataset"}
    assert len(nuclease.wells) == 762
    assert real_screen("rnai.csv").readings.left_out["reason"].value_counts().to_dict() == {
        "no candidate": 2602
    }
    assert real_screen("wheat.tsv").readings.left_out["reason"].tolist() == ["no reading"] * 9
