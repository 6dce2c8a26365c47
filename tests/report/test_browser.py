"""The web pages in Chromium. Any console error, or any request for something else, fails the test.

SCREENING_TEST_BOOK names a folder with the rendered tutorial, such as `_book`. Without it, the few pages
that these tests need are rendered. SCREENING_CHROMIUM names the browser, if it is not on the path.
"""

import os
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import screening as sc
from screening.report.build.render import render_report
from screening.report.chapters.candidates import Column, coded, widget
from screening.report.page.style import WIDTH

pytestmark = [pytest.mark.render, pytest.mark.xdist_group("browser")]

ROOT = Path(__file__).parents[2]
BROWSERS = (os.environ.get("SCREENING_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
PHONE = {"width": 360, "height": 740}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        pytest.skip("put chromium on the path, or set SCREENING_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory, shared_cache):
    if folder := os.environ.get("SCREENING_TEST_BOOK"):
        return Path(folder).resolve(strict=True)
    folder = tmp_path_factory.mktemp("site")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCREENING_CACHE", str(shared_cache))
        pages = ("design", "candidates", "glossary", "own-data", "api")
        render_report(sc.analyze(ROOT / "data/screen.yml"), folder, formats="html", pages=pages)
    return folder


@pytest.fixture(scope="module")
def served(site):
    """The same pages from a web server on loopback, as GitHub Pages has them: below a folder."""

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return super().translate_path(
                path.removeprefix("/book") if path.startswith("/book/") else "/none"
            )

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/book"
        server.shutdown()


@pytest.fixture
def visit(browser):
    """`visit(address)` opens a page. Requests that would leave the machine are stopped, as faults."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 900}), []
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda said: said.type == "error" and faults.append(f"{said.text} {said.location}"))

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    context.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), refuse)

    def open_page(address):
        page.goto(address.as_uri() if isinstance(address, Path) else address)
        return page

    yield open_page
    context.close()
    # A browser asks any server for an icon, whether or not the page names one.
    assert [fault for fault in faults if "favicon.ico" not in fault] == []


def column(page, place):
    return page.locator(f"#candidate-table td:nth-child({place})").all_text_contents()


def test_next_leads_through_every_page_and_the_sidebar_leads_back(site, visit):
    page, seen = visit(site / "index.html"), []
    while True:
        page.wait_for_load_state()
        seen.append(page.url)
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)"), page.url
        if not (following := page.locator(".nav-page-next a")).count():
            break
        with page.expect_navigation():
            following.click()
    assert sorted(seen) == sorted(file.as_uri() for file in site.rglob("*.html"))
    page.locator("#quarto-sidebar").get_by_role("link", name="Summary").click()
    expect(page.locator("h1", has_text="Summary").last).to_be_visible()


@pytest.mark.parametrize("origin", ["folder", "server"])
def test_search_finds_a_section_and_goes_there(site, served, visit, origin):
    page = visit(f"{site.as_uri() if origin == 'folder' else served}/chapters/glossary.html")
    page.locator("#quarto-search input").press_sequentially("pseudoreplication")
    page.locator(".search-result-link[href*='design.html']").first.click()
    expect(page.locator("main")).to_contain_text("Counting them as independent")


def test_the_table_sorts_searches_and_pages_through_the_download(site, visit):
    page, rows = visit(site / "chapters/candidates.html"), pd.read_csv(site / "candidates.csv")
    expect(page.locator("#candidate-table [role=status]")).to_have_text(f"1 to 25 of {len(rows)}")
    assert column(page, 2) == rows["candidate"][:25].tolist()
    page.get_by_role("button", name="Next").click()
    assert column(page, 2) == rows["candidate"][25:50].tolist()
    page.get_by_role("button", name="Effect").click()
    effects = [float(text.removesuffix("×")) for text in column(page, 3)]
    assert effects == pytest.approx(rows["fold"].nsmallest(25).tolist(), rel=0.005)
    page.get_by_role("button", name="Candidate", exact=True).click()
    page.get_by_label("Search the candidates").fill("protein_1")
    assert column(page, 2) == ["Protein_1", *(f"Protein_{number}" for number in range(10, 20))]
    page.get_by_label("Search the candidates").fill("no such thing")
    expect(page.locator("#candidate-table [role=status]")).to_have_text("No candidate matches.")
    for name in ("candidates.csv", "results.xlsx"):
        assert page.get_by_role("link", name=name).evaluate("link => link.href") == (site / name).as_uri()


def test_two_leaders_can_be_compared(site, visit):
    page, rows = visit(site / "chapters/candidates.html"), pd.read_csv(site / "candidates.csv")
    answer = page.locator("#head-to-head output")

    def chance(first, second):
        page.get_by_label("Leader").select_option(index=first)
        page.get_by_label("Rival").select_option(index=second)
        expect(answer).to_contain_text("{} is better than {}".format(*rows["candidate"][[first, second]]))
        return float(answer.locator("strong").inner_text().strip("<>%"))

    assert chance(2, 3) + chance(3, 2) == pytest.approx(100, abs=1)
    toughest = min(chance(0, rival) for rival in range(1, 6))
    assert toughest == pytest.approx(100 * rows["min_superiority"][0], abs=1)
    page.get_by_label("Rival").select_option(index=0)
    expect(answer).to_have_text("Choose two different candidates.")


def test_mathematics_is_typeset(site, visit):
    page = visit(site / "chapters/design.html")
    above, below = (
        part.bounding_box() for part in page.locator("#eq-bridge mfrac").first.locator("> *").all()
    )
    assert above["height"] > 0 and above["y"] + above["height"] <= below["y"]
    for file in site.rglob("*.html"):
        assert not re.search(r"\\(frac|theta|sigma|text|begin)|\$\$", visit(file).inner_text("main")), file


def test_no_page_is_wider_than_a_phone(site, visit):
    page, widths = visit(site / "index.html"), {}
    page.set_viewport_size(PHONE)
    for file in site.rglob("*.html"):
        if visit(file).locator("#candidate-table").count():
            expect(page.locator("#candidate-table td").first).to_be_visible()
        widths[file.name] = page.evaluate("document.documentElement.scrollWidth")
    assert {name: width for name, width in widths.items() if width > PHONE["width"]} == {}
    figure = visit(site / "index.html").locator("#fig-summary-leaders img")
    assert figure.bounding_box()["width"] / WIDTH * 8.5 / 72 > 9.5, "pixels in the height of a tick label"


def test_a_hundred_thousand_rows_with_labels_that_look_like_markup(visit, tmp_path, odd_labels):
    names = ["</script><img src=x>", *odd_labels]
    labels = pd.Series([*names, *(f"c{number}" for number in range(len(names), 100_000))])
    wells = pd.Series(np.random.default_rng(0).permutation(len(labels)))
    content = [coded(Column("Candidate", labels, words=True)), coded(Column("<b>Wells", wells))]
    element = re.search("<div.*</div>", widget("candidate-table", content))[0]
    script = f'<script src="{(ROOT / "theme/candidates.js").as_uri()}"></script>'
    (tmp_path / "page.html").write_text(f'<meta charset="utf-8">{element}{script}')
    page = visit(tmp_path / "page.html")
    expect(page.get_by_role("status")).to_have_text("1 to 25 of 100,000")
    assert column(page, 1)[: len(names)] == names
    page.get_by_role("button", name="<b>Wells").click()
    assert column(page, 1) == labels[wells.nsmallest(25).index].tolist()
    page.get_by_role("searchbox").fill("C99999")
    assert column(page, 1) == ["c99999"]
