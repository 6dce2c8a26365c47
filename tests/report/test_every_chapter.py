"""What must hold of every chapter, on every shape of screen."""

import re
from itertools import pairwise
from pathlib import Path

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

ROOT = Path(__file__).parents[2]
PAGES = [
    str(page.relative_to(ROOT)) for page in (ROOT / "index.qmd", *sorted(ROOT.glob("chapters/**/*.qmd")))
]
EXECUTED = [page for page in PAGES if "```{python}" in (ROOT / page).read_text(encoding="utf-8")]


@pytest.mark.parametrize("qmd", EXECUTED)
def test_chapter_runs_and_is_whole(page_on, any_screen, qmd):
    page = page_on(any_screen, qmd)
    prose = re.sub(r"```.*?```", "", page.computed, flags=re.DOTALL)
    assert not re.search(r"\b(nan|inf)\b|np\.float|<generator|&#\d+;", prose)
    markdown = page.markdown if any_screen == "shipped" else page.markdown.split("::: {.exercises}")[0]
    cited = set(re.findall(r"@((?:fig|tbl)-[\w-]*\w)", markdown))
    assert cited <= set(re.findall(r"#((?:fig|tbl)-[\w-]*\w)", markdown))
    for picture in page.pictures:
        assert picture.caption and len(picture.alt) > 30


@pytest.mark.parametrize("qmd", EXECUTED)
@pytest.mark.parametrize("screen", ["long names", "odd labels"])
def test_labels_neither_overlap_nor_leave_the_figure(page_on, screen, qmd):
    for picture in page_on(screen, qmd).pictures:
        figure = picture.figure
        FigureCanvasAgg(figure)
        figure.draw_without_rendering()
        drawn, room = figure.get_tightbbox(), figure.bbox_inches.padded(0.02)
        assert room.contains(*drawn.p0) and room.contains(*drawn.p1), picture.label
        for axis in (axis for axes in figure.axes if axes.axison for axis in (axes.xaxis, axes.yaxis)):
            low, high = sorted(axis.get_view_interval())
            labels = [tick.label1 for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]
            boxes = [x.get_window_extent().padded(-1) for x in labels if x.get_visible() and x.get_text()]
            assert not any(one.overlaps(other) for one, other in pairwise(boxes)), picture.label
