"""What an engine hands back, and how much of it is kept."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from screening.models.problem import Problem

CHAINS = 4


class Draws(NamedTuple):
    """Posterior draws on the standardised scale. Each array's shape starts (chain, draw).

    A well's expected reading is run + effect + preparation + row + column + edge + `Problem.contrast`.

    Attributes:
        effect: (candidates,). Relative to the first control, or else to the median candidate.
        control: (controls,). Likewise.
        run: (runs,). The reading that this reference would give in each run.
        position: (rows + columns + 1,). The rows, the columns, then the edge; empty without that term.
        preparation: (cells,). The candidate:batch term, for every `Schedule.stride`-th draw only.
        variance: (sources,). The variance parameter of each term, then sigma squared.
        shares: (sources,). Each source's realised share of the variance among the candidates' wells.
        tails: (3,). The noise's degrees of freedom, the share of standouts, and their extra variance.
        coupling: (). The power of its noise by which a bridge's preparations vary.
    """

    effect: np.ndarray
    control: np.ndarray
    run: np.ndarray
    position: np.ndarray
    preparation: np.ndarray
    variance: np.ndarray
    shares: np.ndarray
    tails: np.ndarray
    coupling: np.ndarray


@dataclass(frozen=True)
class Schedule:
    """Draws a chain: each `thin`-th sweep is kept, `kept` in all, which bounds memory at any size."""

    kept: int
    thin: int
    stride: int

    @classmethod
    def of(cls, problem: Problem) -> Self:
        size = problem.index.n_labels
        if size <= 500:
            return cls(kept=2000, thin=1, stride=8)
        if size <= 25_000:
            return cls(kept=1000, thin=1, stride=10)
        if size <= 200_000:
            return cls(kept=500, thin=2, stride=10)
        return cls(kept=200, thin=5, stride=20)


class Engine(Protocol):
    rounds: int
    divergences: int

    def sample(self) -> Draws:
        """Return draws. Each further call gives draws that rest on twice as much sampling."""
