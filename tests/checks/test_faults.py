"""Each kind of fault, planted in a simulated screen, is found and named."""

import numpy as np
import pandas as pd
import pytest

import screening as sc


def plates(seed=0, **options):
    """Full 96-well plates."""
    return sc.simulate(**{"candidates": 273, "plate": 96, "seed": seed} | options).screen


def edited(screen, where, change):
    wells = screen.wells.copy()
    chosen = wells.eval(where)
    wells.loc[chosen, "value"] = change(wells[chosen])
    return screen.with_wells(wells)


ONE_RUN = "batch == 'Exp_2' and replicate == 'Rep_1'"


@pytest.mark.parametrize("shuffle", [True, False])
def test_edge_effect_has_its_true_size_and_is_not_blamed_on_rows(shuffle):
    checks = sc.check(plates(shuffle=shuffle, edge_effect=0.25))
    edge = checks["Edge effect"]
    assert edge.verdict == "warn"
    assert edge.evidence["effect"].iloc[1] == pytest.approx(0.25, abs=0.02 if shuffle else 0.06)
    assert ("cannot be told" in edge.finding) != shuffle
    assert checks["Row effect"].verdict == checks["Column effect"].verdict == "pass"


@pytest.mark.parametrize(("axis", "named"), [("row", "row D is highest"), ("column", "column 4 is highest")])
def test_a_bright_line_is_named(axis, named):
    screen = edited(plates(shuffle=True), f"{axis} == 3", lambda wells: wells["value"] * 1.3)
    found = sc.check(screen)[f"{axis.title()} effect"]
    assert found.verdict == "warn"
    assert named in found.finding


@pytest.mark.parametrize("shuffle", [True, False])
@pytest.mark.parametrize("left", [0.02, 0.3, 0.0])
@pytest.mark.parametrize(
    ("part", "place"),
    [
        ("row < 4 and column < 6", "rows A to D, columns 1 to 6"),
        ("row > 5", "rows G to H, columns 1 to 12"),
        ("row % 2 == 0 and column % 2 == 1", "every other row from A to G, every other column from 2 to 12"),
    ],
)
def test_a_dead_quarter_of_one_run(part, place, left, shuffle):
    screen = edited(plates(shuffle=shuffle), f"{ONE_RUN} and {part}", lambda wells: wells["value"] * left)
    dead = sc.check(screen)["Dead part of a plate"]
    assert dead.verdict == "fail"
    assert f"Exp_2 Rep_1 ({place}" in dead.finding
    assert len(dead.evidence) == 1


@pytest.mark.parametrize("scale", ["log", "linear"])
@pytest.mark.parametrize("replicates", [1, 3])
def test_a_quarter_that_is_dead_in_every_replicate(replicates, scale):
    rng = np.random.default_rng(0)
    screen = plates(replicates=replicates).with_settings(scale=scale)
    screen = edited(screen, "batch == 'Exp_2' and column > 8", lambda wells: rng.normal(20, 15, len(wells)))
    dead = sc.check(screen)["Dead part of a plate"]
    assert dead.verdict == "fail"
    assert "Exp_2" in dead.finding
    assert "columns 10 to 12" in dead.finding


def test_dead_wells_scattered_over_a_quarter_of_a_run_fail():
    screen = edited(plates(replicates=3), f"{ONE_RUN} and line % 4 == 0", lambda wells: wells["value"] / 50)
    found = sc.check(screen)["Outlying wells"]
    assert found.verdict == "fail"
    assert set(found.evidence["replicate"]) == {"Rep_1"}


def test_many_weak_candidates_at_random_are_not_a_dead_block():
    checks = sc.check(plates(hits=0.4, hit_size=-2.5))
    assert checks["Dead part of a plate"].verdict == checks["Hits grouped by position"].verdict == "pass"


@pytest.mark.parametrize(("batches", "verdict"), [(1, "warn"), (10, "fail")])
def test_hits_grouped_by_row_cannot_be_told_from_position(batches, verdict):
    screen = plates(candidates=91 * batches, batches=batches)
    gain = pd.Series(np.random.default_rng(0).lognormal(0, 0.5, len(screen.labels)), screen.labels)
    screen = edited(screen, "row < 5", lambda wells: wells["value"] * np.exp(wells["candidate"].map(gain)))
    checks = sc.check(screen)
    assert checks["Hits grouped by position"].verdict == verdict
    assert "cannot be told from position" in checks["Hits grouped by position"].finding
    assert checks["Dead part of a plate"].verdict == "pass"


@pytest.mark.parametrize(("replicates", "shuffle"), [(2, False), (2, True), (3, False)])
@pytest.mark.parametrize(
    ("slip", "mend"),
    [
        (lambda grid: np.roll(grid, 1, axis=0), "moved one row up"),
        (lambda grid: np.roll(grid, -1, axis=1), "moved one column right"),
        (lambda grid: np.roll(grid, 1), "moved back one well, counting along the rows"),
        (lambda grid: grid[::-1, ::-1], "turned by 180 degrees"),
        (lambda grid: grid[:, ::-1], "flipped left to right"),
        (lambda grid: grid.T.reshape(8, 12), "laid down the columns instead of along the rows"),
    ],
)
def test_a_slipped_run_is_given_the_move_that_mends_it(slip, mend, replicates, shuffle):
    def slipped(wells):
        grid = wells.pivot(index="row", columns="column", values="value").to_numpy()
        return slip(grid)[wells["row"], wells["column"]]

    checks = sc.check(edited(plates(replicates=replicates, shuffle=shuffle), ONE_RUN, slipped))
    moves = checks["Shifted or rotated runs"].evidence.set_index(["batch", "replicate"])["move"]
    assert moves["Exp_2", "Rep_1"] == mend
    assert (moves != "").sum() <= (1 if shuffle or replicates > 2 else 2)
    assert checks["Replicate agreement"].verdict == "fail"


@pytest.mark.parametrize("batches", [1, 3])
def test_a_scrambled_run_is_the_only_one_blamed(batches):
    screen = sc.simulate(batches=batches, replicates=3).screen
    shuffled = np.random.default_rng(0).permutation
    screen = edited(
        screen, "batch == 'Exp_1' and replicate == 'Rep_2'", lambda wells: shuffled(wells["value"])
    )
    table = sc.check(screen)["Replicate agreement"].evidence
    assert table.loc[table["flagged"], ["batch", "replicate"]].to_numpy().tolist() == [["Exp_1", "Rep_2"]]


def test_outlying_wells_are_the_spoiled_ones():
    simulation = sc.simulate(273, plate=96, replicates=4, bad_wells=0.005, seed=3)
    checks = sc.check(simulation.screen)
    assert simulation.bad_wells.sum() >= 3
    assert (checks.wells["outlying"] == simulation.bad_wells).all()
    assert checks["Outlying wells"].evidence["well"].iloc[0] in checks["Outlying wells"].finding


@pytest.mark.parametrize("digits", [0, 6])
@pytest.mark.parametrize("source", ["Exp_1", "Exp_2"])
@pytest.mark.parametrize("rows", [1, 8])
def test_a_pasted_block(rows, source, digits):
    screen = edited(plates(), "row >= 0", lambda wells: wells["value"].round(digits))
    grid = screen.wells.query(f"batch == '{source}' and replicate == 'Rep_2'").set_index("well")["value"]
    screen = edited(screen, f"{ONE_RUN} and row < {rows}", lambda wells: wells["well"].map(grid))
    found = sc.check(screen)["Copied values"]
    assert found.verdict == "fail"
    assert found.evidence["wells"].max() == 12 * rows


def test_a_replicate_that_is_a_copy_in_a_screen_without_wells():
    screen = sc.simulate(batches=1).screen
    first = screen.wells.query("replicate == 'Rep_1'").set_index("candidate")["value"]
    screen = edited(screen, "replicate == 'Rep_2'", lambda wells: wells["candidate"].map(first))
    assert sc.check(screen)["Copied values"].verdict == "fail"


def test_a_reading_filled_across_a_row():
    screen = edited(plates(), f"{ONE_RUN} and row == 2", lambda wells: wells["value"].median())
    assert "well C01" in sc.check(screen)["Copied values"].finding


@pytest.mark.parametrize("typical", [2, 10, 200])
@pytest.mark.parametrize("counted", [True, False])
def test_counts_and_coarse_rounding_are_not_copies(typical, counted):
    rounded = np.random.default_rng(0).poisson if counted else np.round
    screen = plates(candidates=910, batches=10, replicates=3, run_sd=0, noise_sd=0.02)
    checks = sc.check(
        edited(screen, "row >= 0", lambda wells: rounded(wells["value"] / 1000 * typical) * 1.0)
    )
    assert checks["Copied values"].verdict == checks["Outlying wells"].verdict == "pass"


@pytest.mark.parametrize(
    ("where", "named"), [("batch == 'Exp_2'", "in Exp_2."), (ONE_RUN, "in Exp_2 Rep_1.")]
)
def test_a_control_that_moves_alone(where, named):
    screen = sc.simulate(replicates=3, control_wells=3).screen
    screen = edited(screen, f"candidate == 'Control' and {where}", lambda wells: wells["value"] * 0.6)
    found = sc.check(screen)["Control drift"]
    assert found.verdict == "warn"
    assert found.finding.endswith(f"lower {named}")


def test_a_noisy_batch_is_named():
    rng = np.random.default_rng(0)
    screen = edited(plates(), "batch == 'Exp_3'", lambda wells: wells["value"] * rng.lognormal(0, 0.2, 192))
    found = sc.check(screen)["Noise"]
    assert found.verdict == "warn"
    assert "Exp_3" in found.finding


def test_a_screen_of_pure_noise():
    checks = sc.check(plates(candidate_sd=0, noise_sd=0.7))
    assert checks["Repeatability"].verdict == "fail"
    assert checks["Noise"].verdict == checks["Smallest detectable change"].verdict == "warn"


def test_no_replication_and_no_links():
    checks = sc.check(sc.simulate(replicates=1, crossovers=0, control_wells=0).screen)
    assert {check.name for check in checks.failures} == {"Replication", "Linked batches"}
    assert checks["Noise"].verdict == "skipped"
