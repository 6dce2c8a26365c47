"""Figures that seem to contradict each other are explained, and only where they do."""

import html
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import screening as sc
from screening.report import advice
from screening.report.chapters import ranking
from screening.report.chapters.quality import verdicts

SCREEN = sc.simulate(6, seed=0).screen.with_settings(top=2)


@pytest.mark.parametrize(
    ("p_top", "p_best", "named"),
    [
        ([0.9, 0.6, 0.3, 0.2], [0.6, 0.2, 0.1, 0.1], False),
        ([0.9, 0.45, 0.15, 0.5], [0.6, 0.2, 0.0, 0.2], False),
        ([0.9, 0.35, 0.15, 0.6], [0.6, 0.1, 0.0, 0.3], True),
        ([0.7, 0.6, 0.2, 0.5], [0.3, 0.2, 0.0, 0.5], True),
    ],
)
def test_a_low_rank_with_good_chances_is_explained(monkeypatch, p_top, p_best, named):
    rows = pd.DataFrame({"candidate": ["P1", "P2", "P3", "P4"], "rank": [1, 2, 3, 4], "wells": 1})
    rows = rows.assign(p_top=p_top, p_best=p_best, rank_lower=1, rank_upper=4)
    monkeypatch.setattr(ranking, "candidate_table", lambda _: rows)
    said = ranking.long_shot(SimpleNamespace(screen=SCREEN, settings=SCREEN.settings))
    assert said.startswith("**P4 is a long shot") if named else said == ""


@pytest.mark.parametrize(("typical", "said"), [(0.1, "at 11%, which is less"), (0.28, ""), (0.5, "is more")])
def test_the_two_figures_for_noise_are_reconciled(monkeypatch, typical, said):
    monkeypatch.setattr(verdicts, "decomposition", lambda _: SimpleNamespace(usual_noise=typical))
    checks = {"Smallest detectable change": SimpleNamespace(evidence=pd.DataFrame({"noise_sd": [0.3]}))}
    text = html.unescape(verdicts.two_noises(SimpleNamespace(screen=SCREEN, checks=checks)))
    assert said in text and bool(text) == bool(said)


@pytest.mark.parametrize(
    ("planned", "said"),
    [
        ("cd", ""),
        ("bcde", "to the 2 marked for a retest, 1 that advances for now and 1 dropped for now."),
        ("abc", "to 1 of the 2 marked for a retest and 2 that advance for now."),
    ],
)
def test_the_plan_is_related_to_the_pick_list(planned, said):
    plan = SimpleNamespace(table=lambda: pd.DataFrame({"candidate": list(planned)}))
    text = advice.plan_members(plan, SimpleNamespace(advance=["a", "b"], retest=["c", "d"]))
    assert text.partition(": ")[2] == said


@pytest.mark.parametrize(("p_false", "said"), [(0.26, "P2, has a 26% chance"), (0.01, ""), (np.nan, "")])
def test_a_doubtful_pick_is_owned_up_to(p_false, said):
    rows = pd.DataFrame({"candidate": ["P1", "P2", "P3"], "p_false": [0, p_false, 0.6]})
    rows["decision"] = ["advance", "advance", "retest"]
    text = advice.weakest_pick(SimpleNamespace(table=lambda: rows))
    assert said in text and bool(text) == bool(said)
