"""What the convergence diagnostics must show before a fit is trusted."""

import numpy as np
import pandas as pd

MOST_RHAT = 1.01
# The worst of thousands of effects passes 1.01 by chance alone.
MOST_RHAT_OF_WORST_EFFECT = 1.02
LEAST_ESS = 400
# A share whose draws all lie within one point of each other is settled, however slowly it moves in there.
SETTLED_SHARE = 0.01


def mixed(table: pd.DataFrame) -> pd.Series:
    """Whether each row, with its `kind`, `rhat` and `ess`, meets the limits on the last two."""
    most = np.where(table["kind"] == "share", MOST_RHAT, MOST_RHAT_OF_WORST_EFFECT)
    return (table["rhat"] <= most) & (table["ess"] >= LEAST_ESS)
