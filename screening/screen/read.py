"""The way in: files or a DataFrame to a `Screen`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from screening.reading.load import load_readings
from screening.screen.cultures import with_cultures_as_batches
from screening.screen.screen import Screen
from screening.settings.settings import Settings

type Origin = str | PathLike[str] | Sequence[str | PathLike[str]] | pd.DataFrame | Settings


def settings_for(source: Origin, /, **settings: Any) -> Settings:
    """The settings that `source` and the keywords give together."""
    if isinstance(source, Settings):
        return source.changed(**settings)
    if isinstance(source, pd.DataFrame):
        return Settings.checked(**settings)
    files = [source] if isinstance(source, str | PathLike) else source
    return Settings.from_files([Path(file) for file in files], **settings)


def read(source: Origin, /, **settings: Any) -> Screen:
    """Read a screen from data files, a `screen.yml` or a DataFrame.

    Args:
        source: A path, several paths, or a table with a row for each well. It is never changed.
        **settings: Any setting, such as `candidate`, `value`, `batch`, `replicate` or `control`.

    Raises:
        ScreenError: The input cannot be analysed. The message says where and what to do.

    Example:
        >>> table = pd.DataFrame({"name": ["WT", "WT", "a", "a"], "signal": [9, 11, 19, 21]})
        >>> read(table, candidate="name", value="signal", control="WT").candidates.tolist()
        ['a']
    """
    chosen = settings_for(source, **settings)
    frame = source if isinstance(source, pd.DataFrame) else None
    return with_cultures_as_batches(Screen.from_readings(load_readings(chosen, frame), chosen))
