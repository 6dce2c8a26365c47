"""All the settings together, and their file, `screen.yml`."""

from functools import partial
from glob import escape, glob
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import Field

from screening.errors import ScreenError
from screening.settings.decision import DecisionSettings
from screening.settings.input import InputSettings, with_files
from screening.settings.model import ModelSettings
from screening.settings.report import ReportSettings

FORMAT_VERSION = 1
SETTINGS_SUFFIXES = (".yml", ".yaml")


class _TextLoader(yaml.BaseLoader):
    """Keeps every scalar as text, since a control named NO or 001 must stay as typed."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        values = {}
        for key, value in node.value:
            name = str(self.construct_object(key, deep)).strip().replace("-", "_")
            if name in values:
                raise yaml.MarkedYAMLError(problem=f"'{name}' is set twice", problem_mark=key.start_mark)
            values[name] = self.construct_object(value, deep)
        return {name: value for name, value in values.items() if value != ""}


class Settings(ReportSettings, DecisionSettings, ModelSettings, InputSettings):
    """Everything that describes a screen and its analysis. Each field is a flag, a key and a keyword."""

    version: int = Field(FORMAT_VERSION, ge=1, le=FORMAT_VERSION, description="Format of `screen.yml`.")

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a `screen.yml`. The files that it names are relative to its own folder."""
        try:
            values = yaml.load(path.read_bytes().replace("\N{NO-BREAK SPACE}".encode(), b" "), _TextLoader)
        except OSError as error:
            raise ScreenError(f"{path}: {error.strerror}. Check the path.") from None
        except yaml.YAMLError as error:
            remedy = r"Put single quotes round a value with punctuation, as in '*.csv' or 'C:\lab\a.csv'."
            raise ScreenError(f"{path} is not valid YAML. {remedy}\n{error}") from None
        if not isinstance(values, dict):
            raise ScreenError(f"{path} must hold lines such as 'data: screen.csv'.")
        try:
            return cls.checked(**with_files(values, partial(_anchored, path.parent)))
        except ScreenError as error:
            raise ScreenError(f"{path}: {error}") from None

    def dump(self, path: Path) -> None:
        """Write a `screen.yml` that loads back to these settings, wherever it is put."""
        values = {"version": self.version} | self.model_dump(mode="json", exclude_defaults=True)
        path.write_text(yaml.safe_dump(values, sort_keys=False), encoding="utf-8")

    @classmethod
    def from_files(cls, files: list[Path], /, **overrides: Any) -> Self:
        """Combine data files, at most one `screen.yml`, and flags or keywords, which win."""
        described = [file for file in files if file.suffix.lower() in SETTINGS_SUFFIXES]
        if len(described) > 1:
            raise ScreenError("Give one settings file at a time.")
        settings = cls.load(described[0]) if described else cls.checked()
        data = [file for file in files if file not in described]
        return settings.changed(**({"data": data, "plates": ()} if data else {}) | overrides)


def _anchored(folder: Path, key: str, value: Any) -> Any:
    """A file's name joined to `folder`, with any * in `data` expanded."""
    file = folder / Path(value).expanduser()
    if key == "data" and "*" in value and not file.exists():
        return sorted(glob(escape(str(file)).replace("[*]", "*"))) or file  # noqa: PTH207
    return file
