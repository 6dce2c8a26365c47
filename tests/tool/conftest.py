import shutil
import subprocess
import sys

import pytest

from screening.cli.main import main


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `screening ...` in this process, and return its message if it fails or else what it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["screening", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or capsys.readouterr().out

    return run


@pytest.fixture
def seen_by_git():
    """The files in a folder that `git add .` would take."""
    if not shutil.which("git"):
        pytest.skip("needs git")

    def seen(folder):
        git = ["git", "-C", str(folder), "-c", "core.excludesFile="]
        subprocess.run([*git, "init", "--quiet"], check=True)
        listing = subprocess.check_output([*git, "ls-files", "--others", "--exclude-standard"], text=True)
        return set(listing.splitlines())

    return seen
