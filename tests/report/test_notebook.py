import pickle

import matplotlib as mpl
import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter

import screening as sc
from screening.analysis.cache import cache_folder

LABEL = "<b>$x^$"


@pytest.fixture(scope="module")
def fit():
    simulation = sc.simulate(8, batches=2, crossovers=2, seed=3)
    return sc.fit(sc.read(simulation.table.replace(simulation.truth.idxmax(), LABEL), control="Control"))


RESULTS = {
    "fit": lambda fit: fit,
    "ranking": sc.rank,
    "picks": sc.pick,
    "shrinkage": lambda fit: sc.shrink_screen(fit.screen),
    "comparison": lambda fit: sc.compare(fit.screen),
}


def shown(result):
    return DisplayFormatter().format(result)[0]


def row_names(figure):
    return [label.get_text() for label in figure.axes[0].get_yticklabels()]


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_shows_as_a_table_and_plots_without_side_effects(fit, name):
    result = RESULTS[name](fit)
    with mpl.rc_context({"font.size": 23, "text.parse_math": True}):
        style = dict(mpl.rcParams.items())
        figure = result.plot()
        assert shown(figure)["image/png"].startswith(b"\x89PNG")
        assert dict(mpl.rcParams.items()) == style
    assert "<table" in shown(result)["text/html"] and LABEL not in shown(result)["text/html"]
    assert not list(cache_folder().iterdir())
    if name == "comparison":
        assert row_names(figure) == ["Control", *result.table().nlargest(99, "effect")["candidate"]]


def test_a_screen_shows_its_wells_as_text(fit):
    html = shown(fit.screen)["text/html"]
    assert "10 candidates" in html and "<td>&lt;b&gt;$x^$</td>" in html


def test_the_ranking_is_plotted_with_its_own_settings(fit):
    ranking = sc.rank(fit, top=3, better="lower")
    figure = ranking.plot()
    assert row_names(figure) == ranking.leaders
    assert figure.axes[0].lines[0].get_xdata() == pytest.approx(ranking.table()["effect"][:3].tolist())


def test_the_picks_are_plotted_with_their_own_budget(fit):
    picks = pickle.loads(pickle.dumps(sc.pick(fit, budget=1)))
    points = {dots.get_label(): len(dots.get_offsets()) for dots in picks.plot().axes[0].collections}
    assert points == picks.table()["decision"].str.title().value_counts().to_dict()


def test_picks_without_replicates_say_why_they_have_no_plot():
    with pytest.raises(sc.ScreenError, match="measured twice"):
        sc.pick(sc.simulate(9, replicates=1, crossovers=0).screen).plot()


def test_a_shrunken_table_is_plotted_without_its_missing_rows():
    estimate = np.r_[np.nan, 9.0, np.random.default_rng(0).normal(size=40)]
    result = sc.shrink(estimate, np.ones(42))
    figure = result.plot()
    assert row_names(figure)[0] == "1"
    assert np.array_equal(figure.axes[1].collections[0].get_offsets(), np.c_[estimate, result.mean][1:])
