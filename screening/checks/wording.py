"""Names of runs and wells, and sizes, as a bench scientist says them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from screening.reading.wells import ROW_NAMES
from screening.screen.screen import Screen

NAMED = 3


def count(number: int, noun: str) -> str:
    """Such as "1 well", "2,602 wells" or "3 batches"."""
    plural = "es" if noun.endswith("ch") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def listed(items: Sequence[str], separator: str = ", ", total: int | None = None) -> str:
    """The first few of `total` items, and how many more there are.

    >>> listed(["a", "b"]), listed(list("abcde"))
    ('a and b', 'a, b, c and 2 more')
    """
    shown = list(items[:NAMED])
    if hidden := (total or len(items)) - len(shown):
        shown.append(f"{hidden:,} more")
    last = " and " if separator == ", " else f"{separator}and "
    return shown[0] if len(shown) == 1 else separator.join(shown[:-1]) + last + shown[-1]


def _titled(kind: str, label: str) -> str:
    # "Plate_2" explains itself, and "2" does not.
    return f"{kind} {label}" if label.isdigit() or len(label) == 1 else label


def batch_name(screen: Screen, batch: int | np.integer) -> str:
    return _titled("batch", screen.batches[batch]) or "the screen"


def run_name(screen: Screen, run: int | np.integer) -> str:
    batch, replicate = screen.runs[run]
    return f"{_titled('batch', batch)} {_titled('run', replicate)}".strip() or "the only run"


def well_name(screen: Screen, well: int) -> str:
    """Such as "P7 in Exp_1 Rep_2, well B07"; without plate positions, the row of the file."""
    reading = screen.wells.iloc[well]
    place = f"well {reading['well']}" if reading["well"] else f"row {reading['line']} of {reading['file']}"
    return f"{reading['candidate']} in {run_name(screen, screen.index.run[well])}, {place}"


def line_name(axis: str, number: int) -> str:
    """A row's letter or a column's number, from an index that starts at zero."""
    return str(number + 1) if axis == "column" else ROW_NAMES[number]


def spans(axis: str, lines: np.ndarray) -> str:
    """Name sorted rows or columns briefly.

    >>> spans("row", np.array([0, 1, 2, 5]))
    'A to C, F'
    """
    stretches = np.split(lines, np.flatnonzero(np.diff(lines) > 1) + 1)
    ends = (dict.fromkeys(line_name(axis, line) for line in part[[0, -1]]) for part in stretches)
    return ", ".join(" to ".join(names) for names in ends)


def number(value: float) -> str:
    """Three significant digits, without an exponent for the sizes that plate readers give."""
    return f"{float(f'{value:.3g}'):,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0995 or share == 0 else f"{float(f'{100 * share:.2g}'):g}%"


def size(screen: Screen, difference: float) -> str:
    """A difference on the analysis scale, without its sign: "12%", "3.4-fold" or "250 units"."""
    if screen.scale == "linear":
        return f"{number(abs(difference))} units"
    fold = float(np.exp(min(abs(difference), 700)))
    return percent(fold - 1) if fold < 1.995 else f"{number(float(f'{fold:.2g}'))}-fold"


def change(screen: Screen, difference: float) -> str:
    """A difference with its sign: "12% higher" or "3.4-fold lower"."""
    if screen.scale == "log" and -np.log(2) < difference < 0:
        return f"{percent(-np.expm1(difference))} lower"
    return f"{size(screen, difference)} {'higher' if difference >= 0 else 'lower'}"


def run_table(screen: Screen, **columns: object) -> pd.DataFrame:
    """Evidence with a row for each run."""
    return screen.runs.to_frame(index=False).assign(**columns)
