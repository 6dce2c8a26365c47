import re
import shutil
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import screening as sc
from screening.report.manual.settings import commented_settings

ROOT = Path(__file__).parents[2]


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "my screen.csv"
    sc.simulate(8, seed=1).table.replace("Control", "NO").to_csv(path, index=False)
    return path


def test_the_book_is_whole_and_reads_the_same_screen(command, table, tmp_path):
    book = tmp_path / "book"
    assert "Wrote the book" in command("init", book, table, "--control", "NO", "--top", "3")
    config = yaml.safe_load((book / "_quarto.yml").read_bytes())
    named = [*config["book"]["chapters"], *config["book"]["appendices"], *config["project"]["pre-render"]]
    assert [name for name in named if not (book / name).is_file()] == []
    screen = sc.read(book / "data/screen.yml")
    assert (screen.settings.top, screen.settings.candidate) == (3, "Protein")
    assert screen.wells.equals(sc.read(table, control="NO").wells)


def test_every_setting_is_described_and_its_default_can_be_uncommented(command, table, tmp_path):
    command("init", tmp_path / "book", table)
    path = tmp_path / "book/data/screen.yml"
    text, before = path.read_text(encoding="utf-8"), sc.Settings.load(path)
    for name, field in sc.Settings.model_fields.items():
        assert len(re.findall(rf"(?m)^(# )?{name}:", text)) == 1, name
        assert name == "version" or field.description in text.replace("\n# ", " ")
    names = "|".join(sc.Settings.model_fields)
    path.write_text(re.sub(rf"(?m)^# ({names}):", r"\1:", text), encoding="utf-8")
    assert dict(sc.Settings.load(path)) == dict(before)


@given(st.lists(st.text(min_size=1) | st.sampled_from(["NO", "001", "a: b #c", "a\xa0b"]), min_size=1))
def test_any_label_survives_the_file(tmp_path_factory, labels):
    path = tmp_path_factory.getbasetemp() / "labels.yml"
    settings = sc.Settings.checked(control=labels, title=labels[0])
    path.write_text(commented_settings(settings, path, path.parent), encoding="utf-8")
    assert dict(sc.Settings.load(path)) == dict(settings)


def test_plate_exports_inside_the_folder_move_with_it(command, tmp_path):
    plates = shutil.copytree(ROOT / "data/plates", tmp_path / "book/raw")
    command("init", tmp_path / "book", plates / "screen.yml")
    moved = (tmp_path / "book").rename(tmp_path / "moved")
    assert sc.read(moved / "data/screen.yml").wells.equals(sc.read(ROOT / "data/plates/screen.yml").wells)


def test_a_wide_table_keeps_its_replicates(command, tmp_path):
    (tmp_path / "wide.csv").write_text("Strain,Rep1,Rep2\na,1.5,1.7\nb,2.5,2.2\n")
    command("init", tmp_path / "book", tmp_path / "wide.csv")
    assert len(sc.read(tmp_path / "book/data/screen.yml").wells) == 4


@pytest.mark.parametrize("mine", ["index.qmd", ".gitignore", "data/screen.yml", "theme"])
def test_nothing_is_overwritten(command, table, tmp_path, mine):
    path = tmp_path / "book" / mine
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    before = files_in(tmp_path)
    assert f"{path} already exists" in command("init", tmp_path / "book", table)
    assert files_in(tmp_path) == before


def test_a_file_that_cannot_be_read_leaves_no_book(command, table, tmp_path):
    assert "Did you mean 'Protein'" in command("init", tmp_path / "book", table, "--candidate", "Protien")
    assert not (tmp_path / "book").exists()


def test_git_sees_the_sources_alone(command, table, tmp_path, seen_by_git):
    command("init", tmp_path, table)
    sources = {file.relative_to(tmp_path).as_posix() for file in files_in(tmp_path)}
    for name in ("data/more.xlsx", "_book/index.html", "report.pdf", "chapters/design_files/a.svg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert seen_by_git(tmp_path) == sources - {table.name, "data/screen.yml"}
