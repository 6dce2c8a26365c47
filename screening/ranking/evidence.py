"""The raw evidence that stands beside each estimate, and the ranking of a screen that has nothing else."""

from typing import Any

import numpy as np
import pandas as pd

from screening.models.adjusted import adjusted_effects
from screening.screen.indices import group_mean
from screening.screen.screen import Screen


def raw_evidence(screen: Screen) -> dict[str, Any]:
    """Columns, in the order of `screen.candidates`, that no model has touched."""
    index, count = screen.index, len(screen.candidates)
    return {
        "raw_mean": group_mean(screen.wells["value"].to_numpy(), index.label)[:count],
        "wells": np.bincount(index.label)[:count],
        "censored_wells": np.bincount(index.label, screen.wells["censored"] != 0)[:count].astype(int),
        "batches": np.bincount(index.cell_label)[:count],
        "linked": group_mean(screen.design.linked[index.cell_batch], index.cell_label)[:count] > 0,
    }


def with_annotations(screen: Screen, table: pd.DataFrame) -> pd.DataFrame:
    """Append the user's other columns. One that shares a name with a result gets the suffix `_input`."""
    annotations = screen.readings.annotations
    renamed = annotations.rename(columns={name: f"{name}_input" for name in table.columns})
    return table.join(renamed, on="candidate") if len(annotations.columns) else table


def adjusted_table(screen: Screen) -> pd.DataFrame:
    """Adjusted readings in order, unshrunk. `lower` and `upper` are empty: the noise is unknown."""
    effect = adjusted_effects(screen)
    order = np.argsort(-screen.settings.sign * effect, kind="stable")
    rank = pd.Series(-screen.settings.sign * effect.round(7)).rank(method="min").astype(int)
    columns = {
        "candidate": screen.candidates,
        "rank": rank,
        "effect": effect,
        "lower": np.nan,
        "upper": np.nan,
    }
    if screen.scale == "log":
        columns["fold"] = np.exp(effect)
    table = with_annotations(screen, pd.DataFrame(columns | raw_evidence(screen)))
    return table.iloc[order].reset_index(drop=True)
