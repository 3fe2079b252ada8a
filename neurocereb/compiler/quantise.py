"""One population of LIF cells and the weights onto it, from volts and seconds to integers.

Each cell's voltage is counted from its reset, in units of its own threshold. A population then
has one integer threshold, as a chip needs, and the threshold and the reset are always exact.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurocereb.arrays import Array, compact, pick, spread
from neurocereb.authoring.cells import LIF, LoihiLIF
from neurocereb.authoring.currents import Current
from neurocereb.authoring.groups import Population
from neurocereb.authoring.projections import Projection
from neurocereb.chips.formats import DECAY_UNIT, STATE_PER_WEIGHT
from neurocereb.compiler.discretise import (
    current_per_step_input,
    decay_share,
    first_step_gain,
    seconds_per_step,
    time_constant,
)
from neurocereb.compiler.learners import largest_weight
from neurocereb.compiler.program import Compartments, Loss, Scale, measure_loss
from neurocereb.compiler.rounding import ASSUMED_RATE, Jumps, round_bias
from neurocereb.compiler.scaling import Demand, Growth, choose_scale
from neurocereb.compiler.segments import SEGMENT

FAR_OUT_OF_RANGE = 2.0**52
"""Values are capped here only so that they survive the cast to int64 and can be refused."""
ASSUMED_GRADED_VALUE = 128


@dataclass(frozen=True)
class Quantised:
    """`weights` holds the integers of each static projection onto the compartments."""

    compartments: Compartments
    weights: dict[str, Array]
    losses: list[Loss]


def quantise(
    population: Population,
    incoming: Sequence[Projection],
    currents: Sequence[Current],
    graded: Collection[str],
    dt: float,
) -> Quantised:
    name, size, cell = population.name, population.size, population.cell
    assert isinstance(cell, LIF)
    span = cell.v_threshold - cell.v_reset
    exact_leak, exact_fade = decay_share(cell.tau_mem, dt), decay_share(cell.tau_syn, dt)
    leak = np.minimum(np.rint(exact_leak * DECAY_UNIT), DECAY_UNIT - 1) / DECAY_UNIT
    fade = np.maximum(np.rint(exact_fade * DECAY_UNIT), 1) / DECAY_UNIT
    # A current that fades faster than it should starts higher, and delivers the same in all.
    gain = np.maximum(
        first_step_gain(cell.tau_mem, cell.tau_syn, dt) * fade / exact_fade / span, 1e-300
    )
    current_gain = seconds_per_step(cell.tau_mem, dt) / span
    start = (cell.v_init - cell.v_reset) / span

    static = [each for each in incoming if not each.learning]
    fan_in = count_onto(size, incoming)
    jumps = [jumps_of(each, each.weights, gain, fade, fan_in, dt) for each in static]
    peaks = [_peak_jumps(each, gain, graded) for each in incoming]
    injected = np.zeros(size if currents else ())
    for current in currents:
        injected[current.cells] += current.limit
    demand = Demand(
        jumps=jumps,
        learning=[growth_of(each, gain, dt) for each in incoming if each.learning and each.size],
        excitation=_sum_onto(size, incoming, (np.maximum(each, 0) for each in peaks)),
        inhibition=_sum_onto(size, incoming, (np.maximum(-each, 0) for each in peaks)),
        drive=_drive(cell, leak, dt),
        injected=injected * current_gain,
        start=start,
        current_decay=fade,
        voltage_decay=leak,
        dt=dt,
    )
    vth = choose_scale(demand)
    threshold = vth * STATE_PER_WEIGHT

    mantissa, exponent, bias_loss = quantise_bias(name, cell, leak, vth, dt)
    v_init, v_unit = np.rint(start * threshold), span / threshold
    u_unit = v_unit * current_per_step_input(cell.tau_mem, cell.tau_syn, dt)
    integers: Sequence[Array | float] = (
        fade * DECAY_UNIT - 1,
        leak * DECAY_UNIT,
        vth,
        mantissa,
        exponent,
        0,
        v_init,
    )
    scale = Scale(
        *map(compact, (cell.v_reset, v_unit, u_unit, gain * vth, current_gain * threshold))
    )
    losses = [
        _decay_loss(f"{name}.tau_mem", cell.tau_mem, leak, dt),
        _decay_loss(f"{name}.tau_syn", cell.tau_syn, fade, dt),
        bias_loss,
        _start_loss(f"{name}.v_init", cell, cell.v_reset + v_init * v_unit),
    ]
    weights = {}
    for projection, own in zip(static, jumps, strict=True):
        whole, truncated = own.at_scale(vth)
        weights[projection.name] = to_int64(whole)
        realised = (whole - truncated) / pick(scale.per_weight, projection.targets)
        loss = measure_loss(f"{projection.name}.weight", projection.weights, realised)
        lost = spread((whole == 0) & (projection.weights != 0), projection.size)
        losses.append(replace(loss, dropped=int(lost.sum())))
    compartments = Compartments(name, size, LoihiLIF(*map(to_int64, integers)), scale)
    return Quantised(compartments, weights, losses)


def quantise_bias(
    name: str, cell: LIF, leak: Array, vth: int, dt: float
) -> tuple[Array, Array, Loss]:
    """The chip has one bias for both `bias` and the pull of `v_leak`, so one loss covers both."""
    exact = _drive(cell, leak, dt) * vth * STATE_PER_WEIGHT
    # Rounding v towards zero is a leak of half an integer a step, which the bias gives back.
    refund = np.sign(exact) * np.where((leak > 0) & (np.abs(exact) > 1), 0.5, 0)
    mantissa, exponent = round_bias(exact + refund)
    slope = np.where(exact == 0, 0, cell.bias + (cell.v_leak - cell.v_reset) / cell.tau_mem)
    kept = (mantissa * 2**exponent - refund) / np.where(exact == 0, 1, exact)
    return to_int64(mantissa), to_int64(exponent), measure_loss(f"{name}.bias", slope, slope * kept)


def jumps_of(
    projection: Projection, weights: Array, gain: Array, fade: Array, fan_in: Array, dt: float
) -> Jumps:
    sizes = np.asarray(weights * pick(gain, projection.targets)) if projection.size else np.empty(0)
    if sizes.ndim:
        return Jumps(sizes, pick(fade, projection.targets), pick(fan_in, projection.targets), dt)
    # One shared weight stays one integer, corrected for the typical cell.
    return Jumps(sizes, np.asarray(np.median(fade)), np.asarray(np.median(fan_in)), dt)


def growth_of(projection: Projection, gain: Array, dt: float) -> Growth:
    fan_in = min(SEGMENT, projection.size / len(projection.rows))
    top = largest_weight(projection) * float(np.median(pick(gain, projection.rows)))
    return Growth(top, max(1, fan_in * ASSUMED_RATE * dt))


def count_onto(size: int, incoming: Sequence[Projection]) -> Array:
    return compact(_sum_onto(size, incoming, (np.asarray(each.weights != 0) for each in incoming)))


def to_int64(values: Array | float) -> Array:
    return compact(np.clip(values, -FAR_OUT_OF_RANGE, FAR_OUT_OF_RANGE), np.int64)


def _peak_jumps(projection: Projection, gain: Array, graded: Collection[str]) -> Array:
    weights = projection.weights
    if projection.learning:
        weights = np.where(weights.min(initial=0) < 0, -1, 1) * largest_weight(projection)
    value = ASSUMED_GRADED_VALUE if projection.source in graded else 1
    return np.asarray(weights * value * pick(gain, projection.targets))


def _drive(cell: LIF, leak: Array, dt: float) -> Array:
    """What bias and v_leak add in a step, in thresholds, given the rounded `leak`.

    A cell that rests below threshold keeps its resting voltage, and a tonic one its period.
    """
    leaky, span = leak > 0, cell.v_threshold - cell.v_reset
    tau = np.where(leaky, cell.tau_mem, 1.0)
    rest = (cell.v_leak - cell.v_reset + cell.bias * tau) / span
    tonic = leaky & (rest > 1)
    period = -tau * np.log1p(-1 / np.where(tonic, rest, 2))
    # A cell that fires in every step does so at any such resting voltage.
    tonic &= period > dt
    speed = period / time_constant(np.where(leaky, leak, 0.5), dt)
    rest = np.where(tonic, -1 / np.expm1(-speed), rest)
    return np.where(leaky, rest * leak, cell.bias * dt / span)


def _sum_onto(size: int, incoming: Sequence[Projection], values: Iterable[Array]) -> Array:
    total = np.zeros(size)
    for projection, each in zip(incoming, values, strict=True):
        if each.any():
            counts = np.bincount(projection.targets, each if each.ndim else None, size)
            total += counts if each.ndim else counts * each
    return total


def _decay_loss(parameter: str, tau: Array, rounded: Array, dt: float) -> Loss:
    """The error is that of the worst cell's decay in a step, which is tau's own for a slow one."""
    tau, rounded = np.ravel(tau), np.ravel(rounded)
    exact = decay_share(tau, dt)
    errors = np.abs(rounded - exact) / np.where(exact > 0, exact, 1)
    worst = np.argmax(errors)
    realised = float(time_constant(rounded[worst], dt))
    return Loss(parameter, round(float(errors[worst]), 12), float(tau[worst]), realised)


def _start_loss(parameter: str, cell: LIF, realised: Array) -> Loss:
    """The error is relative to the distance from reset to threshold."""
    error = np.max(np.abs(realised - cell.v_init) / (cell.v_threshold - cell.v_reset))
    return replace(measure_loss(parameter, cell.v_init, realised), error=round(float(error), 12))
