import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

import screening as sc
from screening.analysis import cache
from screening.models import fitting


@pytest.fixture
def data(tmp_path):
    sc.simulate(12).table.to_csv(tmp_path / "screen.csv", index=False)
    return tmp_path / "screen.csv"


@pytest.fixture
def fits(monkeypatch):
    """The screens that were really fitted."""
    seen, fit = [], fitting.fit
    monkeypatch.setattr(fitting, "fit", lambda screen: seen.append(screen) or fit(screen))
    return seen


def command(data, out):
    program = "from screening.cli.main import main; main()"
    arguments = [sys.executable, "-c", program, "analyze", data, "--control", "Control", "--out", out]
    return subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_decisions_and_titles_fit_nothing_again_but_take_effect(data, fits):
    first = sc.analyze(data, control="Control").ranking
    second = sc.analyze(data, control="Control", top=2, margin=0.5, better="lower", title="x").ranking
    assert len(fits) == 1
    assert second.leaders == first.table()["candidate"].tolist()[:-3:-1]
    assert second.fit.screen.settings.title == "x"


def test_new_data_settings_or_code_fit_again(data, fits, monkeypatch):
    before = sc.analyze(data).fit
    assert sc.analyze(data, seed=1).fit and len(fits) == 2
    sc.simulate(12, seed=1).table.to_csv(data, index=False)
    assert not sc.analyze(data).fit.effects.equals(before.effects)
    monkeypatch.setattr("screening.analysis.pipeline.code_digest", lambda: "edited")
    assert sc.analyze(data).fit and len(fits) == 4


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:-99] + bytes(9) + b[-90:]]
)
def test_a_damaged_cache_gives_the_same_result(data, damage):
    expected = sc.analyze(data).ranking.table()
    for entry in cache.cache_folder().iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    pd.testing.assert_frame_equal(sc.analyze(data).ranking.table(), expected)


def test_a_cache_that_cannot_be_written_only_costs_time(data, monkeypatch):
    monkeypatch.setenv("SCREENING_CACHE", str(data / "under a file"))
    assert len(sc.analyze(data, top=3).ranking.leaders) == 3


def test_the_cache_stays_under_its_bound_and_spares_other_files(data, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 4_000_000)
    (cache.cache_folder() / "mine.txt").write_text("mine")
    for seed in range(5):
        assert sc.analyze(data, seed=seed).fit
    assert 1_000_000 < sum(entry.stat().st_size for entry in cache.cache_folder().iterdir()) < 4_000_005
    assert (cache.cache_folder() / "mine.txt").exists()


def test_two_runs_at_once_agree(data, tmp_path):
    runs = [command(data, tmp_path / "out") for _ in range(2)]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert outputs[0] == outputs[1]
    assert len(pd.read_csv(tmp_path / "out" / "candidates.csv")) == 16


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_leaves_the_last_results_whole(data, tmp_path, stop):
    assert command(data, tmp_path / "out").wait() == 0
    before = (tmp_path / "out" / "candidates.csv").read_bytes()
    sc.simulate(30_000).table.to_csv(tmp_path / "large.csv", index=False)
    run = command(tmp_path / "large.csv", tmp_path / "out")
    assert run.stdout.readline().startswith("Read")
    time.sleep(3)
    run.send_signal(getattr(signal, stop))
    assert "Traceback" not in run.communicate()[0] and run.returncode != 0
    assert (tmp_path / "out" / "candidates.csv").read_bytes() == before
