"""The one kind of error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class ScreenError(ValueError):
    """Input that cannot be analysed. The message gives the cause, the place and a remedy."""


def suggestion(typed: str, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" for the nearest known name, or nothing when none is near."""
    by_folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(typed.casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""
