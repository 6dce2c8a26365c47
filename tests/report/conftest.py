"""Screens of every awkward shape, and a way to run a chapter without Quarto."""

import html
import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

import screening as sc
from screening.report.page.figures import Picture

ROOT = Path(__file__).parents[2]
ODD_LABELS = [
    "a<b>*#$_|",
    "@x",
    "{{< x >}}",
    "a--b...",
    "\"q\" 'r'",
    "C:\\new\\",
    "Δβ-2",
    "蛋白质",
    "$5-$10",
    "1. `x`",
]
ROLES = {"candidate": "Protein", "value": "Fluorescence", "batch": "Experiment", "replicate": "Replicate"}
_CODE = re.compile(r"^```\{python\}\n(.*?)^```$|`\{python\} ([^`]+)`", re.MULTILINE | re.DOTALL)


def _odd():
    """The odd labels lead the ranking, and the batches, the control and the readout are odd too."""
    simulation = sc.simulate(24, crossovers=2, plate=48, shuffle=True, seed=5)
    names = dict(zip(simulation.truth.nlargest(len(ODD_LABELS)).index, ODD_LABELS, strict=True))
    table = simulation.table.replace(
        names | {"Control": "_WT_ $x$", "Exp_1": "<i>第一</i>", "Exp_2": "#2 [a](b)"}
    )
    settings = {
        "control": "_WT_ $x$",
        "value": "OD $600$ *&amp;*",
        "title": "T #1 {{< y >}} <b>--标题",
        "top": 12,
    }
    return table.rename(columns={"Fluorescence": settings["value"]}), settings


def _long_names():
    table = sc.simulate(380, batches=4, seed=6).table
    long = "pET28a_His6_SUMO_round_three_" + table["Protein"] + "_codon_optimised_clone_from_freezer_B"
    batch = "2026-03-14_overnight_induction_" + table["Experiment"] + "_second_operator"
    return table.assign(Protein=long.where(table["Protein"] != "Control", "Control"), Experiment=batch), {}


def _linear():
    table = sc.simulate(20, seed=7).table
    return table.assign(Fluorescence=np.log(table["Fluorescence"] / 1000)), {"better": "lower", "margin": 0.1}


def _simulated(*arguments, settings=None, **keywords):
    return lambda: (sc.simulate(*arguments, **keywords).table, settings or {})


NO_CONTROL = {"control": ()}
SCREENS = {
    "odd labels": _odd,
    "long names": _long_names,
    "linear": _linear,
    "one batch": _simulated(20, batches=1, crossovers=0, seed=1),
    "one run": _simulated(20, replicates=1, seed=2),
    "no control": _simulated(20, control_wells=0, seed=3, settings=NO_CONTROL),
    "unlinked": _simulated(20, control_wells=0, crossovers=0, batches=2, seed=4, settings=NO_CONTROL),
    "two candidates": _simulated(2, batches=1, replicates=3, crossovers=0, seed=5),
    "no replication": _simulated(20, replicates=1, crossovers=0, seed=6),
    "opposite": _simulated(
        30, batch_sd=0, run_sd=0, candidate_sd=0, control_wells=4, seed=8, settings={"better": "lower"}
    ),
}


def write_screen(name, folder):
    """Put one of `SCREENS`, or the shipped one, in `folder/data`, and return its settings file."""
    (folder / "data").mkdir(parents=True, exist_ok=True)
    path = folder / "data" / "screen.yml"
    if name == "shipped":
        sc.Settings.load(ROOT / "data" / "screen.yml").dump(path)
        return path
    table, settings = SCREENS[name]()
    table.to_csv(path.with_suffix(".csv"), index=False)
    sc.Settings.checked(**ROLES | {"data": path.with_suffix(".csv"), "control": "Control"} | settings).dump(
        path
    )
    return path


@dataclass
class Page:
    """What a chapter's code made. `markdown` has the typed prose too; `computed` is plain text."""

    markdown: str = ""
    computed: str = ""
    pictures: list[Picture] = field(default_factory=list)


def run_page(qmd, folder):
    """Run each cell and inline expression of a chapter as its kernel would, on the screen in `folder`."""
    page, draw = Page(), Picture.svg
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))

    def run(match):
        if match[2]:
            made = shell.display_formatter.format(shell.ev(match[2]))[0]
            made = made.get("text/markdown", made["text/plain"])
        else:
            with capture_output() as captured:
                shell.run_cell(match[1]).raise_error()
            made = captured.stdout + "".join(out.data.get("text/markdown", "") for out in captured.outputs)
        page.computed += (
            html.unescape(re.sub(r'encoded-alt="[^"]*"', lambda alt: unquote(alt[0]), made)) + "\n"
        )
        return made

    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.filterwarnings("error", "constrained_layout")
        patch.chdir(folder)
        patch.setattr(Picture, "svg", lambda picture: page.pictures.append(picture) or draw(picture))
        try:
            page.markdown = _CODE.sub(run, qmd.read_text(encoding="utf-8"))
        finally:
            shell.reset()
            shell.ast_transformers = []
            InteractiveShell.clear_instance()
    return page


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("stages")


@pytest.fixture(scope="session")
def page_on(tmp_path_factory, shared_cache):
    """`page_on("one batch", "chapters/design.qmd")` gives that `Page`. Each screen is fitted once."""
    folders, pages = {}, {}

    def page(screen, qmd):
        if screen not in folders:
            folders[screen] = write_screen(screen, tmp_path_factory.mktemp("screen")).parents[1]
        if (screen, qmd) not in pages:
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("SCREENING_CACHE", str(shared_cache))
                pages[screen, qmd] = run_page(ROOT / qmd, folders[screen])
        return pages[screen, qmd]

    return page


@pytest.fixture(params=["shipped", *SCREENS])
def any_screen(request):
    return request.param


@pytest.fixture(scope="session")
def screen_writer():
    return write_screen


@pytest.fixture(scope="session")
def odd_labels():
    return ODD_LABELS
