"""The teaching example: from a plate reader's exports and a map to a screen."""

import numpy as np

from screening.analysis.pipeline import Analysis
from screening.checks.wording import count, number
from screening.reading.plates import read_plates
from screening.reading.wells import PLATE_SHAPES
from screening.report.chapters.design import extent
from screening.report.chapters.quality.plates import draw_plate
from screening.report.edition import book_sources
from screening.report.page.cells import Parts
from screening.report.page.figures import Picture, canvas
from screening.report.page.style import GREY, SEQUENTIAL, VERMILION
from screening.report.page.text import Markdown
from screening.screen.screen import Screen
from screening.settings.settings import Settings

FOLDER = book_sources() / "data" / "plates"
EXPORT = "day2-rep1.csv"


def example() -> Screen:
    return Analysis(Settings.load(FOLDER / "screen.yml")).screen


def settings() -> Markdown:
    """The example's settings file, without its preamble and with only the first of its plates."""
    lines = (FOLDER / "screen.yml").read_text(encoding="utf-8").splitlines()
    plates = [line for line in lines if "file:" in line]
    kept = [line for line in lines if not line.startswith(("#", "version", "title", *plates[2:]))]
    text = "\n".join(kept).replace(plates[1], f"  # … and {len(plates) - 1} more")
    return Markdown(f"```yaml\n{text}\n```")


def result() -> Parts:
    screen, export = example(), read_plates(FOLDER / EXPORT)
    layers = {f"{read} as read": wells for read, wells in export.groupby("read", sort=False)}
    layers["GFP over OD600"] = screen.wells[screen.wells["file"] == EXPORT]
    figure, axes = canvas(1.75, len(layers))
    for panel, (title, wells) in zip(axes, layers.items(), strict=True):
        grid = np.full(PLATE_SHAPES[96], np.nan)
        grid[wells["row"], wells["column"]] = wells["value"]
        image = draw_plate(panel, grid, title, cmap=SEQUENTIAL.with_extremes(bad=GREY))
        over = wells[wells["censored"] > 0]
        panel.plot(over["column"], over["row"], "^", color=VERMILION, mec="white", mew=0.5)
        ends = [np.nanmin(grid), np.nanmax(grid)]
        bar = figure.colorbar(image, location="bottom", shrink=0.7, pad=0.02)
        bar.set_ticks(ends, labels=[number(end) for end in ends], size=7)
    yield Picture(
        figure,
        "fig-exports",
        "One simulated export, and the readings made from it. Triangles mark wells that saturated the "
        "reader. Grey wells are blank, empty or excluded: the bubble in C07 is the darkest well on the left.",
        "Three heat maps of one simulated plate of 96 wells: OD600, GFP, and their ratio without blanks.",
    )
    yield (
        f"The result is a screen of {extent(screen)}. The reader wrote OVRFLW for "
        f"{count(int((screen.wells['censored'] > 0).sum()), 'well')}. Each is kept as “at least this much”, "
        "because dropping them would drop the brightest candidates."
    )
