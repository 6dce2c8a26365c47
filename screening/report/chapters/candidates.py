"""The appendix of all candidates. theme/candidates.js makes the web page's table from what is packed here."""

import base64
import gzip
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from screening.analysis.pipeline import Analysis
from screening.analysis.results import candidate_table
from screening.analysis.rivalry import rivalry
from screening.report.page import words
from screening.report.page.cells import Parts
from screening.report.page.figures import shorten
from screening.report.page.needs import has, needs
from screening.report.page.tables import table
from screening.report.page.text import Markdown, block, sentences, when

PRINTED_ROWS = 20
# The lab's own columns come along while they add no more letters than this to the page.
MOST_ANNOTATION_LETTERS = 2_000_000


@dataclass(frozen=True)
class Column:
    """A column of the table.

    Attributes:
        values: A value for each candidate, best first. They set the order when the column is sorted.
        write: Makes the text of a value.
        words: Whether it holds words, which are searched and set left, and not figures.
    """

    title: str
    values: pd.Series
    write: Callable[[Any], str] = str
    words: bool = False


def columns(analysis: Analysis) -> list[Column]:
    screen, top, rows = analysis.screen, analysis.settings.top, candidate_table(analysis)
    effect, whole = partial(words.effect, screen), "{:,}".format
    names = screen.candidates.tolist()
    natural_order = pd.Series(screen.candidates.get_indexer(rows["candidate"]))
    made = [
        Column("Rank", rows["rank"], whole),
        Column("Candidate", natural_order, names.__getitem__, words=True),
        Column("Effect", rows["effect"], effect),
    ]
    if has(screen, "fit"):
        made += [Column("Lower", rows["lower"], effect), Column("Upper", rows["upper"], effect)]
        made += [Column(f"P(top {top})", rows["p_top"], words.chance)] if top < len(names) else []
        made += [Column("P(beats)", rows["p_beats_control"], words.chance)]
    decision = Column("Decision", rows["decision"], str.capitalize, words=True)
    return [*made, decision, Column("Wells", rows["wells"], whole)]


def annotations(analysis: Analysis) -> list[Column]:
    described = analysis.screen.readings.annotations.reindex(candidate_table(analysis)["candidate"])
    made = [Column(str(name), own.fillna("").astype(str), words=True) for name, own in described.items()]
    letters = pd.Series([column.values.str.len().sum() for column in made]).cumsum()
    return made[: (letters <= MOST_ANNOTATION_LETTERS).sum()]


def key(analysis: Analysis) -> str:
    screen = analysis.screen
    effects = f"Effects are relative to {words.reference(screen)}, and {analysis.settings.better} is better."
    if not has(screen, "fit"):
        return sentences(effects, "They are adjusted readings: without replicates there are no intervals.")
    return sentences(
        effects,
        f"Lower and Upper bound a {words.level(screen)} interval.",
        f"P(beats) is the probability that the candidate {words.goal(screen)}.",
    )


def everyone(analysis: Analysis) -> Parts:
    shown, total = columns(analysis), len(analysis.screen.candidates)
    first = {column.title: column.values.head(PRINTED_ROWS).map(column.write) for column in shown}
    printed = pd.DataFrame(first).assign(
        Candidate=lambda rows: rows["Candidate"].map(partial(shorten, width=60))
    )
    yield block(
        "pdf-only",
        table(printed, most=PRINTED_ROWS),
        when(
            total > PRINTED_ROWS,
            f"The first {PRINTED_ROWS} of {total:,} rows. The web pages and candidates.csv have them all.",
        ),
    )
    yield widget("candidate-table", [coded(column) for column in (*shown, *annotations(analysis))])


def head_to_head(analysis: Analysis) -> Parts:
    needs(analysis.screen, "fit")
    wins = rivalry(analysis).near
    chances = {
        side: shares.map(words.chance, na_action="ignore").fillna("").to_numpy().tolist()
        for side, shares in {"wins": wins, "losses": 1 - wins}.items()
    }
    yield widget("head-to-head", {"names": wins.columns.tolist()} | chances)


def coded(column: Column) -> dict[str, Any]:
    """The column's distinct `texts` in sorting order, and for each row the place of its text among them.

    >>> coded(Column("Wells", pd.Series([10, 2, 10])))
    {'title': 'Wells', 'words': False, 'texts': ['2', '10'], 'codes': [1, 0, 1]}
    """
    of_row, values = pd.factorize(column.values, sort=True)
    of_value, texts = pd.factorize(pd.Series([column.write(value) for value in values.tolist()]))
    codes = of_value[of_row].tolist()
    return {"title": column.title, "words": column.words, "texts": texts.tolist(), "codes": codes}


def widget(name: str, content: object) -> Markdown:
    """An element for the script to fill. Packed, its labels are small and cannot pass for markup."""
    text = json.dumps(content, separators=(",", ":"))
    packed = base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
    element = f'<div id="{name}"><script type="application/gzip">{packed}</script></div>'
    return block("html-only", Markdown(f"```{{=html}}\n{element}\n```"))
