import base64
import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import screening as sc
from screening.report.chapters import candidates, methods
from screening.report.manual.api import public_objects, reference
from screening.report.manual.settings import settings_tables

ROOT = Path(__file__).parents[2]
PAGE = "chapters/candidates.qmd"


def unpacked(markdown, name):
    packed = re.search(rf'id="{name}"><script[^>]*>([^<]*)<', markdown)[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def table_in(markdown):
    columns = unpacked(markdown, "candidate-table")
    return {column["title"]: [column["texts"][code] for code in column["codes"]] for column in columns}


def code_in(qmd):
    return "\n".join(re.findall(r"(?ms)^```python\n(.*?)^```$", (ROOT / qmd).read_text(encoding="utf-8")))


def test_the_table_and_the_comparison_say_what_the_ranking_does():
    table = sc.simulate(12, seed=2).table
    table = table.assign(Notes="of " + table["Protein"])
    analysis = sc.analyze(table, control="Control", better="lower", top=4)
    rows, shown = analysis.ranking.table(), table_in("".join(candidates.everyone(analysis)))
    assert shown["Candidate"] == rows["candidate"].tolist()
    assert shown["Notes"] == ("of " + rows["candidate"]).tolist()
    for title, column in {"Effect": "fold", "Lower": "fold_lower", "Upper": "fold_upper"}.items():
        assert [float(text[:-1]) for text in shown[title]] == pytest.approx(rows[column].tolist(), rel=0.005)
    pairs = unpacked("".join(candidates.head_to_head(analysis)), "head-to-head")
    for first, second in ((0, 1), (3, 2), (2, 5)):
        chance = 100 * analysis.ranking.superiority(pairs["names"][first], pairs["names"][second])
        assert float(pairs["wins"][first][second].strip("<>%")) == pytest.approx(chance, abs=1)
        assert float(pairs["losses"][first][second].strip("<>%")) == pytest.approx(100 - chance, abs=1)


def test_labels_reach_the_table_as_typed(page_on, odd_labels):
    assert set(odd_labels) <= set(table_in(page_on("odd labels", PAGE).markdown)["Candidate"])


@pytest.mark.parametrize(
    ("screen", "said", "unsaid"),
    [
        ("shipped", ["natural log", "higher values", "candidate by batch", "Student-t"], ["left out"]),
        ("linear", ["linear scale", "lower values", "beats the control by 0.1"], ["natural log"]),
        ("one batch", ["terms for run and candidate"], ["by batch"]),
        ("unlinked", ["rest on the prior", "the median candidate"], ["the control"]),
        ("no replication", ["least squares", "without intervals"], ["Bayesian", "R-hat"]),
    ],
)
def test_the_methods_follow_the_design(page_on, screen, said, unsaid):
    text = page_on(screen, PAGE).computed.rpartition("> The screen held")[2]
    assert [part for part in said if part not in text] == []
    assert [part for part in unsaid if part in text] == []


def test_the_methods_follow_the_settings():
    chosen = {"tails": "normal", "r2_prior": (2, 3), "budget": 2, "interval": 0.9, "seed": 7}
    text = methods.paragraph(sc.analyze(sc.simulate(8, seed=2).table, control="Control", **chosen))
    for part in ("were normal", "Beta(2, 3)", "a budget of 2", "with 90", "seed 7"):
        assert part in text
    assert "Student" not in text and "false share" not in text


def test_each_setting_is_shown_once():
    shown = re.findall(r"(?m)^\| `(\w+)` ", "\n".join(settings_tables()))
    assert sorted([*shown, "version"]) == sorted(sc.Settings.model_fields)


def test_the_reference_has_every_public_name_and_the_results():
    text = "\n\n".join(reference())
    assert {*sc.__all__, "Picks", "Comparison", "Shrinkage"} <= set(re.findall(r"(?m)^## `(\w+)`", text))
    assert "sc.rank(fit: Fit, **settings: Any) -> Ranking" in text and "`superiority(first, second)`" in text
    assert not re.search(r"(?m)^- `[^`]*,`", text), "an entry for several names lost all but the first"
    assert [name for name, one in public_objects().items() if one.is_function and not one.docstring] == []


def test_the_manual_is_written_without_the_numerical_libraries(tmp_path):
    script = (
        f"import runpy, sys; runpy.run_path({str(ROOT / 'theme/write_manual.py')!r}); print(*sys.modules)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert "griffe" in imported and not {"numpy", "pymc"} & set(imported)


@pytest.mark.parametrize("page", ["own-data", "introduction"])
def test_the_notebook_example_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sc.simulate(8, seed=1).table.replace("Control", "WT").to_csv("my-screen.csv", index=False)
    made = {}
    exec(code_in(f"chapters/{page}.qmd"), made)
    assert len(made["ranking"].leaders) == 5


@pytest.mark.slow
def test_the_extended_model_samples_and_heeds_its_new_evidence():
    made = {}
    exec(code_in("chapters/extending.qmd"), made)
    extended = made["trace"]["posterior"]["effect"].to_numpy()[..., made["which"]]
    plain = sc.fit(made["screen"]).effects.to_numpy()[..., made["which"]]
    assert (extended.std(axis=(0, 1)) < np.minimum(0.022, plain.std(axis=(0, 1)))).all()
    assert extended.mean(axis=(0, 1)) == pytest.approx(made["measured"], abs=0.04)
