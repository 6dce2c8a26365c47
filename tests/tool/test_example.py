"""The examples, against a server on loopback."""

import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import screening as sc
from screening.analysis.cache import cache_folder
from screening.errors import ScreenError
from screening.reading.examples import EXAMPLES, MIRROR, fetch_example


class Origin(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
        self.folder = folder
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def offer(self, name, content):
        file = self.folder / EXAMPLES[name].path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)

    def stop(self):
        self.shutdown()
        self.server_close()


@pytest.fixture(autouse=True)
def origin(tmp_path_factory, monkeypatch):
    server = Origin(tmp_path_factory.mktemp("origin"))
    monkeypatch.setenv(MIRROR, f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.stop()


@pytest.fixture
def stand_in(monkeypatch):
    """A simulated table that takes the place of the biofilm data."""
    columns = ("isolate", "normalized_measurement", "experiment", "replicate")
    names = dict(zip(("Protein", "Fluorescence", "Experiment", "Replicate"), columns, strict=True))
    table = sc.simulate(8, seed=1).table.rename(columns=names).replace("Control", "ATCC_29212")
    content = table.to_csv(index=False, lineterminator="\n").encode()
    changed = replace(EXAMPLES["biofilm"], sha256=hashlib.sha256(content).hexdigest())
    monkeypatch.setitem(EXAMPLES, "biofilm", changed)
    return content


@pytest.mark.parametrize(("name", "wells"), [("biofilm", 96), ("nuclease", 762)])
def test_the_real_files_have_their_hashes_and_can_be_read(origin, public_data, tmp_path, name, wells):
    origin.offer(name, (public_data / "screens" / f"{name}.csv").read_bytes())
    screen = sc.read(fetch_example(name, tmp_path))
    assert len(screen.wells) == wells and len(screen.batches) > 1 and screen.design.replicated


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_line_endings_do_not_matter(origin, stand_in, tmp_path, ending):
    origin.offer("biofilm", ending.join(stand_in.splitlines()))
    assert fetch_example("biofilm", tmp_path).data[0].read_bytes() == stand_in


def test_a_download_serves_offline_until_it_is_damaged(origin, stand_in, tmp_path):
    origin.offer("biofilm", stand_in)
    settings = fetch_example("biofilm", tmp_path)
    origin.stop()
    assert fetch_example("biofilm", tmp_path) == settings
    settings.data[0].write_bytes(stand_in[:-9])
    with pytest.raises(ScreenError, match=r"no answer\. Check the connection"):
        fetch_example("biofilm", tmp_path)


def test_another_file_is_refused_and_not_kept(origin, stand_in, command, tmp_path):
    origin.offer("biofilm", stand_in.replace(b"1", b"7", 1))
    assert "SHA-256 differs" in command("example", "biofilm", "--out", tmp_path / "out")
    assert not list((cache_folder() / "examples").iterdir()) and not (tmp_path / "out").exists()


def test_a_missing_file_gives_its_status(command):
    assert "status 404" in command("example", "nuclease")


@pytest.mark.render
def test_the_credit_is_printed_and_in_the_report(origin, stand_in, command, tmp_path, monkeypatch):
    origin.offer("biofilm", stand_in)
    monkeypatch.chdir(tmp_path)
    credit = EXAMPLES["biofilm"].settings["credit"]
    assert credit in command("example", "biofilm", "--brief", "--format", "html")
    assert credit in (tmp_path / "biofilm-report/summary.html").read_text(encoding="utf-8")
