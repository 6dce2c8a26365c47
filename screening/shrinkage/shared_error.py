"""The error that contrasts share, corrected by what the candidates themselves say about it.

Shrinking treats rows as independent, but one low control well lifts every contrast in its batch. So first

    estimate = mean + library + shared error + the candidate's own departure

is fitted, with libraries drawn from a normal whose spread is integrated over. A batch whose candidates all
stand high is then explained partly by its links and partly by a better library, as their variances say.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh, solve
from scipy.sparse import csr_array
from scipy.special import softmax

from screening.screen.indices import group_median
from screening.screen.membership import indicators
from screening.shrinkage.adjust import gram, row_variances


@dataclass(frozen=True, eq=False)
class SharedError:
    """All of shape (candidates,).

    Attributes:
        error: The expected shared error in each estimate.
        library: How far the candidate's library stands from the others.
        se: The doubt that remains in both, as it bears on the candidate's effect.
    """

    error: np.ndarray
    library: np.ndarray
    se: np.ndarray


def separate(
    estimate: np.ndarray, own_se: np.ndarray, loadings: csr_array, covariance: np.ndarray, library: np.ndarray
) -> SharedError:
    """Split off the errors with covariance `loadings @ covariance @ loadings.T`, and the libraries' means."""
    members = indicators(library)
    sizes = np.bincount(library)
    departure = estimate - group_median(estimate, library)[library]
    freedom = len(estimate) - len(sizes)
    scatter = departure @ departure / freedom if freedom >= 3 else estimate.var()
    spread = max(scatter - np.mean(own_se**2), 0.1 * np.median(own_se) ** 2)
    weight, centred = 1 / (spread + own_se**2), estimate - np.median(estimate)

    # The shared errors given the libraries. This needs no inverse of `covariance`, which may be singular.
    doubt = solve(np.eye(len(covariance)) + covariance @ gram(loadings, weight), covariance, assume_a="gen")
    doubt = (doubt + doubt.T) / 2
    crossed = (loadings.T @ (members * weight[:, None])).toarray()
    error_alone, error_per_library = doubt @ (loadings.T @ (weight * centred)), doubt @ crossed
    library_weight = np.bincount(library, weight)
    information = np.diag(library_weight) - crossed.T @ error_per_library
    score = np.bincount(library, weight * centred) - crossed.T @ error_alone
    means, means_covariance = _library_means(information, score, np.sqrt(scatter + spread))

    error = error_alone - error_per_library @ means
    doubt += error_per_library @ means_covariance @ error_per_library.T
    apart = np.diag(means_covariance) - 2 * means_covariance.mean(axis=0) + means_covariance.mean()
    # A candidate leans on its library's mean, and so on that mean's own error, as far as it is shrunk.
    leaning = (own_se**2 * weight) ** 2 * np.minimum(1 / library_weight, apart.clip(0))[library]
    return SharedError(
        loadings @ error, (means - means.mean())[library], np.sqrt(row_variances(loadings, doubt) + leaning)
    )


def _library_means(information: np.ndarray, score: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Posterior mean and covariance of a flat overall mean plus N(0, sd^2), with sd ~ half-Cauchy(scale)."""
    precisions, axes = eigh(information)
    precisions, score, ones = precisions.clip(0), axes.T @ score, axes.sum(axis=0)
    sd = scale * np.geomspace(1e-3, 1e3, 121)[:, None]
    # A row for each sd, and a column for each independent direction among the libraries.
    unexplained = 1 / (1 + sd**2 * precisions)
    mean_precision = (unexplained * precisions) @ ones**2
    mean = (unexplained * score) @ ones / mean_precision
    log_likelihood = (np.log(unexplained) + sd**2 * unexplained * score**2).sum(axis=1)
    log_likelihood += mean**2 * mean_precision - np.log(mean_precision)
    chance = softmax(log_likelihood / 2 + np.log(sd / (scale**2 + sd**2))[:, 0])

    given_sd = unexplained * (sd**2 * score + mean[:, None] * ones)
    expected, lean = chance @ given_sd, unexplained * ones
    covariance = (
        np.diag(chance @ (sd**2 * unexplained))
        + (lean.T * (chance / mean_precision)) @ lean
        + ((given_sd - expected).T * chance) @ (given_sd - expected)
    )
    return axes @ expected, axes @ covariance @ axes.T
