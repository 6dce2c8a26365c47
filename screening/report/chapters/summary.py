"""The summary page: what a lab meeting needs, and the fine print."""

import platform
from importlib.metadata import version

import pandas as pd

from screening.analysis.decisions import picks, retest_plan
from screening.analysis.pipeline import Analysis
from screening.analysis.results import candidate_table, control_table
from screening.checks.wording import count, listed, size
from screening.report import advice, edition
from screening.report.chapters import design, ranking
from screening.report.chapters.decomposition import shares
from screening.report.chapters.quality.verdicts import two_noises
from screening.report.page import words
from screening.report.page.cells import Parts
from screening.report.page.needs import NotApplicable, has, needs
from screening.report.page.tables import table
from screening.report.page.text import aside, block, bullets, lead, md, sentences, when

FILES_NAMED = 8
_ON_NOISE = ("Noise", "Smallest detectable change")
_LIBRARIES = ("screening", "numpy", "scipy", "pandas", "numba")
_DOWNLOADS = ("candidates.csv", "variance.csv", "checks.csv", "left-out.csv", "results.xlsx")


def opening(analysis: Analysis) -> Parts:
    screen = analysis.screen
    yield block("screen-title", edition.title(screen))
    yield sentences(
        f"{design.extent(screen)}. The readout is {words.readout(screen)}, and "
        f"{analysis.settings.better} is better.",
        when(analysis.settings.credit, f"Data: {analysis.settings.credit}"),
    )


def verdicts(analysis: Analysis) -> Parts:
    yield trust(analysis)
    if analysis.screen.unlinked_batches:
        yield design.linkage(analysis.screen)
    if has(analysis.screen, "fit"):
        yield lead(*shares.biology(analysis))
    yield ranking.front_runner(analysis)
    yield lead(*advice.pick_sentences(analysis.screen, picks(analysis)))


def trust(analysis: Analysis) -> str:
    checks = analysis.checks
    failed, warned = ([f"“{check.name}”" for check in some] for some in (checks.failures, checks.warnings))
    if failed:
        return lead(
            "These results may mislead.",
            f"{count(len(failed), 'check')} failed: {listed(failed)}.",
            when(warned, f"Another {len(warned)} gave a warning."),
        )
    if warned:
        return lead(
            "Read these results with care.",
            f"No check failed, but {len(warned)} gave a warning: {listed(warned)}.",
        )
    passed = sum(check.verdict == "pass" for check in checks)
    return lead("The checks found nothing wrong.", f"All {passed} that could be run on these data passed.")


def leaders(analysis: Analysis) -> Parts:
    screen, best = analysis.screen, ranking.leaders(analysis)
    yield ranking.forest(analysis, "fig-summary-leaders")
    columns = {"Candidate": best["candidate"], "Effect": [words.effect(screen, x) for x in best["effect"]]}
    if has(screen, "fit"):
        bounds = zip(best["lower"], best["upper"], strict=True)
        columns[f"{words.level(screen)} interval"] = [words.effect_range(screen, *pair) for pair in bounds]
        columns["P(best)"] = best["p_best"].map(words.chance)
    why = best["decision"].str.capitalize() + (": " + best["reason"]).where(best["decision"] != "advance", "")
    yield table(
        pd.DataFrame(columns | {"Wells": best["wells"], "Decision": why}),
        "tbl-summary-leaders",
        sentences(
            f"The first {len(best)} candidates, relative to {words.reference(screen)}.",
            when(has(screen, "fit"), "P(best) is the chance of being the best of all."),
        ),
    )
    yield ranking.long_shot(analysis)
    ready = candidate_table(analysis).query("decision == 'advance'")
    if len(ready):
        first = ready.iloc[0]
        below = (
            f"None of these can advance yet. The first that can is {words.named(first['candidate'])}, "
            f"at rank {first['rank']:,} and {words.against_reference(screen, first['effect'])}."
        )
        chosen = picks(analysis)
        yield sentences(
            when(first["rank"] > len(best), below), advice.rule_sentence(chosen), advice.weakest_pick(chosen)
        )
    others = [
        f"{row.control} at {words.effect(screen, row.effect)} "
        f"({words.effect_range(screen, row.lower, row.upper)})"
        for row in control_table(analysis).itertuples()
    ]
    if others:
        yield f"Further controls, which are not ranked: {listed(others)}."


def variance(analysis: Analysis) -> Parts:
    needs(analysis.screen, "fit")
    yield shares.share_bars(analysis, "fig-summary-shares")
    yield shares.largest_nuisance(analysis)


def problems(analysis: Analysis) -> Parts:
    checks = analysis.checks
    yield sentences(f"Of {len(checks)} checks, {checks.tally}.", _precision(analysis))
    for word, some in (("Failed", checks.failures), ("Warning", checks.warnings)):
        said = [lead(f"{word}: {check.name}.", check.finding, check.remedy) for check in some]
        if said:
            yield block("alert", *said) if word == "Failed" else bullets(said)
    if any(checks[name].verdict in ("warn", "fail") for name in _ON_NOISE):
        yield two_noises(analysis)


def _precision(analysis: Analysis) -> str:
    if not has(analysis.screen, "fit"):
        return ""
    rows = candidate_table(analysis)
    screen, reach = analysis.screen, (rows["upper"] - rows["lower"]).median() / 2
    # A percentage is not the same up as down.
    within = (
        f"a factor of {words.effect(screen, reach)[:-1]}" if screen.scale == "log" else size(screen, reach)
    )
    return (
        f"A typical candidate’s effect is known to within {within} either way ({words.level(screen)} "
        f"interval), which includes the error of {words.reference(screen)}."
    )


def next_step(analysis: Analysis) -> Parts:
    plan = retest_plan(analysis)
    if plan is None:
        raise NotApplicable("there is only one candidate")
    if has(analysis.screen, "fit") and not picks(analysis).stands_out:
        yield "With nothing standing out, a better assay or new candidates may repay you more than a retest."
    what, *forecast = advice.plan_sentences(plan)
    yield sentences(what, advice.plan_members(plan, picks(analysis)), *forecast)


def limits(analysis: Analysis) -> Parts:
    screen, layout = analysis.screen, analysis.screen.design
    said = [lead(f"{words.SOURCES[term]}:", text) for term, text in layout.caveats.items()]
    said += [lead(f"No {words.SOURCES[term].lower()} term:", text) for term, text in layout.dropped.items()]
    yield bullets(said) if said else "The layout supports every term of the model."
    left_out = screen.readings.left_out["reason"].value_counts()
    reasons = [f"{reason} ({wells:,})" for reason, wells in left_out.items()]
    omitted = (
        f"The analysis leaves out {count(int(left_out.sum()), 'well')}: {listed(reasons, '; ')}."
        if reasons
        else ""
    )
    yield sentences(omitted or "No well was left out.", *screen.notes)


def downloads() -> str:
    return sentences("Download", md(", ".join(f"[{name}]({name})" for name in _DOWNLOADS) + "."))


def provenance(analysis: Analysis) -> str:
    sources, settings = analysis.screen.readings.sources, analysis.settings
    files = [f"{source.name} (SHA-256 {source.sha256})" for source in sources[:FILES_NAMED]]
    more = len(sources) - FILES_NAMED
    libraries = (*_LIBRARIES, *(("pymc", "nutpie") if settings.engine == "pymc" else ()))
    return aside(
        f"Made from {', '.join(files)}{when(more > 0, f' and {more:,} more')}. Seed {settings.seed}, "
        f"{settings.engine} engine, {analysis.screen.scale} scale. Versions: "
        f"{', '.join(f'{name} {version(name)}' for name in libraries)}, Python {platform.python_version()}."
    )
