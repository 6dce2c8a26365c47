"""Simulated screens: the tutorial's design at any size, or the layout of a real screen."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from screening.screen.read import read
from screening.screen.screen import Screen
from screening.simulation.layout import CONTROL, lay_out
from screening.simulation.process import Process, measure

CONTROL_READING = 1000.0


@dataclass(frozen=True, eq=False)
class Simulation:
    """A screen and the truth behind it.

    Attributes:
        screen: Ready for `fit`.
        truth: Each candidate's true effect, as `Fit.effects` defines it and in the same order.
        shares: Each source's true share of the variance in this screen.
        bad_wells: Which rows of `screen.wells` were spoiled.
    """

    screen: Screen
    truth: pd.Series
    shares: pd.Series
    bad_wells: np.ndarray

    @property
    def table(self) -> pd.DataFrame:
        """The screen as a lab would save it, with a row for each well."""
        columns = self.screen.readings.columns
        roles = [role for role in ("batch", "replicate", "well", "candidate", "value") if role in columns]
        return self.screen.wells.sort_values("line")[roles].rename(columns=columns).reset_index(drop=True)


def simulate(
    candidates: int = 90,
    *,
    batches: int = 3,
    replicates: int = 2,
    crossovers: int = 4,
    control_wells: int = 1,
    plate: int | None = None,
    shuffle: bool = False,
    missing: float = 0.0,
    seed: int = 0,
    **process: float,
) -> Simulation:
    """Simulate a protein screen, in which log reading = batch + run + effect + preparation + edge + noise.

    Args:
        candidates: Proteins that are each measured in one batch.
        batches: Experiments, which share the proteins evenly.
        replicates: Runs in each batch.
        crossovers: Further proteins measured in every run.
        control_wells: Wells of the control in each run. Zero gives a screen without one.
        plate: Wells on a plate, such as 96. Each run is one plate. Without it the table has no wells.
        shuffle: Whether each run has its own random layout. Otherwise a protein keeps its well.
        missing: Share of the wells that are lost.
        seed: The same seed gives the same screen.
        **process: Any field of `Process`, such as `noise_sd`, `bad_wells`, `hits` or `library_step`.

    Example:
        >>> simulate(seed=1).screen
        <Screen: 210 wells, 94 candidates, 3 batches, control 'Control', log scale>
    """
    rng = np.random.default_rng(seed)
    table = lay_out(
        rng,
        candidates=candidates,
        batches=batches,
        replicates=replicates,
        crossovers=crossovers,
        control_wells=control_wells,
        plate=plate,
        shuffle=shuffle,
    )
    table = table[rng.random(len(table)) >= missing]
    layout = read(
        # Any distinct readings will do: `simulate_like` replaces them.
        table.assign(Fluorescence=np.arange(1.0, len(table) + 1)),
        candidate="Protein",
        value="Fluorescence",
        batch="Experiment",
        replicate="Replicate",
        well="Well" if plate else None,
        control=CONTROL if (table["Protein"] == CONTROL).any() else None,
    )
    return simulate_like(layout, Process.checked(**process), rng)


def simulate_like(screen: Screen, process: Process, seed: int | np.random.Generator = 0) -> Simulation:
    """Simulate new truth and new readings for the very wells of `screen`, on its scale."""
    outcome = measure(screen.index, process, np.random.default_rng(seed))
    value = CONTROL_READING * np.exp(outcome.y) if screen.scale == "log" else outcome.y
    simulated = screen.with_wells(screen.wells.assign(value=value, censored=0, bad=outcome.bad))
    effect = outcome.effect[: len(screen.candidates)]
    truth = pd.Series(
        effect - (0 if screen.controls else np.median(effect)), screen.candidates, name="effect"
    )
    shares = pd.Series(outcome.shares, name="share").rename_axis("source")
    return Simulation(simulated, truth, shares, simulated.wells["bad"].to_numpy())
