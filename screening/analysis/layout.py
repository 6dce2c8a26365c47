"""Who was measured where, and what the batches read before any model is fitted."""

import numpy as np
import pandas as pd

from screening.screen.indices import group_mean
from screening.screen.screen import Screen


def batch_table(screen: Screen) -> pd.DataFrame:
    """A row for each batch.

    It counts the `runs`, the `wells`, the candidates that are its `own` and those `shared` with another
    batch, and the `control_wells`. `median` and `control` are the median readings of its candidates and of
    the first control, on the analysis scale; either is missing where there are none.

    Example:
        >>> from screening import simulate
        >>> batch_table(simulate().screen).loc[0, ["runs", "own", "shared", "control_wells"]].tolist()
        [2, 30, 4, 2]
    """
    index, count = screen.index, len(screen.batches)
    ranked = index.cell_label < index.n_candidates
    bridging = np.isin(index.cell_label, screen.design.bridges)
    is_control = index.label == index.n_candidates

    def median(wells: np.ndarray) -> np.ndarray:
        return pd.Series(screen.y[wells]).groupby(index.batch[wells]).median().reindex(range(count)).values

    return pd.DataFrame(
        {
            "batch": screen.batches,
            "runs": np.bincount(index.run_batch),
            "wells": np.bincount(index.batch),
            "own": np.bincount(index.cell_batch[ranked & ~bridging], minlength=count),
            "shared": np.bincount(index.cell_batch[ranked & bridging], minlength=count),
            "control_wells": np.bincount(index.batch[is_control], minlength=count),
            "median": median(index.label < index.n_candidates),
            "control": median(is_control),
            "linked": screen.design.linked,
        }
    )


def bridge_readings(screen: Screen, most: int) -> pd.DataFrame:
    """Mean readings, labels by batches, of the `most` labels that span the most batches. Controls lead."""
    index, bridges = screen.index, screen.design.bridges
    spans = np.bincount(index.cell_label)[bridges]
    chosen = bridges[np.lexsort((-spans, bridges < index.n_candidates))[:most]]
    row = pd.Index(chosen).get_indexer(index.cell_label)
    means = np.full((len(chosen), index.n_batches), np.nan)
    means[row[row >= 0], index.cell_batch[row >= 0]] = group_mean(screen.y, index.cell)[row >= 0]
    return pd.DataFrame(means, screen.labels[chosen], screen.batches)


def preparation_is_confounded(screen: Screen) -> bool:
    """Whether no repeat across batches tells a candidate from the quirks of its preparation."""
    index = screen.index
    return index.n_cells + len(np.unique(screen.design.component)) == index.n_labels + index.n_batches


def wells_per_candidate(screen: Screen) -> np.ndarray:
    return np.bincount(screen.index.label)[: len(screen.candidates)]
