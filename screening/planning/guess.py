"""The sizes of variation that a design is judged under: guessed, or taken from a pilot."""

from typing import Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from screening.models.result import Fit
from screening.planning.wells import Scatter, source_scale
from screening.ranking.rank import flat_effects
from screening.screen.indices import group_mean
from screening.settings.base import SettingsGroup

_DRAWS = 50
_TERMS = {"library_sd": "library", "batch_sd": "batch", "run_sd": "run", "preparation_sd": "candidate:batch"}


class Guess(SettingsGroup):
    """Standard deviations on the analysis scale. On the log scale 0.1 is about 10%."""

    candidate_sd: PositiveFloat = Field(0.2, description="Spread of the true effects within a library.")
    noise_sd: PositiveFloat = Field(0.1, description="Spread of repeated wells.")
    preparation_sd: NonNegativeFloat = Field(0.05, description="Spread of a candidate between batches.")
    batch_sd: NonNegativeFloat = Field(0.3, description="Spread of the batches.")
    run_sd: NonNegativeFloat = Field(0.1, description="Spread of the runs within a batch.")
    library_sd: NonNegativeFloat = Field(0.05, description="Spread of the libraries' true means.")

    @classmethod
    def of(cls, pilot: Fit) -> Self:
        """The pilot's sizes. One that it cannot show keeps its default proportion to the candidates'."""
        effects, library = flat_effects(pilot), pilot.screen.index.library
        # The spread as it is, standouts included, and not the scale of the ordinary candidates.
        own = [draw - group_mean(draw, library)[library] for draw in effects[:: 1 + len(effects) // _DRAWS]]
        spread = float(np.std(own) or np.std(effects))
        noise = float(np.sqrt(np.mean(Scatter.of(pilot).well_sd ** 2)))
        usual = cls.checked()
        sizes = {
            name: float(np.median(source_scale(pilot, term)))
            or getattr(usual, name) * spread / usual.candidate_sd
            for name, term in _TERMS.items()
        }
        return cls.checked(candidate_sd=spread, noise_sd=noise, **sizes)
