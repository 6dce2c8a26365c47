"""What leaves the checkout: the wheel, commits, and the published site."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

import screening as sc
from screening.report.build.hooks import tracked_by_git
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


def test_the_source_archive_carries_what_the_wheel_needs_and_no_labs_file(tmp_path):
    config = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    carried = config["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    needed = {name for name in carried if (ROOT / name).is_file()} | {"chapters/a.qmd", "theme/a.lua"}
    for name in needed | {"lab.csv", "data/screen.csv", "data/plates/lab.csv", "_book/index.html"}:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    files = SdistBuilder(str(tmp_path), config=config).recurse_selected_project_files()
    assert {Path(file.relative_path).as_posix() for file in files} == needed


def test_git_ignores_a_labs_files_and_all_that_a_render_writes(tmp_path, seen_by_git):
    shutil.copyfile(ROOT / ".gitignore", tmp_path / ".gitignore")
    shipped = {"data/screen.csv", "data/make_screen.py", "data/plates/day1-rep1.csv", "chapters/design.qmd"}
    private = {
        *("data/lab.csv", "data/raw/plate.xlsx", "data/plates/lab.csv", "results/candidates.csv"),
        *("_book/index.html", "_draft/index.html", ".quarto/edition.json", "index.typ", "report.pdf"),
        *("index.typ.md", "index.html.md", "index.quarto_ipynb", "chapters/design.quarto_ipynb_1"),
        *("chapters/design.html", "chapters/design_files/figure-html/a.svg"),
        *("my-screen.csv", "screen.yml", "data/my-screen.yml", "raw/day1.asc", "fit.nc", "Untitled.ipynb"),
        *("lab-shrunk.csv", "docs/candidates.csv", "docs/chapters/ranking.html", "cache/a.stage"),
    }
    for name in shipped | private:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert seen_by_git(tmp_path) == shipped | {".gitignore"}


def test_no_source_is_ignored(tmp_path, seen_by_git):
    folders = ("screening", "tests", "theme", "chapters", "docs", "benchmarks", "validation", ".github")
    kinds = (".py", ".pyi", ".qmd", ".md", ".toml", ".lua", ".typ", ".png", ".R")
    files = [ROOT / "Makefile", ROOT / "pyproject.toml", ROOT / "index.qmd", ROOT / ".ci/run"]
    files += [file for folder in folders for file in (ROOT / folder).rglob("*") if file.suffix in kinds]
    # A render in progress leaves its figures and Markdown beside the chapters.
    files = [file for file in files if ROOT / "chapters" not in file.parents or file.suffix == ".qmd"]
    sources = {file.relative_to(ROOT).as_posix() for file in files}
    shutil.copyfile(ROOT / ".gitignore", tmp_path / ".gitignore")
    for name in sources:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert seen_by_git(tmp_path) == sources | {".gitignore"}


def test_a_screen_in_tracked_files_is_named(tmp_path, seen_by_git, monkeypatch):
    (tmp_path / "data").mkdir()
    for name in ("screen.yml", "screen.csv", "mine.csv", "truth.csv"):
        (tmp_path / "data" / name).touch()
    monkeypatch.chdir(tmp_path)
    seen_by_git(tmp_path)
    shipped, mine = (sc.Settings.checked(data=name) for name in ("data/screen.csv", "data/mine.csv"))
    assert tracked_by_git(shipped) == []
    subprocess.run(["git", "add", "data/screen.yml", "data/screen.csv", "data/truth.csv"], check=True)
    assert tracked_by_git(shipped) == ["data/screen.csv", "data/screen.yml"]
    assert tracked_by_git(mine) == ["data/screen.yml"]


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
