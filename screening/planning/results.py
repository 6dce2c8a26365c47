"""What planning hands back. A cached result opens without the samplers."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from screening.display import as_html
from screening.planning.guess import Guess
from screening.screen.screen import Screen
from screening.settings.settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Three errors and not two, since the best layout is the luckiest of about ten.
CLEAR_ERRORS = 3


@dataclass(frozen=True, eq=False)
class Picks:
    """A decision for each candidate.

    Attributes:
        screen: The screen that was decided on.
        settings: The settings used, among them `budget`, `false_picks` and `margin`.
        tolerated: The share of false picks that the list keeps to; None under a budget alone.
        stands_out: Whether any candidate is likely enough to beat the reference, if only on one well.
        expected_false: How many of those that advance are expected not to beat the reference by the margin.
        expected_effect: Their mean effect, on the analysis scale. Missing if none advances.
        effect_interval: The interval of that mean.
    """

    screen: Screen
    settings: Settings
    tolerated: float | None
    stands_out: bool
    expected_false: float
    expected_effect: float
    effect_interval: tuple[float, float]
    _table: pd.DataFrame = field(repr=False)

    def table(self) -> pd.DataFrame:
        """`candidate`, `decision`, `reason`, `effect`, `p_false`, `p_tie`, `wells` and `advantage`.

        The best effect comes first. `advantage` is how much of its gain a candidate may owe to its place on
        the plate, or to the control in its batch.
        """
        return self._table.copy()

    @property
    def advance(self) -> list[str]:
        """The names of those that go on."""
        return self._named("advance")

    @property
    def retest(self) -> list[str]:
        """The names of those to measure again."""
        return self._named("retest")

    @property
    def drop(self) -> list[str]:
        """The names of the rest."""
        return self._named("drop")

    @property
    def expected_gain(self) -> float:
        """`expected_effect`, with the sign that makes better positive."""
        return self.settings.sign * self.expected_effect

    @property
    def expected_false_share(self) -> float:
        """`expected_false` over the number that advance."""
        return self.expected_false / max(len(self.advance), 1)

    def plot(self) -> "Figure":
        """Each candidate's chance of being a false pick, by its decision."""
        from screening.report.notebook import plot_picks

        return plot_picks(self)

    def _named(self, decision: str) -> list[str]:
        return self._table.loc[self._table["decision"] == decision, "candidate"].tolist()

    def __repr__(self) -> str:
        counts = f"advance {len(self.advance):,}, retest {len(self.retest):,}, drop {len(self.drop):,}"
        if not self.advance:
            return f"<Picks: {counts}{'' if self.stands_out else '; nothing stands out'}>"
        return f"<Picks: {counts}; expect {self.expected_false:.2g} false, gain {self.expected_gain:.3g}>"

    def _repr_html_(self) -> str:
        return as_html(self._table.head(self.settings.places), rows=self.settings.places)


@dataclass(frozen=True, eq=False)
class Plan:
    """A second round. Without replication its three forecasts are missing.

    Attributes:
        screen: The first round.
        settings: The settings used.
        places: How many final picks it aims for.
        contested: Whether fewer than that are likely to beat the reference, which is then the cut.
        plate: Wells on each plate.
        improvement: The expected rise in the mean gain of those picks, on the analysis scale.
        found_now, found_after: How many of the true best `places` the leaders are expected to hold.
    """

    screen: Screen
    settings: Settings
    places: int
    contested: bool
    plate: int
    improvement: float
    found_now: float
    found_after: float
    _table: pd.DataFrame = field(repr=False)
    _layout: pd.DataFrame = field(repr=False)

    def table(self) -> pd.DataFrame:
        """A row for each candidate to retest, best first: `wells`, `rank`, `effect`, `sd` and `why`."""
        return self._table.copy()

    def layout(self) -> pd.DataFrame:
        """A row for each well: `plate`, `batch`, `replicate`, `well`, `candidate`, `role` and `library`."""
        return self._layout.copy()

    @property
    def wells(self) -> int:
        return len(self._layout)

    @property
    def batches(self) -> int:
        return self._layout["batch"].nunique()

    @property
    def plates(self) -> int:
        return self._layout["plate"].nunique()

    def __repr__(self) -> str:
        return f"<Plan: {len(self._table):,} candidates, {self.wells:,} wells, {self.plates:,} plates>"

    def _repr_html_(self) -> str:
        return as_html(self._table)


@dataclass(frozen=True, eq=False)
class Designs:
    """Layouts of the same cost, compared on the same simulated truths.

    Attributes:
        guess: The sizes of variation that were assumed.
        screens: How many screens were simulated for each layout.
    """

    candidates: int
    wells: int
    top: int
    guess: Guess
    screens: int
    _table: pd.DataFrame = field(repr=False)

    def table(self) -> pd.DataFrame:
        """A row for each layout, the baseline first. The page on decisions defines each column."""
        return self._table.copy()

    @property
    def best(self) -> str:
        """The layout that finds most, unless its lead over the baseline is within Monte Carlo error."""
        leader = self._table.loc[self._table["found"].idxmax()]
        clear = leader["change"] > CLEAR_ERRORS * leader["change_se"]
        return leader["design"] if clear else self._table["design"][0]

    def __repr__(self) -> str:
        return self._table.to_string(index=False, float_format="{:.3f}".format)

    def _repr_html_(self) -> str:
        return as_html(self._table, numbers="{:.3f}")
