"""How a chapter's cells run, and how what they make reaches the page."""

import ast
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import quote

from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display

from screening.report.page.figures import Picture
from screening.report.page.needs import NotApplicable
from screening.report.page.text import Markdown, aside, escape

type Part = str | Picture | Iterable[Part] | None
type Parts = Iterator[Part]


def show(*parts: Part) -> None:
    """Put text, tables and pictures on the page, each as a block. Lists and generators of them will do."""
    for part in parts:
        if isinstance(part, str):
            if not part:
                continue
            display({"text/markdown": f"\n\n{escape(part).strip()}\n\n"}, raw=True)
        elif isinstance(part, Picture):
            show(Markdown(f'::: {{#{part.label} encoded-alt="{quote(part.alt, safe="")}"}}'))
            display({"image/svg+xml": part.svg()}, raw=True)
            show(part.caption, Markdown(":::"))
        elif part is not None:
            for member in part:
                show(member)


def source(*functions: Callable[..., object]) -> Markdown:
    """The code of these functions, folded like a cell's."""
    code = "\n\n".join(inspect.getsource(function) for function in functions)
    return Markdown(f"::: {{.cell}}\n```{{.python .cell-code}}\n{code}```\n:::")


class CellRules(ast.NodeTransformer):
    """Runs each cell inside `section`, or not at all once `skipping` is set."""

    skipping = False

    def visit_Module(self, node: ast.Module) -> ast.Module:
        wrapper = ast.parse("with _section(): pass")
        if node.body and not self.skipping:
            wrapper.body[0].body = node.body  # type: ignore[attr-defined]
        return wrapper


@contextmanager
def section() -> Iterator[None]:
    try:
        yield
    except NotApplicable as reason:
        show(aside(f"Not shown here: {reason}."))


def govern_cells() -> CellRules:
    """Apply the book's rules to the cells that follow, and keep inline `{python}` strings as typed."""
    rules = CellRules()
    if InteractiveShell.initialized():
        shell = InteractiveShell.instance()
        shell.user_ns["_section"] = section
        shell.ast_transformers = [rules]
        formatter = shell.display_formatter.formatters["text/markdown"]  # type: ignore[union-attr]
        # Quarto prints the expression itself where its result is empty.
        formatter.for_type(str, lambda text: str(escape(text)) or "[]{}")
    return rules
