"""Figures: a canvas in the book's style, axes in the lab's units, and labels that fit."""

import io
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import Any, Literal, Protocol
from unicodedata import east_asian_width

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, MaxNLocator

from screening.report.page import words
from screening.report.page.style import CONTROL, ESTIMATE, WIDTH, use_style
from screening.screen.screen import Screen

type Side = Literal["x", "y"]

LABEL_WIDTH = 30
MOST_VECTOR_POINTS = 1500
_ROUND_STEPS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 3, 5), (1, 2, 5), (1, 3), (1,))


class Scaled(Protocol):
    """What an axis needs to know of a screen, or of a result that has left its screen behind."""

    @property
    def scale(self) -> str: ...

    @property
    def control(self) -> str | None: ...


@dataclass(frozen=True, eq=False)
class Picture:
    """A figure with all that a page needs.

    Attributes:
        label: Such as "fig-forest", for cross-references.
        caption: How to read it.
        alt: Plain text: what it shows of this screen, for a reader who cannot see it.
    """

    figure: Figure
    label: str
    caption: str
    alt: str

    def svg(self) -> str:
        """The drawing, with letters as outlines and crowds of points as one embedded image."""
        for axes in self.figure.axes:
            for points in axes.collections:
                if max(np.shape(points.get_offsets())[0], len(points.get_paths())) > MOST_VECTOR_POINTS:
                    points.set_rasterized(True)
        drawing = io.StringIO()
        self.figure.savefig(drawing, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
        return drawing.getvalue()


def canvas(height: float = 2.8, columns: int = 1, rows: int = 1, **layout: Any) -> tuple[Figure, Any]:
    """A figure as wide as the text and its axes. `layout` goes to `Figure.subplots`."""
    use_style()
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **layout)


def rows_height(rows: int) -> float:
    """The height of a figure with a labelled line for each of `rows` things."""
    return min(max(1.0 + 0.19 * rows, 1.7), 6.0)


def legend(figure: Figure, columns: int = 4) -> None:
    """One legend above the figure, where it hides no data, of all that has a `label`."""
    entries = {
        name: handle
        for axes in figure.axes
        for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    made = figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=columns)
    for handle in made.legend_handles:
        # The dots of a large screen are too small to show their colour.
        if isinstance(handle, PathCollection):
            handle.set_sizes(np.maximum(handle.get_sizes(), 16))


def shorten(name: str, width: int = LABEL_WIDTH) -> str:
    """`name` without its middle, if it is wider than `width` Latin letters.

    >>> shorten("pET28a-sfGFP-variant-0017", 15)
    'pET28a-…nt-0017'
    """
    name = " ".join(name.split())
    wide = len(name) + sum(east_asian_width(letter) in "WF" for letter in name)
    if wide <= width:
        return name
    kept = max((width - 1) * len(name) // wide, 2)
    return f"{name[: kept // 2]}…{name[kept // 2 - kept :]}"


def short_names(names: Sequence[str], width: int = LABEL_WIDTH) -> list[str]:
    """Names that fit a figure and still differ from each other.

    >>> short_names(["construct-A-long-suffix", "construct-B-long-suffix"], 10)
    ['…ruct-A-l…', '…ruct-B-l…']
    """
    short = [shorten(name, width) for name in names]
    if len(set(short)) == len(set(names)):
        return short
    clashes = Counter(short)
    for cut in [cut for cut, times in clashes.items() if times > 1]:
        alike = [place for place, name in enumerate(short) if name == cut]
        start = len(commonprefix([names[place] for place in alike]))  # noqa: RUF071
        end = len(commonprefix([names[place][start:][::-1] for place in alike]))  # noqa: RUF071
        for place in alike:
            short[place] = _around(names[place], start, len(names[place]) - end, width)
    clashes = Counter(short)
    return [f"{name} ({place + 1})" if clashes[name] > 1 else name for place, name in enumerate(short)]


def _around(name: str, start: int, stop: int, width: int) -> str:
    """A stretch of `name` with as much on either side as fits, so that P246 is not shown as 46."""
    spare = max(width - 2 - (stop - start), 0)
    start, stop = max(start - spare + spare // 3, 0), stop + spare // 3
    return f"{'…' * (start > 0)}{shorten(name[start:stop], width - 2)}{'…' * (stop < len(name))}"


def name_rows(axes: Axes, names: Sequence[str], most: int = 28, width: int = LABEL_WIDTH) -> None:
    """Label rows 0, 1, ... from the top down. Past `most`, only every few get a label."""
    step = math.ceil(len(names) / most)
    axes.set_yticks(range(0, len(names), step), short_names(list(names)[::step], width))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def name_columns(axes: Axes, names: Sequence[str], most: int = 30, width: int = 18, room: int = 70) -> None:
    """Label columns 0, 1, ..., upright if they fit into `room` letters and otherwise turned."""
    step = math.ceil(len(names) / most)
    short = short_names(list(names)[::step], width)
    upright = all(shorten(name, room // len(short) - 1) == name for name in short)
    axes.set_xticks(range(0, len(names), step), short, rotation=0 if upright else 90)
    axes.set_xlim(-0.5, len(names) - 0.5)
    axes.tick_params(axis="x", length=0)


def reading_axis(axes: Axes, screen: Scaled, side: Side = "y", name: str = "Reading") -> None:
    """For values on the analysis scale: ticks in the readout's own units. A screen supplies its `name`."""
    name = shorten(words.readout(screen) if isinstance(screen, Screen) else name, 26)
    _scale_axis(axes, screen, side, f"{name} (log scale)" if screen.scale == "log" else name, "")


def effect_axis(
    axes: Axes, screen: Scaled, side: Side = "x", label: str | None = None, *, line: bool = True
) -> None:
    """For effects on the analysis scale: ticks as fold changes or differences, and a line at no effect."""
    against = shorten(screen.control, 20) if screen.control else "the median candidate"
    if side == "y" and not screen.control:
        against = "the median"
    label = label or (f"Fold over {against}" if screen.scale == "log" else f"Difference from {against}")
    _scale_axis(axes, screen, side, label, "×")
    if line:
        (axes.axvline if side == "x" else axes.axhline)(0, color=CONTROL, linewidth=0.9, zorder=1)


def percent_axis(axes: Axes, side: Side, label: str) -> None:
    """For probabilities and shares, from 0 to 1."""
    axes.set(**{f"{side}lim": (-0.02, 1.02), f"{side}label": label})
    getattr(axes, f"{side}axis").set_major_formatter(FuncFormatter(lambda share, _: f"{share:.0%}"))


def intervals(
    axes: Axes, middle: Any, lower: Any, upper: Any, rows: Any = None, color: str = ESTIMATE, label: str = ""
) -> None:
    """A point and a horizontal interval on each row."""
    rows = np.arange(len(middle)) if rows is None else rows
    axes.hlines(rows, lower, upper, color=color, linewidth=1.6)
    axes.plot(middle, rows, "o", color=color, label=label)


def _scale_axis(axes: Axes, screen: Scaled, side: Side, label: str, unit: str) -> None:
    axis = getattr(axes, f"{side}axis")
    axis.set_label_text(label)
    if screen.scale == "log":
        axis.set_major_locator(_RoundExponentials())
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{math.exp(min(value, 700)):,.7g}{unit}"))
    else:
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))


class _RoundExponentials(Locator):
    """Ticks on an axis of natural logs, at values whose exponentials are round."""

    def __call__(self) -> Sequence[float]:
        axis: Any = self.axis
        low, high = np.exp(np.clip(sorted(axis.get_view_interval()), -700, 700))
        # Matplotlib's count of the labels that fit assumes three ems across, or two down.
        letters = max(len(f"{float(f'{end:.2g}'):,.7g}") for end in (low, high))
        crowding = max(1.1, 0.18 * letters + 0.4) if axis.axis_name == "x" else 0.9
        least_gap = np.log(high / low) * max(crowding / max(axis.get_tick_space(), 2), 1 / 10)
        even = [MaxNLocator(bins, steps=[1, 2, 5, 10]) for bins in (12, 8, 5)] if high < 4 * low else []
        decades = [LogLocator(subs=subs, numticks=99) for subs in _ROUND_STEPS]
        for locator in (*even, *decades, *(LogLocator(numticks=most) for most in (6, 4, 3))):
            ticks = np.log([tick for tick in locator.tick_values(low, high) if low <= tick <= high])
            if len(ticks) > 1 and np.diff(ticks).min() >= least_gap:
                return ticks.tolist()
        # Nothing round fits, so two ticks near the ends must do.
        ends = np.exp(np.log(low) + np.log(high / low) * np.array([0.15, 0.85]))
        for digits in (2, 3, 4):
            ticks = np.log(np.unique([float(f"{end:.{digits}g}") for end in ends]))
            if len(ticks) > 1 and np.abs(ticks - np.log(ends)).max() <= 0.15 * np.log(high / low):
                break
        return ticks.tolist()
