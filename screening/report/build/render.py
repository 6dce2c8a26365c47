"""Render the book on any screen, in a scratch copy that is thrown away."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from screening.analysis.cache import cache_folder
from screening.analysis.pipeline import Analysis
from screening.errors import ScreenError
from screening.progress import progress_bar
from screening.report.build.quarto import BRIEF, UNPUBLISHED, find_quarto, run_quarto
from screening.report.build.stages import compute_stages
from screening.report.edition import SETTINGS_FILE, book_sources
from screening.report.publish import publishing

SOURCES = ("_quarto.yml", "*.qmd", "*.bib", "chapters", "theme", "images", "_extensions")
"""What is copied from a book's folder."""

FORMATS = {"html": ("html",), "pdf": ("typst",), "both": ("html", "typst")}
_DRAFT = "_draft"
_NOT_SOURCES = shutil.ignore_patterns("*_files", "*.quarto_ipynb*", "__pycache__")


def render_report(
    analysis: Analysis,
    out: Path,
    *,
    book: Path | None = None,
    formats: str = "both",
    brief: bool = False,
    pages: Sequence[str] = (),
) -> str:
    """Write the report on `analysis` to `out`: all of it, or nothing. Returns what Quarto printed.

    Args:
        analysis: Of a screen in files.
        out: The folder for the report.
        book: An edited copy of the book's sources, in place of the packaged ones.
        formats: "html", "pdf" or "both".
        brief: Whether to write only the summary page, as `summary.html` and `summary.pdf`.
        pages: Parts of file names, such as "design": only these chapters follow the summary page.
    """
    quarto = find_quarto()
    compute_stages(analysis, brief=brief)
    with publishing(analysis, out) as folder, tempfile.TemporaryDirectory(prefix="screening-") as scratch:
        copy = Path(scratch).resolve()
        # Without a cache that it can write to, every chapter would fit the model again.
        cache = cache_folder().absolute() if os.access(cache_folder(), os.W_OK) else copy / ".stages"
        variables = {UNPUBLISHED: "1", "SCREENING_CACHE": str(cache)}
        copy_sources(book or book_sources(), copy)
        (copy / SETTINGS_FILE).parent.mkdir()
        analysis.settings.dump(copy / SETTINGS_FILE)
        _configure(copy / "_quarto.yml", FORMATS[formats], brief, pages)
        executed = sum("```{python}" in page.read_text(encoding="utf-8") for page in copy.rglob("*.qmd"))
        with progress_bar("Rendering", (1 if brief else executed) * len(FORMATS[formats]) + 1) as advance:
            said = run_quarto(
                [*quarto, "render"], copy, variables | ({BRIEF: "1"} if brief else {}), lambda: advance(1)
            )
        if brief:
            for page in (copy / _DRAFT).glob("index.*"):
                shutil.copyfile(page, folder / f"summary{page.suffix}")
        else:
            shutil.copytree(copy / _DRAFT, folder, dirs_exist_ok=True)
    return said


def copy_sources(book: Path, target: Path) -> None:
    """Copy a book's sources, without its data or output. The copy can be written to even if they cannot."""
    for entry in (entry for pattern in SOURCES for entry in book.glob(pattern)):
        if entry.is_dir():
            shutil.copytree(entry, target / entry.name, ignore=_NOT_SOURCES, copy_function=shutil.copyfile)
            for folder, _, _ in (target / entry.name).walk():
                folder.chmod(0o755)
        else:
            shutil.copyfile(entry, target / entry.name)


def _configure(path: Path, formats: tuple[str, ...], brief: bool, pages: Sequence[str]) -> None:
    try:
        config = yaml.safe_load(path.read_bytes())
        config["format"] = {name: config["format"][name] for name in formats}
        config["project"]["output-dir"] = _DRAFT
        contents = config["book"]
    except (yaml.YAMLError, KeyError, TypeError) as error:
        raise ScreenError(f"The book's _quarto.yml is damaged, or lacks a part: {error}") from None
    if "typst" not in formats:
        contents.pop("downloads", None)
    if pages:
        listed = [*contents.get("chapters", []), *contents.get("appendices", [])]
        names = [Path(page).stem for page in listed if isinstance(page, str)]
        if unknown := [page for page in pages if not any(Path(page).stem in name for name in names)]:
            raise ScreenError(f"There is no chapter '{unknown[0]}'. The chapters are {', '.join(names)}.")
        for part in ("chapters", "appendices"):
            wanted = ("index", "references", *pages)
            contents[part] = [page for page in contents.get(part, []) if any(w in page for w in wanted)]
    if brief:
        _summary_alone(config)
    path.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")


def _summary_alone(config: dict[str, Any]) -> None:
    del config["book"]
    config["project"] |= {"type": "default", "render": ["index.qmd"]}
    if html := config["format"].get("html"):
        html |= {"embed-resources": True, "format-links": False, "pagetitle": "Summary of a screen"}
    if typst := config["format"].get("typst"):
        typst["shift-heading-level-by"] = 0
