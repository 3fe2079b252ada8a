"""New biases and weights for a compiled Program, at its own scales and on its own synapses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from neurocereb.arrays import Array, compact, pick, spread
from neurocereb.authoring.cells import LIF, BiasedCell, to_integers
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.loihi_rule import LoihiRule
from neurocereb.authoring.projections import Projection
from neurocereb.authoring.units import Unit, per_cell, require, to_si
from neurocereb.chips.formats import ACCUMULATOR_RANGE, BIAS_MAX, DECAY_UNIT, STATE_PER_WEIGHT
from neurocereb.compiler import limits
from neurocereb.compiler.passes import halves, split_weights
from neurocereb.compiler.program import Block, Plastic, Program
from neurocereb.compiler.quantise import count_onto, inlet, jumps_of, quantise_bias, to_int64
from neurocereb.compiler.rounding import mantissa_step, round_bias
from neurocereb.errors import InputError, unknown

Variables = Mapping[str, Array]


def with_bias(program: Program, name: str, bias: Any) -> Program:
    """`bias` is in volts per second for a LIF, and is `bias_mant << bias_exp` for a LoihiLIF."""
    if name not in program.populations:
        raise unknown("population", name, program.populations)
    population, cells, what = (
        program.authored.populations[name],
        program.populations[name],
        f"{name}.bias",
    )
    cell: Any = population.cell
    if not isinstance(cell, BiasedCell):
        raise InputError(f"{name} is graded, and has no bias.")
    unit = Unit.VOLT_PER_SECOND if isinstance(cell, LIF) else Unit.NONE
    bias = compact(per_cell(to_si(bias, unit, what), cells.size, what))
    if isinstance(cell, LIF):
        cell = replace(cell, bias=bias)
        scale = _span(program, name), cells.cell.dv / DECAY_UNIT, int(cells.cell.vth)
        mantissa, exponent, _ = quantise_bias(name, cell, *scale, program.dt)
    else:
        mantissa, exponent = map(to_int64, round_bias(bias))
        require(mantissa << exponent == bias, bias, what, "is not 13 bits times a power of two")
        cell = replace(cell, bias_mant=mantissa, bias_exp=exponent)
    room = "is beyond what the compiled scale holds. Leave room for it with circuit.current()"
    require(np.abs(mantissa << exponent) <= BIAS_MAX, bias, what, room)
    cells = replace(cells, cell=replace(cells.cell, bias_mant=mantissa, bias_exp=exponent))
    currents = [each for each in program.authored.currents.values() if each.target == name]
    if violation := next(limits.current_violations(cells, currents), None):
        raise InputError(violation)
    return replace(
        program,
        authored=program.authored.with_members([replace(population, cell=cell, recipe=None)]),
        compartments=tuple(cells if each.name == name else each for each in program.compartments),
    )


def with_weights(program: Program, name: str, given: Any) -> Program:
    circuit, what = program.authored, f"{name}.weight"
    if name not in circuit.projections:
        raise unknown("projection", name, circuit.projections)
    projection = circuit.projections[name]
    unit = circuit.populations[projection.target].cell.weight_unit
    weights = projection.values(given, unit, circuit.seed, what)
    authored = circuit.with_members([replace(projection, weights=weights, recipe=None)])
    if not any(part.block.projection == name for part in program.plastic):
        return replace(
            program, authored=authored, blocks=_static_blocks(program, projection, weights)
        )
    plastic = tuple(
        _with_plastic_weights(program, part, projection, weights)
        if part.block.projection == name
        else part
        for part in program.plastic
    )
    return replace(program, authored=authored, plastic=plastic)


def as_authored(program: Program, variables: Sequence[Variables]) -> dict[str, dict[str, Array]]:
    """From each plastic part's w, d and t to each projection's, in authored units."""
    found: dict[str, dict[str, Array]] = {}
    for part, own in zip(program.plastic, variables, strict=True):
        block = part.block
        size = program.authored.projections[block.projection].size
        for key, values in own.items():
            whole = found.setdefault(block.projection, {}).setdefault(key, np.zeros(size))
            place = slice(None) if block.synapses is None else block.synapses
            whole[place] = values * pick(part.learner.units[key], block.targets)
    return found


def from_authored(program: Program, authored: Mapping[str, Variables]) -> list[dict[str, Array]]:
    """The inverse of `as_authored`, rounded to the nearest integers."""
    found = []
    for part in program.plastic:
        block, own = part.block, {}
        for key in part.variables:
            values = block.own(authored[block.projection][key])
            own[key] = np.rint(values / pick(part.learner.units[key], block.targets))
        found.append({key: values.clip(*part.ranges[key]) for key, values in own.items()})
    return found


def trained(program: Program, variables: Sequence[Variables], plastic: bool) -> Circuit:
    """A circuit that starts from these weights, and holds a Program with exactly their integers."""
    parts = [
        _trained_part(part, own, plastic)
        for part, own in zip(program.plastic, variables, strict=True)
    ]
    members = []
    for name, own in as_authored(program, [part.variables for part in parts]).items():
        projection, values = (
            program.authored.projections[name],
            {k: compact(v) for k, v in own.items()},
        )
        weights, learning = values.pop("w"), projection.learning
        learning = replace(learning, tags=values) if learning and plastic else None
        members.append(replace(projection, weights=weights, learning=learning, recipe=None))
    circuit = program.authored.with_members(members)
    circuit.stored_program = replace(program, authored=circuit.copy(), plastic=tuple(parts))
    return circuit


def _span(program: Program, name: str) -> Array:
    """The volts that a LIF population's integer threshold stands for."""
    cells, cell = program.populations[name], program.authored.populations[name].cell
    assert cells.scale
    assert isinstance(cell, LIF)
    if name in program.readouts:
        return cells.scale.v_unit * cells.cell.vth * STATE_PER_WEIGHT
    return cell.v_threshold - cell.v_reset


def _trained_part(part: Plastic, own: Variables, plastic: bool) -> Plastic:
    weights, block = own["w"], part.block
    if not block.sign and (plastic or block.weight_exp < 0):
        # Lava would drop the lowest bit of these mixed weights when it loads them.
        weights = np.minimum(np.rint(weights / 2) * 2, 254)
    block = replace(block, weights=compact(weights, np.int32))
    if plastic:
        return replace(
            part, block=block, tags={key: compact(own[key], np.int32) for key in part.tags}
        )
    return Plastic(block, replace(part.learner, rule=None), {}, block.target)


def _with_plastic_weights(
    program: Program, part: Plastic, projection: Projection, weights: Array
) -> Plastic:
    block, what = part.block, f"{projection.name}.weight"
    own = block.own(weights)
    exact = own / pick(part.learner.units["w"], block.targets)
    rule = projection.learning.rule if projection.learning else None
    if isinstance(rule, LoihiRule) and not program.populations[block.target].scale:
        require(exact == np.rint(exact), own, what, "is not a whole number times 2**weight_exp")
    fits = limits.within(np.rint(exact), part.ranges["w"])
    require(fits, own, what, "has another sign than was compiled, or is beyond the largest weight")
    return replace(part, block=replace(block, weights=compact(np.rint(exact), np.int32)))


def _static_blocks(program: Program, projection: Projection, weights: Array) -> tuple[Block, ...]:
    cells, what = program.populations[projection.target], f"{projection.name}.weight"
    if cells.scale:
        incoming = [
            each for each in program.authored.projections.values() if each.target == cells.name
        ]
        gain, fade = cells.scale.per_weight, (cells.cell.du + 1) / DECAY_UNIT
        if projection.tau_syn in cells.taus:
            cell: Any = program.authored.populations[cells.name].cell
            gain, fade = inlet(cell, projection.tau_syn, _span(program, cells.name), program.dt)
            gain = gain * cells.cell.vth
        fan_in = count_onto(cells.size, incoming)
        jumps = jumps_of(projection, weights, gain, fade, fan_in, program.authored.pace)
        integers = to_int64(jumps.at_scale(1)[0])
    else:
        integers = to_integers(weights, what)
    require(
        limits.within(integers, ACCUMULATOR_RANGE), weights, what, "is beyond the compiled scale"
    )
    signs = np.zeros(projection.size, int)
    blocks: list[Block] = []
    for parts in halves(program.blocks):
        block, *low = parts
        if block.projection != projection.name:
            blocks += parts
            continue
        signs[slice(None) if block.synapses is None else block.synapses] = block.sign
        own = block.own(integers)
        if cells.scale and not low:
            step = mantissa_step(np.atleast_1d(own))[0]
            own = to_int64(np.rint(own / step) * step)
        high, rest = split_weights(block, own)
        rule = (
            "needs more than the 8 bits, with one exponent, that this projection was compiled with"
        )
        require(bool(low) or not rest.weights.any(), np.abs(block.own(weights)).max(), what, rule)
        blocks += [high, rest] if low else [high]
    rule = "needs a synapse of that sign, but it was compiled as zero or with the other"
    require((integers == 0) | (np.sign(integers) == signs), spread(weights, len(signs)), what, rule)
    return tuple(blocks)
