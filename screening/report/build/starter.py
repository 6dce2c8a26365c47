"""A lab's own copy of the book, with a settings file that explains itself."""

import shutil
import tempfile
from pathlib import Path

from screening.errors import ScreenError
from screening.report.build.render import copy_sources
from screening.report.edition import SETTINGS_FILE, book_sources
from screening.report.manual.settings import commented_settings
from screening.screen.read import read
from screening.screen.screen import Screen
from screening.settings.settings import Settings

GITIGNORE = """\
# Git sees the book's sources alone. Data, settings and reports stay out, wherever in this folder they are.
/*
!/.gitignore
!/_quarto.yml
!/*.qmd
!/*.bib
!/theme/
!/chapters/
/chapters/*
!/chapters/*.qmd
"""


def start_book(screen: Screen, folder: Path) -> Path:
    """Write the book's sources and the settings of `screen` to `folder`, and return the settings file.

    The data stay where they are, so that there is no second copy to fall behind.

    Raises:
        ScreenError: A file is in the way. Nothing is written.
    """
    with tempfile.TemporaryDirectory(prefix="screening-") as scratch:
        book = Path(scratch)
        copy_sources(book_sources(), book)
        (book / ".gitignore").write_text(GITIGNORE)
        (book / SETTINGS_FILE).parent.mkdir()
        text = commented_settings(_with_columns_named(screen), folder / SETTINGS_FILE, folder)
        (book / SETTINGS_FILE).write_text(text, encoding="utf-8")
        names = sorted(file.relative_to(book) for file in book.rglob("*") if file.is_file())
        _require_room(folder, names)
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(book / name, folder / name)
    return folder / SETTINGS_FILE


def _require_room(folder: Path, names: list[Path]) -> None:
    files = {folder / name for name in names}
    folders = {folder / parent for name in names for parent in name.parents}
    wanted = files | {path for path in folders if not path.is_dir()}
    if taken := sorted(path for path in wanted if path.exists(follow_symlinks=False)):
        more = f", and so do {len(taken) - 1} more of the book's files" if len(taken) > 1 else ""
        raise ScreenError(f"{taken[0]} already exists{more}. Nothing was written. Give a new folder.")


def _with_columns_named(screen: Screen) -> Settings:
    """The settings, with the columns that were found by their names written out where that reads the same.

    It does not for a plate export or a wide table, whose roles are in no one column.
    """
    settings, columns = screen.settings, screen.readings.columns
    found = {role: name for role, name in columns.items() if getattr(settings, role, "") is None}
    try:
        named = read(settings, **found)
    except ScreenError:
        return settings
    return named.settings if named.wells.equals(screen.wells) else settings
