"""Whether this screen's shrinkage holds up: under other priors, on held-out wells, and beside the model."""

import numpy as np
import pandas as pd

from screening.analysis.pipeline import Analysis
from screening.analysis.sensitivity import DEFAULT, against_default
from screening.analysis.shrinkage import SAMPLED, HeldOut, held_out, shrunk, three_ranks
from screening.analysis.study import top_group
from screening.checks.wording import count, listed, number, percent, size
from screening.report.chapters.shrinkage.effects import or_why_not, shrinkage_of
from screening.report.page import words
from screening.report.page.cells import Parts
from screening.report.page.needs import has, needs
from screening.report.page.tables import table
from screening.report.page.text import lead, sentences, when

MOST_COMPARED = 100
RANKS_LISTED = 15
POOR_FIT = -10
RANKS = {"raw_rank": "Raw", "shrunk_rank": "Shrunk", "rank": "Model"}


def _top(analysis: Analysis) -> int:
    return min(top_group(analysis.settings.top, len(analysis.screen.candidates)), MOST_COMPARED)


def finding(analysis: Analysis) -> Parts:
    screen, result = analysis.screen, or_why_not(shrunk(analysis))
    name, best = next(result.leaders.iterrows())
    if result.kept > 0.85:
        opening = "Shrinking changes most estimates little."
    else:
        opening = (
            f"Shrinking takes off {'part' if result.kept > 0.5 else 'most'} of the spread: "
            "the typical candidate "
            f"keeps {words.share(result.kept)} of its distance from the centre."
        )
    yield lead(
        opening,
        f"The best raw estimate, that of {words.named(name)}, goes from "
        f"{words.effect(screen, best['raw'])} to "
        f"{words.effect(screen, best['shrunk'])} "
        f"({words.effect_range(screen, best['shrunk_lower'], best['shrunk_upper'])}).",
    )
    test = held_out(analysis)
    yield (
        "No replicate could be held out to test whether that helps."
        if isinstance(test, str)
        else _verdict(test)
    )
    if has(screen, "fit"):
        yield _overlap(three_ranks(analysis, result), _top(analysis))


def sensitivity(analysis: Analysis) -> Parts:
    screen, result, top = analysis.screen, shrinkage_of(analysis), _top(analysis)
    means = result.alternatives
    choices = against_default(means, screen.settings.sign, top)
    first, keeps = choices["first"][DEFAULT], choices["keeps"].min()
    shown = {
        "Choice": choices.index,
        "Fit": [f"{fit:+z,.0f}".replace("-", "−").replace("+0", "0") for fit in result.support],
        "First": choices["first"],
        "Its effect": [
            words.effect(screen, means.loc[name, choice]) for choice, name in choices["first"].items()
        ],
        f"Top {top} kept": choices["keeps"],
        "Change": [
            None if choice == DEFAULT else size(screen, change)
            for choice, change in choices["change"].items()
        ],
    }
    yield table(
        pd.DataFrame(shown),
        "tbl-sensitivity",
        sentences(
            "The same estimates under other choices. Fit is the log likelihood against the first line: "
            "more is "
            "better, and a few units mean little. Change is the largest among this chapter’s leaders.",
            when(
                len(screen.candidates) > SAMPLED,
                f"The other priors are fitted to an even sample of {SAMPLED:,}.",
            ),
        ),
    )
    most = choices["change"].idxmax()
    rivals = [words.named(name) for name in choices["first"].unique() if name != first]
    yield sentences(
        f"First place depends on the choice: it goes to {words.named(first)}, or else to {listed(rivals)}."
        if rivals
        else f"{words.named(first, opening=True)} is first under every choice.",
        when(
            top > 1, f"Each choice keeps {'all' if keeps == top else f'at least {keeps}'} of the top {top}."
        ),
        f"The largest change in a leader’s effect is {size(screen, choices['change'].max())}, under "
        f"“{most.lower()}”.",
        when(result.support[most] < POOR_FIT, "That choice fits the estimates far worse, so discount it."),
    )


def _verdict(test: HeldOut) -> str:
    error = test.scores.set_index("score").loc["squared error"]
    on = f"On a held-out {test.unit},"
    if error["better"] == "neither":
        return f"{on} the raw and the shrunken estimates predict equally well."
    winner, loser = ("shrunk", "raw") if error["better"] == "shrunk" else ("raw", "shrunk")
    # Folds and candidates weigh the wells differently, so a clear gain must point the same way in both.
    clear = test.gain * (1 if winner == "shrunk" else -1) > 2 * test.gain_se
    return (
        f"{on} the {'shrunken' if winner == 'shrunk' else 'raw'} estimates predict better, with "
        f"{percent(1 - error[winner] / error[loser])} less squared error"
        f"{'.' if clear else ', but chance could explain that.'}"
    )


def held_out_test(analysis: Analysis) -> Parts:
    shrinkage_of(analysis)
    test = or_why_not(held_out(analysis))
    scores = test.scores
    write = {"squared error": number, "rank correlation": "{:.3f}".format, "sign agreement": "{:.1%}".format}
    shown = {"Aim": scores["score"].str.capitalize()}
    for kind in "raw", "shrunk":
        shown[kind.title()] = [
            write[aim](value) for aim, value in zip(scores["score"], scores[kind], strict=True)
        ]
    yield table(
        pd.DataFrame(shown | {"Ahead": scores["better"]}),
        "tbl-held-out",
        f"Predictions of a held-out {test.unit}, for {count(test.candidates, 'candidate')}. "
        "Squared error is on "
        "the analysis scale, and less is better. A narrow lead may be chance.",
    )
    winners = set(scores["better"]) - {"neither"}
    yield sentences(_verdict(test), when(len(winners) > 1, "The aims disagree."), *test.notes)


def _overlap(ranks: pd.DataFrame, top: int) -> str:
    inside = ranks[list(RANKS)] <= top
    common, firsts = int(inside.all(axis=1).sum()), ranks[list(RANKS)].idxmin()
    first = (
        f"Raw, shrunk and model ranks all put {words.named(firsts['rank'])} first."
        if firsts.nunique() == 1
        else f"First place is disputed: {words.named(firsts['raw_rank'])} by raw estimate, "
        f"{words.named(firsts['shrunk_rank'])} once shrunk, and {words.named(firsts['rank'])} in the "
        "screen model."
    )
    return first + when(
        top > 1, f" The three share {'all' if common == top else common or 'none'} of their top {top}."
    )


def ranks(analysis: Analysis) -> Parts:
    result, top = shrinkage_of(analysis), _top(analysis)
    needs(analysis.screen, "fit")
    everyone = three_ranks(analysis, result)
    places = everyone[list(RANKS)]
    best, worst = places.min(axis=1), places.max(axis=1)
    disputed = (best <= top) & (worst > top)
    chosen = best[best <= max(top, 5)].sort_values(kind="stable").index[:RANKS_LISTED]
    rows = everyone.loc[chosen].sort_values("rank")
    shown = rows[list(RANKS)].rename(columns=RANKS).reset_index(names="Candidate")
    if top == analysis.settings.top:
        shown[f"Model’s P(top {top})"] = rows["p_top"].map(words.chance).to_numpy()
    shown["Note"] = [
        ", ".join(["disputed"] * int(disputed[name]) + _peculiarities(row, everyone))
        for name, row in rows.iterrows()
    ]
    yield table(
        shown if shown["Note"].any() else shown.drop(columns="Note"),
        "tbl-three-ranks",
        "The ranks of the candidates that any method puts highest."
        + when(disputed.any(), f" A disputed one is in the top {top} by some methods only."),
    )
    if (rows["censored_wells"] == rows["wells"]).any():
        yield (
            "A candidate that is out of range in every well has its limit for a raw estimate, which "
            "understates it. Trust the model’s rank for those."
        )
    if not disputed.any():
        yield _overlap(everyone, top)
        return
    name = (worst - best)[disputed].idxmax()
    row = everyone.loc[name]
    traits = _peculiarities(row, everyone)
    yield sentences(
        _overlap(everyone, top),
        f"They differ most on {words.named(name)}: "
        f"{row['raw_rank']:,} raw, {row['shrunk_rank']:,} shrunk and "
        f"{row['rank']:,} in the model{f' ({listed(traits)})' if traits else ''}.",
        "Near the cut, small differences in effect are enough for that."
        if worst[name] <= 2 * top
        else "Look at its wells before you take it or drop it.",
    )


def _peculiarities(row: pd.Series, everyone: pd.DataFrame) -> list[str]:
    """What the methods treat differently in this candidate."""
    traits = {
        "noisy": row["own_se"] > 1.5 * np.median(everyone["own_se"]),
        "few wells": row["wells"] < np.median(everyone["wells"]),
        "out of range": row["censored_wells"] > 0,
        "unlinked batch": not row["linked"],
    }
    return [trait for trait, holds in traits.items() if holds]
