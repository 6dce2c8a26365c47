"""`python -m validation [simulated] [real] [decisions]` rewrites the tables of docs/validation.md."""

import sys
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

import screening as sc
from benchmarks import pages
from tests.conftest import PUBLIC_DATA, real_settings
from validation import decisions, held_out, simulated

REAL = ("biofilm.csv", "nuclease.csv", "rbs.csv", "wheat.tsv", "rnai.csv")
fill = partial(pages.fill, "validation.md")


def known_truth():
    ours, fixed_claims = simulated.study_ours(simulated.CASES, simulated.SCREENS)
    varied, varied_claims = simulated.study_ours([simulated.VARIED], simulated.VARIED_SCREENS)
    fill("intervals", pages.markdown(simulated.intervals(ours, varied)))
    claims = {"seven cases": fixed_claims, simulated.VARIED: varied_claims}
    for name, table in claims.items():
        fill(f"reliability, {name}", pages.markdown(table, ["", "", ".3f", ".3f", ".3f", ",.0f"]))
    draw_reliability(claims)
    error, centred, found, covered = simulated.against_peers(ours)
    fill("error", pages.markdown(error))
    fill("centred error", pages.markdown(centred))
    fill("found", pages.markdown(found.assign(**{"tutorial's coverage": covered}), ".2f"))


def draw_reliability(claims):
    figure = Figure((8, 4.2), layout="constrained")
    for axes, (name, both) in zip(figure.subplots(1, 2), claims.items(), strict=True):
        axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
        for (claim, table), colour in zip(both.groupby("claim"), ("#0072B2", "#D55E00"), strict=True):
            points = table["promised"], table["happened"], 2 * table["error"]
            axes.errorbar(*points, fmt="o", markersize=4, color=colour, label=claim)
        axes.set(title=name.capitalize(), xlabel="Stated probability", ylabel="Share that came true")
        axes.legend(frameon=False)
    (pages.DOCS / "images").mkdir(exist_ok=True)
    figure.savefig(pages.DOCS / "images" / "reliability.png", dpi=110)


def real():
    results = [
        held_out.study(sc.read(PUBLIC_DATA / "screens" / name, **real_settings(name))) for name in REAL
    ]
    names = ("held-out squared error", "held-out absolute error", "held-out coverage")
    for name, rows in zip(names, zip(*results, strict=True), strict=True):
        table = pd.DataFrame(rows, pd.Index(REAL, name="screen"))
        table = table.filter(["wells", *held_out.COVERAGE, *held_out.METHODS, *held_out.RATIO])
        fill(name, pages.markdown(table, ["", ".0f", *[".3f"] * 4] if "wells" in table else ".4f"))


def advice():
    fill(
        "decisions",
        "\n\n".join(f"### {title}\n\n{pages.markdown(table)}" for title, table in decisions.run().items()),
    )


PARTS = {"simulated": known_truth, "real": real, "decisions": advice}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
