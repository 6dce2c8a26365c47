"""Settings that turn a fit into a decision. Changing them fits nothing again."""

from typing import Literal

from pydantic import Field, PositiveInt

from screening.settings.base import INTERVAL, SettingsGroup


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
