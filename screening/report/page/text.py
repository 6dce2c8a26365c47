"""Text on its way into a page. A plain `str` is always shown as typed; only `Markdown` is markup."""

import re
from collections.abc import Iterable

# Entities, unlike backslashes, mean nothing to any of the parsers that Quarto runs before Pandoc's.
_PUNCTUATION = re.compile(r"[!-+\--/:-@\[-`{-~]")
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f]+")


class Markdown(str):
    """Markup that is ready for the page. Any string operation on it gives plain text again."""

    __slots__ = ()


def escape(value: object) -> Markdown:
    """`value` as one line of Markdown that reads as typed, in every format.

    >>> escape("a<b>*")
    'a&#60;b&#62;&#42;'
    """
    if isinstance(value, Markdown):
        return value
    return Markdown(_PUNCTUATION.sub(lambda mark: f"&#{ord(mark[0])};", _BLANKS.sub(" ", str(value))))


def md(template: str, /, *values: object, **named: object) -> Markdown:
    """Fill a literal Markdown template, as `str.format` does, with values that stay text.

    >>> md("**{}** leads (@fig-forest).", "*x*")
    '**&#42;x&#42;** leads (@fig-forest).'
    """
    return Markdown(template.format(*map(escape, values), **{k: escape(v) for k, v in named.items()}))


def when(condition: object, text: str) -> str:
    """`text` if the condition holds, and otherwise nothing."""
    return text if condition else ""


def sentences(*parts: str | None) -> Markdown:
    """One paragraph of the parts that are not empty."""
    return Markdown(" ".join(escape(part) for part in parts if part))


def lead(opening: str, *rest: str | None) -> Markdown:
    """A paragraph that opens in bold."""
    return sentences(md("**{}**", opening.strip()), *rest)


def bullets(items: Iterable[str]) -> Markdown:
    return Markdown("\n".join(f"- {escape(item)}" for item in items))


def heading(title: str, level: int = 2) -> Markdown:
    return Markdown(f"{'#' * level} {escape(title)}")


def block(kind: str, *paragraphs: str | None) -> Markdown:
    """A div of one of the theme's classes, such as `alert`, `teaching` or `html-only`."""
    body = "\n\n".join(escape(paragraph) for paragraph in paragraphs if paragraph)
    return Markdown(f"::: {{.{kind}}}\n{body}\n:::")


def aside(reason: str) -> Markdown:
    """A quiet line, such as the reason why a section does not apply."""
    return block("aside-line", reason)
