"""A file of estimates and standard errors: which column is which, and what is wrong in which row."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from screening.errors import ScreenError, suggestion
from screening.reading.numbers import parse_numbers
from screening.reading.roles import find_column
from screening.reading.tables import is_summary, read_table
from screening.settings.input import DecimalMark

# Usual names, in lower case and without punctuation.
USUAL_NAMES = {
    "estimate": "estimate|effect|effectsize|beta|betahat|coef|coefficient|lfc|log2?fc|log2?foldchange",
    "se": "se|sem|stderr|stderror|standarderror|sebeta|sebetahat|lfcse",
    "df": "df|dof|dftotal|degreesoffreedom",
}
# Columns that only a posterior has, and the names that its pooled estimate goes by.
POSTERIOR_NAMES = "lfsr|svalue|ptop.*|pbest|meansuperiority"
POOLED_NAMES = "mean|effect|posteriormean|log2foldchange"


@dataclass(frozen=True, eq=False)
class Estimates:
    """The arguments of `shrink`, and sentences on how they were read. `estimate` is indexed by label."""

    estimate: pd.Series
    se: np.ndarray
    df: np.ndarray | float | None
    groups: np.ndarray | None
    notes: tuple[str, ...]


def read_estimates(
    path: Path,
    estimate: str | None = None,
    se: str | None = None,
    df: str | None = None,
    label: str | None = None,
    group: str | None = None,
    sheet: str | None = None,
    decimal: DecimalMark = "auto",
) -> Estimates:
    """Read the named columns or else the only one with a usual name. `df` may be a number."""
    table, where = read_table(path, sheet), path.name
    one_df = float(df) if df and df not in table and re.fullmatch(r"\d+\.?\d*|inf", df, re.I) else None
    asked = {"estimate": estimate, "se": se, "group": group, "label": label}
    asked |= {"df": df} if one_df is None else {}
    names = {role: name for role in asked if (name := _choose(table, role, asked[role], where))}
    if len(set(names.values())) < len(names):
        raise ScreenError(f"{where}: one column cannot serve twice. Give each option its own column.")
    if _named(table.columns, POSTERIOR_NAMES) and _named([names["estimate"]], POOLED_NAMES):
        raise ScreenError(
            f"{where}: '{names['estimate']}' is already pooled, and shrinking it again would count the prior "
            "twice. Give the raw estimates."
        )
    label = names.get("label") or next((name for name in table if name not in names.values()), None)
    # A row of units has neither a label nor a digit.
    asides = is_summary(table)
    if label is not None:
        asides |= (table[label].eq("") & ~table[names["estimate"]].str.contains(r"^\W*\d")).to_numpy()
    left_out, table = table.index[asides], table[~asides]
    numbers = {
        role: parse_numbers(table[names[role]], where, decimal) for role in USUAL_NAMES if role in names
    }

    def require(role: str, wrong: np.ndarray, advice: str) -> None:
        if wrong.any():
            row, cell = table.index[wrong.argmax()], table[names[role]].iloc[wrong.argmax()]
            raise ScreenError(f"{where}, row {row}: '{cell}' in column '{names[role]}' {advice}")

    finite = np.isfinite(numbers["se"])
    require("se", numbers["se"] < 0, "is negative, which no standard error is. Check the column.")
    require("estimate", np.isinf(numbers["estimate"]) & finite, "is infinite. Leave the cell empty.")
    if "df" in names:
        require("df", (numbers["df"] < 1) & finite & (numbers["se"] > 0), "is below 1. Check the column.")
    if "group" in names:
        require("group", (table[names["group"]] == "").to_numpy(), "is empty. Give every row a group.")

    notes = ["Columns: " + ", ".join(f"{role} '{name}'" for role, name in names.items()) + "."]
    if missing := int(np.isnan(list(numbers.values())).any(axis=0).sum()):
        notes.append(f"Rows with an empty cell, which take no part in the fit: {missing:,}.")
    if len(left_out):
        notes.append(f"Rows left out as units or totals: {', '.join(map(str, left_out[:10]))}.")
    labels = table.index if label is None else pd.Index(table[label])
    groups = table[names["group"]].to_numpy() if "group" in names else None
    return Estimates(
        pd.Series(numbers["estimate"], labels), numbers["se"], numbers.get("df", one_df), groups, tuple(notes)
    )


def _named(names: pd.Index | list[str], pattern: str) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, re.sub(r"[\W_]", "", name.lower()))]


def _choose(table: pd.DataFrame, role: str, wanted: str | None, where: str) -> str | None:
    listing = f"The columns are {', '.join(table.columns[:30])}."
    if wanted is not None:
        if name := find_column(wanted, table.columns):
            return name
        raise ScreenError(f"{where} has no column '{wanted}'.{suggestion(wanted, table.columns)} {listing}")
    found = _named(table.columns, USUAL_NAMES[role]) if role in USUAL_NAMES else []
    if len(found) > 1 or (not found and role in ("estimate", "se")):
        raise ScreenError(
            f"{where}: it is not clear which column is the {role}. Name it with --{role}. {listing}"
        )
    return found[0] if found else None
