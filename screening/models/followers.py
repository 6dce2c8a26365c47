"""The candidates whose noise follows their level as it is sampled.

For most cells the noise curve is taken at the level that the data suggest. That would be wrong for a cell far
out on the curve with few wells: were it ordinary, its noise would be ordinary too, so it must not be
dismissed as noisy.
"""

from typing import NamedTuple

import numpy as np

from screening.models.noise import NoiseProfile
from screening.models.rounds import before_the_retest
from screening.screen.indices import Indices, group_median

MOST_WELLS = 6
# More batches outvote one misjudged cell. The sampler also needs this below its `HUB_SPAN`.
MOST_BATCHES = 6
LEAST_CHANGE = 0.25  # How far shrinkage must be able to move log noise for the level to be sampled.


class Followers(NamedTuple):
    """What the engines need to let noise follow a sampled level, in units of the readout's spread.

    Attributes:
        label: Shape (labels,). Which labels are followers.
        level: Shape (cells,). The level that the data suggest.
        origin: Shape (cells,). The level of a cell whose own effect and preparation are zero.
        batch: Shape (cells,). g of the cell's batch.
        knots, curve: f.
    """

    label: np.ndarray
    level: np.ndarray
    origin: np.ndarray
    batch: np.ndarray
    knots: np.ndarray
    curve: np.ndarray


def find_followers(noise: NoiseProfile, index: Indices, first_round: np.ndarray, spread: float) -> Followers:
    """The candidates for which shrinkage could change the size of the noise.

    A candidate is shrunk towards its library, and a bridge's preparation towards its other batches.
    """
    follows, origin = np.zeros(index.n_labels, bool), np.zeros(index.n_cells)
    if noise.follows_level:
        library = np.r_[index.library, np.full(index.n_labels - index.n_candidates, -1)][index.cell_label]
        peers = np.unique(library * index.n_batches + index.cell_batch, return_inverse=True)[1]
        origin = group_median(noise.level, peers)[peers]
        # A retest's leaders are not their library, so they keep the origin that they first had.
        earlier = before_the_retest(origin, first_round, index)
        origin = np.where(np.isnan(earlier), origin, earlier)
        changes = _shrinking_matters(noise, index, origin, np.bincount(index.label)[index.cell_label])
        if index.n_labels < index.n_cells:
            own = group_median(noise.level, index.cell_label)[index.cell_label]
            changes |= _shrinking_matters(noise, index, own, np.bincount(index.cell))
        follows[index.cell_label[changes & (library >= 0)]] = True
        follows &= np.bincount(index.cell_label) <= MOST_BATCHES
    parts = (
        noise.level / spread,
        origin / spread,
        noise.evened_batch[index.cell_batch],
        noise.knots / spread,
        noise.curve,
    )
    return Followers(follows, *(np.round(part, 6) for part in parts))


def _shrinking_matters(
    noise: NoiseProfile, index: Indices, towards: np.ndarray, wells: np.ndarray
) -> np.ndarray:
    """Shape (cells,). Whether shrinking a level that rests on so many wells would change its noise."""
    away, relative = noise.level - towards, noise.relative(noise.level, index.cell_batch)
    # A cell that is its own group's median says nothing of the spread.
    apart = np.abs(away)[np.abs(away) > 1e-6 * noise.typical]
    core = (1.48 * np.median(apart)) ** 2 if apart.size else 0.0
    kept = core / (core + (noise.typical * relative) ** 2 / wells)
    shrunk = noise.relative(towards + away * kept, index.cell_batch)
    return (np.abs(np.log(shrunk / relative)) > LEAST_CHANGE) & (wells <= MOST_WELLS)
