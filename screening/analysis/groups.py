"""The candidates, or the leaders of a larger screen, each against the control without pooling."""

from dataclasses import replace

import pandas as pd

from screening.analysis.pipeline import Analysis
from screening.analysis.results import candidate_table
from screening.errors import ScreenError
from screening.groups.result import Comparison, equivalence_region

MOST_GROUPS = 15
LEADERS = 11
"""With the control, they fill a grid of twelve panels."""


def compared_groups(analysis: Analysis) -> list[str]:
    """Best first. No decision setting but `better` moves this order."""
    names = candidate_table(analysis)["candidate"]
    return (names if len(names) <= MOST_GROUPS else names.head(LEADERS)).tolist()


def comparison(analysis: Analysis) -> Comparison | str:
    """The comparison of `compared_groups`, or a sentence on why there is none."""
    screen, names = analysis.screen, sorted(compared_groups(analysis))

    def compute() -> Comparison | str:
        from screening.groups.compare import compare

        try:
            return compare(screen, names)
        except ScreenError as error:
            return str(error)

    sampled = analysis.stage(f"groups {names!r}", compute)
    if isinstance(sampled, str):
        return sampled
    return replace(sampled, rope=equivalence_region(screen), interval=analysis.settings.interval)


def beside_the_model(analysis: Analysis, compared: Comparison) -> pd.DataFrame:
    """`Comparison.table`, best first, with the screen model's `model`, `model_lower` and `model_upper`.

    `apart` marks a group for which neither estimate lies within the other's interval.
    """
    model = candidate_table(analysis)[["candidate", "effect", "lower", "upper"]]
    model.columns = pd.Index(["candidate", "model", "model_lower", "model_upper"])
    table = model.merge(compared.table(), on="candidate").query("verdict != 'reference'")
    agrees = table["model"].between(table["lower"], table["upper"])
    agrees |= table["effect"].between(table["model_lower"], table["model_upper"])
    return table.assign(apart=~agrees).reset_index(drop=True)


def wells_outside(compared: Comparison) -> pd.DataFrame:
    """By group: its `wells`, and how many lie `outside` the predictive band for their rank."""
    rows = {}
    for name in compared.groups.index:
        ecdf = compared.ecdf(name)
        # A censored well and the predictions clipped to its limit differ by rounding alone.
        slack = 1e-9 * ecdf["observed"].abs().max()
        inside = ecdf["observed"].between(ecdf["lower"] - slack, ecdf["upper"] + slack)
        rows[name] = len(ecdf), int((~inside).sum())
    return pd.DataFrame.from_dict(rows, "index", columns=["wells", "outside"])


def most_outside(compared: Comparison) -> float:
    """How many wells chance could put outside their bands: the binomial mean and two standard deviations."""
    expected = (1 - compared.interval) * len(compared.points)
    return expected + 2 * (expected * compared.interval) ** 0.5
