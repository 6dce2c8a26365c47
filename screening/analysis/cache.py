"""A bounded cache of finished stages, in the user's own cache folder.

An entry appears only once it is whole and carries its own hash, so a run that is killed, two runs at once
and a damaged disk can cost time but never give a wrong result.
"""

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from platformdirs import user_cache_path

from screening.errors import ScreenError
from screening.files import replacing

MOST_BYTES = 3 * 2**30
_DIGEST_BYTES = 32
_SUFFIX = ".stage"
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "xarray", "pymc", "nutpie")


def cache_folder() -> Path:
    return Path(os.environ.get("SCREENING_CACHE") or user_cache_path("screening"))


@cache
def code_digest() -> str:
    """A hash of all that computes: the package without its prose and figures, and the numerical libraries."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256(repr([version(name) for name in _LIBRARIES]).encode())
    for source in sorted(package.rglob("*.py")):
        if source.relative_to(package).parts[0] not in ("report", "cli", "book"):
            digest.update(source.read_bytes())
    return digest.hexdigest()


def cached[T](
    key: str, compute: Callable[[], T], shared: Callable[[], dict[str, Any]], fetch: Callable[[str], Any]
) -> T:
    """Load the entry for `key`, or compute and store it.

    Args:
        key: A file name that stands for everything the result depends on.
        compute: Makes the result.
        shared: Large objects, by name, that the result may refer to. They are stored as their names.
        fetch: Gives such an object back from its name.
    """
    path = cache_folder() / f"{key}{_SUFFIX}"
    with suppress(OSError), path.open("rb") as file:
        if file.read(_DIGEST_BYTES) == hashlib.file_digest(file, "sha256").digest():
            with suppress(OSError):
                path.touch()
            file.seek(_DIGEST_BYTES)
            return _Loader(file, fetch).load()
    result = compute()
    # A full or read-only disk only means that the work is not kept.
    with suppress(OSError, ScreenError):
        _store(path, result, shared())
    return result


def _store(path: Path, result: Any, shared: dict[str, Any]) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path) as scratch, scratch.open("w+b") as file:
        file.seek(_DIGEST_BYTES)
        _Saver(file, shared).dump(result)
        file.seek(_DIGEST_BYTES)
        digest = hashlib.file_digest(file, "sha256").digest()
        file.seek(0)
        file.write(digest)
    _evict(path.parent)


def _evict(folder: Path) -> None:
    """Delete the entries used longest ago, with any left half written, until the rest fit."""
    entries = [(entry.stat(), entry) for entry in folder.iterdir() if entry.suffix == _SUFFIX]
    total = 0
    for status, entry in sorted(entries, key=lambda pair: -pair[0].st_mtime_ns):
        if total + status.st_size > MOST_BYTES:
            entry.unlink(missing_ok=True)
        else:
            total += status.st_size


class _Saver(pickle.Pickler):
    def __init__(self, file: IO[bytes], shared: dict[str, Any]) -> None:
        super().__init__(file, protocol=5)
        self._names = {id(value): name for name, value in shared.items()}

    def persistent_id(self, obj: Any) -> str | None:
        return self._names.get(id(obj))


class _Loader(pickle.Unpickler):
    def __init__(self, file: IO[bytes], fetch: Callable[[str], Any]) -> None:
        super().__init__(file)
        self._fetch = fetch

    def persistent_load(self, pid: str) -> Any:
        return self._fetch(pid)
