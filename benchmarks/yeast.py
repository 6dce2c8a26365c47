"""Three yeast cultures against three, scored on what the other 80 say.

    python benchmarks/yeast.py FOLDER

FOLDER holds yeast-counts.csv.gz and yeast-samples.csv (Gierlinski et al. 2015, Schurch et al. 2016).
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import screening as sc
from screening.shrinkage.fit_prior import FAMILIES

SUBSETS = 20
LARGEST = 100


def log_counts(folder: Path) -> list[np.ndarray]:
    """Normalised log2 counts, of shape (genes, cultures), for the wild type and then for the snf2 mutant."""
    samples = pd.read_csv(folder / "yeast-samples.csv").query("not excluded_by_authors")
    counts = pd.read_csv(folder / "yeast-counts.csv.gz", index_col="gene")[samples["sample"]].to_numpy()
    counts = counts[counts.mean(axis=1) >= 1]
    logs = np.log(counts[(counts > 0).all(axis=1)])
    depth = np.exp(np.median(logs - logs.mean(axis=1, keepdims=True), axis=0))
    return [np.log2(counts / depth + 0.5)[:, samples["condition"] == name] for name in ("WT", "Snf2")]


def estimates(wild: np.ndarray, mutant: np.ndarray, priors: tuple[str, ...]) -> dict[str, np.ndarray]:
    raw = mutant.mean(axis=1) - wild.mean(axis=1)
    variance = (wild.var(axis=1, ddof=1) + mutant.var(axis=1, ddof=1)) / 2
    moderated = sc.moderate(variance.round(12), 4, trend=(wild + mutant).mean(axis=1), robust=True)
    se = np.sqrt(moderated.variance * 2 / 3)
    return {"raw": raw} | {prior: sc.shrink(raw, se, prior).mean for prior in priors}


def study(folder: Path, subsets: int = SUBSETS, priors: tuple[str, ...] = FAMILIES) -> pd.DataFrame:
    """Root mean squared errors in log2 fold change, a row for each subset and estimate."""
    conditions, rng, rows = log_counts(folder), np.random.default_rng(0), []
    full = conditions[1].mean(axis=1) - conditions[0].mean(axis=1)
    for subset in range(subsets):
        wild, mutant = (values[:, rng.permutation(values.shape[1])] for values in conditions)
        reference = mutant[:, 3:].mean(axis=1) - wild[:, 3:].mean(axis=1)
        for name, estimate in estimates(wild[:, :3], mutant[:, :3], priors).items():
            error = estimate - reference
            errors = {
                "All genes": error,
                "All genes, against all 86": estimate - full,
                f"{LARGEST} truly largest": error[np.argsort(-np.abs(reference))[:LARGEST]],
                f"{LARGEST} that look largest": error[np.argsort(-np.abs(estimate))[:LARGEST]],
            }
            scores = {genes: np.sqrt(np.mean(values**2)) for genes, values in errors.items()}
            rows.append({"estimate": name, "subset": subset} | scores)
    return pd.DataFrame(rows).set_index(["estimate", "subset"])


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    errors = study(Path(sys.argv[1]))
    print(f"| Estimate | {' | '.join(errors)} |\n|---|{'--:|' * errors.shape[1]}")
    for name, means in errors.groupby("estimate", sort=False).mean().iterrows():
        wins = (errors.loc[name] < errors.loc["raw"]).sum()
        cells = [f"{means[genes]:.3f}" + f" ({wins[genes]})" * (name != "raw") for genes in errors]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
