"""The leaders against each other and against the field, small enough to open without the draws."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from screening.analysis.pipeline import Analysis

MOST_LEADERS = 20
RIVALS = 300


@dataclass(frozen=True, eq=False)
class Rivalry:
    """P(row is better than column) for the leaders, best first.

    Attributes:
        near: Against the first `RIVALS` candidates, the leaders themselves among them.
        field: Against `RIVALS` candidates evenly spaced through the ranking, or all if there are no more.
        difference: Draws of the first candidate's effect minus the second's.
        rivals: How many candidates `min_superiority` was taken over.
    """

    near: pd.DataFrame
    field: pd.DataFrame
    difference: np.ndarray
    rivals: int

    @property
    def matrix(self) -> pd.DataFrame:
        return self.near.iloc[:, : len(self.near)]

    def contenders(self, sureness: float) -> list[str]:
        """The near rivals that the first candidate does not beat with probability `sureness`."""
        return self.near.columns[self.near.iloc[0] < sureness].tolist()


def rivalry(analysis: Analysis) -> Rivalry:
    def compute() -> Rivalry:
        ranking = analysis.ranking
        names = ranking.table()["candidate"]
        leaders = names.head(min(max(analysis.settings.top, 2), MOST_LEADERS)).tolist()
        spaced = np.linspace(0, len(names) - 1, min(RIVALS, len(names))).round().astype(int)
        near, field = (ranking.matrix(leaders, some.tolist()) for some in (names[:RIVALS], names[spaced]))
        return Rivalry(near, field, ranking.difference(*leaders[:2]), ranking.rivals)

    return analysis.stage("rivalry", compute, "better", "top")
