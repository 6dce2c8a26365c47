import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from screening.errors import ScreenError

RUNS = """Plate,Rep,Well,Name,Signal,OD
1,1,A1,blank,10,0.1
1,1,A2,a,110,0.6
1,1,B1,b,OVER,0.35
1,1,B2,c,<20,1.1
1,2,A1,blank,30,0.2
1,2,A2,a,530,0.7
1,2,B1,b,>930,0.2
1,2,B2,c,,0.7
"""


def limits(readings):
    return readings.wells[["value", "censored"]].round(9).to_numpy().tolist()


def test_an_overflow_lies_above_its_own_run(file, load):
    assert limits(load(file(RUNS)))[2] == [110, 1]
    assert limits(load(file(RUNS), saturation=500))[2::3] == [[500, 1], [500, 1]]


def test_blank_then_division(file, load):
    assert limits(load(file(RUNS), blank="blank")) == [[100, 0], [100, 1], [10, -1], [500, 0], [900, 1]]
    readings = load(file(RUNS), blank="blank", divide_by="OD")
    assert limits(readings) == [[200, 0], [400, 1], [10, -1], [1000, 0]]
    assert readings.columns["value"] == "Signal / OD"
    assert readings.left_out["line"].tolist() == [2, 6, 8, 9]


def test_a_well_that_did_not_grow_gives_no_huge_ratio(load):
    table = pd.DataFrame(
        {"Name": [*"000ab"], "Signal": [9, 10, 11, 15, 510], "OD": [0.039, 0.040, 0.041, 0.0401, 0.54]}
    )
    readings = load(table, blank="0", divide_by="OD")
    assert limits(readings) == [[1000, 0]]
    assert readings.left_out["reason"].iloc[-1] == "OD is too near the blank to divide by"


@given(
    signal=st.integers(-50, 200),
    od=st.integers(11, 99),
    sides=st.tuples(*[st.sampled_from([-1, 0, 1])] * 2),
    slack=st.tuples(*[st.integers(1, 60)] * 2),
)
def test_a_limit_on_a_ratio_is_true(load, signal, od, sides, slack):
    shown = [
        f"{'><'[side < 0] * abs(side)}{true - side * by}"
        for true, side, by in zip((signal, od), sides, slack, strict=True)
    ]
    table = pd.DataFrame(
        [["blank", "20", "10"], ["ok", "30", "20"], ["x", *shown]], columns=["Name", "Signal", "OD"]
    )
    wells = load(table, blank="blank", divide_by="OD").wells
    assume(len(wells) == 2)
    value, censored = wells.loc[1, ["value", "censored"]]
    truth = (signal - 20) / (od - 10)
    assert censored * (truth - value) >= 0 if censored else truth == pytest.approx(value)


def test_exclusions_keep_their_reasons(file, load):
    exclude = [{"replicate": 1, "well": "A1:B1", "reason": "dried"}, {"candidate": "c", "reason": "mixed"}]
    readings = load(file(RUNS), exclude=exclude, blank="blank")
    assert readings.left_out.groupby("reason")["line"].agg(list)[["dried", "mixed"]].tolist() == [
        [2, 4],
        [5, 9],
    ]
    assert limits(readings)[0] == [80, 0], "a run whose blank is excluded takes its batch's"


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        (RUNS, {"exclude": {"batch": "7", "reason": "r"}}, "matches no batch '7'"),
        (RUNS, {"exclude": {"well": ["A1", "H12"], "reason": "r"}}, "no reading in H12"),
        (RUNS, {"exclude": {"well": "top", "reason": "r"}}, "neither a well"),
        (RUNS, {"blank": "Blanks"}, "Did you mean 'blank'"),
        (RUNS + "2,1,A1,a,5,1\n", {"blank": "blank"}, "row 10 .* has no blank"),
        (RUNS.replace("blank,10", "blank,<10"), {"blank": "blank"}, "blanks here are limits"),
    ],
)
def test_corrections_that_cannot_be_made(file, load, text, given, message):
    with pytest.raises(ScreenError, match=message):
        load(file(text), **given)
