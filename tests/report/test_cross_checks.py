"""The groups and shrinkage chapters: their verdicts follow the screen, and their lessons are true."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import screening as sc
from screening.analysis import groups, shrinkage
from screening.analysis.lessons import lessons
from screening.analysis.sensitivity import DEFAULT
from screening.report.chapters.shrinkage import trust
from screening.shrinkage.screen import shrink_screen

GROUPS, SHRINKAGE = "chapters/groups.qmd", "chapters/shrinkage.qmd"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("screen", "page", "said"),
    [
        ("shipped", GROUPS, "Picking them flatters them"),
        ("two candidates", GROUPS, "every candidate is shown"),
        ("opposite", GROUPS, "none is clearly lower"),
        ("no control", GROUPS, "the median group"),
        ("no replication", GROUPS, "no repeated measurement shows the noise"),
        ("shipped", SHRINKAGE, "changes most estimates little"),
        ("opposite", SHRINKAGE, "takes off most of the spread"),
        ("two candidates", SHRINKAGE, "needs 3 of them or more"),
        ("no replication", SHRINKAGE, "nothing to shrink by"),
    ],
)
def test_verdicts_follow_the_screen(page_on, screen, page, said):
    assert said in page_on(screen, page).computed


@pytest.mark.slow
def test_decision_settings_do_not_sample_the_groups_again(monkeypatch):
    table = sc.simulate(20, seed=1).table
    first = groups.comparison(sc.analyze(table, control="Control"))
    monkeypatch.setattr("screening.groups.compare.compare", lambda *_: pytest.fail("sampled again"))
    second = groups.comparison(
        sc.analyze(table, control="Control", top=3, budget=48, margin=0.5, interval=0.8)
    )
    assert second.effects.equals(first.effects)
    assert (first.rope, second.rope, second.interval) == pytest.approx((np.log(1.1), np.log(1.5), 0.8))


def test_the_worked_example():
    genes = lessons().genes
    assert genes["mean"].tolist() == pytest.approx([1.6, 0.4, 32 / 17, 1])
    assert genes["sd"].head(2).tolist() == pytest.approx([0.2**0.5, 0.8**0.5])


def test_each_failure_is_what_the_text_says():
    scores = lessons().failures
    careless, mended = (scores.xs(kind, level="analysis") for kind in ("careless", "mended"))
    # Equal prior and noise variances halve the squared error.
    assert careless.loc["Nothing wrong"].tolist() == pytest.approx([0.5, 0.95], abs=0.03)
    assert (careless["coverage"].drop(["Nothing wrong", "Two classes"]) < 0.8).all()
    assert (mended["coverage"].drop("Rare large hits") > 0.92).all()
    assert (mended["error"] < careless["error"][mended.index]).all()
    assert careless.index[careless["error"] > 1].tolist() == ["Rare large hits", "Noisier effects are larger"]


def test_the_stage_recovers_the_truth_and_matches_the_package():
    simulation = sc.simulate(600, batches=1, crossovers=0, candidate_sd=0.2, noise_sd=0.3, seed=4)
    analysis = sc.analyze(simulation.table, control="Control", better="lower")
    result, whole = shrinkage.shrunk(analysis), shrink_screen(analysis.screen).table().set_index("candidate")
    assert result.spreads[1:] == pytest.approx((0.3 / 2**0.5, 0.2), abs=0.03)
    assert result.misfit[0] < result.misfit[1]
    step = result.curves["departure"].diff().mean()
    assert (result.curves[["prior", "predicts"]].sum() * step).tolist() == pytest.approx([1, 1], abs=0.01)
    assert result.leaders.index.tolist() == whole["estimate"].nsmallest(len(result.leaders)).index.tolist()
    expected = whole.loc[result.leaders.index, ["mean", "lower", "upper"]]
    np.testing.assert_allclose(
        result.leaders[["shrunk", "shrunk_lower", "shrunk_upper"]], expected, atol=1e-6
    )
    assert result.alternatives["One normal"].tolist() == pytest.approx(
        result.alternatives[DEFAULT].tolist(), abs=0.1
    )


def test_a_large_screen_is_held_out_in_part(monkeypatch):
    monkeypatch.setattr(shrinkage, "MOST_HELD_OUT", 40)
    test = shrinkage.held_out(sc.analyze(sc.simulate(seed=1).table, control="Control"))
    assert 40 <= test.candidates <= 44


@pytest.mark.parametrize(
    ("raw", "shrunk", "better", "gain", "said"),
    [
        (1.0, 0.8, "shrunk", 0.2, "the shrunken estimates predict better, with 20% less squared error."),
        (0.9, 1.0, "raw", -0.1, "the raw estimates predict better, with 10% less squared error."),
        (0.9, 1.0, "raw", -0.01, "but chance could explain that."),
        (1.0, 1.0, "neither", 0.0, "predict equally well."),
    ],
)
def test_the_held_out_verdict_can_go_either_way(raw, shrunk, better, gain, said):
    scores = pd.DataFrame({"score": ["squared error"], "raw": raw, "shrunk": shrunk, "better": better})
    assert trust._verdict(SimpleNamespace(unit="run", scores=scores, gain=gain, gain_se=0.02)).endswith(said)
