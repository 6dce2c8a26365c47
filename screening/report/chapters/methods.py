"""A methods paragraph for a paper: what was done to this screen, and nothing that was not."""

from importlib.metadata import version

from screening.analysis.decisions import picks
from screening.analysis.decomposition import decomposition
from screening.analysis.pipeline import Analysis
from screening.checks.wording import count, percent
from screening.report.chapters import design
from screening.report.page import words
from screening.report.page.needs import has
from screening.report.page.text import md, sentences, when
from screening.screen.screen import Screen

TERMS = {
    "batch": "batch",
    "run": "run",
    "library": "library",
    "candidate": "candidate",
    "candidate:batch": "candidate by batch",
    "position": "plate position (row, column and edge)",
}
SAMPLERS = {"gibbs": "blocked Gibbs sampling", "pymc": "the No-U-Turn sampler (PyMC and nutpie)"}


def quoted(analysis: Analysis) -> str:
    return md("> {}", paragraph(analysis))


def paragraph(analysis: Analysis) -> str:
    screen = analysis.screen
    steps = (_model, _sampling, _decision) if has(screen, "fit") else (_adjustment,)
    return sentences(
        *_readings(screen),
        *(sentence for step in steps for sentence in step(analysis)),
        f"The analysis used the Python package screening, version {version('screening')}.",
    )


def _readings(screen: Screen) -> list[str]:
    settings, left_out = screen.settings, screen.readings.left_out
    censored = int((screen.wells["censored"] != 0).sum())
    treated = "treated as censored" if has(screen, "fit") else "set to the limit"
    return [
        f"The screen held {design.extent(screen)}.",
        when(settings.blank, "The median of the blank wells was subtracted from each run."),
        f"The readout, {words.readout(screen)}, was analysed on the "
        f"{'natural log' if screen.scale == 'log' else 'linear'} scale, with {settings.better} values "
        "taken as better.",
        when(
            len(left_out),
            f"A further {count(len(left_out), 'well')} {words.agree(len(left_out), 'was', 'were')} left out.",
        ),
        when(censored, f"Readings beyond a limit of measurement ({censored:,}) were {treated}."),
    ]


def _adjustment(analysis: Analysis) -> list[str]:
    screen = analysis.screen
    adjusted = when(len(screen.runs) > 1, "adjusted for run by least squares and ")
    return [
        f"Readings were {adjusted}expressed relative to {words.reference(screen)}.",
        when(
            screen.unlinked_batches, "Runs that shared no label with the rest were aligned by their medians."
        ),
        "No repeated measurement showed the noise, so candidates were put in order without intervals.",
    ]


def _model(analysis: Analysis) -> list[str]:
    screen, settings, result = analysis.screen, analysis.settings, decomposition(analysis)
    terms = [TERMS[term] for term in screen.design.terms]
    named = f"terms for {', '.join(terms[:-1])} and {terms[-1]}" if terms[1:] else f"a term for {terms[0]}"
    noise = {"the level of the reading": result.noise_by_level, "the batch": result.noise_by_batch}
    varies = [cause for cause, sizes in noise.items() if sizes is not None]
    mixed = f"candidate{when('candidate:batch' in screen.design.terms, ' and candidate by batch')}"
    apart = len(screen.unlinked_batches)
    but = when(settings.share_prior < 1, " (1 for the candidate term)")
    return [
        f"We fitted a Bayesian hierarchical model with {named}.",
        md(
            "Variances had an R2D2 prior [@zhang2022; @aguilar2023] on the standardised readout, with "
            "Beta({}, {}) on R²{}.",
            *(f"{shape:g}" for shape in settings.r2_prior),
            when(terms[1:], f" and Dirichlet({settings.share_prior:g}) on the terms’ shares{but}"),
        ),
        f"Noise was Student-t, and {mixed} effects followed a mixture of a normal and a Cauchy."
        if settings.tails == "student"
        else "Noise and candidate effects were normal.",
        when(varies, f"The size of the noise varied with {' and '.join(varies)}, as the replicates showed."),
        when(result.coupled, "The candidate by batch scale grew with the noise, by a fitted power."),
        when(
            result.width is not None,
            "Batches differed in how widely they spread the same candidates, and were rescaled to one width.",
        ),
        when(result.contrast is not None, "Each run had its own slope on the level of the reading."),
        when(
            apart,
            f"No shared candidate or control linked {count(apart, 'batch')} to the rest, so comparisons with "
            f"{words.agree(apart, 'it', 'them')} rest on the prior.",
        ),
    ]


def _sampling(analysis: Analysis) -> list[str]:
    settings, result = analysis.settings, decomposition(analysis)
    return [
        f"The posterior was drawn by {SAMPLERS[settings.engine]} in {len(result.trace)} chains, "
        f"with seed {settings.seed}.",
        md(
            "Over the shares of variance and the slowest-mixing effects, the largest R-hat was {} and the "
            "smallest effective sample size {} [@vehtari2021]{}.",
            f"{result.convergence['rhat'].max():.3f}",
            f"{result.convergence['ess'].min():,.0f}",
            when(not result.converged, ", so the sampler did not converge"),
        ),
    ]


def _decision(analysis: Analysis) -> list[str]:
    screen, chosen, budget = analysis.screen, picks(analysis), analysis.settings.budget
    limits = [f"a budget of {count(budget, 'candidate')}"] if budget else []
    limits += [f"an expected false share of at most {percent(chosen.tolerated)}"] if chosen.tolerated else []
    return [
        f"Effects are posterior means relative to {words.reference(screen)}, with {words.level(screen)} "
        "equal-tailed credible intervals.",
        "Candidates were ranked by their mean posterior probability of being better than another.",
        md(
            "A pick counts as false unless it truly {}, and its probability of being false allows for a "
            "group of candidates with no effect [@efron2004].",
            words.goal(screen),
        ),
        f"Under {' and '.join(limits)}, "
        f"{count(len(chosen.advance), 'candidate') if chosen.advance else 'no candidate'} advanced.",
    ]
