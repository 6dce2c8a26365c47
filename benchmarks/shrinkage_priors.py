"""Why the adaptive prior is the default: each prior's error and coverage where the truth is known.

python benchmarks/shrinkage_priors.py
"""

import numpy as np

import screening as sc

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


if __name__ == "__main__":
    main()
