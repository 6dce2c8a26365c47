import datetime

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from screening.errors import ScreenError
from screening.reading.tables import read_table

CLEAN = "Protein,Experiment,Fluorescence\nWT,1,10.5\na,1,20\nWT,2,1200.25\na,2,40\n"
EXPECTED = [["WT", "1", 10.5], ["a", "1", 20.0], ["WT", "2", 1200.25], ["a", "2", 40.0]]
LABELS = ["001", "NA", "1e3", "nan", "TRUE", "a<b>*#$_|", "x, y", "p;q", '5" tip', "Müller µ", "=A1", "1.50"]


def triples(readings):
    return readings.wells[["candidate", "batch", "value"]].to_numpy().tolist()


@settings(max_examples=12)
@given(
    rows=st.lists(
        st.tuples(st.sampled_from(LABELS), st.integers(1, 3), st.integers(-(10**7), 10**7)),
        min_size=1,
        max_size=9,
    ),
    above=st.sampled_from([[], [["My screen"], []], [["User", "Ann"], ["Date", "today"]]]),
    indent=st.integers(0, 2),
    gap=st.booleans(),
)
def test_a_table_survives_every_form(saved, load, rows, above, indent, gap):
    rows = [[label, batch, hundredths / 100] for label, batch, hundredths in rows]
    table = [["PROTEIN ", "Experiment", "fluorescence"], *[[]] * gap, *rows]
    readings = load(saved(above + [[""] * indent + row for row in table]))
    assert triples(readings) == [[label, str(batch), value] for label, batch, value in rows]
    assert readings.wells["line"].iloc[0] == len(above) + gap + 2


def test_parquet_and_frames_keep_labels_and_values(tmp_path, load):
    frame = pd.DataFrame({"Protein": LABELS, "Plate": 1.0, "Value": [1.234] + [0.1] * (len(LABELS) - 1)})
    frame.set_index("Protein").to_parquet(tmp_path / "a.parquet")
    before = frame.copy()
    for source in (
        frame,
        frame.astype({"Protein": "category"}),
        frame.set_index("Protein"),
        tmp_path / "a.parquet",
    ):
        assert triples(load(source)) == [
            [label, "1", value] for label, value in zip(LABELS, frame["Value"], strict=True)
        ]
    pd.testing.assert_frame_equal(frame, before)


def test_a_frame_with_gaps_in_whole_number_labels(load):
    readings = load(pd.DataFrame({"Clone": [1, None, 2], "Value": [1, 2, "OVER"]}))
    assert readings.wells[["candidate", "value", "censored"]].to_numpy().tolist() == [
        ["1", 1, 0],
        ["2", 2, 1],
    ]


@pytest.mark.parametrize(
    "text",
    [
        "sep=,\n" + CLEAN,
        "Design,,Result\n" + CLEAN,
        CLEAN.replace("ce\n", "ce\n,,RFU\n"),
        CLEAN + "Total,,1270.75\nSD,,3\n",
        CLEAN.replace("WT,2", "Protein,Experiment,Fluorescence\nWT,2"),
        CLEAN.replace(",", ", ").replace("\n", ",\n") + ",,,\n",
        CLEAN.replace("1200.25", '"1,200.25"'),
        CLEAN.replace(",", ";").replace("10.5", "10,5").replace("1200.25", "1.200,25"),
        CLEAN.replace(",", "|"),
        CLEAN.replace("a,1", "\x1b[1ma\x1b[0m\0\xa0,1"),
    ],
)
def test_untidy_files_read_as_the_clean_one(file, load, text):
    assert triples(load(file(text))) == EXPECTED


def test_unnamed_wells_are_listed_whatever_they_read(file, load):
    readings = load(file("Name;Value\na;1,5\n;2,5\n;OVER\n;see notebook\n"))
    assert readings.left_out[["line", "reason"]].to_numpy().tolist() == [
        [3, "no candidate"],
        [4, "no candidate"],
    ]


def test_a_last_row_named_like_a_statistic_can_be_a_gene(file, load):
    assert load(file("Gene,Value\nMYC,1\nMAX,2\n")).wells["candidate"].tolist() == ["MYC", "MAX"]


def test_two_spellings_of_an_accent_are_one_label(file, load):
    assert load(file("Name,Value\n\xe9,1\ne\u0301,2\n")).wells["candidate"].tolist() == ["\xe9"] * 2


def test_other_code_pages_are_named(file, load):
    path = file("Name,Value\nБелок,1\n".encode("cp1251"))
    assert load(path, encoding="cp1251").wells["candidate"].tolist() == ["Белок"]
    assert "set encoding" in load(path).notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a.csv is empty"),
        ("\n,,\n", "a.csv is empty"),
        ("Protein,Value\n", "header and no rows"),
        (b"PK\x03\x04 cut short", "cannot be opened as a workbook"),
        (b"\xd0\xcf\x11\xe0 cut short", "cannot be opened as a workbook"),
        (b"PAR1 cut short", "cannot be opened as Parquet"),
        (b"\x89PNG\x81\x8d\x00", "is not a workbook"),
        (CLEAN.replace("20", "failed"), "a.csv, row 3: 'failed' in column 'Fluorescence' is not a number"),
        (CLEAN.replace("10.5", "10,5"), "row 2 has more cells"),
        (CLEAN.replace("a,1", '"a,1'), "row 3 is never closed"),
        (CLEAN.replace("WT,2", "wt,2"), "row 4: the candidate 'wt' is spelled 'WT' in a.csv, row 2"),
        (CLEAN.replace("a,1", "2-Sep,1"), "row 3: the candidate '2-Sep' is a date"),
        (CLEAN.replace("a,1", "a,"), "row 3: 'a' has no batch"),
        ("Protein,Value\na,\n", "no reading is left"),
        ("Protein,Well,Value\na,A1,1\nb,Q99,2\n", "row 3: 'Q99' is no well"),
        ("Protein,Well,Value\na,A1,1\nb,A2,2\nc,A3,4\nd,A4,4\na,A01,1\n", "row 6 .* already read"),
    ],
)
def test_faults_name_their_place(file, load, text, message):
    with pytest.raises(ScreenError, match=message):
        load(file(text))


def test_a_missing_file_gets_a_suggestion(file, load):
    with pytest.raises(ScreenError, match=r"Did you mean 'screen\.csv'"):
        load(file(CLEAN, "screen.csv").with_name("scren.csv"))


def test_lookalike_labels_can_be_merged_or_kept(file, load):
    path = file(CLEAN + "wt,2,5\n")
    assert set(load(path, labels="merge").wells["candidate"]) == {"WT", "a"}
    assert set(load(path, labels="keep").wells["candidate"]) == {"WT", "wt", "a"}


def test_workbook_cells_that_were_mangled(workbook, load):
    with pytest.raises(ScreenError, match="row 3: the candidate '2024-09-02' is a date"):
        load(workbook({"S": [["Gene", "Value"], ["MYC", 1], [datetime.date(2024, 9, 2), 2]]}))
    with pytest.raises(ScreenError, match="Store the whole column as numbers"):
        load(workbook({"S": [["Gene", "Value"], ["a", "802,3"], ["b", "1.007"]]}))


def test_a_merged_cell_names_all_its_rows(tmp_path, load):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:C1", "Title")
        sheet.write_row("A2", ["Plate", "Protein", "Value"])
        sheet.merge_range("A3:A4", "P1")
        sheet.write_column("B3", ["a", "b"])
        sheet.write_column("C3", [1, 2])
    assert triples(load(tmp_path / "a.xlsx")) == [["a", "P1", 1], ["b", "P1", 2]]


def test_read_table_indexes_by_row_and_names_every_column(file, workbook):
    table = read_table(file("Estimates\n\n,x,x,\ng1,1,2,\n\ng2,NA,4,\n"))
    assert table.to_dict("index") == {
        4: {"(column 1)": "g1", "x 1": "1", "x 2": "2"},
        6: {"(column 1)": "g2", "x 1": "NA", "x 2": "4"},
    }
    path = workbook({"One": [["a", "b"], [1, 2]], "Two": [["a", "b"], [3, 4.5]]})
    assert read_table(path, "two").to_numpy().tolist() == [["3", "4.5"]]
    with pytest.raises(ScreenError, match="One, Two"):
        read_table(path)
