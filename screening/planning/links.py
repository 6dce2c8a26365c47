"""Batches that only a control links to the rest.

There a control that reads weak and a library that is better give the very same readings.
"""

import numpy as np

from screening.models.noise import pooled_offsets
from screening.screen.cultures import first_of_its_runs
from screening.screen.indices import group_median
from screening.screen.screen import Screen

# With fewer, a batch's median candidate says little about its control.
LEAST_CANDIDATES = 8
# The variance of a median, times the count, in squared median deviations.
MEDIAN_VARIANCE = np.pi / 2 * 1.48**2


def unbridged_leads(
    screen: Screen, gain: np.ndarray, control_variance: np.ndarray | float = 0.0
) -> np.ndarray:
    """Shape (batches,). How far an unbridged batch's median candidate lies ahead of the worst batch's.

    It is zero unless the batches differ by more than chance, and no more than that candidate's own gain.

    Args:
        gain: Shape (candidates,). Unpooled gains over the control.
        control_variance: Shape (batches,). Of the control's reading, if `gain` carries its chance error.
    """
    index, lead = screen.index, np.zeros(screen.index.n_batches)
    stand_in, ranked = first_of_its_runs(screen), index.cell_label < len(gain)
    keys = np.unique((index.cell_label * index.n_batches + stand_in[index.cell_batch])[ranked])
    label, home = np.divmod(keys, index.n_batches)
    alone = np.bincount(label)[label] == 1
    members = np.bincount(home, alone, index.n_batches)
    usable = (members >= LEAST_CANDIDATES) & screen.design.linked
    if not screen.controls or usable.sum() < 2:
        return lead
    cells = alone & usable[home]
    own, batch = gain[label[cells]], np.unique(home[cells], return_inverse=True)[1]
    median = group_median(own, batch)
    scatter = np.abs(own - median[batch])
    scatter = np.maximum(group_median(scatter, batch), np.median(scatter))
    of_control = np.broadcast_to(control_variance, index.n_batches)[usable]
    variance = MEDIAN_VARIANCE * scatter**2 / members[usable] + of_control
    if not variance.all():
        return lead
    offset = pooled_offsets(median, 1 / variance, np.arange(len(median)), len(median))
    # Order statistics bound a median even where it may jump between the hits and the rest.
    count, ordered = members[usable], own[np.lexsort((own, batch))]
    middle = np.cumsum(count) - (count + 1) / 2
    low, high = (ordered[np.round(middle + side * np.sqrt(count)).astype(int)] for side in (-1, 1))
    lead[usable] = np.minimum(offset - offset.min(), median).clip(0) * (low > high.min())
    return (lead * (np.bincount(home, ~alone, index.n_batches) == 0))[stand_in]
