"""Real renders. The whole book is rendered once; the other renders are as small as they can be."""

import html
import json
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from pypdf import PdfReader

from screening.errors import ScreenError
from screening.report.build.quarto import find_quarto, run_quarto
from screening.report.build.render import copy_sources
from screening.report.edition import TUTORIAL_TITLE, book_sources

pytestmark = [pytest.mark.render, pytest.mark.xdist_group("render")]

OLD_NAMES = (b"Protein_65", b"Protein_88")
_LOADS = re.compile(r"<(?:script|link|img|iframe|source)\b[^>]*\b(?:src|href)=[\"']?(?:https?:)?//")
_STYLE_LOADS = re.compile(r"(?:@import\s*|url\()[\"']?(?:https?:)?//")


def words_of(page):
    body = re.sub(r"<(script|style)\b.*?</\1>", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", body)).split())


def letters_of(pdf):
    return "".join("".join(page.extract_text() for page in PdfReader(pdf).pages).split())


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def quarto_render(shared_cache):
    command = [*find_quarto(), "render"]
    return lambda book, *flags: run_quarto([*command, *flags], book, {"SCREENING_CACHE": str(shared_cache)})


@pytest.fixture(scope="module")
def book(tmp_path_factory, screen_writer, quarto_render):
    """A copy of the book, rendered in part on the shipped screen, and then whole on a lab's odd labels."""
    folder = tmp_path_factory.mktemp("book")
    copy_sources(book_sources(), folder)
    whole = (folder / "_quarto.yml").read_text(encoding="utf-8")
    config = yaml.safe_load(whole)
    config["book"] |= {"chapters": ["index.qmd", "chapters/design.qmd"], "appendices": []}
    (folder / "_quarto.yml").write_text(yaml.safe_dump(config))
    screen_writer("shipped", folder)
    quarto_render(folder, "--to", "html")
    shutil.copytree(folder / "_book", folder.with_name("tutorial"))
    (folder / "_quarto.yml").write_text(whole, encoding="utf-8")
    screen_writer("odd labels", folder)
    folder.with_name("said.txt").write_text(quarto_render(folder), encoding="utf-8")
    return folder


def test_only_the_tutorial_has_exercises_and_calls_its_data_simulated(book):
    tutorial, report = book.with_name("tutorial"), book / "_book"
    assert "No bridge: ['Exp_3']" in words_of(tutorial / "chapters/design.html")
    assert TUTORIAL_TITLE in words_of(tutorial / "index.html")
    assert "simulated" not in words_of(report / "index.html")
    assert not any("Exercises" in words_of(page) for page in report.rglob("*.html"))
    assert "Exercises" not in letters_of(report / "report.pdf")


def test_code_is_folded_in_html_and_absent_from_a_labs_pdf(book):
    assert '<details class="code-fold">' in (book / "_book/chapters/simulation.html").read_text("utf-8")
    assert "defraw_means" not in letters_of(book / "_book/report.pdf")


def test_labels_appear_as_typed(book, odd_labels):
    typed = [*odd_labels, "_WT_ $x$", "OD $600$ *&amp;*", "T #1 {{< y >}} <b>--标题"]
    page, pdf = words_of(book / "_book/index.html"), letters_of(book / "_book/report.pdf")
    assert [label for label in typed if label not in page] == []
    assert [label for label in typed if "".join(label.split()) not in pdf] == []
    ranking = (book / "_book/chapters/ranking.html").read_text(encoding="utf-8")
    alts = " ".join(html.unescape(alt) for alt in re.findall(r'<img [^>]*alt="([^"]*)"', ranking))
    assert odd_labels[0] in alts and "{{< x >}}" in alts


def test_every_figure_has_alt_text_and_every_reference_resolves(book):
    for page in (book / "_book").rglob("*.html"):
        source = page.read_text(encoding="utf-8")
        assert all(re.search(r'alt="[^"]{30}', image) for image in re.findall(r"<img [^>]*>", source)), page
        assert "quarto-unresolved-ref" not in source, page
    assert not re.findall(
        r"(?im)^.*\b(?:WARN\b|\[WARNING\]|warning:).*$", book.with_name("said.txt").read_text("utf-8")
    )


def test_nothing_remote_is_loaded(book):
    for page in (book / "_book").rglob("*.html"):
        assert not _LOADS.search(page.read_text(encoding="utf-8")), page
        assert 'type="module"' not in page.read_text(encoding="utf-8"), page
    for sheet in (book / "_book").rglob("*.css"):
        assert not _STYLE_LOADS.search(sheet.read_text(encoding="utf-8")), sheet


def test_nothing_of_the_old_data_is_left(book):
    assert all(name in (book.with_name("tutorial") / "search.json").read_bytes() for name in OLD_NAMES)
    sources = {file.relative_to(book_sources()) for file in book_sources().glob("chapters/**/*.qmd")}
    made = {file: data for file, data in files_in(book).items() if file.relative_to(book) not in sources}
    assert [file for file, data in made.items() if any(name in data for name in OLD_NAMES)] == []
    figures = {file.relative_to(book / "_book") for file in (book / "_book").rglob("*.svg")}
    pages = " ".join(page.read_text(encoding="utf-8") for page in (book / "_book").rglob("*.html"))
    assert figures and all("/".join(figure.parts[-3:]) in pages for figure in figures)


def test_the_tables_and_the_search_index_are_beside_the_pages(book):
    assert {"candidates.csv", "results.xlsx", "report.pdf"} <= {
        file.name for file in (book / "_book").iterdir()
    }
    script = (book / "_book/search-index.js").read_text(encoding="utf-8")
    assert any("蛋白质" in entry["text"] for entry in json.loads(script.partition("=")[2]))


def test_a_bad_file_gives_a_message_and_leaves_the_last_book(book, quarto_render, tmp_path):
    copy = shutil.copytree(book, tmp_path / "book")
    (copy / "data/screen.yml").write_text("data: screen.csv\ncandidate: Protien\n")
    before = files_in(copy / "_book")
    with pytest.raises(ScreenError, match="Did you mean 'Protein'") as raised:
        quarto_render(copy)
    assert "Traceback" not in str(raised.value)
    assert files_in(copy / "_book") == before


def test_the_brief_of_the_opposite_story_has_the_opposite_verdicts(book, screen_writer, tmp_path):
    settings, out = screen_writer("opposite", tmp_path), tmp_path / "out"
    command = [sys.executable, "-c", "from screening.cli.main import main; main()", "report"]
    subprocess.run([*command, settings, "--brief", "--out", out], check=True)
    assert {file.name for file in out.glob("[!.]*")} == {"summary.html", "summary.pdf"}
    brief, tutorial = words_of(out / "summary.html"), words_of(book.with_name("tutorial") / "index.html")
    for verdict in ("no clear winner", "Nothing stands out", "little or no difference", "lower is better"):
        assert verdict in brief and verdict not in tutorial
    source = (out / "summary.html").read_text(encoding="utf-8")
    assert not re.search(r"<(?:script|link|img)\b[^>]*\b(?:src|href)=\"(?!data:)", source)
    assert "quarto-unresolved-ref" not in source
    assert len(PdfReader(out / "summary.pdf").pages) <= 3
