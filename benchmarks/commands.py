"""Whole processes: the commands and the render, with their peak memory."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import screening as sc
from screening.report.build.quarto import find_quarto

ROOT = Path(__file__).parents[1]
SHIPPED = ROOT / "data" / "screen.yml"
SCREENING = [sys.executable, "-c", "from screening.cli.main import main; main()"]
EMPTY_PAGE = "# Page {}\n\n```{{python}}\npass\n```\n"


def run(command, cache=None, cwd=None):
    """Wall seconds and peak gigabytes. Without `cache`, the stage cache starts empty."""
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile() as log:
        environment = os.environ | {"SCREENING_CACHE": str(cache or empty)}
        start = time.perf_counter()
        process = subprocess.Popen(command, env=environment, cwd=cwd, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        log.seek(0)
        if status:
            raise RuntimeError(log.read().decode())
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def shipped(folder):
    commands = {
        "import PyMC and sample the tutorial's model": [
            sys.executable,
            ROOT / "benchmarks/tutorial.py",
            SHIPPED.with_suffix(".csv"),
        ],
        "`screening analyze`, nothing cached": [*SCREENING, "analyze", SHIPPED, "--out", folder / "shipped"],
        "`screening check`": [*SCREENING, "check", SHIPPED],
        "`screening --help`": [*SCREENING, "--help"],
    }
    # The first of four runs warms the compilers' caches.
    seconds = pd.Series(
        {name: np.median([run(command)[0] for _ in range(4)][1:]) for name, command in commands.items()}
    )
    return pd.DataFrame({"seconds": seconds, "over the first": seconds / seconds.iloc[0]}).rename_axis(
        "shipped screen"
    )


def scaling(folder):
    """Duplicates on 384-well plates, with 8 control wells and 4 crossovers; and in three large batches."""
    rows = []
    for size in 100, 1000, 10_000, 100_000:
        layouts = {
            "384-well plates": dict(batches=-(-size // 372), plate=384, control_wells=8),
            "3 batches": {},
        }
        for name, layout in layouts.items():
            data = folder / "screen.csv"
            sc.simulate(size, seed=size, **layout).table.to_csv(data, index=False)
            seconds, peak = run(
                [*SCREENING, "analyze", data, "--control", "Control", "--out", folder / "scaled"]
            )
            checked, _ = run([*SCREENING, "check", data, "--control", "Control"])
            # A child's peak is at least this process's own, which hides that of the smaller runs.
            rows.append((name, f"{size:,}", checked, seconds, peak if size == 100_000 else None))
    table = pd.DataFrame(rows, columns=["layout", "candidates", "`check`, s", "`analyze`, s", "peak GB"])
    table["over the size before"] = table["`analyze`, s"] / table.groupby("layout")["`analyze`, s"].shift()
    return table.sort_values("layout", ascending=False, kind="stable")


def book(folder):
    """The shipped book to HTML and PDF, against as many executed pages with nothing in them."""
    cache, report = folder / "cache", [*SCREENING, "report", SHIPPED, "--out", folder / "report"]
    first, cached = (run(report, cache)[0] for _ in range(2))
    brief = run([*report, "--brief", "--format", "html"], cache)[0]

    empty = folder / "empty"
    empty.mkdir()
    sources = [ROOT / "index.qmd", *(ROOT / "chapters").glob("*.qmd")]
    count = sum("\n```{python}" in source.read_text(encoding="utf-8") for source in sources)
    names = ["index.qmd", *(f"page{number}.qmd" for number in range(1, count))]
    for number, name in enumerate(names):
        (empty / name).write_text(EMPTY_PAGE.format(number))
    project = {"project": {"type": "book"}, "book": {"title": "Empty", "author": "None", "chapters": names}}
    formats = {"format": {"html": "default", "typst": "default"}, "execute": {"daemon": False}}
    (empty / "_quarto.yml").write_text(yaml.safe_dump(project | formats))
    floor = run([*find_quarto(), "render"], cwd=empty)[0]
    shutil.rmtree(empty)
    seconds = pd.Series(
        {
            f"Quarto on {count} empty executed pages": floor,
            "`screening report`, stages cached": cached,
            "`screening report`, nothing cached": first,
            "`screening report --brief --format html`, cached": brief,
        }
    )
    return pd.DataFrame({"seconds": seconds, "over the first": seconds / floor}).rename_axis("HTML and PDF")
