from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import screening as sc
from screening.planning import allocation


def moves_of(sd, noise, most, preparation=0.0, batches=1):
    variance = allocation.retest_variance(np.arange(most + 1), noise[:, None], preparation, batches)
    return allocation.movement(sd[:, None], variance)


def test_improvement_and_movement_match_simulated_updates():
    rng = np.random.default_rng(0)
    truth = rng.normal(-0.3, 0.8, 400_000)
    # Three wells: two from one preparation and one from another.
    error = 0.5 * rng.standard_normal((len(truth), 2)) @ [2 / 3, 1 / 3] + rng.normal(0, 3**-0.5, len(truth))
    updated = np.polyval(np.polyfit(truth + error, truth, 1), truth + error)
    moves = moves_of(np.array([0.8]), np.ones(1), 3, 0.5, 2)[0, 3]
    assert moves == pytest.approx(updated.std(), rel=0.01)
    assert allocation.improvement(np.array(-0.3), moves) == pytest.approx(updated.clip(0).mean(), rel=0.02)


def test_allocation_is_near_the_best_of_all():
    mean, sd = np.array([2.0, 0.5, 0.3, 0.0, -2.0]), np.array([0.3, 0.3, 0.6, 0.8, 0.3])
    moves, luck = moves_of(sd, np.ones(5), 8), np.random.default_rng(0).standard_normal((20_000, 5))

    def worth(wells):
        return np.sort(mean + moves[range(5), wells] * luck)[:, -2:].sum(axis=1).mean() - 2.5

    given = allocation.allocate(mean, moves, np.zeros(5), 8, 2, -np.inf)
    best = max(worth(wells) for wells in product(range(9), repeat=5) if sum(wells) == 8)
    assert given[[0, 4]].tolist() == [0, 0] and worth(given) > 0.9 * best


@given(st.integers(0, 999), st.integers(2, 30), st.integers(2, 200), st.floats(1e-6, 3))
def test_allocation_spends_the_wells_in_any_units(seed, count, wells, doubt):
    rng = np.random.default_rng(seed)
    mean, moves = rng.normal(size=count), moves_of(doubt * rng.uniform(0.1, 1, count), np.ones(count), 6)
    least = 2 * (np.arange(count) == 0)
    given = allocation.allocate(mean, moves, least, wells, 1, -np.inf)
    assert given.sum() == min(wells, 6 * count) and given[0] >= 2
    assert allocation.allocate(1024 * mean, 1024 * moves, least, wells, 1, -np.inf).sum() == given.sum()


@pytest.mark.parametrize(
    ("wells", "batches", "plate"), [(20, None, None), (96, 2, 24), (97, 1, 96), (401, 3, None)]
)
def test_plates_are_whole(noisy, wells, batches, plate):
    plan = sc.plan(noisy[1], wells, batches=batches, plate=plate)
    layout = plan.layout()
    assert len(layout) == wells and not layout.duplicated(["plate", "well"]).any()
    assert layout.groupby("plate").size().max() <= plan.plate
    assert all({"control", "bridge"} < set(roles) for _, roles in layout.groupby("plate")["role"])
    counts = layout.query("role == 'retest'").groupby(["candidate", "batch"]).size().unstack(fill_value=0)
    assert counts.sum(axis=1).to_dict() == plan.table().set_index("candidate")["wells"].to_dict()
    assert (counts.max(axis=1) - counts.min(axis=1)).max() <= 1


def test_the_seed_decides_the_places(noisy):
    one, same, other = (sc.plan(noisy[1], 60, batches=2, seed=seed).layout() for seed in (1, 1, 2))
    assert one.equals(same) and not one.equals(other)


def test_wells_go_to_the_cut_and_more_of_them_buy_more(noisy):
    small, large = sc.plan(noisy[1], 48), sc.plan(noisy[1], 192)
    assert {10, 11} <= set(small.table()["rank"]) and small.table()["rank"].max() < 30
    assert 0 < small.improvement < large.improvement
    assert small.found_now < small.found_after < large.found_after < 10


def test_preparations_that_differ_call_for_more_batches():
    assert sc.plan(sc.fit(sc.simulate(preparation_sd=0.1, crossovers=12, seed=3).screen), 96).batches == 3


def test_a_sure_leader_on_one_well_is_confirmed():
    simulation = sc.simulate(hits=0.02, seed=4)
    wells, best = simulation.screen.wells, simulation.truth.idxmax()
    screen = simulation.screen.with_wells(wells.drop(wells.index[wells["candidate"] == best][0]))
    first = sc.plan(sc.fit(screen), 48).table().iloc[0]
    assert (first["candidate"], first["wells"], first["why"]) == (best, 2, "rests on its only well")


def test_without_replication_there_is_a_plan_but_no_forecast(unreplicated):
    plan = sc.plan(unreplicated, 60)
    assert plan.wells == 60 and np.isnan(plan.improvement)
    assert set(sc.pick(unreplicated).retest[:10]) <= set(plan.table()["candidate"])


@pytest.mark.parametrize(
    "asked", [{"wells": 4}, {"wells": -1}, {"wells": 10**9}, {"wells": 9.5}, {"plate": 100}, {"batches": 0}]
)
def test_impossible_plans_are_refused(noisy, asked):
    with pytest.raises(sc.ScreenError):
        sc.plan(noisy[1], **asked)


def test_the_control_gets_more_wells_where_it_is_the_cut(noisy):
    few, many = (sc.plan(noisy[1], 96, batches=2, budget=budget) for budget in (10, 80))
    controls = [(plan.layout()["role"] == "control").sum() for plan in (few, many)]
    assert (few.contested, many.contested) == (False, True) and controls[1] >= 2 * controls[0]
    assert many.table()["effect"].abs().max() < 0.15
