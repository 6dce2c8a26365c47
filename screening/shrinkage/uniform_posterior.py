"""A mixture of uniforms is a staircase, so its posterior is the likelihood cut into weighted steps."""

from dataclasses import dataclass

import numpy as np

from screening.shrinkage import noise
from screening.shrinkage.evidence import Evidence
from screening.shrinkage.normal_posterior import NormalPosterior

# Where the log likelihood changes less than this over a step, differences of the cdf lose their digits.
NEARLY_FLAT = 0.05
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(3)


@dataclass(frozen=True, eq=False)
class UniformPosterior(NormalPosterior):
    """The components are the steps between `edges`, one of which is zero.

    `means` and `variances` are each step's exact moments. Only `blurred` takes the steps for normals.
    """

    edges: np.ndarray
    evidence: Evidence
    log_scale: np.ndarray

    def _smooth_sides(self, threshold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        below = (self.weights * (self.edges[1:, None] <= threshold)).sum(axis=0)
        above = (self.weights * (self.edges[:-1, None] >= threshold)).sum(axis=0)
        step = np.clip(np.searchsorted(self.edges, threshold) - 1, 0, len(self.edges) - 2)
        cut = np.flatnonzero((self.edges[step] < threshold) & (threshold < self.edges[step + 1]))
        if cut.size:
            parts = np.stack([self.edges[step], threshold, self.edges[step + 1]])[:, cut]
            mass = _steps(parts, self.evidence[cut], self.log_scale[cut])[0]
            shares = self.weights[step[cut], cut] * mass / np.maximum(mass.sum(axis=0), 1e-300)
            below[cut] += shares[0]
            above[cut] += shares[1]
        return below, above

    def _smooth_quantile(self, target: np.ndarray, rows: np.ndarray) -> np.ndarray:
        evidence, df = self.evidence[rows], noise.freedom(self.evidence[rows])
        reached = self.weights[:, rows].cumsum(axis=0)
        step = np.minimum((reached < target).sum(axis=0), len(reached) - 1)
        share = np.clip(1 - (reached[step, np.arange(len(rows))] - target) / self.weights[step, rows], 0, 1)
        start, end = self.edges[step], self.edges[step + 1]
        # Mirror each step into the left tail, where the cdf keeps its digits.
        sign = np.where(start + end > 2 * evidence.estimate, -1, 1)
        near_edge, share = np.where(sign > 0, end, start), np.where(sign > 0, share, 1 - share)
        near, width = sign * (near_edge - evidence.estimate) / evidence.se, (end - start) / evidence.se
        top = noise.cdf(near, df)
        z = noise.quantile(share * top + (1 - share) * noise.cdf(near - width, df), df)
        # In a sliver, or past the cdf's range, the likelihood is an exponential.
        slope = np.maximum(noise.steepness(np.abs(near), df), 1e-100)
        with np.errstate(divide="ignore"):
            tilted = near_edge + sign * evidence.se * np.log1p((1 - share) * np.expm1(-slope * width)) / slope
        exponential = (top < 1e-280) | (width * noise.steepness(1 + np.abs(near), df) < 1e-5)
        return np.clip(np.where(exponential, tilted, evidence.estimate + sign * evidence.se * z), start, end)


def uniform_posterior(
    evidence: Evidence, null_weight: float, edges: np.ndarray, heights: np.ndarray
) -> UniformPosterior:
    """Update a prior with a point mass at zero and the density `heights` between `edges`."""
    df = noise.freedom(evidence)
    outside = np.abs(evidence.estimate - np.clip(evidence.estimate, edges[0], edges[-1])) / evidence.se
    # An estimate far outside the prior has a likelihood that underflows, unless it is scaled up.
    log_scale = np.where(outside > 20, noise.log_density(outside, df), 0.0)
    mass, means, variances = _steps(edges[:, None], evidence, log_scale)
    joint = heights[:, None] * mass
    null = null_weight * np.exp(noise.log_density(evidence.estimate / evidence.se, df) - log_scale)
    null /= evidence.se
    marginal = joint.sum(axis=0) + null
    log_marginal = np.log(marginal) + log_scale
    return UniformPosterior(
        null / marginal, joint / marginal, means, variances, log_marginal, edges, evidence, log_scale
    )


def _steps(
    edges: np.ndarray, evidence: Evidence, log_scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The likelihood's area between neighbouring edges, over exp(log_scale), and its mean and variance."""
    df, estimate, se = noise.freedom(evidence), evidence.estimate, evidence.se
    z = (edges - estimate) / se
    distance = np.abs(z)
    tail = np.copysign(noise.scaled_tail(distance, df, log_scale), z)
    mass = np.maximum(np.diff(np.signbit(z) * -1.0, axis=0) - np.diff(tail, axis=0), 0)
    lifted = noise.lever(z, df) * np.exp(noise.log_density(z, df) - log_scale)
    divisor = np.maximum(mass, 1e-290)
    first = np.clip(-np.diff(lifted, axis=0) / divisor, z[:-1], z[1:])
    second = -np.diff(z * lifted, axis=0) / divisor
    second = 1 + second if df is None else (df + (df - 1) * second) / (df - 2)
    half = np.diff(edges, axis=0) / 2
    means = np.clip(estimate + se * first, edges[:-1], edges[1:])
    variances = se**2 * np.clip(second - first**2, 0, (half / se) ** 2)

    steepest = noise.steepness(1 + np.minimum(distance[:-1], distance[1:]), df)
    flat = 2 * half * np.maximum(steepest, 1 / (1 + distance[1:])) < NEARLY_FLAT * se
    step, row = np.nonzero(flat)
    if row.size:
        radius = np.broadcast_to(half, flat.shape)[step, row]
        middle = np.broadcast_to(edges[:-1] + half, flat.shape)[step, row]
        offsets = _NODES[:, None] * radius
        height = noise.log_density(
            (middle + offsets - estimate[row]) / se[row], df if df is None else df[row]
        )
        area = _NODE_WEIGHTS[:, None] * np.exp(height - height[1])
        total = area.sum(axis=0)
        shift = (area * offsets).sum(axis=0) / total
        mass[flat] = total * radius / se[row] * np.exp(height[1] - log_scale[row])
        means[flat] = middle + shift
        variances[flat] = (area * (offsets - shift) ** 2).sum(axis=0) / total
    return mass, means, variances


def uniform_likelihoods(evidence: Evidence, widths: np.ndarray, halves: bool) -> np.ndarray:
    """The density of each estimate under each U(-w, w); or with `halves`, each U(-w, 0) and then U(0, w).

    A first width of zero is the point mass, and gets one row of the result.
    """
    nulls = int(widths[0] == 0)
    width = widths[nulls:, None]
    result = np.empty((nulls + len(width) * (1 + halves), len(evidence)))
    for rows in evidence.blocks():
        block, df = evidence[rows], noise.freedom(evidence[rows])
        z, reach = -np.abs(block.estimate) / block.se, width / block.se
        point = np.exp(noise.log_density(z, df)) / block.se
        near, far = noise.cdf(z + reach, df), noise.cdf(z - reach, df)
        if halves:
            middle = noise.cdf(z, df)
            toward, away, positive = (near - middle) / width, (middle - far) / width, block.estimate > 0
            sides = [np.where(positive, away, toward), np.where(positive, toward, away)]
        else:
            sides = [(near - far) / (2 * width)]
        result[:nulls, rows] = point
        result[nulls:, rows] = np.vstack([np.where(reach < 1e-7, point, side) for side in sides])
    return np.maximum(result, 1e-150 / widths[-1], out=result)


def uniform_marginal_cdf(
    evidence: Evidence, weights: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> np.ndarray:
    """The probability of an estimate as low as each one, with the effect drawn from the prior."""
    df = noise.freedom(evidence)
    z = (evidence.estimate - np.stack([lower, upper])[..., None]) / evidence.se
    integral = z * noise.cdf(z, df) + noise.lever(z, df) * np.exp(noise.log_density(z, df))
    width = (upper - lower)[:, None] / evidence.se
    average = (integral[0] - integral[1]) / np.maximum(width, 1e-3)
    return weights @ np.where(width < 1e-3, noise.cdf(z.mean(axis=0), df), average)
