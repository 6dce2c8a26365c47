"""Priors as values: fit one, look at it, and pass it back to `shrink`."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from screening.display import Tabular
from screening.errors import ScreenError
from screening.shrinkage.evidence import Evidence, column
from screening.shrinkage.frozen import read_only
from screening.shrinkage.normal_posterior import NormalPosterior, normal_marginal_cdf, normal_posterior
from screening.shrinkage.uniform_posterior import uniform_marginal_cdf, uniform_posterior

# The trapezoid rule with this step in log scale gives a Cauchy density to about seven digits.
CAUCHY_STEP = 0.3


@dataclass(frozen=True, eq=False, repr=False)
class Prior(Tabular, ABC):
    """A distribution of effects: effect = centre + se ** se_power * u. Subclasses give the law of u."""

    _: KW_ONLY
    centre: float = 0.0
    se_power: float = 0.0

    def __post_init__(self) -> None:
        if not (np.isfinite(self.centre) and 0 <= self.se_power <= 1):
            raise ScreenError("A prior needs a finite centre, and an se_power from 0 to 1.")

    def density(self, effect: ArrayLike, se: float = 1.0) -> np.ndarray:
        """The density at each effect, leaving out the point mass. `se` matters only with `se_power`."""
        stretch = se**self.se_power
        return self._density((np.asarray(effect, float) - self.centre) / stretch) / stretch

    def cdf(self, effect: ArrayLike, se: float = 1.0) -> np.ndarray:
        """The probability of an effect at or below each one, the point mass included."""
        u = (np.asarray(effect, float) - self.centre) / se**self.se_power
        return self._smooth_cdf(u) + (self.null_weight or 0) * (u >= 0)

    @property
    def null_weight(self) -> float | None:
        """The weight of the point mass at the centre, or None for a prior that has no such component."""
        return None

    @property
    @abstractmethod
    def reach(self) -> float:
        """The width of the widest component."""

    @abstractmethod
    def posterior(self, evidence: Evidence) -> NormalPosterior:
        """The posterior of u, from evidence on u."""

    @abstractmethod
    def marginal_cdf(self, evidence: Evidence) -> np.ndarray:
        """The probability of an estimate of u as low as each one."""

    @abstractmethod
    def _density(self, u: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _smooth_cdf(self, u: np.ndarray) -> np.ndarray: ...

    def summary(self) -> str:
        null = "" if self.null_weight is None else f", with {self.null_weight:.1%} of effects exactly there"
        power = f" Its widths are multiplied by se^{self.se_power:g}." if self.se_power else ""
        return f"{type(self).__name__} prior centred on {self.centre:.3g}{null}.{power}"

    def _keep(self, weights: Any, **others: Any) -> None:
        """Store read-only copies of a mixture's arrays, with the weights scaled to sum to one."""
        weights = column(weights, "weights")
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.sum() > 0):
            raise ScreenError("A prior's weights must be zero or more, and not all zero.")
        for name, values in {"weights": weights / weights.sum(), **others}.items():
            array = column(values, name, len(weights))
            if not np.isfinite(array).all():
                raise ScreenError(f"A prior's {name} must be finite.")
            object.__setattr__(self, name, read_only(array))


@dataclass(frozen=True, eq=False, repr=False)
class NormalMixture(Prior):
    """u ~ sum_k weights_k N(shifts_k, scales_k^2). A scale of zero is a point mass at the centre.

    Example:
        >>> NormalMixture([0.6, 0.4], [0, 1]).cdf([-1e-9, 0]).round(3)
        array([0.2, 0.8])
    """

    weights: Any
    scales: Any
    shifts: Any = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(self.weights, scales=self.scales, shifts=self.shifts)
        if (self.scales < 0).any() or self.shifts[self.scales == 0].any():
            raise ScreenError("A prior's scales cannot be negative, and its point mass cannot be shifted.")

    @property
    def null_weight(self) -> float | None:
        return float(self.weights[self.scales == 0].sum()) if (self.scales == 0).any() else None

    @property
    def reach(self) -> float:
        return float((self.scales + np.abs(self.shifts)).max())

    def posterior(self, evidence: Evidence) -> NormalPosterior:
        return normal_posterior(evidence, *self._parts(self.weights > 0))

    def marginal_cdf(self, evidence: Evidence) -> np.ndarray:
        return normal_marginal_cdf(evidence, *self._parts(self.weights > 0))

    def table(self) -> pd.DataFrame:
        """The components that have any weight."""
        weights, shifts, scales = self._parts(self.weights > 0)
        return pd.DataFrame({"weight": weights, "mean": self.centre + shifts, "sd": scales})

    def _parts(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.weights[chosen], self.shifts[chosen], self.scales[chosen]

    def _density(self, u: np.ndarray) -> np.ndarray:
        weights, shifts, scales = self._parts(self.scales > 0)
        return (
            np.exp(-0.5 * ((u[..., None] - shifts) / scales) ** 2) @ (weights / scales) / np.sqrt(2 * np.pi)
        )

    def _smooth_cdf(self, u: np.ndarray) -> np.ndarray:
        weights, shifts, scales = self._parts(self.scales > 0)
        return ndtr((u[..., None] - shifts) / scales) @ weights


class Normal(NormalMixture):
    """u ~ N(0, sd^2): the mixture with one component."""

    def __init__(self, sd: float, *, centre: float = 0.0, se_power: float = 0.0) -> None:
        super().__init__([1.0], [sd], centre=centre, se_power=se_power)

    @property
    def sd(self) -> float:
        return float(self.scales[0])


@dataclass(frozen=True, eq=False, repr=False)
class UniformMixture(Prior):
    """u ~ sum_k weights_k U(lower_k, upper_k), where lower <= 0 <= upper. U(0, 0) is a point mass."""

    weights: Any
    lower: Any
    upper: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(self.weights, lower=self.lower, upper=self.upper)
        if (self.lower > 0).any() or (self.upper < 0).any():
            raise ScreenError("A uniform's ends are measured from the centre: give lower <= 0 <= upper.")

    @property
    def null_weight(self) -> float | None:
        point = self.lower == self.upper
        return float(self.weights[point].sum()) if point.any() else None

    @property
    def reach(self) -> float:
        return float((self.upper - self.lower).max())

    def posterior(self, evidence: Evidence) -> NormalPosterior:
        used = self.weights > 0
        edges = np.unique(np.r_[self.lower[used], 0.0, self.upper[used]])
        if len(edges) == 1:
            return Normal(0).posterior(evidence)
        heights = self._density((edges[:-1] + edges[1:]) / 2)
        return uniform_posterior(evidence, self.null_weight or 0, edges, heights)

    def marginal_cdf(self, evidence: Evidence) -> np.ndarray:
        return uniform_marginal_cdf(evidence, *self._parts(self.weights > 0))

    def table(self) -> pd.DataFrame:
        """The components that have any weight."""
        weights, lower, upper = self._parts(self.weights > 0)
        return pd.DataFrame({"weight": weights, "lower": self.centre + lower, "upper": self.centre + upper})

    def _parts(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.weights[chosen], self.lower[chosen], self.upper[chosen]

    def _density(self, u: np.ndarray) -> np.ndarray:
        weights, lower, upper = self._parts(self.lower < self.upper)
        return ((lower <= u[..., None]) & (u[..., None] < upper)) @ (weights / (upper - lower))

    def _smooth_cdf(self, u: np.ndarray) -> np.ndarray:
        weights, lower, upper = self._parts(self.lower < self.upper)
        return np.clip((u[..., None] - lower) / (upper - lower), 0, 1) @ weights


@dataclass(frozen=True, eq=False, repr=False)
class Cauchy(Prior):
    """u ~ Cauchy(0, scale). Its tails are so heavy that a large, clear effect is hardly shrunk."""

    scale: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.scale < np.inf:
            raise ScreenError("A Cauchy prior needs a finite scale above zero.")

    @property
    def reach(self) -> float:
        return self.scale

    def posterior(self, evidence: Evidence) -> NormalPosterior:
        return self._as_normals(evidence).posterior(evidence)

    def marginal_cdf(self, evidence: Evidence) -> np.ndarray:
        return self._as_normals(evidence).marginal_cdf(evidence)

    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"centre": [self.centre], "scale": [self.scale]})

    def _as_normals(self, evidence: Evidence) -> NormalMixture:
        scales = cauchy_lattice(self.scale, evidence)
        return NormalMixture(cauchy_weights(self.scale, scales), scales)

    def _density(self, u: np.ndarray) -> np.ndarray:
        return self.scale / np.pi / (self.scale**2 + u**2)

    def _smooth_cdf(self, u: np.ndarray) -> np.ndarray:
        return np.arctan2(self.scale, -u) / np.pi


def cauchy_lattice(least_scale: float, evidence: Evidence) -> np.ndarray:
    """Normal scales that can make up any Cauchy from `least_scale` up, as far out as the evidence sees."""
    farthest = max(least_scale, np.abs(evidence.estimate).max(), evidence.se.max())
    return least_scale * np.exp(np.arange(-2, np.log(farthest / least_scale) + 8, CAUCHY_STEP))


def cauchy_weights(scale: float, lattice: np.ndarray) -> np.ndarray:
    """A Cauchy is N(0, (scale / |z|)^2) with z standard normal. The last weight takes all wider scales."""
    z = scale / lattice
    weights = CAUCHY_STEP * np.sqrt(2 / np.pi) * z * np.exp(-0.5 * z * z)
    weights[-1] /= -np.expm1(-CAUCHY_STEP)
    return weights
