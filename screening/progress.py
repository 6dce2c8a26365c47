"""Progress bars for long work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

_showing = Lock()


@contextmanager
def progress_bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar. Only a terminal shows it, so logs and chapters stay clean."""
    # Work inside other work shows no bar of its own.
    if not sys.stderr.isatty() or not _showing.acquire(blocking=False):
        yield lambda steps: None
        return
    from rich.console import Console
    from rich.progress import Progress

    try:
        with Progress(console=Console(stderr=True, markup=False), transient=True) as bar:
            task = bar.add_task(description, total=total)
            yield lambda steps: bar.advance(task, steps)
    finally:
        _showing.release()
