"""Settings that say where the readings are and what each column holds."""

from pathlib import Path

from pydantic import Field

from screening.settings.base import OneOrMore, SettingsGroup


class InputSettings(SettingsGroup):
    data: OneOrMore[Path] = Field((), description="The data file, or a list of them.")
    candidate: str | None = Field(None, description="Column that names what was measured.")
    value: str | None = Field(None, description="Column that holds the readings.")
    batch: str | None = Field(None, description="Column that names the experiment, day or plate.")
    replicate: str | None = Field(None, description="Column that names the run within a batch.")
    well: str | None = Field(None, description="Column that holds positions such as B07.")
    library: str | None = Field(None, description="Column that groups candidates designed together.")
    control: OneOrMore[str] = Field(
        (), description="The control's label. Give several if you like: effects are relative to the first."
    )
