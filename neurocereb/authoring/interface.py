"""Encoders and decoders: how a circuit's spikes meet the floats of a body.

Each resolves to plain arrays, which are saved with the circuit. `neurocereb.loops` runs them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from neurocereb.arrays import Array, frozen, spread
from neurocereb.authoring.groups import Input, Population, Slice
from neurocereb.authoring.units import Unit, per_cell, require, to_count, to_scalar, to_si
from neurocereb.errors import InputError

RATE, TUNED, LATENCY = range(3)

Resolve = Callable[[Any], Slice]


@dataclass(frozen=True, eq=False)
class Encoding:
    """For each of some `fibres` of an input: its value's channel and range, and its tuning."""

    kind: int
    input: str
    fibres: Array
    channels: Array
    low: Array
    high: Array
    preferred: Array
    width: float
    max_rate: float


@dataclass(frozen=True, eq=False)
class Reading:
    """Each spike of one of the `cells` adds its weight to its pool."""

    population: str
    cells: Array
    pools: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class Decoding:
    """Pools that are smoothed with `tau`, and then given as they are or as the winner's number."""

    readings: Sequence[Reading]
    pools: int
    tau: float
    offset: Array
    winner: bool = False

    @property
    def size(self) -> int:
        return 1 if self.winner else self.pools


@dataclass(frozen=True, eq=False)
class Interface:
    """One exchange with the body lasts `period` steps. Outputs stay between `low` and `high`."""

    period: int
    encodings: Sequence[Encoding]
    decodings: Sequence[Decoding]
    low: Array
    high: Array

    @property
    def n_senses(self) -> int:
        return max((int(each.channels.max()) + 1 for each in self.encodings), default=0)

    @property
    def groups(self) -> set[str]:
        read = {reading.population for each in self.decodings for reading in each.readings}
        return read | {each.input for each in self.encodings}


@dataclass(frozen=True, eq=False)
class Encoder:
    """Takes one value for each entry of `low` and `high`, and shares the fibres among them.

    A value outside its range counts as the nearer end, and a range may run downwards. `channels`
    says which entries of the observation these are; by default they follow those before.
    """

    input: Any
    low: Any
    high: Any
    channels: Any = field(default=None, kw_only=True)

    def _encoding(self, kind: int, end: Slice, first: int, width: float, rate: float) -> Encoding:
        what = f"The encoder of {end.group.name}"
        if not isinstance(end.group, Input) or end.group.graded:
            raise InputError(f"{what} must drive an input of binary spikes.")
        low, high = (to_si(each, Unit.NONE, f"{what}: range") for each in (self.low, self.high))
        count = max(low.size, high.size, np.size(self.channels), 1)
        low, high = (spread(per_cell(each, count, f"{what}: range"), count) for each in (low, high))
        require(high != low, high, f"{what}: high", "must differ from low")
        given = range(first, first + count) if self.channels is None else np.ravel(self.channels)
        channels = np.array([to_count(each, f"{what}: a channel") for each in given])
        if len(channels) != count:
            raise InputError(f"{what} has {count} ranges, but {len(channels)} channels.")
        value = _pools(end, count, what)
        share = end.size // count
        preferred = np.tile(np.linspace(0, 1, share), count)
        arrays = map(frozen, (end.indices, channels[value], low[value], high[value], preferred))
        fibres, channels, low, high, preferred = arrays
        width /= max(share - 1, 1)
        return Encoding(kind, end.group.name, fibres, channels, low, high, preferred, width, rate)

    def resolve(self, end: Slice, first_channel: int, dt: float) -> Encoding:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class RateEncoder(Encoder):
    """Fibres fire regularly, from 0 Hz at `low` to `max_rate` at `high`."""

    max_rate: float = 200.0

    def resolve(self, end: Slice, first_channel: int, dt: float) -> Encoding:
        return self._encoding(RATE, end, first_channel, 1, _rate(self.max_rate, dt))


@dataclass(frozen=True, eq=False)
class PopulationEncoder(Encoder):
    """Fibres have Gaussian tuning, evenly spaced over the range and `width` spacings wide."""

    max_rate: float = 200.0
    width: float = 1.0

    def resolve(self, end: Slice, first_channel: int, dt: float) -> Encoding:
        width = to_scalar(self.width, Unit.NONE, "PopulationEncoder.width")
        require(width > 0, width, "PopulationEncoder.width", "must be above zero")
        return self._encoding(TUNED, end, first_channel, width, _rate(self.max_rate, dt))


@dataclass(frozen=True, eq=False)
class LatencyEncoder(Encoder):
    """Fibres fire once in each period: in its first step at `high`, and in its last at `low`."""

    def resolve(self, end: Slice, first_channel: int, dt: float) -> Encoding:
        return self._encoding(LATENCY, end, first_channel, 1, 0)


@dataclass(frozen=True, eq=False)
class RateDecoder:
    """`scale * rate + offset` for each of `pools` equal parts of a population.

    The rate is the mean in hertz over a period, smoothed with the time constant `tau`.
    """

    population: Any
    scale: Any = 1.0
    offset: Any = 0.0
    pools: int = 1
    tau: float = 0.0

    def resolve(self, resolve: Resolve, period: float) -> Decoding:
        return _decoding(self, [(resolve(self.population), 1)], period)


@dataclass(frozen=True, eq=False)
class DifferenceDecoder:
    """As RateDecoder, for the rate of `positive` less that of `negative`."""

    positive: Any
    negative: Any
    scale: Any = 1.0
    offset: Any = 0.0
    pools: int = 1
    tau: float = 0.0

    def resolve(self, resolve: Resolve, period: float) -> Decoding:
        return _decoding(self, [(resolve(self.positive), 1), (resolve(self.negative), -1)], period)


@dataclass(frozen=True, eq=False)
class WinnerDecoder:
    """The number of the pool with the highest rate. In a tie the last winner stays, at first 0."""

    population: Any
    pools: int
    tau: float = 0.0

    def resolve(self, resolve: Resolve, period: float) -> Decoding:
        rates = RateDecoder(self.population, pools=self.pools, tau=self.tau).resolve(
            resolve, period
        )
        return Decoding(rates.readings, rates.pools, rates.tau, frozen(0.0), winner=True)


Decoder = RateDecoder | DifferenceDecoder | WinnerDecoder


def make_interface(
    encoders: Sequence[Encoder],
    decoders: Sequence[Decoder],
    period: int,
    limits: Any,
    resolve: Resolve,
    dt: float,
) -> Interface:
    for kind, given in ((Encoder, encoders), (Decoder, decoders)):
        if not isinstance(given, Sequence) or not all(isinstance(each, kind) for each in given):
            raise InputError("An interface takes a list of encoders and a list of decoders.")
    encodings: list[Encoding] = []
    driven: set[tuple[str, int]] = set()
    for encoder in encoders:
        first = max((int(each.channels.max()) + 1 for each in encodings), default=0)
        encodings.append(encoding := encoder.resolve(resolve(encoder.input), first, dt))
        fibres = {(encoding.input, fibre) for fibre in encoding.fibres.tolist()}
        if fibres & driven:
            raise InputError(f"Two encoders drive the same fibre of {encoding.input}.")
        driven |= fibres
    decodings = [decoder.resolve(resolve, period * dt) for decoder in decoders]
    count = sum(each.size for each in decodings)
    if not isinstance(limits, Sequence) or len(limits) != 2:
        raise InputError("limits must be a pair: the lowest outputs, and the highest.")
    low, high = (
        spread(per_cell(to_si(each, Unit.NONE, "limits", allow_inf=True), count, "limits"), count)
        for each in limits
    )
    require(high >= low, high, "The upper limit", "must not be below the lower")
    return Interface(period, encodings, decodings, frozen(low.copy()), frozen(high.copy()))


def _decoding(
    decoder: RateDecoder | DifferenceDecoder, ends: list[tuple[Slice, int]], period: float
) -> Decoding:
    what = f"The decoder of {ends[0][0].group.name}"
    count = to_count(decoder.pools, f"{what}: pools", least=1)
    scale, offset = (
        per_cell(to_si(getattr(decoder, key), Unit.NONE, f"{what}: {key}"), count, f"{what}: {key}")
        for key in ("scale", "offset")
    )
    tau = to_scalar(decoder.tau, Unit.SECOND, f"{what}: tau")
    require(tau >= 0, tau, f"{what}: tau", "must not be negative")
    readings = []
    for end, sign in ends:
        if not isinstance(end.group, Population):
            raise InputError(f"{what} must read a population, not an input.")
        pools = _pools(end, count, what)
        weights = sign * spread(scale, count)[pools] * count / end.size / period
        readings.append(Reading(end.group.name, end.indices, frozen(pools), frozen(weights)))
    return Decoding(readings, count, tau, frozen(offset))


def _pools(end: Slice, count: int, what: str) -> Array:
    if end.size % count:
        raise InputError(f"{what} cannot share {end.size} cells equally among {count} values.")
    return np.arange(end.size) // (end.size // count)


def _rate(value: float, dt: float) -> float:
    rate = to_scalar(value, Unit.HERTZ, "max_rate")
    require(0 < rate * dt <= 1 + 1e-9, rate, "max_rate", f"Hz must be above 0, up to {1 / dt:g}")
    return rate
