"""Files as they are kept at the bench."""

import pytest

import screening as sc
from screening.errors import ScreenError

EXPORT = "GFP\n,1,2,3\nA,{},20,30\nB,40,50,60\n"


def test_a_pattern_passes_over_the_lock_file_of_an_open_workbook(file, workbook, load):
    path = workbook({"Sheet1": [["Name", "Value"], ["a", 1], ["b", 2]]}, "day1.xlsx")
    lock = file(b"\x05Alice" + b" " * 48, "~$day1.xlsx")
    for source in (file("data: '*.xlsx'", "screen.yml"), [path, lock]):
        assert load(source).wells.equals(load(path).wells)


@pytest.mark.parametrize(
    "layout", [",1,2,3\nA,a,b,c\nB,d,e,f\n", ",1,2,3\nA,11,12,13\nB,14,15,16\n", "Well,Name\nA1,a\nA2,b\n"]
)
def test_a_map_caught_by_the_pattern_is_not_read_as_a_plate(file, load, layout):
    exports = [file(EXPORT.format(day), f"day{day}.csv") for day in (1, 2)]
    path = file(layout, "map.csv")
    with pytest.raises(ScreenError, match=r"map\.csv is the map, and is also among the data"):
        load([*exports, path], map=path)


def test_a_table_with_readings_may_be_the_map_of_the_others(file, load):
    first, second = file("Well,Name,Value\nA1,a,1\nA2,b,2\n"), file("Well,Value\nA2,4\nA1,3\n", "b.csv")
    assert load([first, second], map=first).wells["candidate"].tolist() == ["a", "b", "b", "a"]


@pytest.mark.parametrize("under", ["", '""""', "〃", "ditto"])
def test_a_name_written_only_once_is_refused(file, load, under):
    path = file("Name,Rep,Value\n" + "".join(f"s{n},1,{n}.5\n{under},2,{n}.7\n" for n in range(4)))
    with pytest.raises(ScreenError, match=r"a\.csv, row 3: .* fill down"):
        load(path)
    assert len(load(path, labels="keep").wells) == (8 if under else 4)


def test_a_name_written_only_once_is_refused_beside_wells_too(file, load):
    path = file("Name,Rep,Well,Value\n" + "".join(f"s{n},1,A{n},{n}\n,2,B{n},{n}\n" for n in range(1, 5)))
    with pytest.raises(ScreenError, match="fill down"):
        load(path)


def test_every_other_well_of_a_plate_may_be_empty(file, load):
    path = file("Name,Well,Value\n" + "".join(f"s{n},A{n},{n}.5\n,B{n},0.1\n" for n in range(1, 6)))
    assert len(load(path).wells) == 5


def test_doses_are_not_pooled_in_silence(file, load):
    path = file("Compound,Dose (uM),Value\na,1,9\na,10,4\nb,1,8\nb,10,2\n")
    assert "set candidate to 'Compound+Dose (uM)'" in " ".join(load(path).notes)
    assert load(path, candidate="Compound+Dose (uM)").wells["candidate"].nunique() == 4
    one_each = file("Compound,Dose (uM),Value\na,1,9\na,1,4\nb,10,8\nb,10,2\n")
    assert "Dose" not in " ".join(load(one_each).notes)


def test_a_column_for_each_candidate_gets_its_remedy(file, load):
    with pytest.raises(ScreenError, match="transpose"):
        load(file("WT,A73R,D64S\n1.5,2.5,3.5\n1.6,2.4,3.3\n"))


def test_a_margin_given_in_percent_is_pointed_out(file):
    path = file("Name,Value\na,1\nb,2\n")
    assert "A margin of 20 is 2,000%. For 20%, give 0.2." in sc.read(path, margin=20).notes
    assert not any("margin" in note for note in sc.read(path, margin=20, scale="linear").notes)
