"""Put finished files into the user's folder: all of them or none, and never over a file of the user's."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from screening.analysis.pipeline import Analysis
from screening.analysis.results import result_tables
from screening.errors import ScreenError
from screening.files import replacing
from screening.report.export import write_csv, write_workbook

MANIFEST = ".screening.json"


def write_tables(analysis: Analysis, folder: Path) -> None:
    tables = result_tables(analysis)
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    write_workbook(tables, folder / "results.xlsx")


@contextmanager
def publishing(analysis: Analysis, out: Path) -> Iterator[Path]:
    """Yield an empty folder. If the work succeeds, its files replace those that earlier runs put in `out`."""
    if out.exists() and not out.is_dir():
        raise ScreenError(f"{out} is a file. Give a folder for the results.")
    with tempfile.TemporaryDirectory(prefix="screening-") as scratch:
        yield Path(scratch)
        out.mkdir(parents=True, exist_ok=True)
        if not any(out.iterdir()):
            # A lab's results are not for git unless the lab says so.
            (out / ".gitignore").write_text("*\n")
        with FileLock(out / f"{MANIFEST}.lock"), tempfile.TemporaryDirectory(dir=out, prefix=".") as beside:
            _swap_in(
                analysis, Path(shutil.copytree(scratch, Path(beside) / "new")), Path(beside) / "old", out
            )


def _swap_in(analysis: Analysis, new: Path, old: Path, out: Path) -> None:
    names = {file.relative_to(new).as_posix() for file in new.rglob("*") if file.is_file()}
    fingerprint, earlier = _read_manifest(out)
    inputs = {file.resolve() for file in analysis.settings.files()}
    earlier = {name for name in earlier if (out / name).resolve() not in inputs}
    for name in sorted(names - earlier):
        if (out / name).exists():
            raise ScreenError(
                f"{out / name} is an input or a file of your own. Move it, or give another folder."
            )
    # Tables may join a report of the very same analysis. Anything else is stale.
    kept = earlier - names if fingerprint == analysis.fingerprint else set()
    _write_manifest(out, "", earlier | names)
    moves = [(out / name, old / name) for name in sorted(earlier - kept) if (out / name).is_file()]
    moves += [(new / name, out / name) for name in sorted(names)]
    done: list[tuple[Path, Path]] = []
    try:
        for origin, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            origin.replace(target)
            done.append((origin, target))
    except BaseException:
        # Most often a table is open in Excel.
        for origin, target in reversed(done):
            target.replace(origin)
        raise
    _write_manifest(out, analysis.fingerprint, kept | names)
    for folder in sorted({folder for name in earlier for folder in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (out / folder).rmdir()


def _read_manifest(out: Path) -> tuple[str, set[str]]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        manifest = json.loads((out / MANIFEST).read_bytes())
        inside = {name for name in manifest["files"] if (out / name).resolve().is_relative_to(out.resolve())}
        return manifest["analysis"], inside
    return "", set()


def _write_manifest(out: Path, fingerprint: str, names: set[str]) -> None:
    with replacing(out / MANIFEST) as scratch:
        scratch.write_text(json.dumps({"analysis": fingerprint, "files": sorted(names)}, indent=1))
