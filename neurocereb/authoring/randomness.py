"""Named random streams, and the distributions that weights, delays and cells are drawn from."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.units import Unit, require, to_positive, to_scalar, to_si
from neurocereb.errors import InputError

GOLDEN = (5**0.5 - 1) / 2


def stream(seed: int, name: str) -> np.random.Generator:
    """The generator for one named thing, so that adding another changes nothing in this one."""
    key = int.from_bytes(hashlib.sha256(name.encode()).digest(), "little")
    return np.random.Generator(np.random.PCG64([key, seed]))


class Distribution(ABC):
    """Values drawn for each synapse or cell, in the unit of the parameter that they set."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int, unit: Unit, what: str) -> Array: ...


@dataclass(frozen=True)
class Uniform(Distribution):
    """Evenly between `low` and `high`."""

    low: float
    high: float

    def draw(self, rng: np.random.Generator, count: int, unit: Unit, what: str) -> Array:
        return rng.uniform(*_bounds(self.low, self.high, unit, what), count)


@dataclass(frozen=True)
class Staggered(Distribution):
    """Values that cover the range evenly in any run of them, and do not depend on the seed."""

    low: float
    high: float

    def draw(self, rng: np.random.Generator, count: int, unit: Unit, what: str) -> Array:
        low, high = _bounds(self.low, self.high, unit, what)
        return low + (high - low) * ((0.5 + np.arange(count) * GOLDEN) % 1)


@dataclass(frozen=True)
class Normal(Distribution):
    """A Gaussian, truncated to lie between `low` and `high`."""

    mean: float
    std: float
    low: float = -np.inf
    high: float = np.inf

    def draw(self, rng: np.random.Generator, count: int, unit: Unit, what: str) -> Array:
        mean = to_scalar(self.mean, unit, f"{what}.mean")
        std = to_positive(self.std, unit, f"{what}.std")
        bounds = np.array(_bounds(self.low, self.high, unit, what, allow_inf=True))
        if np.isinf(bounds).all():
            return rng.normal(mean, std, count)
        from scipy.stats import truncnorm

        require(bounds[1] > bounds[0], bounds[1], f"{what}.high", "must be above low")
        return truncnorm.rvs(*(bounds - mean) / std, mean, std, size=count, random_state=rng)


@dataclass(frozen=True)
class LogNormal(Distribution):
    """`median * exp(sigma * z)` for a standard Gaussian z. A negative median inhibits."""

    median: float
    sigma: float

    def draw(self, rng: np.random.Generator, count: int, unit: Unit, what: str) -> Array:
        sigma = to_positive(self.sigma, Unit.NONE, f"{what}.sigma")
        return to_scalar(self.median, unit, f"{what}.median") * rng.lognormal(0, sigma, count)


@dataclass(frozen=True)
class Choice(Distribution):
    """One of `values`, each as likely as the next. `Choice(range(1, 9))` draws integers."""

    values: Any

    def draw(self, rng: np.random.Generator, count: int, unit: Unit, what: str) -> Array:
        values = to_si(self.values, unit, f"{what}.values")
        if values.ndim != 1 or not values.size:
            raise InputError(f"{what}.values must be a list of at least one number.")
        return rng.choice(values, count)


def _bounds(
    low: float, high: float, unit: Unit, what: str, allow_inf: bool = False
) -> tuple[float, float]:
    low = to_scalar(low, unit, f"{what}.low", allow_inf=allow_inf)
    high = to_scalar(high, unit, f"{what}.high", allow_inf=allow_inf)
    require(high >= low, high, f"{what}.high", f"must not be below low ({low:g})")
    return low, high
