"""All the settings together, and their file, `screen.yml`."""

from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import Field

from screening.errors import ScreenError
from screening.settings.decision import DecisionSettings
from screening.settings.input import InputSettings
from screening.settings.model import ModelSettings
from screening.settings.report import ReportSettings

FORMAT_VERSION = 1
SETTINGS_SUFFIXES = (".yml", ".yaml")


class Settings(ReportSettings, DecisionSettings, ModelSettings, InputSettings):
    """Everything that describes a screen and its analysis. Each field is a flag, a key and a keyword."""

    version: int = Field(FORMAT_VERSION, ge=1, le=FORMAT_VERSION, description="Format of `screen.yml`.")

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a `screen.yml`. The files that it names are relative to its own folder."""
        try:
            # BaseLoader keeps every scalar as text: a control named NO or 001 must stay as typed.
            values = yaml.load(path.read_bytes(), yaml.BaseLoader)
        except OSError as error:
            raise ScreenError(f"{path}: {error.strerror}. Check the path.") from None
        except yaml.YAMLError as error:
            raise ScreenError(f"{path} is not valid YAML. Quote labels with punctuation.\n{error}") from None
        if not isinstance(values, dict):
            raise ScreenError(f"{path} must hold lines such as 'data: screen.csv'.")
        try:
            settings = cls.checked(**{key: value for key, value in values.items() if value != ""})
        except ScreenError as error:
            raise ScreenError(f"{path}: {error}") from None
        return settings.changed(data=[path.parent / file.expanduser() for file in settings.data])

    @classmethod
    def from_files(cls, files: list[Path], /, **overrides: Any) -> Self:
        """Combine data files, at most one `screen.yml`, and flags or keywords, which win."""
        described = [file for file in files if file.suffix.lower() in SETTINGS_SUFFIXES]
        if len(described) > 1:
            raise ScreenError("Give one settings file at a time.")
        settings = cls.load(described[0]) if described else cls()
        data = [file for file in files if file not in described]
        return settings.changed(**({"data": data} if data else {}) | overrides)
