import csv
import io
from itertools import zip_longest

import pandas as pd
import pytest


def _text(delimiter, encoding="utf-8", end="\n", comma=False):
    def write(path, rows):
        text = io.StringIO()
        cells = [[str(c).replace(".", ",") if comma and isinstance(c, float) else c for c in r] for r in rows]
        csv.writer(text, delimiter=delimiter, lineterminator=end).writerows(cells)
        path.write_bytes(text.getvalue().encode(encoding))

    return write


def _xlsx(path, rows):
    save_workbook(path, {"Sheet1": rows})


def save_workbook(path, sheets):
    import xlsxwriter

    options = {"strings_to_formulas": False, "default_date_format": "d-mmm"}
    with xlsxwriter.Workbook(path, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def _xls(path, rows):
    import xlwt

    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet1")
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell)
    book.save(str(path))


def _ods(path, rows):
    pd.DataFrame(zip_longest(*rows), dtype=object).T.to_excel(path, engine="odf", header=False, index=False)


FORMS = {
    "plain.csv": _text(","),
    "excel.csv": _text(",", "utf-8-sig", "\r\n"),
    "old-mac.csv": _text(",", end="\r"),
    "german.csv": _text(";", "cp1252", "\r\n", comma=True),
    "quoted-commas.csv": _text(",", comma=True),
    "tabs.tsv": _text("\t"),
    "unicode.txt": _text("\t", "utf-16", "\r\n", comma=True),
    "text-named.xls": _text("\t"),
    "book.xlsx": _xlsx,
    "xlsx-named.xls": _xlsx,
    "book.xls": _xls,
    "book.ods": _ods,
}


@pytest.fixture(scope="session", params=FORMS)
def saved(request, tmp_path_factory):
    """Saves rows in each of the forms that labs use."""
    path = tmp_path_factory.mktemp("form") / request.param

    def save(rows):
        FORMS[request.param](path, rows)
        return path

    return save


@pytest.fixture
def file(tmp_path):
    """Saves text under a name."""

    def save(text, name="a.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    return lambda sheets, name="a.xlsx": save_workbook(tmp_path / name, sheets)


@pytest.fixture(scope="session")
def load():
    from screening.reading.load import load_readings
    from screening.screen.read import settings_for

    def read(source, **settings):
        frame = source if isinstance(source, pd.DataFrame) else None
        return load_readings(settings_for(source, **settings), frame)

    return read
