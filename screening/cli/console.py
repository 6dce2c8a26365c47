"""What the commands print."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from screening.analysis.pipeline import Analysis
    from screening.screen.screen import Screen

LEADERS_SHOWN = 5


def printable(text: str) -> str:
    """`text` without control characters: a label could hold a terminal's escape codes."""
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)


def say(text: str) -> None:
    print(printable(text), flush=True)


def say_screen(screen: Screen) -> None:
    from screening.checks.wording import count

    batches = "one batch" if len(screen.batches) == 1 else count(len(screen.batches), "batch")
    contents = f"{count(len(screen.candidates), 'candidate')} in {batches}"
    say(f"Read {len(screen.wells):,} wells: {contents}, on the {screen.scale} scale.")
    for note in screen.notes:
        say(f"  {note}")


def say_findings(analysis: Analysis) -> None:
    from screening.analysis.results import candidate_table

    for result in (*analysis.checks.failures, *analysis.checks.warnings):
        say(f"{result.verdict.upper()}  {result.name}: {result.finding}")
    leaders = candidate_table(analysis).head(LEADERS_SHOWN)
    columns = ["fold", "fold_lower", "fold_upper"] if "fold" in leaders else ["effect", "lower", "upper"]
    shown = leaders.filter(["rank", "candidate", *columns, "p_top", "wells", "decision"]).dropna(
        axis=1, how="all"
    )
    say(f"\n{shown.to_string(index=False, float_format='{:.3g}'.format)}\n")
