"""Sample the PyMC model with nutpie."""

import sys

import numpy as np
import nutpie

from screening.models.draws import CHAINS, Draws, Schedule
from screening.models.problem import Problem
from screening.models.pymc_model import model_of
from screening.screen.screen import Screen

TUNE = 800
KEPT = ("standard_effect", "baseline", "position", "preparation", "variance", "shares")
TAILS = ("noise_df", "standout_share", "standout_scale")


class NutpieEngine:
    rounds = 3

    def __init__(self, screen: Screen, problem: Problem, schedule: Schedule) -> None:
        model = model_of(screen, problem)
        names = [name for name in (*KEPT, *TAILS, "coupling") if name in model.named_vars]
        self._compiled = nutpie.compile_pymc_model(model, var_names=names)
        self._schedule, self._seed, self._thin = schedule, screen.settings.seed, 1
        self._candidates, self.divergences = len(screen.candidates), 0

    def sample(self) -> Draws:
        kept, thin = self._schedule.kept, self._thin
        self._thin *= 2
        trace = nutpie.sample(
            self._compiled,
            draws=kept * thin,
            tune=TUNE,
            chains=CHAINS,
            seed=self._seed,
            target_accept=0.9,
            save_warmup=False,
            progress_bar=sys.stderr.isatty(),
        )
        self.divergences = int(trace["sample_stats"]["diverging"].sum())

        def values(name: str, absent: np.ndarray) -> np.ndarray:
            return (
                trace["posterior"][name].to_numpy()[:, ::thin].copy()
                if name in trace["posterior"]
                else absent
            )

        nothing, zero = np.empty((CHAINS, kept, 0)), np.zeros((CHAINS, kept))
        effect, run, position, preparation, variance, shares = (values(name, nothing) for name in KEPT)
        df, share, scale = (values(name, zero) for name in TAILS)
        return Draws(
            effect=effect[..., : self._candidates].astype(np.float32),
            control=effect[..., self._candidates :].copy(),
            run=run,
            position=position,
            preparation=preparation[:, :: self._schedule.stride].astype(np.float32),
            variance=variance,
            shares=shares,
            tails=np.stack([df, share, scale**2], axis=-1),
            coupling=values("coupling", zero),
        )
