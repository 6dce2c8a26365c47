"""What leaves the checkout: the wheel, commits, and the published site."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from hatchling.builders.wheel import WheelBuilder

import screening as sc
from screening.report.build.render import copy_sources
from screening.report.edition import is_tutorial

ROOT = Path(__file__).parents[2]


def names_in(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}


def test_the_wheel_carries_the_book_and_no_screen(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        inside = [name for name in archive.namelist() if name.startswith("screening/book/")]
        assert "screening/__init__.pyi" in archive.namelist()
    (tmp_path / "book").mkdir()
    copy_sources(ROOT, tmp_path / "book")
    wanted = names_in(tmp_path / "book") | {"data/truth.csv", "data/truth-shares.csv"}
    assert {f"screening/book/{name}" for name in wanted} <= set(inside)
    assert "screening/book/data/screen.csv" not in inside


def test_git_ignores_a_labs_files_and_all_that_a_render_writes(tmp_path, seen_by_git):
    shutil.copyfile(ROOT / ".gitignore", tmp_path / ".gitignore")
    shipped = {"data/screen.csv", "data/make_screen.py", "data/plates/day1-rep1.csv", "chapters/design.qmd"}
    private = {
        *("data/lab.csv", "data/raw/plate.xlsx", "data/plates/lab.csv", "results/candidates.csv"),
        *("_book/index.html", "_draft/index.html", ".quarto/edition.json", "index.typ", "report.pdf"),
        *("index.typ.md", "index.html.md", "index.quarto_ipynb", "chapters/design.quarto_ipynb_1"),
        *("chapters/design.html", "chapters/design_files/figure-html/a.svg"),
    }
    for name in shipped | private:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert seen_by_git(tmp_path) == shipped | {".gitignore"}


@pytest.fixture
def fork(tmp_path):
    """A checkout in which a lab has committed its data, its settings and its book."""
    if os.name != "posix":
        pytest.skip("the workflow runs on Linux")
    shutil.copytree(ROOT / "data", tmp_path / "data")
    shutil.copytree(ROOT / ".github", tmp_path / ".github")
    for name in ("data/screen.csv", "data/plates/map.csv", "data/raw/.more.csv", "_book/index.html"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("Strain,Signal\nSECRET,1\n")
    for name in ("data/screen.yml", "data/plates/screen.yml"):
        (tmp_path / name).write_text("data: screen.csv\ntitle: SECRET\n")
    python = tmp_path / ".conda/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    return tmp_path


def use_shipped_screen(folder):
    steps = yaml.safe_load((ROOT / ".github/workflows/pages.yml").read_bytes())["jobs"]["build"]["steps"]
    (script,) = (step["run"] for step in steps if step.get("id") == "shipped")
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], cwd=folder, capture_output=True, text=True
    )


def test_the_workflow_puts_the_shipped_screen_in_place_of_a_forks(fork):
    assert use_shipped_screen(fork).returncode == 0
    assert [name for name in names_in(fork) if b"SECRET" in (fork / name).read_bytes()] == []
    assert is_tutorial(sc.read(fork / "data/screen.yml"))
    for name in ("data/screen.yml", "data/plates/screen.yml", "data/plates/day2-rep1.csv", "data/truth.csv"):
        assert (fork / name).read_text() == (ROOT / name).read_text()


def test_the_workflow_stops_on_any_other_screen(fork):
    maker = fork / "data/make_screen.py"
    maker.write_text(maker.read_text().replace("seed=", "seed=1+"))
    ended = use_shipped_screen(fork)
    assert ended.returncode and "nothing is published" in ended.stderr
