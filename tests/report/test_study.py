"""The simple rules, and the simulation study that scores them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import screening as sc
from screening.analysis.study import process_like, rule_summary
from screening.simulation import rules
from screening.simulation.process import Process
from screening.simulation.study import MODEL, MOST_WELLS, Study, Trial, affordable_part, run_study


def small(**settings):
    table = pd.DataFrame(
        {"b": list("1111222"), "c": ["WT", "a", "b", "c", "d", "e", "f"], "v": [2, 1, 4, 9, 10, 20, 60]}
    )
    return sc.read(table, candidate="c", value="v", batch="b", scale="linear", **settings)


def test_rules_by_hand():
    screen = small(control="WT")
    assert rules.raw_means(screen).tolist() == [-1, 2, 7, 8, 18, 58]
    assert rules.plate_medians(screen).tolist() == [-1, 2, 7, -8, 2, 42]
    # The second run has no control, which is taken to lie 2 below its median as in the first.
    assert rules.control_ratios(screen).tolist() == [-1, 2, 7, -8, 2, 42]


def test_without_a_control_effects_are_relative_to_the_median_and_there_are_no_ratios():
    screen = small()
    assert [np.median(rule(screen)) for rule in rules.simple_rules(screen).values()] == [0, 0]
    with pytest.raises(sc.ScreenError, match="need a control"):
        rules.control_ratios(screen)


@given(st.integers(0, 1000))
def test_without_noise_control_ratios_are_exact_and_plate_medians_erase_a_better_library(seed):
    simulation = sc.simulate(30, crossovers=0, noise_sd=0, candidate_sd=0, library_step=0.5, seed=seed)
    assert rules.control_ratios(simulation.screen) == pytest.approx(simulation.truth.to_numpy(), abs=1e-9)
    assert np.ptp(rules.plate_medians(simulation.screen)) < 1e-9 < np.ptp(simulation.truth)


def test_the_study_finds_the_errors_and_coverage_that_theory_gives():
    layout, noise = sc.simulate(200, batches=1, replicates=4, crossovers=0, control_wells=40).screen, 0.1

    def posterior(screen):
        draws = np.random.default_rng(0).standard_normal((500, 1))
        return rules.raw_means(screen) + draws * noise * np.sqrt(1 / 4 + 1 / 160)

    study = run_study(layout, {"plain": Process(noise_sd=noise, run_sd=0)}, posterior)
    assert study.scores(10).groupby("rule")["error"].mean().tolist() == pytest.approx(
        [noise / 2] * 4, rel=0.06
    )
    for interval in (0.5, 0.95):
        assert study.coverage(interval)["covered"].mean() == pytest.approx(interval, abs=0.035)


def test_scores_follow_the_direction_and_verdicts_the_errors():
    truth = np.arange(4.0)
    guesses = {"shifted": truth + 5, "swapped": truth[[1, 0, 2, 3]], MODEL: truth * 0.9}
    study = Study(small(), {}, (Trial("one", truth, guesses, np.zeros(4)),) * 3)
    assert study.scores(1, sign=1)["found"].tolist()[:3] == [1, 1, 1]
    assert study.scores(1, sign=-1)["found"].tolist()[:3] == [1, 0, 1]
    assert rule_summary(study.scores(1))["verdict"].tolist() == ["better", "worse", "level"]


@pytest.mark.parametrize("shape", [{"batches": 1}, {"batches": 60}, {"batches": 4, "replicates": 1}])
def test_a_large_screen_is_cut_to_a_part_that_can_still_be_fitted(shape):
    part = affordable_part(sc.simulate(6000, **shape).screen)
    assert MOST_WELLS / 2 < len(part.wells) <= MOST_WELLS
    assert part.design.replicated and part.control == "Control" and not part.unlinked_batches


def test_the_process_has_the_sizes_of_the_screen():
    sizes = {"candidate_sd": 0.3, "run_sd": 0.1, "noise_sd": 0.08, "preparation_sd": 0.1}
    simulation = sc.simulate(200, batches=10, replicates=3, crossovers=12, **sizes)
    process, index = process_like(sc.fit(simulation.screen)), simulation.screen.index
    # Thirty runs are too few to show their process's spread, so the truth is what these came to.
    variance = simulation.shares["run"] * simulation.screen.y[index.label < index.n_candidates].var()
    sizes["run_sd"] = np.sqrt(variance * 30 / 20)
    assert {name: getattr(process, name) for name in sizes} == pytest.approx(sizes, rel=0.2)


def test_a_part_keeps_the_position_term_of_the_whole():
    screen = sc.simulate(6000, batches=20, plate=384).screen
    assert "position" in screen.design.terms and "position" in affordable_part(screen).design.terms
