"""The helpers that every chapter is made of."""

import html
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import screening as sc
from screening.report.page import words
from screening.report.page.figures import canvas, effect_axis, name_rows, short_names, shorten
from screening.report.page.style import fonts
from screening.report.page.tables import table
from screening.report.page.text import escape, md, sentences

SCREEN = sc.simulate(6, seed=0).screen
labels = st.text(st.characters(categories=("L", "N", "P", "S")), min_size=1, max_size=80)


@given(labels)
def test_escaped_text_has_no_markup_and_reads_back_as_typed(label):
    escaped = escape(label)
    assert html.unescape(escaped) == label
    assert not re.search(r"[!-+\--/:-@\[-`{-~]", re.sub(r"&#\d+;", "", escaped))


def test_a_label_cannot_end_its_line():
    assert escape("a\n\n# b\r\x00c") == "a &#35; b c"


def test_markup_survives_the_helpers_and_nothing_else():
    bold = md("**{}**", "x")
    assert sentences(bold, None, "*") == "**x** &#42;"
    assert "*" not in escape(f"{bold} and more") + escape(bold + "!")


def test_a_long_table_is_cut_and_says_so():
    made = table(pd.DataFrame({"n": range(50), "x": np.nan}), "tbl-a", "Caption.", most=3)
    assert made.count("\n|") == 5 and "| 2 | – |" in made
    assert "first 3 of 50 rows" in made


def test_text_columns_are_set_left_and_figures_right():
    frame = pd.DataFrame({"name": ["12"], "why": ["close"], "range": ["1.2 to 1.4×"], "p": [">99%"]})
    assert "|:--|:--|--:|--:|" in table(frame)


@given(st.lists(labels, min_size=1, max_size=12, unique=True), st.sampled_from(["", "prefix_" * 6]))
def test_shortened_names_still_differ(names, padding):
    short = short_names([padding + name + padding for name in names])
    assert len(set(short)) == len(names)
    assert max(map(len, short)) <= 35


def test_names_that_differ_in_the_middle_keep_their_whole_numbers():
    short = short_names([f"{'vector_' * 4}P{number}{'_clone' * 4}" for number in (246, 221)])
    assert "P246_" in short[0] and "P221_" in short[1]


def test_wide_letters_count_double():
    assert len(shorten("蛋" * 40, 20)) <= 10


@given(st.floats(-12, 12), st.floats(0.01, 25), st.sampled_from(["x", "y"]))
def test_fold_ticks_say_where_they_stand(start, width, side):
    _, axes = canvas()
    axes.set(**{f"{side}lim": (start, start + width)})
    effect_axis(axes, SCREEN, side, line=False)
    axis = getattr(axes, f"{side}axis")
    ticks = axis.get_majorticklocs()
    said = [float(axis.get_major_formatter()(tick).rstrip("×").replace(",", "")) for tick in ticks]
    assert len(ticks) >= 1 and len(set(said)) == len(said)
    assert np.log(said) == pytest.approx(ticks, abs=1e-6)


@pytest.mark.filterwarnings("error")
def test_figures_draw_odd_labels_as_typed(odd_labels):
    if not any("CJK" in family for family in fonts()):
        pytest.skip("no Noto CJK font is installed")
    figure, axes = canvas()
    name_rows(axes, [*odd_labels, r"$\notacommand$"])
    figure.savefig(io.StringIO(), format="svg")
    assert [label.get_text() for label in axes.get_yticklabels()][:-1] == odd_labels


def test_effects_are_said_in_the_labs_units():
    linear = SCREEN.with_settings(scale="linear", margin=5)
    assert words.effect_range(SCREEN, np.log(0.5), np.log(12)) == "0.500 to 12.0×"
    assert words.against_reference(linear, -3.14159) == "3.14 below the control"
    assert words.goal(linear) == "beats the control by 5"
    assert words.goal(SCREEN.with_settings(margin=0.2)) == "beats the control by 20%"
