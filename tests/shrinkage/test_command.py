from pathlib import Path

import pandas as pd
import pytest
import typer
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import screening as sc
from screening.cli.shrink import shrink

TABLE = "gene,log2FoldChange,lfcSE\n007,2.5,0.5\n=B1,2.0,2.0\nc,-0.4,0.3\nd,NA,NA\ne,0.1,0.4\n"
ESTIMATE, SE = [2.5, 2.0, -0.4, float("nan"), 0.1], [0.5, 2.0, 0.3, float("nan"), 0.4]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(shrink)

    def run(text, *flags):
        Path("genes.csv").write_text(text)
        printed = CliRunner().invoke(app, ["genes.csv", *flags], catch_exceptions=False)
        assert printed.exit_code == 0, printed.output
        return pd.read_csv("genes-shrunk.csv", dtype={"gene": str})

    return run


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "My screen\n\n" + TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace("lfcSE\n", "lfcSE\n,log2,log2\n") + "Total,4.2,3.2\n",
    ],
    ids=["plain", "semicolons under a title", "units and a total"],
)
def test_usual_names_need_no_flags(run, text):
    result = run(text)
    assert result["gene"].tolist() == ["007", "'=B1", "c", "d", "e"]
    assert_allclose(result["mean"], sc.shrink(ESTIMATE, SE).mean)


def test_options_reach_the_model(run):
    result = run(
        TABLE,
        *[
            "--prior",
            "uniform-mixture",
            "--df",
            "4",
            "--centre",
            "-0.5",
            "--margin",
            "1",
            "--interval",
            "0.8",
        ],
    )
    expected = sc.shrink(ESTIMATE, SE, "uniform-mixture", df=4, centre=-0.5, margin=1, interval=0.8).table()
    names = ["lower", "p_wrong_or_small", "qvalue"]
    assert_allclose(result[names], expected[names])


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (TABLE.replace("0.3", "-0.3"), [], "genes.csv, row 4: '-0.3' in column 'lfcSE' is negative"),
        (TABLE.replace("lfcSE", "error"), [], "Name it with --se"),
        (TABLE, ["--se", "lfcSD"], "Did you mean 'lfcSE'"),
        (TABLE, ["--out", "genes.csv"], "not the input"),
        ("gene,effect,se,p_top\na,1,1,0.5\nb,2,1,0.5\n", [], "already pooled"),
    ],
)
def test_faults_name_their_cause(run, text, flags, message):
    with pytest.raises(sc.ScreenError, match=message):
        run(text, *flags)
    assert Path("genes.csv").read_text() == text


def test_an_earlier_result_or_an_empty_file_is_replaced(run):
    Path("genes-shrunk.csv").touch()
    assert "lfdr" in run(TABLE.replace("\nc,", "\nγ,"), "--prior", "normal-mixture")
    assert "lfdr" not in run(TABLE, "--prior", "normal")
    assert len(run(TABLE + "f,1,1\n")) == 6


@pytest.mark.parametrize(
    "own",
    [
        TABLE.encode(),
        "gène,estimate,se\na,1,1\n".encode("utf-16"),
        b"\ngene\n",
        b"gene,estimate,se,mean,sd,lower,upper,lfsr,svalue,p_wrong_or_small,stands_out,ordered\n",
        b"ordered,gene,estimate,se,mean,sd,lower,upper,lfsr,svalue,p_wrong_or_small,stands_out\n",
    ],
    ids=["other estimates", "UTF-16", "a blank first line", "a last column of notes", "a first one"],
)
def test_a_file_of_the_users_is_kept(run, own):
    Path("genes-shrunk.csv").write_bytes(own)
    with pytest.raises(sc.ScreenError, match=r"genes-shrunk\.csv is a file of your own"):
        run(TABLE)
    assert Path("genes-shrunk.csv").read_bytes() == own
