"""Settings that change the fit."""

from typing import Literal

from pydantic import Field, PositiveFloat

from screening.settings.base import SettingsGroup


class ModelSettings(SettingsGroup):
    scale: Literal["auto", "log", "linear"] = Field(
        "auto", description="Analysis scale. auto is log unless negatives, or a control's zeros, are common."
    )
    tails: Literal["student", "normal"] = Field(
        "student", description="Tails of the noise and of the candidate effects."
    )
    noise: Literal["auto", "constant"] = Field(
        "auto",
        description="auto lets noise vary with the level and the batch, runs differ in contrast and batches "
        "in width, where the replicates show it.",
    )
    position: Literal["auto", "on", "off"] = Field(
        "auto", description="Row, column and edge effects. auto fits them where the layout can show them."
    )
    r2_prior: tuple[PositiveFloat, PositiveFloat] = Field(
        (1.0, 1.0), description="The two parameters of the Beta prior on R2."
    )
    share_prior: PositiveFloat = Field(
        0.25, description="Concentration of the Dirichlet prior on the shares. The candidates' is at least 1."
    )
    engine: Literal["gibbs", "pymc"] = Field("gibbs", description="The sampler. Both fit the same model.")
    seed: int = Field(0, ge=0, description="Seed of every random draw.")
