"""One population of LIF cells and the weights onto it, from volts and seconds to integers.

Each cell's voltage is counted from its reset, in units of its own threshold. A population then
has one integer threshold, as a chip needs, and the threshold and the reset are always exact.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from neurocereb.arrays import Array, compact, pick, spread
from neurocereb.authoring.cells import LIF, RESETS, LoihiLIF, is_readout, parameters
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.groups import Population
from neurocereb.authoring.projections import Projection
from neurocereb.chips.formats import CELL_RANGES, DECAY_UNIT, MOST_CURRENTS, STATE_PER_WEIGHT
from neurocereb.compiler.discretise import (
    current_per_step_input,
    decay_share,
    first_step_gain,
    own_taus,
    seconds_per_step,
    time_constant,
)
from neurocereb.compiler.learners import largest_weight
from neurocereb.compiler.program import Compartments, CustomLIF, Loss, Scale, measure_loss
from neurocereb.compiler.rounding import ASSUMED_RATE, Jumps, round_bias
from neurocereb.compiler.scaling import Demand, Growth, choose_scale
from neurocereb.compiler.segments import SEGMENT

FAR_OUT_OF_RANGE = 2.0**52
"""Values are capped here only so that they survive the cast to int64 and can be refused."""
ASSUMED_GRADED_VALUE = 128


class Inlet(NamedTuple):
    """One current: the thresholds that a volt of weight adds to it, and the share that it loses."""

    gain: Array
    fade: Array


@dataclass(frozen=True)
class Quantised:
    """`weights` holds the integers of each static projection onto the compartments."""

    compartments: Compartments
    weights: dict[str, Array]
    losses: list[Loss]


def quantise(
    population: Population,
    incoming: Sequence[Projection],
    circuit: Circuit,
    graded: Collection[str],
) -> Quantised:
    name, size, cell, dt = population.name, population.size, population.cell, circuit.dt
    assert isinstance(cell, LIF)
    span = (
        _readout_span(cell, incoming) if is_readout(population) else cell.v_threshold - cell.v_reset
    )
    leak = (
        np.minimum(np.rint(decay_share(cell.tau_mem, dt) * DECAY_UNIT), DECAY_UNIT - 1) / DECAY_UNIT
    )
    taus = own_taus(incoming)
    inlets = {tau: inlet(cell, tau, span, dt) for tau in (None, *taus)}
    demand = _demand(population, incoming, circuit, graded, inlets, span, leak)
    vth = choose_scale(demand)
    threshold = vth * STATE_PER_WEIGHT

    mantissa, exponent, bias_loss = quantise_bias(name, cell, span, leak, vth, dt)
    v_init, v_unit = np.rint(demand.start * threshold), span / threshold
    u_unit = v_unit * current_per_step_input(cell.tau_mem, cell.tau_syn, dt)
    per_current = seconds_per_step(cell.tau_mem, dt) / span * threshold
    per_weight = inlets[None].gain * vth
    scale = Scale(*map(compact, (cell.v_reset, v_unit, u_unit, per_weight, per_current)))
    losses = [
        _decay_loss(f"{name}.tau_mem", cell.tau_mem, leak, dt),
        _decay_loss(f"{name}.tau_syn", cell.tau_syn, inlets[None].fade, dt),
        bias_loss,
        _start_loss(f"{name}.v_init", cell, span, cell.v_reset + v_init * v_unit),
    ]
    weights, static = {}, [each for each in incoming if not each.learning]
    for projection, own in zip(static, demand.jumps, strict=True):
        (whole, truncated), (gain, fade) = own.at_scale(vth), inlets[tau := projection.tau_syn]
        weights[projection.name] = to_int64(whole)
        realised = (whole - truncated) / pick(compact(gain * vth), projection.targets)
        loss = measure_loss(f"{projection.name}.weight", projection.weights, realised)
        lost = spread((whole == 0) & (projection.weights != 0), projection.size)
        losses.append(replace(loss, dropped=int(lost.sum())))
        if tau is not None:
            losses.append(_decay_loss(f"{projection.name}.tau_syn", np.asarray(tau), fade, dt))

    du, *others = (each.fade * DECAY_UNIT - 1 for each in inlets.values())
    highest = CELL_RANGES["vth"][1] if is_readout(population) else vth
    stock: Sequence[Any] = du, leak * DECAY_UNIT, highest, mantissa, exponent, 0, v_init
    integers = LoihiLIF(*map(to_int64, stock))
    integers, more = _beyond_stock(name, cell, integers, others, v_unit, dt)
    return Quantised(Compartments(name, size, integers, scale, taus), weights, losses + more)


def inlet(cell: LIF, tau_syn: float | None, span: Array, dt: float) -> Inlet:
    tau = cell.tau_syn if tau_syn is None else np.asarray(tau_syn)
    exact = decay_share(tau, dt)
    fade = np.maximum(np.rint(exact * DECAY_UNIT), 1) / DECAY_UNIT
    # A current that fades faster than it should starts higher, and delivers the same in all.
    gain = np.maximum(first_step_gain(cell.tau_mem, tau, dt) * fade / exact / span, 1e-300)
    return Inlet(gain, fade)


def _demand(
    population: Population,
    incoming: Sequence[Projection],
    circuit: Circuit,
    graded: Collection[str],
    inlets: Mapping[float | None, Inlet],
    span: Array,
    leak: Array,
) -> Demand:
    size, cell, dt, pace = population.size, population.cell, circuit.dt, circuit.pace
    assert isinstance(cell, LIF)
    fan_in, (gain, fade) = count_onto(size, incoming), inlets[None]
    peaks = [_peak_jumps(each, inlets[each.tau_syn].gain, graded) for each in incoming]
    totals, decays = [], []
    for sign in (1, -1):
        own = [np.maximum(sign * each, 0) for each in peaks]
        totals.append(_sum_onto(size, incoming, own))
        if len(inlets) > 1:  # The one decay that would deliver as much in all.
            fades = (pick(inlets[each.tau_syn].fade, each.targets) for each in incoming)
            charge = _sum_onto(size, incoming, map(np.divide, own, fades))
            fade = np.divide(totals[-1], charge, np.ones(size), where=charge > 0)
        decays.append(fade)
    currents = [each for each in circuit.currents.values() if each.target == population.name]
    injected = np.zeros(size if currents else ())
    for current in currents:
        injected[current.cells] += current.limit
    static = [each for each in incoming if not each.learning]
    return Demand(
        jumps=[jumps_of(p, p.weights, *inlets[p.tau_syn], fan_in, pace) for p in static],
        learning=[growth_of(each, gain, pace) for each in incoming if each.learning and each.size],
        excitation=totals[0],
        inhibition=totals[1],
        drive=_drive(cell, span, leak, dt),
        injected=injected * (seconds_per_step(cell.tau_mem, dt) / span),
        start=(cell.v_init - cell.v_reset) / span,
        current_decays=(decays[0], decays[1]),
        drain=0 if is_readout(population) else np.inf if cell.reset == RESETS[0] else 1,
        voltage_decay=leak,
        dt=pace,
    )


def _readout_span(cell: LIF, incoming: Sequence[Projection]) -> Array:
    """What stands in for a readout's threshold: its strongest weight, or failing that its rest."""
    weights = (
        largest_weight(p) if p.learning else np.abs(p.weights).max(initial=0) for p in incoming
    )
    rest = np.abs(cell.v_leak - cell.v_reset + cell.bias * np.minimum(cell.tau_mem, 1)).max()
    return np.asarray(max(weights, default=0) or rest or 1.0)


def _beyond_stock(
    name: str, cell: LIF, stock: LoihiLIF, decays: Sequence[Array], v_unit: Array, dt: float
) -> tuple[LoihiLIF, list[Loss]]:
    """A CustomLIF if the cell needs one, and what that rounds."""
    steps, jump = np.rint(cell.refractory / dt), np.rint(cell.adaptation / v_unit)
    fade = np.minimum(np.rint(decay_share(cell.tau_adapt, dt) * DECAY_UNIT), DECAY_UNIT - 1)
    losses = []
    if np.any(cell.refractory):
        losses.append(measure_loss(f"{name}.refractory", cell.refractory, steps * dt))
    if np.any(cell.adaptation):
        losses.append(measure_loss(f"{name}.adaptation", cell.adaptation, jump * v_unit))
        losses.append(_decay_loss(f"{name}.tau_adapt", cell.tau_adapt, fade / DECAY_UNIT, dt))
    if not (decays or steps.any() or jump.any() or cell.reset != RESETS[0]):
        return stock, losses
    more = [*decays, 0, 0, 0][: MOST_CURRENTS - 1]
    values: Sequence[Any] = 1 + len(decays), *more, steps, RESETS.index(cell.reset), jump, fade
    return CustomLIF(*parameters(stock).values(), *map(to_int64, values)), losses


def quantise_bias(
    name: str, cell: LIF, span: Array, leak: Array, vth: int, dt: float
) -> tuple[Array, Array, Loss]:
    """The chip has one bias for both `bias` and the pull of `v_leak`, so one loss covers both."""
    exact = _drive(cell, span, leak, dt) * vth * STATE_PER_WEIGHT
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


def _drive(cell: LIF, span: Array, leak: Array, dt: float) -> Array:
    """What bias and v_leak add in a step, in thresholds, given the rounded `leak`.

    A cell that rests below threshold keeps its resting voltage, and a tonic one its period.
    """
    leaky = leak > 0
    tau = np.where(leaky, cell.tau_mem, 1.0)
    rest = (cell.v_leak - cell.v_reset + cell.bias * tau) / span
    tonic = leaky & (rest > 1) & np.isfinite(cell.v_threshold)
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


def _start_loss(parameter: str, cell: LIF, span: Array, realised: Array) -> Loss:
    """The error is relative to the distance from reset to threshold."""
    error = np.max(np.abs(realised - cell.v_init) / span)
    return replace(measure_loss(parameter, cell.v_init, realised), error=round(float(error), 12))
