import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config

import screening as sc
from screening.planning.beliefs import guess_from


@given(
    st.integers(1, 4),
    st.integers(1, 5),
    st.integers(0, 3),
    st.booleans(),
    st.booleans(),
    st.integers(160, 900),
)
def test_every_layout_costs_the_same(replicates, batches, shared, split, complete, wells):
    label, run = sc.Layout(replicates, batches, shared, shared, split, complete).fill(wells, 100)
    assert len(label) == wells and np.ptp(np.bincount(run)) <= 1
    assert (label == 100 + shared).sum() == shared * batches * replicates


def test_one_plate_matches_plain_means():
    layouts = {"plain": sc.Layout(replicates=2, batches=1, control_wells=1, bridges=0)}
    sizes = dict(candidate_sd=1, noise_sd=1.5, preparation_sd=0.5)
    row = (
        sc.compare_designs(candidates=50, wells=102, batches=1, top=5, layouts=layouts, **sizes)
        .table()
        .iloc[0]
    )
    truth, error = np.random.default_rng(0).standard_normal((2, 20_000, 50))
    leaders = np.argsort(truth + np.sqrt(1.5**2 / 2 + 0.5**2) * error)[:, -5:]
    found = (np.take_along_axis(truth, leaders, 1) >= np.sort(truth)[:, [-5]]).mean()
    assert abs(row["found"] - found) < 3 * row["found_se"]


def test_monte_carlo_errors_match_the_spread_between_seeds():
    layouts = {"one": sc.Layout(), "other": sc.Layout(split=True)}
    rows = [
        sc.compare_designs(candidates=30, layouts=layouts, screens=40, seed=s).table().iloc[1]
        for s in range(60)
    ]
    for name in ("found", "change"):
        stated = np.mean([row[f"{name}_se"] for row in rows])
        assert np.std([row[name] for row in rows]) == pytest.approx(stated, rel=0.3)


def test_each_part_of_a_layout_does_its_own_job():
    table = sc.compare_designs(candidates=90, library_sd=0.3, screens=2000).table().set_index("design")
    assert table["change"]["no bridges"] < -3 * table["change_se"]["no bridges"]
    assert table["effect_error"]["three more control wells"] < table["effect_error"]["half the control wells"]
    assert table["screened"]["fewer candidates, more replicates"] < table["screened"]["baseline"] == 90


def test_a_pilot_gives_its_noise_and_its_layout(noisy):
    guess = guess_from(noisy[1])
    assert (guess.noise_sd, guess.candidate_sd) == pytest.approx((0.1, 0.2), rel=0.2)
    compared = sc.compare_designs(noisy[1], screens=10, noise_sd=0.3)
    baseline = compared.table().iloc[0][["replicates", "batches", "control_wells", "bridges", "screened"]]
    assert (compared.wells, compared.guess.noise_sd, baseline.tolist()) == (210, 0.3, [2, 3, 1, 4, 90])


@pytest.mark.parametrize(
    "asked", [{"candidates": None}, {"wells": 10}, {"noise_sd": -1}, {"candidates": 10**8}]
)
def test_impossible_designs_are_refused(asked):
    with pytest.raises(sc.ScreenError):
        sc.compare_designs(**{"candidates": 50} | asked)


def test_a_dask_cluster_gives_the_same_result(monkeypatch):
    # Spawning a process reads this, and a pytest-xdist worker lacks it.
    monkeypatch.setattr("__main__.__spec__", None, raising=False)
    distributed = pytest.importorskip("distributed")
    here = sc.compare_designs(candidates=30, screens=300).table()
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster,
        distributed.Client(cluster),
        distributed.get_task_stream() as tasks,
        parallel_config(backend="dask"),
    ):
        there = sc.compare_designs(candidates=30, screens=300).table()
    assert tasks.data and here.equals(there)


def test_a_pilot_is_not_advised_to_do_what_it_does():
    pilot = sc.fit(sc.simulate(3, crossovers=20, preparation_sd=0.15).screen)
    table = sc.compare_designs(pilot, top=3, screens=300).table().set_index("design")
    assert "replicates in different batches" not in table.index
    assert table.loc["replicates in one batch", "change"] < 0
