"""Which column holds what, from the settings or from the columns' own names."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from screening.errors import ScreenError, suggestion
from screening.reading.cells import fold
from screening.settings.input import InputSettings

NONE, FILE = "none", "file"
"""Settings that name no column: the role is absent, or each file and sheet is one of its kind."""

# For each role, the names that say it plainly, then those that count only where none of the first is there.
_NAMES = {
    "candidate": (
        "candidate protein variant strain isolate clone mutant compound gene construct design enzyme "
        "antibody peptide sirna guide drug",
        "name sample genotype treatment entry gen",
    ),
    "value": (
        "value reading readout signal measurement response fluorescence luminescence absorbance activity "
        "intensity rfu rlu yield titer titre viability expression",
        "od abs gfp score result",
    ),
    "batch": ("batch experiment exp expt plate", "day date dataset trial loc"),
    "replicate": ("replicate rep", "run repeat"),
    "well": ("well", ""),
    "library": ("library", ""),
}
_TIERS = {role: [set(tier.split()) for tier in tiers] for role, tiers in _NAMES.items()}
_FILLER = {"id", "name", "no", "nr", "num", "number", "label", "code", "barcode", "position"}
_FILLER |= {"biological", "technical", "bio", "tech"}
CENTRES = {"mean", "average", "avg", "median", "sum", "total", "totals", "grand total"}
SPREADS = {"sd", "se", "sem", "std", "stdev", "st dev", "cv", "count", "min", "max"}
_NOT_READINGS = SPREADS - {"count", "min", "max"} | {"error", "err", "unit", "units", "type", "p", "q"}
_NUMBERED = re.compile(r"(.*?)[\s_.#-]*(\d{1,2}|(?<=rep[\s_])[a-z]|(?<=replicate[\s_])[a-z])")
_OTHER_SHAPES = {
    "value": ", or list a column for each replicate under wide",
    "candidate": ". If each candidate has a column, transpose the table, so that each has a row",
}


class NoSuchColumn(ScreenError):
    """A table lacks a column that a screen needs, so it may be something else: notes, or a plate grid."""


@dataclass(frozen=True)
class Roles:
    """The columns of each role, of which several are joined, or for a wide table stacked.

    Attributes:
        columns: By role. `FILE`, unless a column has that name, stands for the name of the file.
        wide: Whether the value columns each hold a replicate.
        guessed: The roles that no setting named.
    """

    columns: dict[str, list[str]]
    wide: bool
    guessed: tuple[str, ...]


@lru_cache(maxsize=4096)
def meaning(name: str) -> tuple[str, int] | None:
    """The role that a column's name says it has, and 0 if it says so plainly, or else 1.

    Example:
        >>> meaning("Plate ID"), meaning("Fluorescence (RFU)"), meaning("Protein concentration")
        (('batch', 0), ('value', 0), None)
    """
    words = _words(name)
    core = [word for word in words if word not in _FILLER] or words[:1]
    for role, tiers in _TIERS.items():
        for tier, names in enumerate(tiers):
            if role == "value":
                if names.intersection(words) and not _NOT_READINGS.intersection(words):
                    return role, tier
            elif len(core) == 1 and core[0] in names:
                return role, tier
    return None


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", fold(spaced))


def find_column(wanted: str, names: Iterable[str]) -> str | None:
    """The column of that name, or the only one that differs from it in case and spacing alone."""
    names = list(names)
    if wanted in names:
        return wanted
    near = [name for name in names if _squeezed(name) == _squeezed(wanted)]
    return near[0] if len(near) == 1 else None


def _squeezed(name: str) -> str:
    return re.sub(r"[\s_]", "", fold(name))


def assign_roles(
    names: Sequence[str], settings: InputSettings, where: str, roles: Sequence[str], needed: Sequence[str]
) -> Roles:
    """Find the columns of `roles`, of which those `needed` must have one."""
    listing = f"The columns are: {', '.join(names[:40])}{', ...' * (len(names) > 40)}."

    def named(role: str, wanted: str) -> str:
        if (name := find_column(wanted, names)) is None:
            raise NoSuchColumn(
                f"{where} has no {role} column '{wanted}'.{suggestion(wanted, names)} {listing}"
            )
        return name

    columns: dict[str, list[str]] = {}
    for role in roles:
        wanted = getattr(settings, role)
        if not wanted:
            continue
        if find_column(wanted, names) or role in ("value", "divide_by"):
            columns[role] = [named(role, wanted)]
        elif fold(wanted) != NONE or role in needed:
            parts = [part.strip() for part in wanted.split("+")]
            by_file = role in ("batch", "replicate")
            columns[role] = [FILE if by_file and fold(part) == FILE else named(role, part) for part in parts]
    wide = "value" in roles and bool(settings.wide)
    if wide:
        columns["value"] = list(dict.fromkeys(named("wide", name) for name in settings.wide))

    free = [name for name in names if not any(name in taken for taken in columns.values())]
    guessed = []
    if "value" in roles and "value" not in columns and (stacked := _replicate_columns(free)):
        columns["value"], wide = stacked, True
        guessed.append("value")
    for role in roles:
        if role in columns or role not in _TIERS or getattr(settings, role):
            continue
        found = [name for name in free if meaning(name) == (role, 0)] or [
            name for name in free if meaning(name) == (role, 1)
        ]
        if len(found) > 1:
            raise ScreenError(f"{where}: {_doubt(role, found)} {listing}")
        if found:
            columns[role] = found
            guessed.append(role)
        elif role in needed:
            otherwise = _OTHER_SHAPES.get(role, "")
            raise NoSuchColumn(
                f"{where}: no column's name says that it holds the {role}. "
                f"Name it with the {role} setting (--{role}){otherwise}. {listing}"
            )
    # Beside a column of replicates, Run is the occasion on which they were measured.
    runs = [name for name in free if meaning(name) == ("replicate", 1) and [name] != columns.get("replicate")]
    if (
        "batch" in roles
        and "batch" not in columns
        and not settings.batch
        and len(runs) == 1
        and "replicate" in columns
    ):
        columns["batch"] = runs
        guessed.append("batch")
    return Roles({role: columns[role] for role in roles if role in columns}, wide, tuple(guessed))


def _doubt(role: str, found: list[str]) -> str:
    either = " or ".join(f"'{name}'" for name in found)
    joined = f", or join them as '{'+'.join(found)}'" * (role in ("candidate", "batch", "replicate"))
    return f"the {role} column could be {either}. Choose with the {role} setting (--{role}){joined}."


def _replicate_columns(names: list[str]) -> list[str]:
    """Columns such as Rep1, Rep2, Rep3, if they are the only thing in the table that could be readings."""
    groups: dict[str, dict[str, int]] = {}
    for name in names:
        if match := _NUMBERED.fullmatch(fold(name)):
            stem, number = match.groups()
            says = meaning(stem)
            if (
                stem in ("", "r")
                or stem.endswith(("rep", "replicate"))
                or says in (("value", 0), ("replicate", 1))
            ):
                groups.setdefault(stem, {})[name] = int(number) if number.isdigit() else ord(number) - 96
    series = [list(group) for group in groups.values() if len(group) > 1 and min(group.values()) == 1]
    if len(series) != 1:
        return []
    rivals = [name for name in names if name not in series[0] and meaning(name) == ("value", 0)]
    return series[0] if all(CENTRES.intersection(_words(name)) for name in rivals) else []
