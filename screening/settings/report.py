"""Settings that change only how the report reads."""

from pydantic import Field

from screening.settings.base import SettingsGroup


class ReportSettings(SettingsGroup):
    title: str | None = Field(None, description="A name for this screen, shown on the summary page.")
    credit: str | None = Field(None, description="Who made the data, and under what licence.")
