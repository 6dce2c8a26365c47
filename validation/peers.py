"""The other ways to analyse a screen. Each gives effects, and expected readings for held-out wells."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import nutpie
import pandas as pd

from benchmarks.tutorial import tutorial_model
from screening.screen.indices import group_mean, group_median
from screening.simulation.rules import control_ratios, plate_medians, raw_means


def relative(screen, level):
    """Levels of every label, as effects of the candidates."""
    count = len(screen.candidates)
    return level[:count] - level[count]


def b_scores(screen):
    """Residuals of a median polish of each run, not divided by their spread, so they keep their units."""
    index, residual = screen.index, screen.y
    if (index.row < 0).any():
        return None
    lines = [np.unique(index.run * 100 + line, return_inverse=True)[1] for line in (index.row, index.column)]
    for line in lines * 5:
        residual = residual - group_median(residual, line)[line]
    return relative(screen, group_mean(residual, index.label))


RULES = {
    "raw means": raw_means,
    "plate medians": plate_medians,
    "control ratios": control_ratios,
    "B-scores": b_scores,
}


def expected_by_rule(screen, effects, held):
    """A rule has no run effects, so it is lent the best ones: each run's mean residual under its effects."""
    index, (label, run, _) = screen.index, screen.locate(held)
    ranked = index.label < index.n_candidates
    residual = pd.Series(screen.y[ranked] - effects[index.label[ranked]])
    return effects[label] + residual.groupby(index.run[ranked]).mean().reindex(run).to_numpy()


def lme4(tasks):
    """For each (screen, held-out wells): effects and expected readings, from one call of R.

    The model has random batch, run, label and label-by-batch effects, wherever they can be estimated.
    """
    frames = []
    for task, (screen, held) in enumerate(tasks):
        label, run, _ = screen.locate(pd.concat([screen.wells, held]))
        batch, y = screen.index.run_batch[run], np.r_[screen.y, np.full(len(held), np.nan)]
        cell = label * len(screen.batches) + batch
        frames.append(pd.DataFrame(dict(task=task, y=y, label=label, batch=batch, run=run, cell=cell)))
    with tempfile.TemporaryDirectory() as folder:
        given, fitted = Path(folder, "given.csv"), Path(folder, "fitted.csv")
        pd.concat(frames).to_csv(given, index=False)
        script = Path(__file__).with_name("lme4.R")
        subprocess.run([os.environ.get("RSCRIPT", "Rscript"), script, given, fitted], check=True)
        results = pd.read_csv(fitted).groupby("task")
    return [
        (
            relative(screen, wells.groupby("label")["level"].first().to_numpy()),
            wells["expected"].to_numpy()[len(screen.wells) :],
        )
        for (screen, _), (_, wells) in zip(tasks, results, strict=True)
    ]


class Tutorial:
    """The tutorial's model, compiled once for screens with one layout."""

    def __init__(self, screen):
        self._replicate = screen.runs.codes[1].astype(int)
        index = screen.index
        layout = index.batch, self._replicate[index.run], index.label
        self._compiled = nutpie.compile_pymc_model(tutorial_model(screen.y, *layout, mean=screen.y.mean()))

    def fit(self, screen, held):
        """Draws of the effects, and expected readings."""
        model = self._compiled.with_data(readings=screen.y.copy())
        draws = nutpie.sample(model, draws=500, tune=500, chains=2, seed=0, progress_bar=False)["posterior"]
        mean = draws.to_dataset().mean(("chain", "draw"))
        label, run, _ = screen.locate(held)
        batch = screen.index.run_batch[run]
        expected = mean["mean"].item() + mean["batch"].to_numpy()[batch] + mean["label"].to_numpy()[label]
        levels = draws["label"].to_numpy().reshape(-1, screen.index.n_labels)
        return relative(screen, levels.T).T, expected + mean["run"].to_numpy()[batch, self._replicate[run]]
