"""Arrays that a result hands out, and that nobody can change."""

from dataclasses import fields
from typing import Any

import numpy as np


def read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def freeze(result: Any) -> None:
    """Make every array of a dataclass read-only."""
    for field in fields(result):
        if isinstance(value := getattr(result, field.name), np.ndarray):
            read_only(value)
