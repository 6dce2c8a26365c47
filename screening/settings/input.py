"""Settings that say where the readings are and what each column holds."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from screening.settings.base import OneOrMore, SettingsGroup

_FILE_KEYS = ("data", "map", "file")
"""The settings, at any depth, that name a file."""

# Absolute, so that settings mean the same files in whichever folder they are used.
File = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
DecimalMark = Literal["auto", "point", "comma"]


class PlateFile(SettingsGroup):
    """A file, or one plate in it, and its place in the screen."""

    file: File
    sheet: OneOrMore[str] = ()
    plate: str | None = None
    read: str | None = None
    map: File | None = None
    batch: str | None = None
    replicate: str | None = None


class Exclusion(SettingsGroup):
    """The readings that match every field given, and why they are left out."""

    reason: str = Field(min_length=1)
    batch: OneOrMore[str] = ()
    replicate: OneOrMore[str] = ()
    well: OneOrMore[str] = ()
    candidate: OneOrMore[str] = ()

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.batch or self.replicate or self.well or self.candidate):
            raise ValueError("name a batch, a replicate, a well or a candidate")
        return self


class InputSettings(SettingsGroup):
    data: OneOrMore[File] = Field((), description="The data file, or a list of them.")
    candidate: str | None = Field(None, description="Column that names what was measured.")
    value: str | None = Field(None, description="Column that holds the readings.")
    batch: str | None = Field(
        None, description="Column that names the experiment, day or plate; or file, or none."
    )
    replicate: str | None = Field(
        None, description="Column that names the run within a batch; or file, or none."
    )
    well: str | None = Field(None, description="Column that holds positions such as B07; or none.")
    library: str | None = Field(None, description="Column that groups candidates designed together; or none.")
    control: OneOrMore[str] = Field(
        (), description="The control's label. Give several if you like: effects are relative to the first."
    )
    wide: OneOrMore[str] = Field((), description="The columns of a wide table that each hold one replicate.")
    sheet: OneOrMore[str] = Field((), description="The sheets to read. By default, all that hold readings.")
    decimal: DecimalMark = Field("auto", description="The decimal mark, where 1,234 could be read two ways.")
    encoding: str | None = Field(None, description="Encoding of text files, such as cp1251 or shift_jis.")
    labels: Literal["check", "merge", "keep"] = Field(
        "check", description="For WT beside wt: stop and ask, merge them, or keep every label as typed."
    )
    map: File | None = Field(None, description="Plate map: a grid or a table that names the wells.")
    read: str | None = Field(None, description="The read to analyse, where a plate was read several ways.")
    divide_by: str | None = Field(None, description="A read or a column to divide by, such as OD600.")
    blank: OneOrMore[str] = Field((), description="Label of the blank wells, whose median is subtracted.")
    saturation: float | None = Field(
        None, description="The reader's top reading. OVER, and readings that reach it, lie above it."
    )
    plates: OneOrMore[PlateFile] = Field((), description="Files, each with its map, batch and replicate.")
    exclude: OneOrMore[Exclusion] = Field((), description="Wells, runs or candidates to leave out, and why.")

    def plate_files(self) -> list[PlateFile]:
        """Each data file and each entry of `plates`, with the screen's own map, read and sheets filled in."""
        shared = {"map": self.map, "read": self.read, "sheet": self.sheet}
        # *.xlsx also matches the lock file that Excel keeps beside an open workbook.
        data = [file for file in self.data if not file.name.startswith("~$")]
        return [
            entry.model_copy(update={key: getattr(entry, key) or value for key, value in shared.items()})
            for entry in (*(PlateFile(file=file) for file in data), *self.plates)
        ]

    def files(self) -> list[Path]:
        """Every file that reading opens, once each: the data, then the maps."""
        entries = self.plate_files()
        maps = [entry.map for entry in entries] if entries else [self.map]
        return list(dict.fromkeys([entry.file for entry in entries] + [file for file in maps if file]))


def with_files(value: Any, rename: Callable[[str, Any], Any], key: str = "") -> Any:
    """Nested settings with `rename(key, name)` for each file's name. In a list, it may give several."""
    if isinstance(value, dict):
        return {name: with_files(member, rename, name) for name, member in value.items()}
    if isinstance(value, list):
        members = [with_files(member, rename, key) for member in value]
        return [one for member in members for one in (member if isinstance(member, list) else [member])]
    return rename(key, value) if key in _FILE_KEYS else value
