"""The book's one visual style. The colours are Okabe and Ito's, which colour-blind readers can tell apart."""

from functools import cache

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.rcsetup import cycler

BLUE, VERMILION, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
SKY, PURPLE = "#56b4e9", "#cc79a7"
INK, MUTED, GREY, PALE = "#1f2933", "#5b6670", "#a9b2ba", "#e6eaee"

ESTIMATE, CONTROL, RAW = BLUE, VERMILION, GREY
"""What the model says, the control, and what no model has touched: the same colours in every figure."""

SEQUENTIAL = LinearSegmentedColormap.from_list("sequential", ["#f4f8fb", SKY, BLUE, "#003a5c"])
DIVERGING = LinearSegmentedColormap.from_list("diverging", [VERMILION, "#f7f7f7", BLUE])

WIDTH = 6.4
"""Inches: the width of the PDF's text."""

_SANS = ("Arial", "Liberation Sans", "DejaVu Sans")
_EAST_ASIAN = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "WenQuanYi Zen Hei"),
    *("PingFang SC", "Hiragino Sans GB", "Heiti SC", "Arial Unicode MS", "Apple SD Gothic Neo"),
    *("Microsoft YaHei", "SimHei", "Yu Gothic", "Malgun Gothic"),
)


@cache
def fonts() -> list[str]:
    """The installed sans-serif families, in the order in which a letter is sought in them."""
    installed = set(font_manager.get_font_names())
    return [family for family in (*_SANS, *_EAST_ASIAN) if family in installed]


def use_style() -> None:
    mpl.rcParams.update(
        {
            # A label such as $5-$10 is text.
            "text.parse_math": False,
            "font.family": fonts(),
            "font.size": 9,
            "text.color": INK,
            "axes.prop_cycle": cycler(color=[BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY]),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.edgecolor": GREY,
            "axes.labelcolor": INK,
            "axes.titlesize": 9.5,
            "axes.titleweight": "bold",
            "axes.titlelocation": "left",
            "axes.titley": 1.0,
            "axes.axisbelow": True,
            "axes.formatter.useoffset": False,
            "grid.color": PALE,
            "xtick.color": GREY,
            "ytick.color": GREY,
            "xtick.labelcolor": INK,
            "ytick.labelcolor": INK,
            "xtick.labelsize": 8.5,
            "ytick.labelsize": 8.5,
            "legend.frameon": False,
            "legend.fontsize": 8.5,
            "legend.handletextpad": 0.4,
            "lines.linewidth": 1.4,
            "lines.markersize": 4.5,
            "image.interpolation": "nearest",
            "svg.hashsalt": "screening",
        }
    )
