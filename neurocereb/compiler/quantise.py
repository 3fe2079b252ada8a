"""One population of LIF cells and the weights onto it, from volts and seconds to integers.

Each cell's voltage is counted from its reset, in units of its own threshold. A population then
has one integer threshold, as a chip needs, and the threshold and the reset are always exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurocereb.arrays import Array, compact, pick, spread
from neurocereb.authoring.cells import LIF, LoihiLIF
from neurocereb.authoring.projections import Projection
from neurocereb.chips.formats import DECAY_UNIT, STATE_PER_WEIGHT
from neurocereb.compiler.discretise import (
    current_per_step_input,
    decay_share,
    first_step_gain,
    time_constant,
)
from neurocereb.compiler.program import Compartments, Loss, Scale, measure_loss
from neurocereb.compiler.rounding import Jumps, round_bias
from neurocereb.compiler.scaling import Demand, choose_scale

FAR_OUT_OF_RANGE = 2.0**52
"""Values are capped here only so that they survive the cast to int64 and can be refused."""


@dataclass(frozen=True)
class Quantised:
    compartments: Compartments
    weights: dict[str, Array]
    losses: list[Loss]


def quantise(
    name: str, size: int, cell: LIF, incoming: Sequence[Projection], dt: float
) -> Quantised:
    span = cell.v_threshold - cell.v_reset
    exact_leak, exact_fade = decay_share(cell.tau_mem, dt), decay_share(cell.tau_syn, dt)
    leak = np.minimum(np.rint(exact_leak * DECAY_UNIT), DECAY_UNIT - 1) / DECAY_UNIT
    fade = np.maximum(np.rint(exact_fade * DECAY_UNIT), 1) / DECAY_UNIT
    # A current that fades faster than it should starts higher, and delivers the same in all.
    gain = first_step_gain(cell.tau_mem, cell.tau_syn, dt) * fade / exact_fade / span
    sizes = [_jump_sizes(each, gain) for each in incoming]
    fan_in = compact(_sum_onto(size, incoming, [np.asarray(each != 0) for each in sizes]))
    # One shared weight stays one integer, corrected for the typical cell.
    typical = np.asarray(np.median(fade)), np.asarray(np.median(fan_in))
    jumps = [
        Jumps(own, pick(fade, each.targets), pick(fan_in, each.targets), dt)
        if own.ndim
        else Jumps(own, *typical, dt)
        for each, own in zip(incoming, sizes, strict=True)
    ]
    drive = _drive(cell, span, leak, dt)
    start = (cell.v_init - cell.v_reset) / span

    excitation = _sum_onto(size, incoming, [np.maximum(each, 0) for each in sizes])
    inhibition = _sum_onto(size, incoming, [np.maximum(-each, 0) for each in sizes])
    vth = choose_scale(Demand(jumps, excitation, inhibition, drive, start, fade, leak, dt))
    threshold = vth * STATE_PER_WEIGHT

    # Rounding v towards zero is a leak of half an integer a step, which the bias gives back.
    refund = np.sign(drive) * np.where((leak > 0) & (np.abs(drive) * threshold > 1), 0.5, 0)
    mantissa, exponent = round_bias(drive * threshold + refund)
    v_init = np.rint(start * threshold)
    v_unit = span / threshold
    u_unit = v_unit * current_per_step_input(cell.tau_mem, cell.tau_syn, dt)
    integers = (fade * DECAY_UNIT - 1, leak * DECAY_UNIT, vth, mantissa, exponent, 0, v_init)
    compartments = Compartments(
        name,
        size,
        LoihiLIF(*map(_to_int64, integers)),
        Scale(cell.v_reset, compact(v_unit), compact(u_unit)),
    )
    losses = [
        _decay_loss(f"{name}.tau_mem", cell.tau_mem, leak, dt),
        _decay_loss(f"{name}.tau_syn", cell.tau_syn, fade, dt),
        _drive_loss(f"{name}.bias", cell, drive * threshold, mantissa * 2**exponent - refund),
        _start_loss(f"{name}.v_init", cell, cell.v_reset + v_init * v_unit),
    ]

    weights = {}
    for projection, own in zip(incoming, jumps, strict=True):
        whole, truncated = own.at_scale(vth)
        weights[projection.name] = _to_int64(whole)
        lost = spread((whole == 0) & (projection.weights != 0), projection.size)
        realised = (whole - truncated) / np.maximum(pick(gain, projection.targets) * vth, 1e-300)
        loss = measure_loss(f"{projection.name}.weight", projection.weights, realised)
        losses.append(replace(loss, dropped=int(lost.sum())))
    return Quantised(compartments, weights, losses)


def _drive(cell: LIF, span: Array, leak: Array, dt: float) -> Array:
    """What bias and v_leak add in a step, in thresholds, given the rounded `leak`.

    A cell that rests below threshold keeps its resting voltage, and a tonic one its period.
    """
    leaky = leak > 0
    tau = np.where(leaky, cell.tau_mem, 1.0)
    rest = (cell.v_leak - cell.v_reset + cell.bias * tau) / span
    tonic = leaky & (rest > 1)
    period = -tau * np.log1p(-1 / np.where(tonic, rest, 2))
    # A cell that fires in every step does so at any such resting voltage.
    tonic &= period > dt
    speed = period / time_constant(np.where(leaky, leak, 0.5), dt)
    rest = np.where(tonic, -1 / np.expm1(-speed), rest)
    return np.where(leaky, rest * leak, cell.bias * dt / span)


def _jump_sizes(projection: Projection, gain: Array) -> Array:
    sizes = np.asarray(projection.weights * pick(gain, projection.targets))
    return sizes if projection.size else np.empty(0)


def _sum_onto(size: int, incoming: Sequence[Projection], values: Sequence[Array]) -> Array:
    total = np.zeros(size)
    for projection, each in zip(incoming, values, strict=True):
        if each.any():
            total += np.bincount(projection.targets, spread(each, projection.size), size)
    return total


def _decay_loss(parameter: str, tau: Array, rounded: Array, dt: float) -> Loss:
    """The error is that of the worst cell's decay in a step, which is tau's own for a slow one."""
    tau, rounded = np.ravel(tau), np.ravel(rounded)
    exact = decay_share(tau, dt)
    errors = np.abs(rounded - exact) / np.where(exact > 0, exact, 1)
    worst = np.argmax(errors)
    realised = float(time_constant(rounded[worst], dt))
    return Loss(parameter, round(float(errors[worst]), 12), float(tau[worst]), realised)


def _drive_loss(parameter: str, cell: LIF, exact: Array, rounded: Array) -> Loss:
    """The chip has one bias for both `bias` and the pull of `v_leak`, so this is their sum."""
    slope = cell.bias + (cell.v_leak - cell.v_reset) / cell.tau_mem
    kept = rounded / np.where(exact == 0, 1, exact)
    return measure_loss(parameter, np.where(exact == 0, 0, slope), slope * kept)


def _start_loss(parameter: str, cell: LIF, realised: Array) -> Loss:
    """The error is relative to the distance from reset to threshold."""
    error = np.max(np.abs(realised - cell.v_init) / (cell.v_threshold - cell.v_reset))
    return replace(measure_loss(parameter, cell.v_init, realised), error=round(float(error), 12))


def _to_int64(values: Array | float) -> Array:
    return compact(np.clip(values, -FAR_OUT_OF_RANGE, FAR_OUT_OF_RANGE), np.int64)
