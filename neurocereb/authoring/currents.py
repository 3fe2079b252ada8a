"""Current that is injected into cells, from a signal given at run time or from noise."""

from dataclasses import dataclass, field

from neurocereb.arrays import Array
from neurocereb.authoring.units import Unit, to_positive

NOISE_LIMIT = 6.0
"""Noise is cut off at this many standard deviations, so that the chip always has room for it."""


@dataclass(frozen=True)
class WhiteNoise:
    """dv = sigma * dW: without leak, v spreads by `sigma` in one second."""

    sigma: float

    def resolve(self, name: str, unit: Unit) -> "WhiteNoise":
        return WhiteNoise(to_positive(self.sigma, Unit.NONE, f"{name}.sigma"))


@dataclass(frozen=True)
class OUNoise:
    """An Ornstein-Uhlenbeck current, with standard deviation `sigma` and correlation time `tau`."""

    sigma: float
    tau: float

    def resolve(self, name: str, unit: Unit) -> "OUNoise":
        sigma = to_positive(self.sigma, unit, f"{name}.sigma")
        return OUNoise(sigma, to_positive(self.tau, Unit.SECOND, f"{name}.tau"))


Noise = WhiteNoise | OUNoise


@dataclass(frozen=True, eq=False)
class Current:
    """Adds to the bias of some `cells` of the population `target`, by at most `limit` either way.

    It is in volts per second onto a LIF, and in Lava's units of v per step onto a LoihiLIF.
    """

    name: str
    target: str
    cells: Array = field(repr=False)
    limit: float
    noise: Noise | None = None
    origin: str = field(default="", repr=False)

    @property
    def size(self) -> int:
        return len(self.cells)


def deviation(noise: Noise, dt: float, per_step: bool) -> float:
    """The standard deviation of the current in one step, in the unit of a Current."""
    if isinstance(noise, OUNoise):
        return noise.sigma
    return float(noise.sigma * dt**0.5 / (1 if per_step else dt))
