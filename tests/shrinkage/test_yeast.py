import runpy
from pathlib import Path


def test_shrinking_three_against_three_beats_the_raw_estimates(public_data):
    study = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "yeast.py")["study"]
    errors = study(public_data / "shrinkage", subsets=4).groupby("estimate").mean().filter(like="All genes")
    assert (errors.drop("raw") < errors.loc["raw"]).all(axis=None)
