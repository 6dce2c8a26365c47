"""Heat maps of plates, from one to hundreds."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from screening.analysis.quality import PlateMaps, colour_limit, plate_maps
from screening.checks.record import Checks
from screening.checks.wording import count, listed, run_name
from screening.reading.wells import ROW_NAMES
from screening.report.page import words
from screening.report.page.cells import Parts
from screening.report.page.figures import Picture, canvas, name_columns, name_rows, short_names
from screening.report.page.needs import needs
from screening.report.page.style import DIVERGING, GREY, INK
from screening.report.page.text import sentences, when
from screening.screen.screen import Screen

CLOSE_UPS = 3
TITLED_PLATES = 36
STACKED_FROM = 8
"""With fewer runs, the median at one place says more about its candidates than about the place."""
_COLOURS = DIVERGING.with_extremes(bad=GREY)
_MOSAIC_WIDTH = 5.5


def heat_maps(screen: Screen, checks: Checks) -> Parts:
    needs(screen, "wells")
    maps = plate_maps(screen, checks)
    if len(maps.runs) > CLOSE_UPS:
        yield _mosaic(screen, maps)
    yield _close_ups(screen, maps, fitted="model_residual" in checks.wells)
    if maps.total >= STACKED_FROM:
        yield _stack(screen, maps, checks)


def gallery() -> Picture:
    """One made-up plate, clean and with three common faults."""
    clean = np.random.default_rng(3).normal(0, 0.25, (8, 12))
    row, column = np.indices(clean.shape)
    faults = {
        "Clean": 0.0,
        "Evaporation": 0.7 * ((row % 7 == 0) | (column % 11 == 0)),
        "A blocked tip": -0.9 * (row == 2),
        "A dry corner": -1.5 * ((row > 4) & (column > 7)),
    }
    figure, axes = canvas(1.35, len(faults))
    for panel, (title, fault) in zip(axes, faults.items(), strict=True):
        draw_plate(panel, clean + fault, title, cmap=_COLOURS, vmin=-1, vmax=1)
    return Picture(
        figure,
        "fig-faults",
        "The same made-up plate, clean and with three faults. Blue reads high, and orange low.",
        "Four heat maps: confetti, a bright outer ring, one dim row, and a dim corner.",
    )


def draw_plate(axes: Axes, grid: np.ndarray, title: str, **colours: Any) -> ScalarMappable:
    """One plate as it lies on the bench, with A01 at the top left."""
    image = axes.imshow(grid, **colours)
    name_rows(axes, ROW_NAMES[: grid.shape[0]], most=8)
    name_columns(axes, [str(column + 1) for column in range(grid.shape[1])], most=6)
    axes.tick_params(labelsize=7, pad=2)
    axes.spines[:].set_visible(False)
    axes.set_title(title, size=8.5)
    return image


def _scale(values: np.ndarray) -> dict[str, Any]:
    limit = colour_limit(values)
    return {"cmap": _COLOURS, "norm": Normalize(-limit, limit)}


def _key(figure: Figure, axes: Any, screen: Screen, scale: dict[str, Any], label: str, **size: Any) -> None:
    bar = figure.colorbar(ScalarMappable(**scale), ax=axes, extend="both", pad=0.02, **size)
    reach = scale["norm"].vmax
    middle = "1×" if screen.scale == "log" else "0"
    bar.set_ticks(
        [-reach, 0, reach], labels=[words.effect(screen, -reach), middle, words.effect(screen, reach)]
    )
    bar.set_label(label, size=8.5)
    bar.outline.set_visible(False)


def _mosaic(screen: Screen, maps: PlateMaps) -> Picture:
    """All the runs as one image, since hundreds of axes would take seconds to draw."""
    plates, rows, columns = maps.readings.shape
    titled = plates <= TITLED_PLATES
    across = _plates_across(screen, maps)
    gap = max(columns // 12, 1)
    wide = columns + gap
    tall = rows + (math.ceil(0.17 * across * wide / _MOSAIC_WIDTH) if titled else gap)
    down, scale = math.ceil(plates / across), _scale(maps.readings)
    tiles = np.ones((down * across, tall, wide, 4))
    tiles[:plates, tall - rows :, :columns] = (
        ScalarMappable(**scale).to_rgba(maps.readings.reshape(-1, columns)).reshape(plates, rows, columns, 4)
    )
    image = tiles.reshape(down, across, tall, wide, 4).swapaxes(1, 2).reshape(down * tall, across * wide, 4)
    width = _MOSAIC_WIDTH - (0 if titled else 0.8)
    figure, axes = canvas(float(np.clip(width * image.shape[0] / image.shape[1] + 0.1, 1.2, 4.6)))
    axes.imshow(image)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    names = [run_name(screen, run) for run in maps.runs]
    left, top = (
        np.arange(plates) % across * wide - 0.5,
        np.arange(plates) // across * tall + tall - rows - 0.5,
    )
    if titled:
        for x, y, name in zip(left, top, short_names(names, 105 // across), strict=True):
            axes.annotate(name, (x, y), (0, 2), textcoords="offset points", size=6.5, annotation_clip=False)
    else:
        axes.set_yticks(top[::across] + rows / 2, short_names(names[::across], 18), size=6.5)
        axes.tick_params(length=0)
    for corner in zip(left[maps.flagged], top[maps.flagged], strict=True):
        axes.add_patch(Rectangle(corner, columns, rows, fill=False, ec=INK, lw=1.4, clip_on=False))
    _key(figure, axes, screen, scale, "Reading", aspect=12, shrink=min(1, 2 / figure.get_figheight()))
    flagged = [names[plate] for plate in np.flatnonzero(maps.flagged)]
    framed = f"A check flags the framed runs: {listed(flagged)}." if flagged else "No run is flagged."
    extent = (
        f"All {plates:,} runs"
        if plates == maps.total
        else f"The {plates:,} most suspect of {maps.total:,} runs"
    )
    return Picture(
        figure,
        "fig-plates",
        sentences(
            f"{extent}, each against its own median candidate.",
            when(not titled, "They are in reading order, and each line is named after its first."),
            "Grey wells have no reading. Look for stripes, rings and patches.",
            framed,
        ),
        f"Heat maps of {count(plates, 'plate')} of {rows * columns} wells. {framed}",
    )


def _plates_across(screen: Screen, maps: PlateMaps) -> int:
    """A nearly square mosaic, whose lines hold whole batches where they can."""
    square = max(math.ceil(len(maps.runs) ** 0.5), 4)
    sizes = np.unique(np.unique(screen.index.run_batch[maps.runs], return_counts=True)[1])
    if len(maps.runs) <= 6:
        return len(maps.runs)
    return int(math.ceil(square / sizes[0]) * sizes[0]) if len(sizes) == 1 and sizes[0] <= square else square


def _close_ups(screen: Screen, maps: PlateMaps, fitted: bool) -> Picture:
    chosen = maps.suspects[:CLOSE_UPS]
    layers = {"Reading": maps.readings}
    if np.isfinite(maps.residuals).any():
        layers["Residual"] = maps.residuals
    names = [run_name(screen, run) for run in maps.runs[chosen]]
    if len(chosen) == 1:
        figure, axes = canvas(2.0 if len(layers) > 1 else 2.6, len(layers), squeeze=False)
        axes = axes.T
    else:
        figure, axes = canvas((4.3 / len(chosen)) * len(layers), len(chosen), len(layers), squeeze=False)
    for line, (label, grids) in zip(axes, layers.items(), strict=True):
        scale = _scale(grids if label == "Reading" else grids[chosen])
        for panel, plate, name in zip(line, chosen, short_names(names, 22), strict=True):
            draw_plate(panel, grids[plate], name if label == "Reading" or len(chosen) == 1 else "", **scale)
        _key(figure, line, screen, scale, label, shrink=0.8, aspect=12)
    source = "the model expects" if fitted else "its replicates read"
    return Picture(
        figure,
        "fig-residuals",
        sentences(
            when(
                len(maps.runs) > CLOSE_UPS,
                "A closer look at the runs that were flagged or have the largest residuals."
                if len(layers) > 1
                else "A closer look at three runs.",
            ),
            "Readings are against the run’s median candidate.",
            f"A residual is the reading against what {source}, on a colour scale of its own."
            if len(layers) > 1
            else "Without replicates there are no residuals.",
        ),
        f"Heat maps of the {' and '.join(f'{label.lower()}s' for label in layers)} of {listed(names)}.",
    )


def _stack(screen: Screen, maps: PlateMaps, checks: Checks) -> Picture:
    layers = dict(zip(("Median reading", "Median residual"), maps.stacked, strict=True))
    layers = {title: grid for title, grid in layers.items() if np.isfinite(grid).any()} or layers
    figure, axes = canvas(1.85, len(layers), squeeze=False)
    scale = _scale(maps.stacked[0])
    for panel, (title, grid) in zip(axes[0], layers.items(), strict=True):
        draw_plate(panel, grid, title, **scale)
    _key(figure, axes[0], screen, scale, "", shrink=0.8, aspect=12)
    return Picture(
        figure,
        "fig-stack",
        f"The candidates’ wells of all {maps.total:,} runs, stacked. The more candidates have had a place, "
        "the more they cancel, and what is left belongs to the place. "
        + when(
            len(layers) > 1,
            "What is missing from the residuals has gone into the position term or into the candidates’ "
            "effects.",
        ),
        f"Heat map of the median at each place on the plate. {checks['Edge effect'].finding}",
    )
