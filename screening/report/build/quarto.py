"""Find Quarto, and run it with this very Python."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

from screening.errors import ScreenError

BRIEF = "SCREENING_BRIEF"
UNPUBLISHED = "SCREENING_UNPUBLISHED"
"""Environment variables for the hooks: this is the summary page alone; the caller publishes the draft."""

LEAST_VERSION = (1, 9)
_HOW_TO_GET = (
    "Install it with `conda install -c conda-forge quarto`, or from "
    "https://quarto.org/docs/get-started/. `screening analyze` writes the tables without it."
)
# conda's Quarto finds its own tools through variables that only activation sets.
_ACTIVATED = 'for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$script"; done; exec "$@"'
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_LINES_SHOWN = 40


def find_quarto() -> list[str]:
    """The command that runs Quarto: the one installed beside this Python, or else the one on the path."""
    found = shutil.which("quarto", path=_search_path())
    if found is None:
        raise ScreenError(f"The report needs Quarto, which was not found. {_HOW_TO_GET}")
    prefix, command = Path(found).parents[1], [found]
    if os.name == "posix" and (prefix / "etc/conda/activate.d/quarto.sh").is_file():
        command = ["env", f"CONDA_PREFIX={prefix}", "bash", "-c", _ACTIVATED, "bash", found]
    version = subprocess.run([*command, "--version"], capture_output=True, text=True).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", version))) < LEAST_VERSION:
        least = ".".join(map(str, LEAST_VERSION))
        state = f"is version {version}" if version else "does not run"
        raise ScreenError(f"The report needs Quarto {least} or later, and {found} {state}. {_HOW_TO_GET}")
    return command


def run_quarto(
    command: list[str], book: Path, variables: dict[str, str], on_page: Callable[[], None] = lambda: None
) -> str:
    """Run a Quarto command in the folder `book`, and return what it printed.

    Raises:
        ScreenError: Quarto failed. The message ends with its last lines.
    """
    lines = []
    with subprocess.Popen(
        command,
        cwd=book,
        env=_environment(book) | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            lines.append(_COLOURS.sub("", line))
            if lines[-1].startswith("Executing "):
                on_page()
    if process.returncode:
        raise ScreenError(f"Quarto could not render the book. It said:\n{''.join(lines[-_LINES_SHOWN:])}")
    return "".join(lines)


def _search_path() -> str:
    beside = (sysconfig.get_path("scripts"), str(Path(sys.prefix, "Library", "bin")))
    return os.pathsep.join((*beside, os.environ.get("PATH", "")))


def _environment(book: Path) -> dict[str, str]:
    # The user's own "python3" kernel may belong to another Python. This one comes first.
    jupyter = book / ".quarto" / "jupyter"
    (jupyter / "kernels/python3").mkdir(parents=True, exist_ok=True)
    launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel = {"argv": launch, "display_name": "Python 3", "language": "python"}
    (jupyter / "kernels/python3/kernel.json").write_text(json.dumps(kernel))
    package_home = str(Path(__file__).parents[3])
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("QUARTO_PROJECT")}
    return inherited | {
        "PATH": _search_path(),
        "QUARTO_PYTHON": sys.executable,
        "JUPYTER_PATH": str(jupyter),
        "PYTHONPATH": os.pathsep.join(filter(None, (package_home, os.environ.get("PYTHONPATH")))),
        "PYTHONUTF8": "1",
    }
