"""How a simulated screen turns true effects into readings."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field, NonNegativeFloat

from screening.screen.indices import Indices
from screening.settings.base import SettingsGroup


class Process(SettingsGroup):
    """The sizes of every source of variation, on the analysis scale. The defaults are the tutorial's."""

    candidate_sd: NonNegativeFloat = Field(0.2, description="Spread of the true effects.")
    batch_sd: NonNegativeFloat = Field(0.3, description="Spread of the batches.")
    run_sd: NonNegativeFloat = Field(0.1, description="Spread of the runs within a batch.")
    noise_sd: NonNegativeFloat = Field(0.05, description="Spread of repeated wells.")
    preparation_sd: NonNegativeFloat = Field(0.0, description="Spread of a candidate between batches.")
    hits: float = Field(0.0, ge=0, le=1, description="Share of candidates that are hits.")
    hit_size: float = Field(1.0, description="A typical hit's gain; the gains have a long tail.")
    library_step: float = Field(0.0, description="How much better each batch's library is than the last.")
    edge_effect: float = Field(0.0, description="What the outer ring of wells adds.")
    bad_wells: float = Field(0.0, ge=0, le=1, description="Share of wells that are off, up or down.")
    bad_well_size: float = Field(float(np.log(10)), description="How far off: tenfold on the log scale.")
    noise_slope: float = Field(0.0, description="Change in log noise for each spread of true effect.")


@dataclass(frozen=True, eq=False)
class Outcome:
    """One draw of the process.

    Attributes:
        y: Shape (wells,). The readings on the analysis scale, with the control's true level at zero.
        effect: Shape (labels,). True effects. Every control's is zero.
        shares: Each source's realised share of the variance among the candidates' wells.
        bad: Shape (wells,). Which wells were spoiled.
    """

    y: np.ndarray
    effect: np.ndarray
    shares: dict[str, float]
    bad: np.ndarray


def measure(index: Indices, process: Process, rng: np.random.Generator) -> Outcome:
    """Draw true effects, and then a reading for each well of any layout."""
    count, wells = index.n_candidates, len(index.label)
    own, library = np.zeros((2, index.n_labels))
    own[:count] = rng.normal(0, process.candidate_sd, count)
    hits = rng.permutation(count)[: round(process.hits * count)]
    own[hits] += process.hit_size * rng.lognormal(0, 0.5, len(hits))
    alone = np.bincount(index.cell_label)[:count] == 1
    library[:count] = process.library_step * index.first_batch * alone
    effect = own + library

    standing = np.clip(effect / (effect[:count].std() or 1), -2.5, 2.5)
    noise = rng.normal(0, process.noise_sd, wells) * np.exp(process.noise_slope * standing[index.label])
    bad = rng.random(wells) < process.bad_wells
    parts = {
        "batch": rng.normal(0, process.batch_sd, index.n_batches)[index.batch],
        "run": rng.normal(0, process.run_sd, index.n_runs)[index.run],
        "library": library[index.label],
        "candidate": own[index.label],
        "candidate:batch": rng.normal(0, process.preparation_sd, index.n_cells)[index.cell],
        "position": process.edge_effect * index.edge,
        "noise": noise + bad * rng.choice([-1, 1], wells) * process.bad_well_size,
    }
    variance = {source: float(part[index.label < count].var()) for source, part in parts.items()}
    total = sum(variance.values()) or 1
    shares = {source: part / total for source, part in variance.items()}
    return Outcome(np.sum(list(parts.values()), axis=0), effect, shares, bad)
