"""What the core chapters say must follow the screen, and cost no further fit."""

import html
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

import screening as sc
from screening.cli.main import app
from screening.report import edition
from screening.report.build import quarto
from screening.report.build.stages import compute_stages
from screening.report.chapters import ranking, summary
from screening.report.chapters.decomposition import shares, trust

ROOT = Path(__file__).parents[2]
SHIPPED = ROOT / "data" / "screen.yml"
DESIGN, SIMULATION, DECOMPOSITION, RANKING = (
    f"chapters/{name}.qmd" for name in ("design", "simulation", "decomposition", "ranking")
)


def text_of(parts):
    return " ".join(part for part in parts if isinstance(part, str))


@pytest.mark.parametrize(
    ("screen", "page", "said"),
    [
        ("opposite", "index.qmd", "There is no clear winner"),
        ("opposite", "index.qmd", "Nothing stands out"),
        ("opposite", DECOMPOSITION, "little or no difference between candidates"),
        ("opposite", RANKING, "Lower is better"),
        ("unlinked", "index.qmd", "groups that share nothing"),
        ("one batch", DESIGN, "Not shown here: this screen has one batch."),
        ("one batch", "index.qmd", "includes the quirks of each candidate’s preparation"),
        ("one run", "index.qmd", "No run term"),
        ("no control", RANKING, "the median candidate"),
        ("two candidates", RANKING, "Not shown here: this screen has only two candidates."),
        ("no replication", "index.qmd", "These results may mislead"),
        ("no replication", SIMULATION, "no model was fitted"),
        ("linear", DESIGN, "without a logarithm"),
        ("linear", RANKING, "beats the control by 0.1"),
    ],
)
def test_a_verdict_appears_where_it_is_true_and_not_on_the_shipped_screen(page_on, screen, page, said):
    assert said in page_on(screen, page).computed
    assert said not in page_on("shipped", page).computed


def test_the_summary_names_the_true_winner_and_ends_with_the_files_hash(page_on):
    said = page_on("shipped", "index.qmd").computed
    assert f"**{edition.shipped_truth()[0].idxmax()} " in said
    assert sc.read(SHIPPED).readings.sources[0].sha256 in said[-400:]


def test_an_unlinked_batch_is_named_at_the_top():
    table = sc.simulate(30, seed=2).table
    kept = table["Protein"].str.startswith("Protein") | (table["Experiment"] != "Exp_2")
    assert "Nothing links Exp&#95;2" in text_of(summary.verdicts(sc.analyze(table[kept], control="Control")))


def test_a_fit_that_did_not_converge_is_flagged_wherever_it_is_used(monkeypatch):
    analysis = sc.analyze(sc.simulate(12, seed=2).table, control="Control")
    fit = sc.fit(analysis.screen)
    stuck = replace(fit, convergence=fit.convergence.assign(rhat=1.3, passed=False))
    monkeypatch.setattr("screening.models.fitting.fit", lambda screen: stuck)
    assert "did not converge" in text_of(shares.finding(analysis))
    assert "did not converge" in text_of(ranking.finding(analysis))
    assert "have not settled" in text_of(trust.convergence(analysis))
    assert "Convergence" in summary.trust(analysis)


def test_only_the_shipped_screen_is_the_tutorial(tmp_path):
    assert edition.is_tutorial(sc.read(SHIPPED))
    lines = (ROOT / "data" / "screen.csv").read_text().splitlines()
    (tmp_path / "screen.yml").write_text(SHIPPED.read_text())
    (tmp_path / "screen.csv").write_bytes("\r\n".join(lines).encode())
    assert edition.title(sc.read(tmp_path / "screen.yml")) == edition.TUTORIAL_TITLE
    (tmp_path / "screen.csv").write_text("\n".join(lines[:-1]))
    assert edition.title(sc.read(tmp_path / "screen.yml")) == "The screen in screen.csv"


def test_exercises_run_in_the_tutorial_only(page_on):
    assert "One bridge: []" in page_on("shipped", DESIGN).computed
    assert "One bridge" not in page_on("one run", DESIGN).computed


def test_new_decision_settings_fit_nothing_again(monkeypatch):
    table = sc.simulate(12, seed=3).table
    compute_stages(sc.analyze(table, control="Control"))
    changed = sc.analyze(table, control="Control", top=3, margin=0.1, budget=2, interval=0.9, title="New")
    monkeypatch.delattr("screening.models.gibbs.engine.GibbsEngine.sample")
    compute_stages(changed)
    assert len(ranking.leaders(changed)) == 3


def test_cached_chapters_import_no_sampler(screen_writer, tmp_path):
    compute_stages(sc.analyze(screen_writer("one run", tmp_path)))
    cells = [
        cell.partition("```")[0]
        for page in ("index.qmd", DESIGN, SIMULATION, DECOMPOSITION, RANKING)
        for cell in (ROOT / page).read_text("utf-8").partition("{.exercises}")[0].split("```{python}")[1:]
    ]
    heavy = "{'numba', 'pymc', 'arviz_stats', 'scipy.stats', 'seaborn'}"
    script = "\n".join([*cells, f"import sys; sys.exit(str({heavy} & set(sys.modules)))"])
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert ran.stderr.strip() == "set()"


def test_without_quarto_the_command_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setattr(quarto, "_search_path", lambda: str(tmp_path))
    result = CliRunner().invoke(app, ["report", str(SHIPPED), "--out", str(tmp_path / "out")])
    assert isinstance(result.exception, sc.ScreenError) and "conda install" in str(result.exception)
    assert not (tmp_path / "out").exists()


def test_a_failed_control_makes_neither_a_winner_nor_biology():
    table = sc.simulate(90, replicates=3, crossovers=0, control_wells=3, candidate_sd=0, seed=1).table
    failed = (table["Protein"] == "Control") & (table["Experiment"] == "Exp_2")
    table.loc[failed, "Fluorescence"] /= 10
    analysis = sc.analyze(table, control="Control")
    assert "little or no difference" in shares.biology(analysis)[0]
    first = html.unescape(ranking.front_runner(analysis))
    assert "comes first as read" in first and "chance of being the best" not in first
    assert float(re.search(r"the figure is ([\d.]+)×", first)[1]) == pytest.approx(1, abs=0.1)
