"""Put measured tables into a page of the docs, between `<!-- name -->` and `<!-- end -->`."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def markdown(table, digits=".3f"):
    shown = table.reset_index() if any(table.index.names) else table
    return (
        shown.astype(object)
        .where(shown.notna(), None)
        .to_markdown(index=False, floatfmt=digits, missingval="")
    )


def fill(page, name, text):
    print(f"\n{name}\n\n{text}", flush=True)
    path = DOCS / page
    filled, count = re.subn(
        rf"(<!-- {name} -->\n).*?(<!-- end -->)",
        lambda old: f"{old[1]}{text}\n{old[2]}",
        path.read_text(),
        flags=re.S,
    )
    if count != 1:
        raise LookupError(f"{page} has no place for the table '{name}'")
    path.write_text(filled)
