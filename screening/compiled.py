"""Numba's settings, in one place."""

from collections.abc import Callable
from typing import Any

import numba

# Numba's stubs lack the options that skip unused wrappers, which saves seconds of compiling.
njit: Any = numba.njit

# Everything in fastmath except the promises that no value is infinite or NaN.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}
_INTERNAL = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only other compiled functions call."""
    return njit(**_INTERNAL)(function)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a small function of a hot loop into its callers."""
    return njit(forceinline=True, **_INTERNAL)(function)


def entry_point[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return njit(cache=True, **_OPTIONS)(function)
