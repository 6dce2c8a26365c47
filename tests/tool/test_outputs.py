"""What the commands do to the folder that they write in."""

import pytest

import screening as sc
from screening.report.build.render import _configure, copy_sources
from screening.report.edition import book_sources


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sc.simulate(9, replicates=1, crossovers=0).table.to_csv("lab.csv", index=False)
    return tmp_path / "lab.csv"


def test_check_and_analyze_take_turns_in_one_folder(command, table, tmp_path):
    assert "Wrote" in command("check", table, "--out", "results")
    assert "Wrote" in command("analyze", table, "--out", "results")
    assert "Wrote" in command("check", table, "--control", "Control", "--out", "results")
    assert (tmp_path / "results/candidates.csv").is_file()
    assert "Wrote" in command("analyze", table, "--out", "results")


def test_check_does_not_overwrite_its_input(command, table):
    before, table = table.read_bytes(), table.rename("checks.csv")
    assert "is an input or a file of your own" in command("check", table, "--out", ".")
    assert table.read_bytes() == before


def test_git_sees_no_output_folder(command, table, tmp_path, seen_by_git):
    assert "Wrote" in command("check", table, "--out", "checked")
    assert "Wrote" in command("analyze", table, "--out", "analysed")
    assert "Wrote" in command("plan", table, "--out", "planned")
    assert "Wrote" in command("plan", "--candidates", "12", "--out", "designed")
    assert seen_by_git(tmp_path) == {table.name}


def test_a_misspelt_chapter_is_refused(tmp_path):
    copy_sources(book_sources(), tmp_path)
    with pytest.raises(sc.ScreenError, match=r"no chapter 'desing'\. The chapters are .*\bdesign\b"):
        _configure(tmp_path / "_quarto.yml", ("html",), False, ["ranking", "desing"])
