"""The weights of a mixture whose components are fixed: a convex problem, solved by Newton's method."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

BLOCK = 2048
WARM_START_ROWS = 4000


def solve_weights(likelihoods: np.ndarray, pseudo_counts: np.ndarray) -> tuple[np.ndarray, float]:
    """Maximise sum_j log(sum_k w_k L_kj) + sum_k a_k log w_k over weights w that sum to one.

    Subtracting (rows + sum a) * sum w frees the sum without moving the optimum, so each Newton step is
    a non-negative least-squares problem with one unknown for each component.

    Args:
        likelihoods: L, of shape (components, rows). Every row needs a component that can explain it.
        pseudo_counts: a, of shape (components,).

    Returns:
        The weights, most of them exactly zero, and the objective there.

    Example:
        >>> seen = np.array([[1.0, 1, 1, 0], [0, 0, 0, 1]])
        >>> solve_weights(seen, np.zeros(2))[0].round(6)
        array([0.75, 0.25])
    """
    components, rows = likelihoods.shape
    total = rows + pseudo_counts.sum()
    favoured = pseudo_counts > 0

    def objective(weights: np.ndarray, fitted: np.ndarray) -> float:
        with np.errstate(divide="ignore"):
            penalty = pseudo_counts[favoured] @ np.log(weights[favoured])
            return float(np.log(fitted).sum() + penalty - total * (weights.sum() - 1))

    weights = np.full(components, 1 / components)
    if rows > 2 * WARM_START_ROWS:
        stride = rows // WARM_START_ROWS
        rough = solve_weights(np.ascontiguousarray(likelihoods[:, ::stride]), pseudo_counts / stride)[0]
        weights = 0.999 * rough + 0.001 * weights
    for _ in range(200):
        # An EM step first. It restores at once a component that a few outlying rows need, where Newton
        # steps could only double its weight.
        weights = (weights * (likelihoods @ (1 / (weights @ likelihoods))) + pseudo_counts) / total
        fitted = weights @ likelihoods
        value = objective(weights, fitted)
        gradient, hessian = _derivatives(likelihoods, fitted)
        pull = pseudo_counts / np.where(favoured, weights, 1)
        gradient += pull - total
        hessian += np.diag(pull / np.where(favoured, weights, 1))
        target = _newton_target(weights, gradient, hessian, total)
        gain, reached = gradient @ (target - weights), target @ likelihoods
        # No step may take nearly all the likelihood from a row: the quadratic model is blind to that.
        least = min((reached / fitted).min(), (target[favoured] / weights[favoured]).min(initial=1))
        step = 1.0 if least > 0.1 else 0.9
        while step > 1e-8:
            trial = weights + step * (target - weights)
            if objective(trial, fitted + step * (reached - fitted)) >= value + 0.01 * step * gain - 1e-7:
                weights = trial
                break
            step /= 2
        if gain < 1e-7 or step <= 1e-8:
            break
    weights = weights / weights.sum()
    return weights, objective(weights, weights @ likelihoods)


def _derivatives(likelihoods: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log likelihood's gradient, and minus its Hessian."""
    inverse = 1 / fitted
    hessian = np.zeros((len(likelihoods),) * 2)
    for start in range(0, len(fitted), BLOCK):
        ratios = likelihoods[:, start : start + BLOCK] * inverse[start : start + BLOCK]
        hessian += ratios @ ratios.T
    return likelihoods @ inverse, hessian


def _newton_target(
    weights: np.ndarray, gradient: np.ndarray, hessian: np.ndarray, total: float
) -> np.ndarray:
    """The non-negative weights that maximise the quadratic model."""
    # Neighbouring components are nearly the same, and some explain no row, so the Hessian needs a ridge.
    size = np.sqrt(np.diag(hessian) + 1e-3 * total)
    root = cholesky(hessian / np.outer(size, size) + 1e-11 * np.eye(len(size)), check_finite=False)
    aim = root @ (weights * size) + solve_triangular(root, gradient / size, trans="T", check_finite=False)
    return nnls(root, aim, maxiter=100 * len(size))[0] / size
