"""Every timing in one run: `python -m benchmarks [PART...]` rewrites the tables of docs/speed.md."""

import os
import platform
import subprocess
import sys
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from benchmarks import commands, fitting, pages

fill = partial(pages.fill, "speed.md")


def fit(folder):
    table = pd.concat(map(fitting.race, fitting.SIZES))
    fill("fit", pages.markdown(table, ["", "", ".2f", ",.0f", ",.1f", ",.0f"]))
    fill(
        "compile", f"The first fit on a machine also compiles, which takes {fitting.compile_seconds():.0f} s."
    )


def shrinkage(folder):
    # Its own process, which gives both sides one thread.
    script = Path(__file__).with_name("shrinkage.py")
    fill("shrinkage", subprocess.check_output([sys.executable, script], text=True).strip())


PARTS = {
    "fit": fit,
    "ranking": lambda folder: fill("ranking", pages.markdown(fitting.ranking(), ["", ".3f", ".0f"])),
    "commands": lambda folder: fill("commands", pages.markdown(commands.shipped(folder), ".2f")),
    "scaling": lambda folder: fill("scaling", pages.markdown(commands.scaling(folder), ".1f")),
    "book": lambda folder: fill("book", pages.markdown(commands.book(folder), ["", ".1f", ".2f"])),
    "shrinkage": shrinkage,
}

if __name__ == "__main__":
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "pymc", "nutpie"))
    machine = f"{os.process_cpu_count()} cores of {platform.machine()} {platform.system()}"
    fill("machine", f"Measured on {machine}, with Python {platform.python_version()}, {libraries}.")
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))
