"""Whole files: a hash of one, and writing one so that it is either whole or absent."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from screening.errors import ScreenError


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except PermissionError:
        raise ScreenError(f"{path} cannot be written. Close it if it is open, or write elsewhere.") from None
    finally:
        scratch.unlink(missing_ok=True)
