import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import screening as sc
from screening.groups.model import normal_equivalent
from screening.groups.result import highest_density


def screen_of(readings, **settings):
    table = pd.DataFrame([(name, value) for name, values in readings.items() for value in values])
    return sc.read(table.set_axis(["name", "v"], axis=1), candidate="name", value="v", **settings)


def rows(comparison):
    assert comparison.converged
    return comparison.table().set_index("candidate")


def ideal(mean, sd, wells):
    return mean + sd * stats.norm.ppf((np.arange(wells) + 0.5) / wells)


@pytest.fixture(scope="module")
def simulation():
    return sc.simulate(seed=2, preparation_sd=0.04)


@pytest.fixture(scope="module")
def everything(simulation):
    return sc.compare(simulation.screen)


def test_intervals_cover_the_truth(simulation, everything):
    table = rows(everything)
    assert table.index.tolist() == simulation.truth.index.tolist()
    assert simulation.truth.between(table["lower"], table["upper"]).mean() > 0.9
    assert (table["effect"] - simulation.truth).std() < 0.07
    assert table[["p_below", "p_equivalent", "p_above"]].sum(axis=1).to_numpy() == pytest.approx(1)


def test_choosing_the_leaders_does_not_move_them(simulation, everything):
    whole = rows(everything).nlargest(8, "effect")
    alone = rows(sc.compare(simulation.screen, whole.index))
    assert alone["effect"].to_numpy() == pytest.approx(whole["effect"].to_numpy(), abs=0.015)
    widths = (alone["upper"] - alone["lower"]) / (whole["upper"] - whole["lower"])
    assert widths.mean() == pytest.approx(1, abs=0.15)


def test_points_are_adjusted_and_predicted_well_against_well(everything):
    points = everything.points
    control = points[points["candidate"] == "Control"]
    assert control["adjusted"].std() < control["y"].std() / 2
    assert control["adjusted"].mean() == pytest.approx(
        float(everything.posterior["mean"][..., 0].mean()), abs=0.03
    )
    curves = pd.concat(everything.ecdf(name) for name in everything.groups.index)
    assert len(curves) == len(points)
    assert curves["observed"].between(curves["lower"], curves["upper"]).mean() > 0.95


def test_it_loads_and_reports_without_pymc(everything, tmp_path):
    (tmp_path / "saved").write_bytes(pickle.dumps(everything))
    code = (
        "import pickle, sys; saved = pickle.load(open('saved', 'rb')); print(saved.sentence('Protein_1'));"
        "assert not {'pymc', 'pytensor', 'nutpie'} & set(sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert loaded.stdout.strip() == everything.sentence("Protein_1")


@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_two_normal_groups_match_welch_in_any_units(unit, capfd):
    control, treated = ideal(10, 1, 40) * unit, ideal(13, 3, 40) * unit
    comparison = sc.compare(
        screen_of({"c": control, "t": treated}, control="c", scale="linear", tails="normal")
    )
    row = rows(comparison).loc["t"]
    welch = stats.ttest_ind(treated, control, equal_var=False).confidence_interval()
    assert row[["lower", "upper"]].tolist() == pytest.approx(list(welch), abs=0.1 * unit)
    assert row["difference"] == row["effect"]
    assert row["standardised"] == pytest.approx(3 / np.sqrt(5), rel=0.05)
    assert capfd.readouterr() == ("", "")


def test_an_outlier_is_resisted_and_the_region_gives_verdicts():
    logs = {"same": ideal(0, 0.05, 12), "up": [*ideal(0.7, 0.05, 11), -3], "down": ideal(-0.5, 0.05, 12)}
    logs |= {"edge": ideal(0.095, 0.05, 12), "c": ideal(0, 0.05, 12)}
    screen = screen_of({name: 100 * np.exp(y) for name, y in logs.items()}, control="c")
    comparison = sc.compare(screen)
    table = rows(comparison)
    assert table["verdict"].to_dict() == {
        "down": "lower",
        "edge": "undecided",
        "same": "equivalent",
        "up": "higher",
    }
    assert table.loc["up", ["fold", "difference"]].tolist() == pytest.approx([2.01, 101], rel=0.02)
    assert comparison.sentence("up").startswith("up read 2.0")
    assert sc.compare(screen).table().equals(comparison.table())


def test_single_wells_and_ties_sample_cleanly():
    readings = {"c": [10, 11, 10, 9, 10, 12], "one": [20], "two": [15, 15], "tied": [30] * 8, "pair": [5, 7]}
    table = rows(sc.compare(screen_of(readings, control="c")))
    assert table["fold"].to_dict() == pytest.approx(
        {"one": 1.95, "pair": 0.58, "tied": 2.93, "two": 1.46}, rel=0.05
    )
    width = table["upper"] - table["lower"]
    assert width["one"] > width["two"] > width["tied"] > 0


def test_readings_past_the_limit_count_as_past_it():
    screen = screen_of(
        {"c": ideal(5, 1, 30), "half": ideal(10, 1, 30), "all": ideal(20, 1, 4)}, control="c", scale="linear"
    )
    value = screen.wells["value"]
    clipped = screen.with_wells(screen.wells.assign(value=value.clip(upper=9.8), censored=(value > 9.8) * 1))
    comparison = sc.compare(clipped)
    table = rows(comparison)
    assert table.loc["half", "effect"] == pytest.approx(5, abs=0.15)
    assert table.loc["all", "effect"] > table.loc["half", "upper"]
    assert "Every reading of all was above the range" in comparison.sentence("all")


def test_a_leader_in_an_unlinked_batch_is_not_narrow():
    screen = sc.simulate(crossovers=0, seed=1).screen
    screen = screen.with_wells(screen.wells.query("not (candidate == 'Control' and batch == 'Exp_3')"))
    comparison = sc.compare(screen, ["Protein_1", *(f"Protein_{n}" for n in range(61, 70))])
    table = rows(comparison)
    width = table["upper"] - table["lower"]
    assert table["linked"].tolist() == [True] + [False] * 9
    # Batches differ with sd 0.3, so two of them by up to 1.96 * 0.3 * sqrt(2) either way.
    assert width["Protein_1"] < 0.5 < 1.66 < width.iloc[1:].min()
    assert "No shared label" in comparison.sentence("Protein_61")


def test_without_a_control_the_reference_is_the_whole_screens_median_group():
    readings = {name: ideal(level, 0.5, 4) for name, level in zip("edcba", [10, 50, 30, 20, 40], strict=True)}
    comparison = sc.compare(screen_of(readings, scale="linear"), ["d"])
    assert comparison.control == "c"
    assert rows(comparison).loc["d", "effect"] == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize(
    "rename", [str, lambda name: {"5": "zz", "ATCC_29212": "0"}.get(name, name[::-1] + "x")]
)
def test_biofilm_isolate_5(real_screen, rename):
    wells = real_screen("biofilm.csv").wells.sample(frac=1, random_state=0)
    table = wells.assign(candidate=wells["candidate"].map(rename))[
        ["candidate", "value", "batch", "replicate"]
    ]
    screen = sc.read(table, **{role: role for role in table}, control=rename("ATCC_29212"))
    leaders = rows(sc.compare(screen)).nlargest(2, "fold")["fold"]
    assert leaders.to_dict() == pytest.approx({rename("5"): 4.8, rename("14"): 2.0}, abs=0.1)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"candidates": 2000}, {}, r"groups=\["),
        ({"candidates": 1, "crossovers": 200, "batches": 8}, {}, r"groups=\["),
        ({}, {"groups": ["protein_1"]}, "Did you mean 'Protein_1'"),
        ({}, {"groups": []}, "nothing to compare"),
        ({}, {"rope": -1}, "rope cannot be"),
        ({"replicates": 1, "crossovers": 0}, {}, "measured twice"),
    ],
)
def test_refusals_give_the_remedy(options, arguments, message):
    with pytest.raises(sc.ScreenError, match=message):
        sc.compare(sc.simulate(**options).screen, **arguments)


@given(st.floats(-30, 30), st.floats(2, 1000))
def test_the_censored_tail_area_is_students(t, df):
    exact = stats.t.logcdf(t, df)
    assert stats.norm.logcdf(normal_equivalent(t, df)) == pytest.approx(exact, rel=0.01, abs=0.005)


def test_highest_density_of_an_exponential_starts_at_zero():
    lower, upper = highest_density(stats.expon.ppf(np.linspace(0, 1, 10_000, endpoint=False))[:, None], 0.95)
    assert (lower[0], upper[0]) == pytest.approx((0, -np.log(0.05)), abs=0.01)


@pytest.mark.parametrize(("better", "factor"), [("higher", 1.5), ("lower", 2)])
def test_a_margin_means_the_same_as_for_picks(better, factor):
    readings = {"c": ideal(10, 1, 4), "a": ideal(6, 1, 4), "b": ideal(14, 1, 4), "d": ideal(9, 1, 4)}
    screen = screen_of(readings, control="c", margin=0.5, better=better)
    assert sc.compare(screen).rope == pytest.approx(np.log(factor))
    assert sc.shrink_screen(screen).margin == pytest.approx(np.log(factor))
