"""Choosing a population's scale: the integer that its threshold becomes.

A large scale rounds finely and overflows early. The safest scale that is fine enough is taken.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neurocereb.arrays import Array
from neurocereb.chips.formats import (
    ACCUMULATOR_RANGE,
    BIAS_MAX,
    DECAY_UNIT,
    MANTISSA_MAX,
    STATE_LIMIT,
    STATE_PER_WEIGHT,
)
from neurocereb.compiler.rounding import Jumps, mantissa_step, round_bias, weight_exponent

MARGIN = 0.98
"""Leaves room for values that are rounded up."""
NO_LEAK_HORIZON = 1024
"""Steps of inhibition that a cell without leak has room for."""
SAMPLE_SIZE = 64
TRUNCATION_DOUBT = 0.25
"""The share of the correction for truncation that is counted as error: it depends on the rates."""
UNUSED_BITS_COST = 0.02
SPLIT_COST = 1e-8
"""Among scales that round equally well, those that split fewer projections win."""


@dataclass(frozen=True)
class Load:
    """Activity to leave room for, and the rounding error that is worth accepting for it."""

    volley_share: float
    sustained_rate: float
    acceptable_error: float


LOADS = (
    Load(volley_share=1, sustained_rate=np.inf, acceptable_error=0.0025),
    Load(volley_share=1, sustained_rate=125, acceptable_error=0.01),
    Load(volley_share=1 / 4, sustained_rate=60, acceptable_error=0.03),
    Load(volley_share=1 / 16, sustained_rate=30, acceptable_error=0.1),
    Load(volley_share=1 / 64, sustained_rate=1, acceptable_error=np.inf),
)


@dataclass(frozen=True)
class Growth:
    """A plastic projection: what its largest weight adds to u, and how many spikes share a sum."""

    top: float
    coincident: float

    def error(self, scales: Array) -> Array:
        """Bits left unused, and half an integer floored off a sum of middling weights."""
        step = 2 ** weight_exponent(self.top * scales)
        unused = 1 - self.top * scales / (MANTISSA_MAX * step)
        floored = np.where(step < 1, 1 / (self.top * scales * self.coincident), 0)
        return UNUSED_BITS_COST * unused + floored


@dataclass(frozen=True)
class Demand:
    """What a population has to represent, in thresholds and steps. Arrays are per cell.

    `current_decays` are those of excitation and inhibition. `drain` is the most that firing can
    take off v in a step.
    """

    jumps: Sequence[Jumps]
    learning: Sequence[Growth]
    excitation: Array
    inhibition: Array
    drive: Array
    injected: Array
    start: Array
    current_decays: tuple[Array, Array]
    drain: float
    voltage_decay: Array
    dt: float


def choose_scale(demand: Demand) -> int:
    for load in LOADS:
        candidates = _candidates(_largest_scale(demand, load), demand.learning)
        errors = np.round(_rounding_error(demand, candidates), 9)
        best = np.argmin(errors)
        if errors[best] <= load.acceptable_error:
            break
    return int(candidates[best])


def _largest_scale(demand: Demand, load: Load) -> int:
    """The largest scale at which nothing overflows under `load`."""
    strongest = max((np.abs(jumps.sizes).max(initial=0) for jumps in demand.jumps), default=0)
    strongest = max([strongest, *(growth.top for growth in demand.learning)])
    push = np.abs(demand.drive) + demand.injected

    def active(total: Array, share: float) -> Array:
        # However low the mean activity, a few of the strongest synapses may coincide.
        return np.asarray(np.minimum(total, share * total + 4 * strongest))

    volley = active(np.maximum(demand.excitation, demand.inhibition), load.volley_share)
    share = min(1.0, load.sustained_rate * demand.dt)
    memory = 1 / np.where(demand.voltage_decay > 0, demand.voltage_decay, 1 / NO_LEAK_HORIZON)
    rise = volley + share * demand.excitation / demand.current_decays[0] + push
    rise += np.maximum(rise - volley - demand.drain, 0) * memory
    fall = (share * demand.inhibition * memory + active(demand.inhibition, share)) / (
        demand.current_decays[1]
    ) + (np.maximum(-demand.drive, 0) + share * demand.injected) * memory
    state = np.maximum(1 + rise, fall) + np.abs(demand.start)
    fill = max(
        np.max(volley) / ACCUMULATOR_RANGE[1],
        np.max(state) * STATE_PER_WEIGHT / STATE_LIMIT,
        np.max(push) * STATE_PER_WEIGHT / BIAS_MAX,
    )
    return max(1, int(MARGIN / fill))


def _candidates(largest: int, learning: Sequence[Growth]) -> Array:
    """Scales in the top octave, largest first, among them those that make round numbers exact."""
    divisors = [2**power * fives for power in range(17) for fives in (1, 5, 25, 125)]
    round_numbers: list[float | Array] = [largest // n * n for n in divisors]
    round_numbers += [
        MANTISSA_MAX * 2.0 ** (weight_exponent(g.top * largest) - 1) // g.top for g in learning
    ]
    scales = np.unique(
        [*range(largest - 128, largest + 1), *np.linspace(largest / 2, largest, 64), *round_numbers]
    ).astype(np.int64)
    return np.asarray(scales[(2 * scales >= largest) & (scales <= largest)][::-1].clip(1))


def _rounding_error(demand: Demand, scales: Array) -> Array:
    """For each scale, the relative errors of weights, bias and leak, added up."""
    error, splits = np.zeros(len(scales)), np.zeros(len(scales))
    for jumps in demand.jumps:
        sample = jumps.sample(SAMPLE_SIZE)
        exact, (rounded, truncated) = (
            scales[:, None] * sample.sizes,
            sample.at_scale(scales[:, None]),
        )
        doubt = TRUNCATION_DOUBT * _relative_error(exact + truncated, exact)
        error = np.maximum(error, _relative_error(rounded - truncated, exact) + doubt)
        splits += (rounded % mantissa_step(rounded)).any(axis=-1)
    error += SPLIT_COST * splits + sum(growth.error(scales) for growth in demand.learning)
    bias = scales[:, None] * STATE_PER_WEIGHT * _sample(demand.drive)
    mantissa, exponent = round_bias(bias)
    error += _relative_error(mantissa * 2**exponent, bias)
    # v loses half an integer a step for as long as it remembers.
    remembering = (demand.voltage_decay > 0) & (demand.voltage_decay < 1 - 1 / DECAY_UNIT)
    slowest = np.min(np.where(remembering, demand.voltage_decay, np.inf))
    return np.asarray(error + 0.5 / slowest / (scales * STATE_PER_WEIGHT))


def _sample(values: Array) -> Array:
    values = np.ravel(values)
    return values[:: max(1, values.size // SAMPLE_SIZE)]


def _relative_error(rounded: Array, exact: Array) -> Array:
    size = np.maximum(np.linalg.norm(exact, axis=-1), 1e-300)
    return np.asarray(np.linalg.norm(rounded - exact, axis=-1) / size)
