"""Run the chains on threads."""

import os
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np

from screening.models.draws import CHAINS, Draws, Schedule
from screening.models.gibbs.crowds import find_crowds
from screening.models.gibbs.layout import arrange
from screening.models.gibbs.links import find_links
from screening.models.gibbs.state import Prior, starting_state
from screening.models.gibbs.sweep import run_sweeps
from screening.models.priors import concentrations
from screening.models.problem import Problem
from screening.progress import progress_bar
from screening.screen.design import TERMS

WARMUP = 250
MOST_WORK = 4e8  # Sweeps times wells.
WORK_BETWEEN_CHECKS = 1_000_000  # About a tenth of a second, so that progress moves and Ctrl-C is heard.


class GibbsEngine:
    divergences = 0

    def __init__(self, problem: Problem, schedule: Schedule, seed: int) -> None:
        self._schedule, self._thin = schedule, 0
        self._wells, self._nodes, self._outputs = arranged = arrange(problem)
        self._groups = find_links(self._wells, self._nodes), find_crowds(self._wells)
        # A large screen gets fewer doublings, so that a fit that cannot converge says so in minutes.
        self.rounds = int(
            np.clip(np.log2(MOST_WORK / (schedule.kept * schedule.thin * len(problem.y))), 2, 6)
        )
        concentration = concentrations(TERMS, problem.share_prior)
        self._prior = Prior(
            *problem.r2_prior,
            concentration,
            problem.least_noise**2,
            problem.student,
            problem.coupled,
            problem.bounded,
        )
        self._generators = np.random.default_rng(seed).spawn(CHAINS)
        self._states = [starting_state(problem, *arranged, rng) for rng in self._generators]
        index, kept = problem.index, schedule.kept
        cells = index.n_cells if "candidate:batch" in problem.terms else 0
        self._draws = Draws(
            effect=np.empty((CHAINS, kept, index.n_candidates), np.float32),
            control=np.empty((CHAINS, kept, index.n_labels - index.n_candidates)),
            run=np.empty((CHAINS, kept, index.n_runs)),
            position=np.empty((CHAINS, kept, len(self._outputs.position))),
            preparation=np.empty((CHAINS, kept // schedule.stride, cells), np.float32),
            variance=np.empty((CHAINS, kept, len(problem.sources))),
            shares=np.empty((CHAINS, kept, len(problem.sources))),
            tails=np.empty((CHAINS, kept, 3)),
            coupling=np.empty((CHAINS, kept)),
        )

    def sample(self) -> Draws:
        """Run the chains; or run them as far again, keeping every second old draw to make room."""
        kept = self._schedule.kept
        if self._thin == 0:
            self._thin, start = self._schedule.thin, -WARMUP
        else:
            self._thin *= 2
            start = kept * self._thin // 2
            for values in self._draws:
                for chain in values:
                    chain[: len(chain) // 2] = chain[::2]
        self._run(start, kept * self._thin)
        if len(self._wells.hub) == self._wells.candidates:
            self._centre_on_median()
        return self._draws

    def _run(self, start: int, stop: int) -> None:
        chunk = max(1, WORK_BETWEEN_CHECKS // (len(self._wells.y) + 5 * self._nodes.entries))
        fixed, stopped = (self._wells, self._nodes, self._outputs, *self._groups, self._prior), Event()

        def run_chain(chain: int) -> None:
            draws = Draws(*(values[chain] for values in self._draws))
            for first in range(start, stop, chunk):
                if stopped.is_set():
                    return
                last = min(first + chunk, stop)
                sweeps = (first, last, self._thin, self._schedule.stride)
                run_sweeps(*fixed, self._states[chain], draws, *sweeps, self._generators[chain])
                advance(last - first)

        with progress_bar("Sampling", CHAINS * (stop - start)) as advance:
            # No sweeps: this compiles on first use, in the thread that hears Ctrl-C.
            no_draws = Draws(*(values[0] for values in self._draws))
            run_sweeps(*fixed, self._states[0], no_draws, 0, 0, 1, 1, self._generators[0])
            with ThreadPoolExecutor(min(CHAINS, os.process_cpu_count() or 1)) as pool:
                try:
                    list(pool.map(run_chain, range(CHAINS)))
                finally:
                    stopped.set()

    def _centre_on_median(self) -> None:
        for effect, run in zip(self._draws.effect, self._draws.run, strict=True):
            median = np.median(effect, axis=1, keepdims=True)
            effect -= median
            run += median
