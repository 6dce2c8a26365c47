"""A prior that is a mixture of normals gives a posterior that is one. Matrices are (components, rows)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from screening.shrinkage import noise
from screening.shrinkage.evidence import Evidence

NEGLIGIBLE = 1e-9


@dataclass(frozen=True, eq=False)
class NormalPosterior:
    """For each row, a point mass at zero and a mixture of normals with the rest of the probability.

    Attributes:
        null: Shape (rows,). The probability of the point mass.
        weights, means, variances: Shape (components, rows).
        log_marginal: Shape (rows,). The log density of the estimate, with the effect integrated out.
    """

    null: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    log_marginal: np.ndarray

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance."""
        mean = (self.weights * self.means).sum(axis=0)
        spread = (self.weights * (self.variances + (self.means - mean) ** 2)).sum(axis=0)
        return mean, spread + self.null * mean**2

    def sides(self, threshold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """P(effect <= threshold) and P(effect >= threshold), each accurate when it is tiny."""
        below, above = self._smooth_sides(threshold)
        return below + self.null * (threshold >= 0), above + self.null * (threshold <= 0)

    def quantile(self, p: float) -> np.ndarray:
        """The smallest effect at which the cumulative probability reaches `p`."""
        result = np.zeros(len(self.null))
        negative = self._smooth_sides(result)[0] if self.null.any() else result
        rows = np.flatnonzero((p < negative) | (p > negative + self.null))
        if rows.size:
            result[rows] = self._smooth_quantile(np.where(p < negative, p, p - self.null)[rows], rows)
        return result

    def blurred(self, sd: np.ndarray) -> NormalPosterior:
        """The distribution of the effect plus independent normal error, which leaves no point mass."""
        zero = np.zeros_like(self.null)
        variances = np.vstack([zero, self.variances]) + np.maximum(sd**2, 1e-300)
        weights, means = np.vstack([self.null, self.weights]), np.vstack([zero, self.means])
        return NormalPosterior(zero, weights, means, variances, self.log_marginal)

    def _smooth_sides(self, threshold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        z = (threshold - self.means) / np.sqrt(self.variances)
        tail, passed = np.copysign(ndtr(-np.abs(z)), z), ~np.signbit(z)
        return (self.weights * (passed - tail)).sum(axis=0), (self.weights * (~passed + tail)).sum(axis=0)

    def _smooth_quantile(self, target: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Newton's method on the probit of the cdf, which is nearly straight, inside a shrinking bracket."""
        weights = self.weights[:, rows] / self.weights[:, rows].sum(axis=0)
        goal = ndtri(np.clip(target / (1 - self.null[rows]), 1e-12, 1 - 1e-12))
        # Most components are negligible for any one row, so the rest go into flat arrays, row by row.
        row, part = np.nonzero(weights.T > NEGLIGIBLE)
        weight, mean = weights[part, row], self.means[part, rows[row]]
        sd = np.sqrt(self.variances[part, rows[row]])
        own, first = mean + goal[row] * sd, np.searchsorted(row, np.arange(len(rows)))
        low, high = np.minimum.reduceat(own, first), np.maximum.reduceat(own, first)
        guess = np.clip(np.bincount(row, weight * own), low, high)
        for attempt in range(200):
            z = (guess[row] - mean) / sd
            probit = ndtri(np.clip(np.bincount(row, weight * ndtr(z), len(rows)), 1e-300, 1 - 1e-16))
            slope = np.bincount(row, weight / sd * np.exp(-0.5 * z * z), len(rows))
            miss = probit - goal
            low, high = np.where(miss < 0, guess, low), np.where(miss > 0, guess, high)
            with np.errstate(all="ignore"):
                newton = guess - miss * np.exp(-0.5 * probit**2) / slope
            inside = (newton >= low) & (newton <= high)
            close = np.abs(miss) < 1e-4
            # Newton's steps can circle between two modes, so a slow search alternates with halving.
            trusted = inside & (close | (attempt < 8) | (attempt % 2 == 0))
            moved = np.where(trusted, newton, np.where(close, guess, (low + high) / 2))
            going = np.bincount(row, minlength=len(rows)) > 0
            keep = (going & ~close & (moved != guess))[row]
            guess = np.where(going, moved, guess)
            if not keep.any():
                break
            row, weight, mean, sd = row[keep], weight[keep], mean[keep], sd[keep]
        return guess


def normal_posterior(
    evidence: Evidence, weights: np.ndarray, means: np.ndarray, scales: np.ndarray
) -> NormalPosterior:
    """Update the prior sum_k weights_k N(means_k, scales_k^2). A scale of zero is a point mass at zero.

    Each component keeps the share scale^2 / (scale^2 + se^2) of the estimate's distance from its mean.
    """
    rows, widest = len(evidence), scales.argmax()
    distance = np.abs(evidence.estimate - means[widest])
    unexplained = distance > 3 * np.hypot(scales[widest], evidence.se)
    log_nodes, noise_variance = noise.as_normals(evidence, unexplained * distance / evidence.se)
    mean, variance = means[:, None, None], scales[:, None, None] ** 2
    total = variance + noise_variance
    joint = (
        np.log(weights)[:, None, None]
        + log_nodes
        - 0.5 * ((evidence.estimate - mean) ** 2 / total + np.log(total))
    )
    peak = joint.max(axis=(0, 1))
    joint = np.exp(joint - peak)
    marginal = joint.sum(axis=(0, 1))
    joint /= marginal
    smooth = scales > 0
    kept = variance[smooth] / total[smooth]
    return NormalPosterior(
        null=joint[~smooth].sum(axis=(0, 1)),
        weights=joint[smooth].reshape(-1, rows),
        means=(mean[smooth] + kept * (evidence.estimate - mean[smooth])).reshape(-1, rows),
        variances=(kept * noise_variance).reshape(-1, rows),
        log_marginal=peak + np.log(marginal) - noise.LOG_ROOT_TWO_PI,
    )


def normal_likelihoods(evidence: Evidence, means: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The density of each estimate under each component alone."""
    result = np.zeros((len(scales), len(evidence)))
    for rows in evidence.blocks():
        exponent = -0.5 * (evidence.estimate[rows] - means[:, None]) ** 2
        for log_weight, variance in zip(*noise.as_normals(evidence[rows]), strict=True):
            precision = 1 / (scales[:, None] ** 2 + variance)
            # The floor spares the processor its slow path for numbers that underflow.
            density = np.exp(np.maximum(exponent * precision + (log_weight - noise.LOG_ROOT_TWO_PI), -300))
            result[:, rows] += density * np.sqrt(precision)
    return result


def normal_marginal_cdf(
    evidence: Evidence, weights: np.ndarray, means: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """The probability of an estimate as low as each one, with the effect drawn from the prior."""
    log_nodes, variance = noise.as_normals(evidence)
    z = (evidence.estimate - means[:, None, None]) / np.sqrt(scales[:, None, None] ** 2 + variance)
    return weights @ (np.exp(log_nodes) * ndtr(z)).sum(axis=1)
