"""The Python reference, from the docstrings. The source is parsed, so nothing heavy is imported."""

import ast
import re
import textwrap
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import griffe

from screening.report.page.text import escape

PACKAGE = Path(__file__).parents[2]
_PARSING = {"warnings": False, "returns_multiple_items": False, "returns_named_value": False}
_CODE = re.compile(r"(`[^`]+`)")


def public_objects() -> dict[str, Any]:
    """Each name that `screening` exports, and after it the class of its result."""
    objects: dict[str, Any] = {}
    for line in ast.parse((PACKAGE / "__init__.pyi").read_bytes()).body:
        if isinstance(line, ast.ImportFrom):
            objects |= {name.name: _module(f"screening.{line.module}")[name.name] for name in line.names}
    results = [_result(one) for one in objects.values() if one.is_function]
    objects |= {result.name: result for result in results if result is not None}
    return dict(sorted(objects.items(), key=lambda entry: (entry[1].is_class, entry[0])))


def reference() -> Iterator[str]:
    """Markdown: a list of the functions, and for the web pages an entry for every function and class."""
    objects = public_objects()
    rows = [f"| `{name}` | {_summary(one)} |" for name, one in objects.items() if one.is_function]
    yield "::: {.pdf-only}"
    yield "\n".join(["| Function | What it does |", "|:--|:--|", *rows])
    yield "The web pages of this book give each in full, as `help(sc.fit)` does."
    yield ":::\n\n::: {.html-only}"
    yield " · ".join(f"[`{name}`](#{_anchor(one)})" for name, one in objects.items())
    for name, one in objects.items():
        yield f"## `{name}` {{#{_anchor(one)} .unnumbered}}"
        if one.is_function:
            yield _block(f"sc.{one.signature()}")
        yield from _docstring(one)
        if one.is_class and (members := _members(one)):
            yield members
    yield ":::"


@cache
def _module(name: str) -> Any:
    file = PACKAGE.parent.joinpath(*name.split(".")).with_suffix(".py")
    return griffe.visit(name, file, file.read_text(encoding="utf-8"))


def _result(function: Any) -> Any:
    """The class of this package that `function` returns, if it returns one."""
    found = function.parent.members.get(str(function.returns))
    if found is None or not found.is_alias:
        return found if found is not None and found.is_class else None
    module, _, name = found.target_path.rpartition(".")
    return _module(module)[name] if module.startswith("screening.") else None


def _anchor(one: Any) -> str:
    return f"{one.kind.value}-{one.name.lower()}"


def _docstring(one: Any) -> Iterator[str]:
    for section in one.docstring.parse("google", **_PARSING) if one.docstring else ():
        if section.kind.value == "text":
            for paragraph in section.value.split("\n\n"):
                is_literal = paragraph.startswith(("    ", ">>>"))
                yield _block(textwrap.dedent(paragraph), "") if is_literal else _prose(paragraph)
        elif section.kind.value == "admonition":
            yield _block(section.value.description)
        else:
            title = "Arguments" if section.kind.value == "parameters" else section.kind.value.capitalize()
            yield f"**{title}**"
            yield "\n".join(_item(_name(x), x.description) for x in section.value)


def _name(entry: Any) -> object:
    name = getattr(entry, "name", entry.annotation)
    # In "a, b: text", the parser takes b for the type of a.
    return f"{name} {str(entry.annotation).strip('()')}" if str(name).endswith(",") else name


def _members(cls: Any) -> str:
    """The methods and properties. Pydantic's and a dataclass's own fields are described elsewhere."""
    lines = []
    for name, member in cls.members.items():
        if not name.startswith("_") and not member.is_alias:
            if member.is_function:
                taken = [p.name for p in member.parameters if p.name not in ("self", "cls")]
                lines.append(_item(f"{name}({', '.join(taken)})", _text(member)))
            elif "property" in member.labels:
                lines.append(_item(name, _text(member)))
    return "**Methods and properties**\n\n" + "\n".join(lines) if lines else ""


def _item(name: object, description: str) -> str:
    return "- " + ": ".join(filter(None, (f"`{name}`" if name else "", _prose(description))))


def _text(one: Any) -> str:
    """The docstring, up to its first titled section."""
    return re.split(r"\n\n(?:\w+:\n|>>>)", one.docstring.value)[0] if one.docstring else ""


def _summary(one: Any) -> str:
    return _prose(_text(one).split("\n\n")[0])


def _prose(text: str) -> str:
    """A docstring's words, in which only `code` is markup."""
    parts = _CODE.split(" ".join(text.split()))
    return "".join(part if place % 2 else escape(part) for place, part in enumerate(parts))


def _block(code: str, language: str = "python") -> str:
    return f"```{language}\n{code}\n```"
