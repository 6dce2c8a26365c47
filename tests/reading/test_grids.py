import csv

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import screening as sc
from screening.errors import ScreenError
from screening.reading.wells import PLATE_SHAPES, ROW_NAMES


def cells(plates):
    """Each well's value, or OVER, by plate, read, row and column."""
    value = plates["value"].astype(object).where(plates["censored"] == 0, "OVER")
    return dict(zip(plates[["plate", "read", "row", "column"]].itertuples(False, None), value, strict=True))


def laid_out(layout, plate, reads):
    """The rows of one plate's reads, as one kind of reader writes them."""
    height, width = len(reads["OD"]), len(reads["OD"][0])
    numbers, letters = list(range(1, width + 1)), ROW_NAMES[:height]
    rows = [["Plate Number", plate], ["Gain", 1, 2], []]
    if layout == "interleaved":
        rows.append(["", "", *numbers])
        for at, letter in enumerate(letters):
            rows += [["", letter * (name == "OD"), *grid[at], name] for name, grid in reads.items()]
    elif layout == "side by side":
        rows.append(["OD", *numbers, "", "GFP", *numbers])
        rows += [[name, *reads["OD"][at], "", name, *reads["GFP"][at]] for at, name in enumerate(letters)]
    else:
        for name, grid in reads.items():
            rows += [
                [name],
                ["<>", *numbers],
                *([letter, *row] for letter, row in zip(letters, grid, strict=True)),
            ]
    return [*rows, [], ["End Time:", "12:00"]]


@settings(max_examples=8)
@given(
    wells=st.sampled_from([6, 12, 24, 48, 96]),
    layout=st.sampled_from(["stacked", "interleaved", "side by side"]),
    seed=st.integers(0, 999),
)
def test_grids_survive_every_form(saved, wells, layout, seed):
    rng, rows, expected = np.random.default_rng(seed), [], {}
    for plate in ("P1", "P2"):
        # Small whole numbers look like column numbers, which is the hard case.
        values = (rng.integers(0, 13, (2, *PLATE_SHAPES[wells])) / rng.choice([1, 4])).astype(object)
        values[:, 1:, 1:][rng.random(values[:, 1:, 1:].shape) < 0.1] = "OVER"
        values[:, 1:, 1:][rng.random(values[:, 1:, 1:].shape) < 0.1] = ""
        rows += laid_out(layout, plate, dict(zip(("OD", "GFP"), values.tolist(), strict=True)))
        expected |= {(plate, ("OD", "GFP")[r], *at): v for (r, *at), v in np.ndenumerate(values) if v != ""}
    assert cells(sc.read_plates(saved(rows))) == expected


@pytest.mark.parametrize("wells", [384, 1536])
def test_large_plates(file, wells):
    values = np.arange(wells).reshape(PLATE_SHAPES[wells]).tolist()
    rows = laid_out("stacked", "P", {"OD": values})
    plates = sc.read_plates(file("\n".join(",".join(map(str, row)) for row in rows)))
    assert plates["value"].tolist() == list(range(wells))
    assert plates["well"].iloc[-1] == {384: "P24", 1536: "AF48"}[wells]


@pytest.mark.parametrize(
    ("text", "wells"),
    [
        ("<>,2,3\nB,5,6\nC,7,8\n", "B02 B03 C02 C03"),
        (",01,02,05\nA,5,,6\n\nb,7,,8\nMean,6,,7\n", "A01 A05 B01 B05"),
        (",,1,2\nA,,5,6\nB,,7,8\n", "A01 A02 B01 B02"),
        (",A,B\n1,5,6\n2,7,8\n", "A01 B01 A02 B02"),
        (",1,2,3\n1,5,6,\n2,7,8,\n", "A01 A02 B01 B02"),
        ("Temperature,1,2,3,4\n25.1,5,6,,\n,,,,\n,7,8,,\n", "A01 A02 C01 C02"),
    ],
)
def test_parts_of_plates_and_other_shapes(file, text, wells):
    plates = sc.read_plates(file(text)).sort_values("value")
    assert plates["value"].tolist() == [5, 6, 7, 8]
    assert plates["well"].tolist() == wells.split()


def test_reads_over_time_without_letters(file):
    plates = sc.read_plates(file("Time,Temp,1,2,3\n0:00,25,1,2,3\n,,4,5,6\n\n0:10,25,7,8,9\n,,1,1,1\n"))
    assert plates.loc[plates["well"] == "A03", ["read", "value"]].to_numpy().tolist() == [
        ["read 1", 3],
        ["read 2", 9],
    ]


def test_plates_named_in_a_table_above_them(file):
    block = (
        "Plate,Repeat,Barcode\n{0},1,{1}\n\nPlate,Label,Signal\n{0},A450,3\n\nA450\n,01,02\nA,5,6\nB,7,8\n\n"
    )
    plates = sc.read_plates(file(block.format(1, '=""') + block.format(2, "BC7")))
    assert plates[["plate", "read"]].drop_duplicates().to_numpy().tolist() == [
        ["Plate 1", "A450"],
        ["BC7", "A450"],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Name,Value\na,1\n", "has no plate grid"),
        ("Plate,Rep,Column,Value\n1,2,2,5.5\n1,2,3,4.5\n1,2,4,5.5\n1,2,5,5.5\n", "has no plate grid"),
        (",1,2\nA,5,6\nB,7,oops\n", "row 3: 'oops' is not a number"),
        (",1,2\nA,5,6\nB,7,8\nB,7,8\nD,1,1\n", "near B"),
        (",1,2\nA,5,6\nB,7,8\nagain\nA,1,1\nB,2,2\n", "row 5: row A belongs to no grid"),
        (",1,2,3\n,5,6,7\n\n,5,6,7\n", "has no plate grid|no row letters"),
        (";1;2\nA;0,5;0,6\n\nGFP;1;2\nA;24.027;31.229\n", "thousands mark"),
    ],
)
def test_faulty_grids(file, text, message):
    with pytest.raises(ScreenError, match=message):
        sc.read_plates(file(text))


GEN5 = ["Read 1:600", "Read 2:465,525", "Read 2:485,528", "Read 2:485,528[2]"]
EXPORTS = {
    # Each grid's plate and read, its rows in the file, its plate rows, and its columns in the file.
    "gen5-four-reads.xlsx": [
        ("Plate 1", r, range(43 + n, 75, 4), range(8), (2, 14)) for n, r in enumerate(GEN5)
    ],
    "gen5-overflow.xlsx": [
        ("Plate 1", r, range(43 + n, 75, 4), range(8), (2, 14)) for n, r in enumerate(GEN5)
    ],
    "tecan-icontrol.xls": [
        ("tecan-icontrol", read, range(top, top + 8), range(8), (1, 13))
        for read, top in [("Label1", 30), ("Label2", 60)]
    ],
    "bmg-mars-384.csv": [("bmg-mars-384", "Raw Data (580/620)", range(10, 26), range(16), (1, 25))],
    "bmg-mars-1536.csv": [("92A_4", "Raw Data (No filter)", range(10, 16), range(0, 32, 6), (1, 49))],
    "softmax-utf16.txt": [
        (f"Plate0{n // 2 + 1}", f"read {n % 2 + 1}", range(top, top + 8), range(8), (2, 14))
        for n, top in enumerate([4, 14, 25, 35])
    ],
    "plater-layout.csv": [
        ("plater-layout", read, range(2 + 10 * n, 10 + 10 * n), range(8), (1, 13))
        for n, read in enumerate(["Drug", "Concentration", "Bacteria", "Killing"])
    ],
    "gen5-plate-map.csv": [("gen5-plate-map", "read", range(2, 10), range(8), (1, 4))],
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", EXPORTS)
def test_public_exports_cell_by_cell(public_data, name):
    path = public_data / "plates" / name
    if ".xls" in name:
        with path.open("rb") as book:
            raw = list(
                openpyxl.load_workbook(book).worksheets[0].iter_rows(min_row=1, min_col=1, values_only=True)
            )
    else:
        text = path.read_text("utf-16" if "utf16" in name else "utf-8")
        raw = list(csv.reader(text.splitlines(), delimiter="\t" if "utf16" in name else ","))
    expected = {
        (plate, read, row, column): cell
        for plate, read, lines, rows, span in EXPORTS[name]
        for line, row in zip(lines, rows, strict=True)
        for column, cell in enumerate(raw[line - 1][slice(*span)])
        if cell not in ("", None)
    }
    found = {(w.plate, w.read, w.row, w.column): w for w in sc.read_plates(path).itertuples()}
    assert found.keys() == expected.keys()
    for key, cell in expected.items():
        well = found[key]
        assert well.censored == (cell in ("OVER", "OVRFLW"))
        assert well.text == cell if str(cell)[0].isalpha() else well.value == float(cell)
