import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("repeatable")

PUBLIC_DATA = Path(os.environ.get("SCREENING_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))

REAL_SCREENS = {
    "biofilm.csv": ("isolate", "normalized_measurement", "experiment", "replicate", None, "ATCC_29212"),
    "nuclease.csv": ("strain", "activity", "dataset", None, None, "O1757"),
    "rbs.csv": ("Name", "TIR", "Plate", "Replicate", "Well", "RBS_1by1_0"),
    "rbs-as-published.csv": ("Name", "TIR", "Plate", "Replicate", "Well", "RBS_1by1_0"),
    "rnai.csv": ("candidate", "value", "Plate", "Replicate", "Well", ["neg", "pos"]),
    "wheat.tsv": ("gen", "yield", "loc", "rep", None, "Camelot"),
}


def real_settings(name):
    roles = ("candidate", "value", "batch", "replicate", "well", "control")
    return dict(
        zip(roles, REAL_SCREENS[name], strict=True), better="lower" if name == "rnai.csv" else "higher"
    )


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SCREENING_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def public_data():
    """Other people's data, which the repository does not carry."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("set SCREENING_TEST_DATA to a folder of the public data sets")
    return PUBLIC_DATA


@pytest.fixture(scope="session")
def real_screen(public_data):
    import screening as sc

    def read(name, **settings):
        return sc.read(public_data / "screens" / name, **real_settings(name) | settings)

    return read
