"""The sizes of variation that a design is judged under: guessed, or taken from a pilot."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from screening.settings.base import SettingsGroup


class Guess(SettingsGroup):
    """Standard deviations on the analysis scale. On the log scale 0.1 is about 10%."""

    candidate_sd: PositiveFloat = Field(0.2, description="Spread of the true effects within a library.")
    noise_sd: PositiveFloat = Field(0.1, description="Spread of repeated wells.")
    preparation_sd: NonNegativeFloat = Field(0.05, description="Spread of a candidate between batches.")
    batch_sd: NonNegativeFloat = Field(0.3, description="Spread of the batches.")
    run_sd: NonNegativeFloat = Field(0.1, description="Spread of the runs within a batch.")
    library_sd: NonNegativeFloat = Field(0.05, description="Spread of the libraries' true means.")
