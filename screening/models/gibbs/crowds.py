"""Step 3, for libraries: when candidates fall into clusters, any cluster may be the ordinary crowd.

A library's mean can move to another cluster while its candidates' own effects move back, which changes no
expected reading. The libraries' variance goes along, or its prior would hold the mean where it is.
"""

import math
from typing import NamedTuple

import numpy as np

from screening.compiled import kernel
from screening.models.gibbs.hops import DISAGREEMENT
from screening.models.gibbs.layout import CANDIDATE, LIBRARY, NONE, STANDOUT, Wells
from screening.models.gibbs.levels import noise_gain
from screening.models.gibbs.metropolis import log_prior
from screening.models.gibbs.standouts import candidate_prior, log_mixture
from screening.models.gibbs.state import Prior, State

# A larger library is tried less often, as each try visits all its candidates.
TRIED_EVERY_SWEEP = 100


class Crowds(NamedTuple):
    library: np.ndarray  # Its node.
    start: np.ndarray  # (libraries + 1,) into labels
    labels: np.ndarray


def find_crowds(wells: Wells) -> Crowds:
    labels = np.flatnonzero(wells.library != NONE)
    library, count = np.unique(wells.library[labels], return_counts=True)
    return Crowds(
        library, np.r_[0, np.cumsum(count)], labels[np.argsort(wells.library[labels], kind="stable")]
    )


@kernel
def shift_crowds(crowds: Crowds, wells: Wells, prior: Prior, state: State, rng: np.random.Generator) -> None:
    node, effect, variance, labels, start = (
        state.node,
        state.effect,
        state.variance,
        crowds.labels,
        crowds.start,
    )
    follows, squares = wells.follows, 0.0
    for library in crowds.library:
        squares += node[library] ** 2
    for crowd, library in enumerate(crowds.library):
        first, count = start[crowd], start[crowd + 1] - start[crowd]
        # Trade the places of two candidates: the gap between them stays as it is.
        shift = effect[labels[first + int(rng.random() * count)]]
        shift -= effect[labels[first + int(rng.random() * count)]]
        if shift**2 < DISAGREEMENT * variance[CANDIDATE] or rng.random() * count > TRIED_EVERY_SWEEP:
            continue
        old, growth = variance[LIBRARY], 1 + shift * (2 * node[library] + shift) / squares
        log_ratio = -log_prior(variance, prior) - 0.5 * len(crowds.library) * math.log(growth)
        variance[LIBRARY] = old * growth
        log_ratio += log_prior(variance, prior)
        mixture = candidate_prior(
            variance[CANDIDATE], state.tails[1], variance[STANDOUT], state.breadth[library]
        )
        for member in range(first, first + count):
            label = labels[member]
            log_ratio += log_mixture((effect[label] - shift) ** 2, *mixture)
            log_ratio -= log_mixture(effect[label] ** 2, *mixture)
            if follows[label]:
                log_ratio += noise_gain(wells, state, label, -shift)
        if log_ratio > -rng.standard_exponential():
            node[library] += shift
            squares *= growth
            for member in range(first, first + count):
                effect[labels[member]] -= shift
        else:
            variance[LIBRARY] = old
