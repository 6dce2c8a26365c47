"""Before a screen: which way of spending the same wells finds most of the true leaders."""

import math
from collections.abc import Mapping
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from screening.errors import ScreenError
from screening.models.result import Fit
from screening.models.rounds import without_retests
from screening.planning.beliefs import guess_from
from screening.planning.guess import Guess
from screening.planning.results import Designs
from screening.planning.trials import Layout, try_layout
from screening.screen.screen import Screen

MOST_WELLS = 500_000
MOST_BATCHES = 500
MOST_REPLICATES = MOST_BRIDGES = 12
MOST_SCREENS = 100_000
BASELINE = "baseline"
_VALUES_IN_A_TASK, _SCREENS_IN_A_TASK = 4_000_000, 250


def compare_designs(
    pilot: Fit | None = None,
    *,
    candidates: int | None = None,
    wells: int | None = None,
    batches: int | None = None,
    top: int | None = None,
    layouts: Mapping[str, Layout] | None = None,
    screens: int = 1000,
    seed: int = 0,
    **guessed: float,
) -> Designs:
    """Compare replicates, batches, control wells and bridges by how many true leaders they find.

    Every layout uses exactly `wells`, so more controls leave some candidates with fewer wells, and more
    replicates leave some unscreened. The work runs through joblib: wrap the call in
    `joblib.parallel_config` to use more cores or a Dask cluster. The result does not depend on which.

    Args:
        pilot: A fit that gives the sizes of variation. Its first round gives the baseline, and the
            defaults for the next four.
        candidates: How many there are to screen, bridges aside.
        wells: The cost. Without a pilot, enough for the baseline to measure each candidate twice.
        batches: The baseline's batches, each with a library of its own. Without a pilot, 3.
        top: How many leaders are sought. Without a pilot, 10.
        layouts: By name, the baseline first. By default the baseline changed in one way at a time.
        screens: Simulated screens for each layout.
        seed: The same seed gives the same result.
        **guessed: Any field of `Guess`, such as `noise_sd`. It takes the place of the pilot's.

    Example:
        >>> compare_designs(candidates=90, preparation_sd=0.2, screens=200).best
        'replicates in different batches'
    """
    guess = (guess_from(pilot) if pilot else Guess.checked()).changed(**guessed)
    if candidates is None and pilot is None:
        raise ScreenError("Give a pilot screen, or the number of candidates that you mean to screen.")
    first = without_retests(pilot.screen) if pilot else None
    baseline = _layout_of(first) if first else Layout()
    piloted = len(first.candidates) - baseline.bridges if first else 0
    candidates = _within("candidates", candidates, piloted, 2, MOST_WELLS)
    growth = candidates / piloted if pilot else 1
    usual = min(max(round(baseline.batches * growth), 1), MOST_BATCHES, candidates)
    baseline = replace(baseline, batches=_within("batches", batches, usual, 1, MOST_BATCHES))
    once = candidates + baseline.batches * (baseline.control_wells + baseline.bridges)
    wells = _within(
        "wells",
        wells,
        max(round(len(first.wells) * growth), once) if first else 2 * once,
        2,
        MOST_WELLS,
    )
    baseline = replace(baseline, replicates=int(np.clip(wells / once + 0.02, 1, MOST_REPLICATES)))
    top = min(
        _within("top", top, pilot.screen.settings.places if pilot else 10, 1, MOST_WELLS), candidates - 1
    )
    screens = _within("screens", screens, 0, 2, MOST_SCREENS)
    layouts = layouts or _variations(baseline, wells, candidates)
    for name, layout in layouts.items():
        if not _fits(layout, wells, candidates):
            raise ScreenError(
                f"The layout '{name}' leaves no room for candidates in {wells:,} wells, or has more batches "
                "than candidates. Give more wells or fewer batches."
            )

    shares = np.array_split(np.arange(candidates), baseline.batches)
    library = np.repeat(np.arange(len(shares)), list(map(len, shares)))
    size = min(_SCREENS_IN_A_TASK, _VALUES_IN_A_TASK // max(wells, candidates))
    results = Parallel()(
        delayed(try_layout)(layout, wells, library, guess, top, min(size, screens - start), (seed, start))
        for layout in layouts.values()
        for start in range(0, screens, size)
    )
    found, best, squared = np.concatenate(results).reshape(len(layouts), screens, 3).transpose(2, 0, 1)
    table = pd.DataFrame([{"design": name} | asdict(layout) for name, layout in layouts.items()])
    labels = [layout.fill(wells, candidates)[0] for layout in layouts.values()]
    table["screened"] = [len(np.unique(label[label < candidates])) for label in labels]
    for name, values in {"found": found, "change": found - found[0], "best_found": best}.items():
        table[name], table[f"{name}_se"] = values.mean(axis=1), values.std(axis=1, ddof=1) / np.sqrt(screens)
    table["effect_error"] = np.sqrt(squared.mean(axis=1))
    return Designs(candidates, wells, top, guess, screens, table)


def _within(name: str, given: int | None, usual: int, least: int, most: int) -> int:
    value = usual if given is None else given
    if not (least <= value <= most and value == int(value)):
        raise ScreenError(f"{name} cannot be {value:,}. Give a whole number from {least} to {most:,}.")
    return int(value)


def _fits(layout: Layout, wells: int, candidates: int) -> bool:
    counted = min(layout.replicates - 1, layout.batches - 1, layout.control_wells, layout.bridges) >= 0
    return counted and layout.batches <= candidates and layout.room(wells).min() >= 1


def _layout_of(screen: Screen) -> Layout:
    """The nearest layout to a real screen's. Where many candidates recur, none counts as a bridge."""
    index, count = screen.index, len(screen.candidates)
    bridges = int((screen.design.bridges < count).sum())
    return Layout(
        batches=index.n_batches,
        control_wells=math.ceil((index.label == count).sum() / index.n_runs),
        bridges=bridges if bridges <= min(MOST_BRIDGES, count / 4) else 0,
        split=bridges > count / 2,
    )


def _variations(baseline: Layout, wells: int, candidates: int) -> dict[str, Layout]:
    replicates, controls, bridges = baseline.replicates, baseline.control_wells, baseline.bridges
    changes: dict[str, dict] = {
        "one run fewer": {"replicates": replicates - 1},
        "fewer candidates, more replicates": {"replicates": replicates + 1, "complete": True},
        "replicates in different batches": {"split": baseline.split or min(replicates, baseline.batches) > 1},
        "replicates in one batch": {"split": False},
        "half the batches": {"batches": (baseline.batches + 1) // 2},
        "twice the batches": {"batches": 2 * baseline.batches},
        "half the control wells": {"control_wells": (controls + 1) // 2},
        "three more control wells": {"control_wells": controls + 3},
        "no bridges": {"bridges": 0},
        "four more bridges": {"bridges": bridges + 4},
    }
    others = {name: replace(baseline, **change) for name, change in changes.items()}
    possible = {
        name: one for name, one in others.items() if one != baseline and _fits(one, wells, candidates)
    }
    return {BASELINE: baseline} | possible
