"""Settings that turn a fit into a decision. Changing them fits nothing again."""

import math
from typing import Literal

from pydantic import Field, PositiveInt

from screening.errors import ScreenError
from screening.settings.base import INTERVAL, SettingsGroup

FALSE_PICKS = 0.1
"""The tolerated share of false picks, unless `budget` or `false_picks` is set."""


class DecisionSettings(SettingsGroup):
    better: Literal["higher", "lower"] = Field("higher", description="Which direction is a better reading.")
    top: PositiveInt = Field(10, description="The k of P(top k), and the number of leaders shown.")
    margin: float = Field(
        0.0,
        ge=0,
        description="How far a candidate must beat the control: 0.2 is 20% on the log scale, "
        "and 0.2 of the readout's units on the linear scale.",
    )
    interval: float = Field(INTERVAL, ge=0.5, lt=1, description="Probability inside each interval.")
    budget: PositiveInt | None = Field(None, description="The most candidates that can go on.")
    false_picks: float | None = Field(
        None,
        gt=0,
        le=0.5,
        description=f"Tolerated share of picks that do not beat the control by the margin: {FALSE_PICKS} "
        "unless a budget is set.",
    )

    @property
    def places(self) -> int:
        """How many final picks a plan aims for."""
        return self.budget or self.top

    @property
    def sign(self) -> int:
        """1 where higher is better and -1 where lower is, so that `sign * effect` is always a gain."""
        return 1 if self.better == "higher" else -1

    def threshold(self, scale: str) -> float:
        """The gain, on the analysis scale, that beats the control by the margin."""
        if scale == "linear":
            return self.margin
        if self.sign * self.margin <= -1:
            raise ScreenError(
                f"A reading cannot be {self.margin:.0%} lower. Give a margin below 1, such as 0.2."
            )
        return self.sign * math.log1p(self.sign * self.margin)
