"""Error and coverage where the truth is known: for each prior on tables, and for the default on screens.

python benchmarks/shrinkage_accuracy.py
"""

import numpy as np

import screening as sc
from screening.shrinkage.screen import shrink_screen

ROWS_AND_TABLES = {15: 150, 1000: 10}
PRIORS = {
    "adaptive": {},
    "normal-mixture": {"prior": "normal-mixture"},
    "normal, fitted centre": {"prior": "normal", "centre": "fit"},
    "half-uniform-mixture, fitted centre": {"prior": "half-uniform-mixture", "centre": "fit"},
    "cauchy, fitted centre": {"prior": "cauchy", "centre": "fit"},
}
TRUTHS = {
    "Mostly worse": lambda rng, n: 1 - rng.gamma(2, 2, n),
    "Dead or alive": lambda rng, n: np.where(
        rng.random(n) < 0.6, rng.normal(-6, 0.3, n), rng.normal(0, 1, n)
    ),
    "Alike, all worse": lambda rng, n: rng.normal(-3, 0.7, n),
    "Rare hits": lambda rng, n: np.where(rng.random(n) < 0.07, rng.normal(5, 2, n), rng.normal(0, 0.3, n)),
    "All null": lambda rng, n: np.zeros(n),
}
SCREENS = 100
DESIGNS = {
    "The default layout": {},
    "Preparations vary (sd 0.15)": {"preparation_sd": 0.15},
    "15 candidates": {"candidates": 11},
    "One well a candidate": {"replicates": 1},
    "No control": {"control_wells": 0},
    "Each library better by 0.4": {"library_step": 0.4},
    "2% of wells off tenfold": {"bad_wells": 0.02},
    "10 plates linked by the control alone": {"candidates": 200, "batches": 10, "crossovers": 0},
}


def score_screens(design: dict) -> str:
    """Coverage of the contrasts and of their shrinkage, and the ratio of their squared errors."""
    rows = []
    for seed in range(SCREENS):
        simulated = sc.simulate(noise_sd=0.2, seed=seed, **design)
        raw, truth = sc.contrasts(simulated.screen), simulated.truth.to_numpy()
        tables = raw.table(), shrink_screen(raw).table()
        covered = [(table["lower"].le(truth) & table["upper"].ge(truth)).mean() for table in tables]
        rows.append([*covered, *(((tables[1][name] - truth) ** 2).mean() for name in ("estimate", "mean"))])
    raw_covered, shrunk_covered, raw_error, shrunk_error = np.mean(rows, axis=0)
    return f"{raw_covered:.0%} | {shrunk_covered:.0%} | {shrunk_error / raw_error:.2f}"


def score(truth, rows: int, tables: int, options: dict) -> str:
    """Squared error over that of the raw estimates, and the share of effects inside their intervals."""
    rng = np.random.default_rng(0)
    shrunk = raw = covered = 0.0
    for _ in range(tables):
        effect, se = truth(rng, rows), rng.lognormal(0, 0.3, rows)
        result = sc.shrink(rng.normal(effect, se), se, **options)
        shrunk += ((result.mean - effect) ** 2).sum()
        raw += ((result.estimate - effect) ** 2).sum()
        covered += ((result.lower <= effect) & (effect <= result.upper)).mean()
    return f"{shrunk / raw:.2f} ({covered / tables:.0%})"


def main() -> None:
    print(f"| Prior | Rows | {' | '.join(TRUTHS)} |\n|---|--:|{'--:|' * len(TRUTHS)}")
    for rows, tables in ROWS_AND_TABLES.items():
        for name, options in PRIORS.items():
            scores = [score(truth, rows, tables, options) for truth in TRUTHS.values()]
            print(f"| {name} | {rows:,} | {' | '.join(scores)} |", flush=True)
    print("\n| Screen | Contrasts cover | Shrunk cover | Squared error, shrunk over raw |\n|---|--:|--:|--:|")
    for name, design in DESIGNS.items():
        print(f"| {name} | {score_screens(design)} |", flush=True)


if __name__ == "__main__":
    main()
