"""Whether the draws can be trusted: ArviZ's R-hat and effective sample size, on what is reported."""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from screening.compiled import entry_point
from screening.models.gate import SETTLED_SHARE, mixed

SUSPECTS = 2


def diagnose(
    shares: np.ndarray, effects: np.ndarray, sources: tuple[str, ...], labels: pd.Index
) -> pd.DataFrame:
    """Rank-normalised R-hat and bulk ESS of every share, and of the effects that mix worst.

    ArviZ takes milliseconds for each quantity, so one quick pass over all effects picks the suspects.

    Args:
        shares: Shape (chain, draw, source).
        effects: Shape (chain, draw, candidate).

    Returns:
        A row for each quantity: `kind` (share or effect), `quantity`, `rhat`, `ess` and `passed`.
    """
    stickiness = _stickiness(effects)
    suspects = np.unique(np.argsort(-stickiness, axis=1, kind="stable")[:, :SUSPECTS])
    values = np.moveaxis(np.concatenate([shares, effects[..., suspects]], axis=2), 2, 0)
    rhat, ess = array_stats.rhat(values), array_stats.ess(values, method="bulk")
    is_share = np.arange(len(values)) < len(sources)
    table = pd.DataFrame(
        {
            "kind": np.where(is_share, "share", "effect"),
            "quantity": [*sources, *labels[suspects]],
            "rhat": rhat,
            "ess": ess,
        }
    )
    return table.assign(passed=mixed(table) | (is_share & (np.ptp(values, axis=(1, 2)) < SETTLED_SHARE)))


@entry_point
def _stickiness(effects: np.ndarray) -> np.ndarray:
    """Shape (2, candidates): the share of each effect's variance between short, and long, stretches."""
    chains, draws, count = effects.shape
    origin = effects[0, 0].astype(np.float64)
    total, squares, between = np.zeros(count), np.zeros(count), np.zeros((2, count))
    short, long = np.zeros(count), np.zeros(count)
    length = draws // 20
    for chain in range(chains):
        for stretch in range(20):
            for draw in range(stretch * length, (stretch + 1) * length):
                row = effects[chain, draw]
                for i in range(count):
                    short[i] += row[i] - origin[i]
                    squares[i] += (row[i] - origin[i]) ** 2
            for i in range(count):
                between[0, i] += short[i] ** 2 / length
                total[i] += short[i]
                long[i] += short[i]
                short[i] = 0
                if stretch % 10 == 9:
                    between[1, i] += long[i] ** 2 / (10 * length)
                    long[i] = 0
    for i in range(count):
        centre = total[i] ** 2 / (chains * 20 * length)
        for kind in range(2):
            between[kind, i] = (between[kind, i] - centre) / (squares[i] - centre + 1e-300)
    return between
