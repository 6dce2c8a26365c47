import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from screening.errors import ScreenError
from screening.reading.numbers import parse_numbers, parse_readings

NAN = float("nan")


def column(*cells):
    return pd.Series(cells, range(2, len(cells) + 2), name="x", dtype=str)


@given(st.lists(st.floats(allow_nan=False)), st.sampled_from(["point", "comma"]))
def test_every_float_comes_back_exactly(values, mark):
    cells = [repr(value).replace(".", "," if mark == "comma" else ".") for value in values]
    assert parse_numbers(column(*cells), "f", mark).tolist() == values


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234", "2.5"], [1234, 2.5]),
        (["1,234", "0,500"], [1.234, 0.5]),
        (["1.234", "12,5"], [1234, 12.5]),
        (["1.234", "2"], [1.234, 2]),
        (["95.123", "100"], [95.123, 100]),
        (["1\xa0234,5", "1,234,567", "1'000"], [1234.5, 1234567, 1000]),
        (["−2", "+.5", "1E3"], [-2, 0.5, 1000]),
        (["45%", "", "5 %"], [45, NAN, 5]),
        (["NA", "n/a", "#DIV/0!", "-", "?????", "<NA>"], [NAN] * 6),
    ],
)
def test_spellings(cells, values):
    np.testing.assert_array_equal(parse_numbers(column(*cells), "f"), values)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["987", "1,234"], "row 3: '1,234' in column 'x' could have a decimal mark or a thousands mark"),
        (["987", "1.234"], "row 3: '1.234' in column 'x' could have"),
        (["919", *["45.123"] * 60], "could have"),
        (["1,5", "2.5", "1.234"], "row 4"),
        (["45%", "0.45"], "'45%' in column 'x' is not a number"),
        (["1", "1.2.3"], "is not a number"),
        (["1", "<2"], "is a limit"),
    ],
)
def test_doubt_is_an_error(cells, message):
    with pytest.raises(ScreenError, match=message):
        parse_numbers(column(*cells), "f")


def test_limits():
    value, censored = parse_readings(column("OVER", "ovrflw", "<0,1", "> 5", "≤2", "<LOD", "3"), "f")
    np.testing.assert_array_equal(value, [NAN, NAN, 0.1, 5, 2, NAN, 3])
    assert censored.tolist() == [1, 1, -1, 1, -1, -1, 0]
