"""Flags made from the settings model, so that the two cannot drift apart."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from screening.settings.base import OneOrMore, SettingsGroup
from screening.settings.decision import DecisionSettings
from screening.settings.input import InputSettings
from screening.settings.model import ModelSettings
from screening.settings.report import ReportSettings
from screening.settings.settings import Settings

PANELS: dict[type[SettingsGroup], str] = {
    InputSettings: "Input",
    DecisionSettings: "Decision",
    ModelSettings: "Model",
    ReportSettings: "Report",
}
FILES = typer.Argument(metavar="FILE...", help="Data files, or a screen.yml.", show_default=False)


def takes_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `settings` parameter with FILE... and a flag for each setting."""
    keyword = inspect.Parameter.KEYWORD_ONLY
    flags = {
        name: inspect.Parameter(name, keyword, default=None, annotation=annotation)
        for group, panel in PANELS.items()
        for name, field in group.model_fields.items()
        if name != "data" and (annotation := _flag(field, panel))
    }

    def run(files: list[Path], **arguments: Any) -> None:
        given = {name: value for name in flags if (value := arguments.pop(name)) is not None}
        command(settings=Settings.from_files(files, **given), **arguments)

    files = inspect.Parameter("files", keyword, annotation=Annotated[list[Path], FILES])
    parameters = [
        files if name == "settings" else parameter.replace(kind=keyword)
        for name, parameter in inspect.signature(command).parameters.items()
    ] + list(flags.values())
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _flag(field: Any, panel: str) -> Any:
    """The annotation of a setting's flag, or None for a nested setting, which only `screen.yml` can hold."""
    kind: Any
    annotation = field.annotation
    members = get_args(annotation)
    if any(isinstance(member, type) and issubclass(member, SettingsGroup) for member in members):
        return None
    metavar = "NUMBER" if annotation in (int, float) else None
    if get_origin(annotation) is OneOrMore:
        kind = list[str]
    elif get_origin(annotation) is tuple:
        kind = tuple[float, float]
    elif get_origin(annotation) is Literal:
        kind, metavar = str, "|".join(members)
    else:
        # The settings model parses the text, so a flag and a key give the same message.
        kind = bool if annotation is bool else str
    default = False if field.default in (None, ()) else str(field.default)
    option = typer.Option(
        help=field.description, metavar=metavar, show_default=default, rich_help_panel=panel
    )
    return Annotated[kind | None, option]
