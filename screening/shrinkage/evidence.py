"""Estimates with their standard errors, checked once and then passed around as arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from screening.errors import ScreenError

# Past these sizes squares leave the range of a float, so a standard error counts as zero or infinite.
TINY, HUGE = 1e-100, 1e100


@dataclass(frozen=True, eq=False)
class Evidence:
    """Each row says: estimate = effect + se * t(df). Infinite df is normal noise. All have shape (rows,)."""

    estimate: np.ndarray
    se: np.ndarray
    df: np.ndarray

    @classmethod
    def checked(cls, estimate: Any, se: Any, df: Any = None) -> Self:
        """Copy the user's numbers, and refuse those that no experiment gives."""
        values = column(estimate, "estimate")
        errors = column(se, "se", len(values))
        freedom = column(np.inf if df is None else df, "df", len(values))
        refuse(errors < 0, errors, "A standard error cannot be negative. Check which column holds it")
        errors = np.where(errors < TINY, 0.0, np.where(errors > HUGE, np.inf, errors))
        noisy = (errors > 0) & (errors < np.inf)
        refuse(noisy & (freedom < 1), freedom, "Degrees of freedom must be 1 or more. Check the df")
        refuse(
            (np.abs(values) > HUGE) & (errors < np.inf),
            values,
            "An estimate must be finite. Leave it empty, or give it an infinite standard error",
        )
        return cls(values, errors, freedom)

    def __len__(self) -> int:
        return len(self.estimate)

    def __getitem__(self, rows: Any) -> Evidence:
        return Evidence(self.estimate[rows], self.se[rows], self.df[rows])

    @property
    def informative(self) -> np.ndarray:
        """The rows that a prior is fitted to: complete, and neither exact nor infinitely noisy."""
        return np.isfinite(self.estimate) & (self.se > 0) & (self.se < np.inf) & ~np.isnan(self.df)

    @property
    def normal(self) -> bool:
        """Whether every row's t is a normal distribution, to the precision of the sums made from it."""
        return bool((self.df > 1e7).all())

    def about(self, centre: float, se_power: float = 0.0) -> Evidence:
        """The evidence on (effect - centre) / se ** se_power, which is what a prior describes."""
        stretch = self.se**se_power
        return Evidence((self.estimate - centre) / stretch, self.se / stretch, self.df)

    def blocks(self) -> Iterator[slice]:
        """Runs of rows short enough that a matrix of components by rows stays in the processor's cache."""
        size = 4096 if self.normal else 256
        return (slice(start, start + size) for start in range(0, len(self), size))

    def thinned(self, size: int) -> Evidence:
        """At most `size` rows spread evenly over the estimates, whatever the order of the rows."""
        if len(self) <= size:
            return self
        ranks = ((np.arange(size) + 0.5) * len(self) / size).astype(int)
        return self[np.lexsort((self.se, self.estimate))[ranks]]


def column(values: Any, name: str, rows: int | None = None) -> np.ndarray:
    """A fresh array of floats with one value a row. With `rows`, one number stands for every row."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ScreenError(f"'{name}' must hold numbers only: {error}.") from None
    if array.ndim == 0:
        return np.full(1 if rows is None else rows, array)
    if array.ndim > 1 or not array.size:
        raise ScreenError(f"'{name}' must be one column of numbers, but its shape is {array.shape}.")
    if rows is not None and len(array) != rows:
        raise ScreenError(f"'{name}' has {len(array):,} values for {rows:,} rows. Give one a row.")
    return array


def refuse(wrong: np.ndarray, values: np.ndarray, message: str) -> None:
    """Raise `message` with the first wrong value and its place."""
    if wrong.any():
        first = int(wrong.argmax())
        raise ScreenError(f"{message}: value {first + 1} of {len(values):,} is {values[first]:g}.")
