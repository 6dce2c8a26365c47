"""The model of Eric Ma's protein-screening tutorial, as a peer. Run alone, it samples a CSV file.

It imports nothing from `screening`, so that timing this script times only PyMC and nutpie.
"""

import sys

import numpy as np
import pandas as pd
import pymc as pm


def tutorial_model(y, batch, replicate, label, mean=7.0):
    """Four Dirichlet(1) shares with noise among them, normal tails, and centred effects.

    The tutorial's prior on the mean is Normal(7, 1); give `mean` for a readout of another size.
    """
    batches, replicates, labels = (int(codes.max()) + 1 for codes in (batch, replicate, label))
    with pm.Model() as model:
        r2 = pm.Beta("r2", 1, 1)
        total = pm.HalfNormal("sigma_squared", 1) * r2 / (1 - r2)
        scale = pm.math.sqrt(pm.Dirichlet("shares", np.ones(4)) * total)
        level = pm.Normal("mean", mean, 1)
        by_batch = pm.Normal("batch", 0, scale[0], shape=batches)
        by_run = pm.Normal("run", 0, scale[1], shape=(batches, replicates))
        by_label = pm.Normal("label", 0, scale[2], shape=labels)
        expected = level + by_batch[batch] + by_run[batch, replicate] + by_label[label]
        pm.Normal("y", expected, scale[3], observed=pm.Data("readings", y))
    return model


def sample_tutorial(table, draws=2000, tune=1000):
    """Build and sample with the tutorial's own call."""
    codes = (pd.factorize(table[column])[0] for column in ("Experiment", "Replicate", "Protein"))
    with tutorial_model(np.log(table["Fluorescence"].to_numpy()), *codes):
        return pm.sample(
            draws,
            tune=tune,
            nuts_sampler="nutpie",
            random_seed=0,
            progressbar=False,
            compute_convergence_checks=False,
        )


if __name__ == "__main__":
    sample_tutorial(pd.read_csv(sys.argv[1]))
