"""What a fit expects of wells: its own, or new ones of candidates and runs that it knows."""

import numpy as np
import pandas as pd

from screening.errors import ScreenError
from screening.models.priors import SPOILED_SHARE, SPOILED_VARIANCE
from screening.models.result import Fit

OUTLIER_Z = 5.0
_WELLS_AT_ONCE = 20_000


def well_table(fit: Fit) -> pd.DataFrame:
    """`screen.wells` with what the model made of each.

    Adds `fitted` (posterior mean, analysis scale), `residual`, `z` (the residual in units of that well's
    noise scale) and `p_outlier`, the probability that the well is more than five such units off.

    Example:
        >>> from screening import fit, simulate
        >>> wells = well_table(fit(simulate(bad_wells=0.01, seed=3).screen))
        >>> bool((wells["p_outlier"] > 0.5).any())
        True
    """
    wells, parts = fit.screen.wells, []
    for start in range(0, len(wells), _WELLS_AT_ONCE):
        some = wells.iloc[start : start + _WELLS_AT_ONCE]
        expected, scale = _expect(fit, some, np.random.default_rng(0))
        miss = some["y"].to_numpy() - expected
        miss[some["censored"].to_numpy() * miss < 0] = 0
        z = miss / scale
        parts.append([expected.mean(0), miss.mean(0), z.mean(0), (np.abs(z) > OUTLIER_Z).mean(0)])
    fitted, residual, z, p_outlier = np.concatenate(parts, axis=1)
    return wells.assign(fitted=fitted, residual=residual, z=z, p_outlier=p_outlier)


def expected_readings(fit: Fit, wells: pd.DataFrame | None = None, seed: int = 0) -> np.ndarray:
    """Shape (draws, wells): each well's reading without its noise, on the analysis scale.

    Args:
        fit: The fit.
        wells: Rows like those of `screen.wells`, which is the default. A label that is new to its batch
            gets a new preparation.
        seed: Seed for those preparations.
    """
    return _expect(fit, fit.screen.wells if wells is None else wells, np.random.default_rng(seed))[0]


def predict(fit: Fit, wells: pd.DataFrame | None = None, seed: int = 0) -> np.ndarray:
    """Shape (draws, wells): posterior predictive readings, which are `expected_readings` plus noise."""
    rng = np.random.default_rng(seed)
    expected, scale = _expect(fit, fit.screen.wells if wells is None else wells, rng)
    if "noise_df" not in fit.posterior:
        return expected + scale * rng.standard_normal(expected.shape)
    return expected + scale * rng.standard_t(_subdraws(fit, "noise_df")[:, None], expected.shape)


def _subdraws(fit: Fit, name: str, columns: np.ndarray | None = None) -> np.ndarray:
    """A variable at the draws that have preparations, with chains end to end."""
    values = fit.posterior[name].to_numpy()
    values = values[:, :: values.shape[1] // fit.posterior.sizes["subdraw"]]
    values = values if columns is None else values[..., columns]
    return values.reshape(values.shape[0] * values.shape[1], *values.shape[2:])


def _expect(fit: Fit, wells: pd.DataFrame, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draws of each well's expected reading and of its noise scale."""
    screen, index = fit.screen, fit.screen.index
    label, run, cell = screen.locate(wells)
    if (label < 0).any() or (run < 0).any():
        well = wells[(label < 0) | (run < 0)].iloc[0]
        raise ScreenError(
            f"The fit has not seen '{well['candidate']}', or its run, so it cannot predict that well."
        )
    ranked, scale = label < index.n_candidates, _subdraws(fit, "scale")
    batch, expected = index.run_batch[run], np.zeros((len(scale), len(wells)))
    expected[:, ranked] += _subdraws(fit, "effect", label[ranked])
    expected[:, ~ranked] += _subdraws(fit, "control_effect", label[~ranked] - index.n_candidates)
    if "preparation" in fit.posterior:
        spread = scale[:, [screen.design.terms.index("candidate:batch")]]
        new, which = np.unique((label * index.n_batches + batch)[cell < 0], return_inverse=True)
        expected[:, cell >= 0] += _subdraws(fit, "preparation", cell[cell >= 0])
        fresh = rng.standard_normal((len(scale), len(new)))
        spoiled = (rng.random(fresh.shape) < SPOILED_SHARE) & ("noise_df" in fit.posterior)
        fresh[spoiled] = SPOILED_VARIANCE**0.5 * rng.standard_cauchy(spoiled.sum())
        # A Cauchy has no mean, so a failure stays within the range of the readings.
        expected[:, cell < 0] += np.clip(spread * fresh[:, which], -np.ptp(screen.y), np.ptp(screen.y))
    level = expected - fit.batch_medians[batch]
    expected += fit.noise.contrast_at(np.where(cell >= 0, fit.noise.level[cell], level), run)
    if "edge_effect" in fit.posterior:
        row, column = wells["row"].to_numpy(), wells["column"].to_numpy()
        known = (row >= 0) & (row <= index.row.max()) & (column <= index.column.max())
        expected[:, known] += _subdraws(fit, "row_effect", row[known]) + _subdraws(
            fit, "column_effect", column[known]
        )
        expected += _subdraws(fit, "edge_effect")[:, None] * index.on_edge(row, column)
    width = fit.noise.width[batch]
    noise = scale[:, -1:] * fit.noise.relative(level, batch)
    return _subdraws(fit, "baseline", run) + width * expected, width * noise
