"""What Quarto runs before and after the chapters, in the book's folder."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from screening.analysis.pipeline import Analysis
from screening.errors import ScreenError
from screening.report.build.offline import work_from_a_folder
from screening.report.build.quarto import BRIEF, UNPUBLISHED
from screening.report.edition import SETTINGS_FILE, is_tutorial, title
from screening.settings.settings import Settings

BOOK = Path("_book")
EDITION = Path(".quarto/edition.json")
# A render that was stopped leaves these, with the last screen's results in them.
_LEFTOVERS = ("*_files", "*.quarto_ipynb*", "*.html.md", "*.typ.md")
_TRACKED = """
Git tracks {}, so your next commit may hold your screen.
To keep it private, copy your data and settings to new names in data/, and update `data:` in the copy.
Then put the originals back with `git restore`, and give your settings file to `screening report`."""


def before_render() -> None:
    """Compute the analysis, and tell the filters and the Typst template which edition this is."""
    from screening.report.build.stages import compute_stages
    from screening.report.page.style import fonts

    brief = BRIEF in os.environ
    with _messages():
        analysis = Analysis(Settings.load(SETTINGS_FILE))
        compute_stages(analysis, brief=brief)
    if _renders_all():
        _remove_leftovers()
    screen = analysis.screen
    edition = {"tutorial": is_tutorial(screen), "brief": brief, "title": title(screen), "fonts": fonts()}
    EDITION.parent.mkdir(exist_ok=True)
    EDITION.write_text(json.dumps(edition), encoding="utf-8")


def after_render() -> None:
    """Make the pages work without a server, add the tables, and put the whole book in `_book`."""
    from screening.report.publish import publishing, write_tables

    draft = Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"])
    work_from_a_folder(draft)
    if not _renders_all() or BRIEF in os.environ:
        return
    with _messages():
        analysis = Analysis(Settings.load(SETTINGS_FILE))
        write_tables(analysis, draft)
        if UNPUBLISHED not in os.environ and draft.resolve() != BOOK.resolve():
            with publishing(analysis, BOOK) as folder:
                shutil.copytree(draft, folder, dirs_exist_ok=True)
            print(f"The book is in {BOOK}")
            if not is_tutorial(analysis.screen) and (tracked := tracked_by_git(analysis.settings)):
                print(_TRACKED.format(", ".join(tracked)))


def tracked_by_git(settings: Settings) -> list[str]:
    """The book's settings file and the screen's files that git would commit, whatever .gitignore says."""
    if not shutil.which("git"):
        return []
    listing = subprocess.run(["git", "ls-files", "-z"], capture_output=True).stdout
    used = {file.resolve() for file in (SETTINGS_FILE, *settings.files())}
    return [name for name in map(os.fsdecode, listing.split(b"\0")) if Path(name).resolve() in used]


def _renders_all() -> bool:
    return "QUARTO_PROJECT_RENDER_ALL" in os.environ


def _remove_leftovers() -> None:
    for page in (*Path().glob("*.qmd"), *Path("chapters").rglob("*.qmd")):
        for pattern in _LEFTOVERS:
            for leftover in page.parent.glob(page.stem + pattern[1:]):
                shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
    shutil.rmtree(".quarto/_freeze", ignore_errors=True)


@contextmanager
def _messages() -> Iterator[None]:
    try:
        yield
    except (ScreenError, OSError) as error:
        sys.exit(f"\nError: {error}\n")
