"""How many more wells each candidate deserves, by the knowledge gradient. Higher is better throughout."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

_ROUNDS = 4
_DRAWS = 2000
_VALUES_AT_ONCE = 4_000_000


def retest_variance(wells: np.ndarray, noise: np.ndarray, preparation: float, batches: int) -> np.ndarray:
    """The variance of the mean of `wells` wells, dealt evenly over `batches` fresh preparations.

    Example:
        >>> retest_variance(np.array([0, 1, 4]), np.array(2.0), 1.0, batches=2).tolist()
        [inf, 5.0, 1.5]
    """
    each, more = np.divmod(wells, batches)
    unshared = more * (each + 1) ** 2 + (batches - more) * each**2
    some = np.maximum(wells, 1)
    return np.where(wells > 0, noise**2 / some + preparation**2 * unshared / some**2, np.inf)


def movement(sd: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """How far a mean that is known to `sd` will move, as a standard deviation, on a reading of `variance`."""
    return sd**2 / np.sqrt(sd**2 + variance)


def improvement(distance: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The expected gain from being able to change a call that now stands `distance` from the cut.

        moves * (phi(z) - z Phi(-z))        z = |distance| / moves

    It is zero where nothing can move.

    Example:
        >>> improvement(np.array([0.0, 1.0]), np.array([1.0, 0.0])).round(4).tolist()
        [0.3989, 0.0]
    """
    z = np.abs(distance) / np.maximum(moves, 1e-100)
    return moves * np.maximum(np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) - z * ndtr(-z), 0)


def expected_cut(mean: np.ndarray, moves: np.ndarray, places: int) -> float:
    """The value that `places` of the means are expected to pass once they have moved."""
    width = np.ptp(mean) + moves.max() + 1e-12
    moves = np.maximum(moves, 1e-6 * width)
    bounds = mean.min() - 10 * width, mean.max() + 10 * width
    return brentq(lambda cut: ndtr((mean - cut) / moves).sum() - places, *bounds, xtol=1e-9 * width)


def allocate(
    mean: np.ndarray, moves: np.ndarray, least: np.ndarray, wells: int, places: int, floor: float
) -> np.ndarray:
    """Share out `wells` so as to raise most the expected sum of the best `places` means.

    Given the cut between the picks and the rest, each candidate's worth depends on its own wells alone, and
    wells go where they buy most. The cut depends on the wells in turn, so the two are found by iteration.

    Args:
        mean: Shape (candidates,), with more candidates than `places`.
        moves: Shape (candidates, most wells + 1). `movement` for 0, 1, 2, ... wells.
        least: Shape (candidates,). Wells that each must have.
        wells: How many there are. Any beyond what `moves` covers are left over.
        places: How many final picks there will be.
        floor: The cut cannot be lower than this: a pick must also beat the control.
    """
    rows, steps = np.arange(len(mean)), np.arange(moves.shape[1] - 1)
    given = np.ones(len(mean), int)
    for _ in range(_ROUNDS):
        cut = max(expected_cut(mean, moves[rows, given], places), floor)
        worth = _worth_of_each_well(improvement(mean[:, None] - cut, moves))
        worth[steps < least[:, None]] = np.inf
        # Where no well is worth anything, the spare ones go evenly to the leaders.
        order = np.lexsort((-np.repeat(mean, len(steps)), -worth.ravel()))
        useless = worth.ravel()[order] <= 0
        order[useless] = order[useless][np.argsort(order[useless] % len(steps), kind="stable")]
        given = np.bincount(order[:wells] // len(steps), minlength=len(mean))
    return given


def _worth_of_each_well(value: np.ndarray) -> np.ndarray:
    """Slopes of each row's concave envelope: one well may be useless where three would change a call."""
    most = value.shape[1] - 1
    slopes = np.full((len(value), most), np.inf)
    for start in range(most):
        average = (value[:, start + 1 :] - value[:, [start]]) / np.arange(1, most - start + 1)
        best_ahead = np.maximum.accumulate(average[:, ::-1], axis=1)[:, ::-1]
        slopes[:, start:] = np.minimum(slopes[:, start:], best_ahead)
    return slopes


def foresee(
    mean: np.ndarray, sd: np.ndarray, moves: np.ndarray, places: int, floor: float, seed: int
) -> tuple[float, float, float]:
    """Simulate the retest. A place that nothing above `floor` can fill counts as `floor`.

    Returns:
        The rise in the mean of the picks, and how many of the true best `places` lead before and after.
    """
    draws = int(np.clip(_VALUES_AT_ONCE // len(mean), 20, _DRAWS))
    learnt, hidden = np.random.default_rng(seed).standard_normal((2, draws, len(mean)))
    # Mirrored draws cancel the error that candidates far from the cut would add.
    later = mean + moves * np.r_[learnt, -learnt]
    truth = later + np.sqrt(np.maximum(sd**2 - moves**2, 0)) * np.r_[hidden, -hidden]
    best = truth >= np.partition(truth, -places, axis=1)[:, [-places]]
    now, then = np.argsort(-mean)[:places], np.argpartition(-later, places - 1, axis=1)[:, :places]
    rise = np.take_along_axis(later, then, 1).clip(floor).mean() - mean[now].clip(floor).mean()
    found = np.take_along_axis(best, then, 1).sum(axis=1).mean()
    return max(float(rise), 0.0), float(best[:, now].sum(axis=1).mean()), float(found)
