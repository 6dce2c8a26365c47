import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest

from screening.report import export
from screening.report.export import write_csv, write_workbook

RISKY = ["=1+1", "+IPTG", "-ctrl", "@SUM(A1)", " =A1", "\t=A1", "-1+A1"]
PLAIN = ["WT", "001", "-5", "-1.5e-3", "-", "+/-", 'a,"b"\nc', "µ簇", "x;=1", "http://a.b", "{=A1}"]
FRAME = pd.DataFrame(
    {"effect": -np.arange(len(RISKY + PLAIN)) / 3, "=wells": 2, "hit": True},
    pd.Index(RISKY + PLAIN, name="candidate"),
)


def test_no_label_is_a_formula_in_csv(tmp_path):
    write_csv(FRAME, tmp_path / "new" / "a.csv")
    with (tmp_path / "new" / "a.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["\ufeffcandidate", "effect", "'=wells", "hit"]
    assert [row[0] for row in rows] == [f"'{label}" for label in RISKY] + PLAIN
    assert [float(row[1]) for row in rows] == FRAME["effect"].tolist()


def test_plain_csv_reads_back(tmp_path):
    frame = pd.DataFrame({"a": ["x", None], "b": [np.nan, 0.1], "c": [True, False], "d": [np.inf, 1]})
    write_csv(frame.astype({"a": "category"}), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"a,b,c,d\n")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv"), frame)


def test_the_workbook_keeps_labels_as_text(tmp_path):
    gaps = pd.DataFrame({"x": [np.nan, np.inf, -np.inf], "long": ["a" * 40_000, None, "b"]})
    write_workbook({"candidates": FRAME, "a/b": gaps, "A:B": FRAME[:0]}, tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert book.sheetnames == ["candidates", "a b", "A B 2"]
    assert [cell.value for cell in book["candidates"]["A"]] == ["candidate", *RISKY, *PLAIN]
    assert [cell.value for cell in book["candidates"]["B"][1:]] == pytest.approx(FRAME["effect"].tolist())
    assert {cell.data_type for row in book["candidates"] for cell in row} == {"s", "n", "b"}
    assert [cell.value for cell in book["a b"]["A"]] == ["x", None, "inf", "-inf"]


def test_rows_past_one_sheet_continue(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "SHEET_ROWS", 10)
    write_workbook({"wells": FRAME}, tmp_path / "a.xlsx")
    assert [sheet.max_row for sheet in openpyxl.load_workbook(tmp_path / "a.xlsx")] == [11, len(FRAME) - 9]


def test_a_failed_write_leaves_the_last_file_whole(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), export.replacing(path) as scratch:
        scratch.write_text("ne")
        raise OSError("disk full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
