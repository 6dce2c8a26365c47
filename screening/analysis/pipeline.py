"""The analysis of one screen: each stage computed on first use, and once only."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from screening.analysis.cache import cached, code_digest
from screening.errors import ScreenError
from screening.files import sha256
from screening.reading.limits import MAX_BYTES
from screening.screen.read import Origin, read, settings_for
from screening.screen.screen import Screen
from screening.settings.decision import DecisionSettings
from screening.settings.input import InputSettings
from screening.settings.model import ModelSettings
from screening.settings.settings import Settings

if TYPE_CHECKING:
    from screening.checks.record import Checks
    from screening.models.result import Fit
    from screening.ranking.rank import Ranking

DECISION = tuple(DecisionSettings.model_fields)
"""For `Analysis.stage`: a stage that depends on every decision setting."""


class Analysis:
    """Everything that is known about one screen. Stages are cached on the data, the settings and the code.

    Each stage imports what it needs when it has to compute, so a cached analysis opens quickly.
    """

    def __init__(self, settings: Settings, frame: pd.DataFrame | None = None) -> None:
        self.settings = settings
        self._frame = None if frame is None else frame.copy()
        self._data = self._data_digest()
        self._results: dict[str, Any] = {}

    def stage[T](self, name: str, compute: Callable[[], T], *uses: str) -> T:
        """The result of `compute`, from the cache if it is there.

        Args:
            name: Names the stage, along with any argument that it takes.
            compute: Makes a result that can be pickled. It may refer to the screen and the fit at no cost.
            *uses: The settings that it depends on, beyond those of the input and the model.
        """
        return self._cached(name, compute, *ModelSettings.model_fields, *uses)

    @cached_property
    def screen(self) -> Screen:
        """The wells, as `read` gives them."""

        def compute() -> Screen:
            screen = read(self.settings) if self._frame is None else read(self._frame, **dict(self.settings))
            if self._data_digest() != self._data:
                raise ScreenError("The data changed while they were being read. Run this again.")
            return screen

        return replace(self._cached("screen", compute, "scale"), settings=self.settings)

    @property
    def replicated(self) -> bool:
        """Whether anything was measured twice. Without that there is no `fit` and no `ranking`."""
        return self.screen.design.replicated

    @cached_property
    def fit(self) -> Fit:
        """The screen model, as `fit` gives it."""

        def compute() -> Fit:
            from screening.models.fitting import fit

            return fit(self.screen)

        return self.stage("fit", compute)

    @cached_property
    def ranking(self) -> Ranking:
        """The candidates in order, as `rank` gives them."""

        def compute() -> Ranking:
            from screening.ranking.rank import rank

            return rank(self.fit)

        return replace(
            self.stage("ranking", compute, "better", "top", "margin", "interval"), settings=self.settings
        )

    @cached_property
    def checks(self) -> Checks:
        """Every check, with the model's where there is a fit."""

        def compute() -> Checks:
            from screening.checks.run import check

            return check(self.screen, self.fit if self.replicated else None)

        return self.stage("checks", compute, "better", "interval")

    @property
    def fingerprint(self) -> str:
        """Equal for two analyses of the same data, with the same settings and code."""
        return self._key("analysis", *Settings.model_fields)

    def _cached[T](self, name: str, compute: Callable[[], T], *uses: str) -> T:
        def shared() -> dict[str, Any]:
            return {stage: vars(self)[stage] for stage in ("screen", "fit") if stage in vars(self)}

        key = self._key(name, *uses)
        if key not in self._results:
            self._results[key] = cached(key, compute, shared, lambda stage: getattr(self, stage))
        return self._results[key]

    def _key(self, name: str, *uses: str) -> str:
        chosen = self.settings.model_dump_json(include={*InputSettings.model_fields, *uses})
        return hashlib.sha256(repr((name, self._data, chosen, code_digest())).encode()).hexdigest()

    def _data_digest(self) -> list[str]:
        if self._frame is not None:
            return [hashlib.sha256(self._frame.to_csv().encode()).hexdigest()]
        return [_file_digest(path) for path in self.settings.files()]

    def __repr__(self) -> str:
        return f"<Analysis of {self.screen!r}>"


def _file_digest(path: Path) -> str:
    # The reader explains a file that is missing or too large.
    return sha256(path) if path.is_file() and path.stat().st_size <= MAX_BYTES else ""


def analyze(source: Origin, /, **settings: Any) -> Analysis:
    """Open the analysis of a screen. It takes what `read` takes, most often a `screen.yml`.

    Example:
        >>> from screening import simulate
        >>> table = simulate(seed=1).table
        >>> analysis = analyze(table, control="Control", top=3)
        >>> len(analysis.ranking.leaders)
        3
    """
    return Analysis(settings_for(source, **settings), source if isinstance(source, pd.DataFrame) else None)
