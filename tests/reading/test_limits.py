import zipfile

import pandas as pd
import pytest
import xlsxwriter

from screening.errors import ScreenError
from screening.reading import limits
from screening.reading.tables import read_table


def test_there_is_room_for_two_million_wells():
    limits.require_size("a.csv", size=2_000_000 * 400, rows=2_000_001, columns=20)


def test_too_many_rows(file):
    with pytest.raises(ScreenError, match="limit of 5,000,000 rows"):
        read_table(file("a,1\n" * (limits.MAX_ROWS + 1)))


def test_one_very_wide_row(file):
    with pytest.raises(ScreenError, match="50,000,000 cells"):
        read_table(file("," * 100_000 + "x\n" + "a,1\n" * 1000))


def test_too_many_bytes(file):
    path = file("a,b\n")
    with path.open("ab") as sparse:
        sparse.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(ScreenError, match="1,000 MB"):
        read_table(path)


@pytest.mark.parametrize("filled", [True, False])
def test_a_cell_in_the_far_corner(tmp_path, filled):
    path = tmp_path / "a.xlsx"
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["Name", "a"])
        sheet.write("XFD1048576", "x" if filled else None, book.add_format({"bold": True}))
    if filled:
        with pytest.raises(ScreenError, match="1,048,576 rows by 16,384 columns"):
            read_table(path)
    else:
        assert read_table(path)["Name"].tolist() == ["a"]


def test_a_workbook_that_unpacks_past_the_limit(workbook, monkeypatch):
    path = workbook({"S": [[1]] * 5000})
    monkeypatch.setattr(limits, "MAX_BYTES", 2 * path.stat().st_size)
    with pytest.raises(ScreenError, match="unpacked"):
        read_table(path)


def test_one_long_text_in_many_cells(workbook):
    with pytest.raises(ScreenError, match="unpacked"):
        read_table(workbook({"S": [["x" * 32_000] * 40] * 1000}))


def test_parquet_that_unpacks_past_the_limit(tmp_path, monkeypatch):
    pd.DataFrame({"a": pd.Categorical(["x" * 1000] * 10_000)}).to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr(limits, "MAX_BYTES", 1_000_000)
    with pytest.raises(ScreenError, match="unpacked"):
        read_table(tmp_path / "a.parquet")


def test_an_ods_cell_repeated_over_the_whole_sheet(tmp_path):
    content = (
        '<table:table><table:table-row table:number-rows-repeated="1000000"><table:table-cell '
        'table:number-columns-repeated="1000" office:value="1"/></table:table-row></table:table>'
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("content.xml", content)
    with pytest.raises(ScreenError, match="1,000,000 rows by 1,000 columns"):
        read_table(tmp_path / "a.ods")
