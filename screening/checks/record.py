"""What a check returns, and the collection of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from typing import Literal

import pandas as pd

from screening.display import no_maths

type Verdict = Literal["pass", "warn", "fail", "skipped"]

FALSE_ALARM = 0.0025
"""Each statistical check's chance of an alarm on a clean screen. Sixteen of them stay under 5% together."""


@dataclass(frozen=True, eq=False)
class Check:
    """One question about a screen, and its answer.

    Attributes:
        name: The same for every screen, such as "Edge effect".
        verdict: "warn" asks for a look, "fail" says that results may mislead, "skipped" does not apply.
        finding: Plain text: what was found and where, or why the check was skipped.
        remedy: Plain text: what to do. Empty unless the verdict is warn or fail.
        evidence: The numbers behind the finding. Sizes are on the analysis scale.
    """

    name: str
    verdict: Verdict
    finding: str
    remedy: str = ""
    evidence: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)


@dataclass(frozen=True, eq=False)
class Checks:
    """Every check of one screen. Iterate over it, or look one up by name.

    Attributes:
        items: The checks, in the order of the report.
        wells: A row for each row of `Screen.wells`, for heat maps: `batch`, `replicate`, `well`, `row`,
            `column`, `candidate`, `value`, `censored`, `y`; `relative`, which is y less the level of its
            run's median candidate; `residual`, which is y less what its run and its replicates predict
            (missing without a replicate); `z`, the residual in units of noise; and `outlying`. With a
            fit, also `fitted`, `model_residual` and `p_outlier`.
    """

    items: tuple[Check, ...]
    wells: pd.DataFrame

    def __iter__(self) -> Iterator[Check]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, name: str) -> Check:
        return {check.name: check for check in self}[name]

    @property
    def failures(self) -> tuple[Check, ...]:
        return tuple(check for check in self if check.verdict == "fail")

    @property
    def warnings(self) -> tuple[Check, ...]:
        return tuple(check for check in self if check.verdict == "warn")

    @property
    def tally(self) -> str:
        """Such as "1 failed, 2 warned, 12 passed, 3 skipped"."""
        verdicts = [check.verdict for check in self]
        words = {"fail": "failed", "warn": "warned", "pass": "passed", "skipped": "skipped"}
        return ", ".join(f"{verdicts.count(key)} {word}" for key, word in words.items() if key in verdicts)

    def table(self) -> pd.DataFrame:
        """A row for each check: `check`, `verdict`, `finding` and `remedy`."""
        rows = [(check.name, check.verdict, check.finding, check.remedy) for check in self]
        return pd.DataFrame(rows, columns=["check", "verdict", "finding", "remedy"])

    def __repr__(self) -> str:
        return f"<Checks: {self.tally}>"

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            return "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)

        table = self.table()
        body = "".join(f"<tr>{row(list(cells), 'td')}</tr>" for cells in table.itertuples(index=False))
        head = f"<tr>{row(list(table), 'th')}</tr>"
        return no_maths(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>")
