"""The settings model in words: as a commented `screen.yml`, and as the book's tables."""

import json
import os
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import yaml
from pydantic.fields import FieldInfo

from screening.report.page.text import escape
from screening.settings.base import SettingsGroup
from screening.settings.input import with_files
from screening.settings.settings import Settings

GROUPS = {
    group.__name__.removesuffix("Settings"): group.model_fields
    for group in reversed(Settings.__bases__)
    if issubclass(group, SettingsGroup)
}
_NESTED_EXAMPLES = {
    "plates": "[{file: day1.csv, batch: Day 1, replicate: 1}]",
    "exclude": "[{batch: Day 2, well: C07, reason: dried out}]",
}
_OPENING = """\
# The screen that this book describes. File names are relative to this folder.
# A setting behind a # is at its default. Remove the # to change it."""


def commented_settings(settings: Settings, path: Path, book: Path) -> str:
    """The text of a `screen.yml` at `path`: every setting under its description, and those unset behind a #.

    Files inside the folder `book` get relative names, so that it can move as a whole.
    """
    values = with_files(
        settings.model_dump(mode="json", exclude_defaults=True),
        lambda _, file: _relative(file, path.parent, book),
    )
    blocks = [_OPENING, f"version: {settings.version}"]
    for title, fields in GROUPS.items():
        blocks.append(f"# ---- {title} ----")
        for name, field in fields.items():
            comment = textwrap.fill(_meaning(name, field), 100, initial_indent="# ", subsequent_indent="# ")
            line = _line(name, values[name]) if name in values else f"# {name}: {_default(field)}".rstrip()
            blocks.append(f"{comment}\n{line}")
    return "\n\n".join(blocks) + "\n"


def settings_tables() -> Iterator[str]:
    """Markdown: a heading and a table for each group of settings."""
    for title, fields in GROUPS.items():
        rows = [
            f"| `{name}` | {escape(_default(field))} | {escape(_meaning(name, field))} |"
            for name, field in fields.items()
        ]
        yield f"### {title} {{.unnumbered}}"
        yield "\n".join(["| Setting | Default | Meaning |", "|:--|:--|:--|", *rows])


def _meaning(name: str, field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return f"{field.description} One of: {', '.join(get_args(field.annotation))}."
    return f"{field.description}{f' Such as {_NESTED_EXAMPLES[name]}' if name in _NESTED_EXAMPLES else ''}"


def _default(field: FieldInfo) -> str:
    if field.default in (None, ()):
        return ""
    return str(list(field.default) if isinstance(field.default, tuple) else field.default)


def _line(name: str, value: Any) -> str:
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
        value = value[0]
    # An invisible letter is written as an escape, which an editor cannot lose.
    visible = json.dumps(value, ensure_ascii=False).isprintable()
    return yaml.safe_dump({name: value}, allow_unicode=visible, sort_keys=False, width=10_000).rstrip()


def _relative(value: Any, folder: Path, book: Path) -> str:
    file = Path(value).parent.resolve() / Path(value).name
    inside = file.is_relative_to(book.resolve())
    return Path(os.path.relpath(file, folder.resolve()) if inside else file).as_posix()
