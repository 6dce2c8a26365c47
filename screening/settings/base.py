"""What every group of settings shares."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from screening.errors import ScreenError, suggestion

INTERVAL = 0.95
"""The probability inside every interval, unless the `interval` setting says otherwise."""


def _listed(value: Any) -> Any:
    if value is None:
        return ()
    return value if isinstance(value, list | tuple) else (value,)


type OneOrMore[T] = Annotated[tuple[T, ...], BeforeValidator(_listed)]


class SettingsGroup(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, /, **values: Any) -> Self:
        """Validate `values`, and turn every fault into a line that names the setting."""
        try:
            return cls(**values)
        except ValidationError as error:
            raise ScreenError("\n".join(cls._explain(fault) for fault in error.errors())) from None

    def changed(self, /, **values: Any) -> Self:
        """Return a validated copy with `values` in place."""
        return self.checked(**{name: getattr(self, name) for name in self.model_fields_set} | values)

    @classmethod
    def _explain(cls, fault: Any) -> str:
        name = ".".join(str(part) for part in fault["loc"] if not isinstance(part, int))
        if fault["type"] == "extra_forbidden":
            return f"There is no setting '{name}'.{suggestion(name, cls.model_fields)}"
        message = fault["msg"].removeprefix("Value error, ").rstrip(".")
        return f"Setting '{name}' cannot be {fault['input']!r}: {message}." if name else f"{message}."
