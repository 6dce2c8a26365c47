"""The figures that the checks report, against closed forms and known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import screening as sc
from screening.checks import robust
from screening.reading.wells import name_wells


def test_noise_repeatability_and_detectable_change_match_the_truth():
    checks = sc.check(sc.simulate(3000, replicates=3, noise_sd=0.1, candidate_sd=0.2, crossovers=0).screen)
    assert checks["Noise"].evidence["sd"].tolist() == pytest.approx([0.1] * 3, rel=0.05)
    found = checks["Repeatability"].evidence.iloc[0]
    assert found["repeatability"] == pytest.approx(0.04 / 0.05, abs=0.02)
    assert found["of_candidate_means"] == pytest.approx(0.04 / (0.04 + 0.01 / 3), abs=0.01)
    expected = (1.96 + 0.8416) * 0.1 * np.sqrt(2 / 3)
    assert checks["Smallest detectable change"].evidence["difference"][0] == pytest.approx(expected, rel=0.03)


def test_z_prime_and_ssmd_match_their_formulas():
    low, high = np.array([9.0, 10, 11, 10]), np.array([48.0, 52, 49, 51])
    table = pd.DataFrame({"name": ["lo"] * 4 + ["hi"] * 4 + list("abc"), "v": [*low, *high, 20, 30, 40]})
    found = sc.check(sc.read(table, candidate="name", value="v", control=["lo", "hi"]))["Control separation"]
    sds = low.std(ddof=1), high.std(ddof=1)
    assert found.verdict == "pass"
    assert found.evidence["z_prime"][0] == pytest.approx(1 - 3 * sum(sds) / 40)
    assert found.evidence["ssmd"][0] == pytest.approx(40 / np.hypot(*sds))


def test_agreement_is_spearmans_correlation():
    screen = sc.simulate(batches=1, noise_sd=0.15).screen
    runs = screen.wells.pivot(index="candidate", columns="replicate", values="value")
    expected = stats.spearmanr(runs["Rep_1"], runs["Rep_2"]).statistic
    assert sc.check(screen)["Replicate agreement"].evidence["correlation"].tolist() == pytest.approx(
        [expected] * 2
    )


def test_freedom_is_one_less_the_leverage_in_a_balanced_layout():
    run, unit = np.divmod(np.arange(15), 5)
    design = np.hstack([np.eye(3)[run], np.eye(5)[unit]])
    assert robust.residual_freedom(run, unit) == pytest.approx(1 - np.diag(design @ np.linalg.pinv(design)))


@pytest.mark.parametrize("fill", ["side by side", "by row", "by column"])
@pytest.mark.parametrize("count", [9, 12, 16, 24, 31])
def test_a_partly_filled_plate_is_tested_along_the_lines_that_allow_it(fill, count):
    label, replicate = np.divmod(np.arange(3 * count), 3)
    row, column = {
        "side by side": np.divmod(3 * label + replicate, 12),
        "by row": np.divmod(label, 12),
        "by column": np.divmod(label, 8)[::-1],
    }[fill]
    value = np.random.default_rng(count).lognormal(0, 0.2, len(label))
    table = pd.DataFrame({"candidate": label.astype(str), "value": value, "well": name_wells(row, column)})
    screen = sc.read(table if fill == "side by side" else table.assign(replicate=replicate))
    assert sc.check(screen)["Hits grouped by position"].verdict in ("pass", "skipped")
