"""Measure how often clean screens raise an alarm: `python tests/checks/false_alarms.py [SEEDS]`."""

import sys
from collections import Counter

import numpy as np

import screening as sc

LAYOUTS = {
    "tutorial, no wells": {},
    "tutorial, new layout each run": {"plate": 48, "shuffle": True, "preparation_sd": 0.03},
    "12 candidates, one batch": {"candidates": 12, "batches": 1, "replicates": 3, "plate": 24},
    "96 wells, fixed layout, hits": {"candidates": 340, "batches": 4, "plate": 96, "hits": 0.05},
    "noisy, triplicate, 3% lost": {"replicates": 3, "noise_sd": 0.15, "plate": 48, "missing": 0.03},
    "noise grows with level": {"candidates": 240, "plate": 96, "control_wells": 6, "noise_slope": 0.3},
    "one run a batch": {"batches": 6, "replicates": 1, "crossovers": 8, "plate": 24, "library_step": 0.1},
    "rounded to 50 units": {"candidates": 170, "batches": 2, "plate": 96, "rounding": 50},
    "384 wells, wide effects": {"candidates": 1480, "batches": 4, "plate": 384, "candidate_sd": 0.8},
}


def alarms(seed, rounding=None, **layout):
    screen = sc.simulate(seed=seed, **layout).screen
    if rounding:
        screen = screen.with_wells(screen.wells.assign(value=np.round(screen.wells["value"] / rounding)))
    checks = sc.check(screen)
    return [check.name for check in checks.failures + checks.warnings]


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if len(sys.argv) > 1 else 120
    for number, (name, layout) in enumerate(LAYOUTS.items()):
        raised = [alarms(10_000 * number + seed, **layout) for seed in range(seeds)]
        causes = dict(Counter(check for report in raised for check in report))
        print(f"{name}: {sum(map(bool, raised))} of {seeds} {causes}", flush=True)
