"""The leaders against each other and against the field, small enough to open without the draws."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from screening.analysis.pipeline import Analysis

MOST_LEADERS = 20
RIVALS = 300
# A candidate whose wells disagree can rank low on average and still be the best.
DARK_HORSE = 0.01


@dataclass(frozen=True, eq=False)
class Rivalry:
    """P(row is better than column) for the leaders, best first.

    Attributes:
        near: Against the first `RIVALS` candidates, and any other with a real chance of being the best.
        difference: Draws of the first candidate's effect minus the second's.
        rivals: How many candidates `min_superiority` was taken over.
    """

    near: pd.DataFrame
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
        table = ranking.table()
        leaders = table["candidate"].head(min(max(analysis.settings.top, 2), MOST_LEADERS)).tolist()
        near = table.loc[(table["rank"] <= RIVALS) | (table["p_best"] >= DARK_HORSE), "candidate"]
        return Rivalry(
            ranking.matrix(leaders, near.tolist()), ranking.difference(*leaders[:2]), ranking.rivals
        )

    return analysis.stage("rivalry", compute, "better", "top")
