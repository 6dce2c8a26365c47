"""Quarto runs this before the chapters: it writes what manual.lua inserts, so those pages need no kernel."""

from pathlib import Path

from screening.report.manual.api import reference
from screening.report.manual.settings import settings_tables

folder = Path(".quarto/manual")
folder.mkdir(parents=True, exist_ok=True)
for name, blocks in {"api": reference(), "settings": settings_tables()}.items():
    (folder / f"{name}.md").write_text("\n\n".join(blocks), encoding="utf-8")
