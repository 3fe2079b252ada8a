"""Inexact passes that bring cells which would need microcode down to Lava's stock LIF."""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace

import numpy as np

from neurocereb.arrays import compact, frozen, spread
from neurocereb.authoring.cells import LIF, LoihiLIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.instances import Member
from neurocereb.chips.formats import ACCUMULATOR_RANGE, DECAY_UNIT, DELAY_MAX, STATE_PER_WEIGHT
from neurocereb.compiler import passes
from neurocereb.compiler.program import Block, Compartments, CustomLIF, Lowering, Program

MERGE_CURRENTS, INHIBIT_REFRACTORY = "merge-currents", "inhibit-refractory"


def merge_currents(program: Program, recompile: Callable[[Circuit], Program]) -> Program:
    """One time constant for each population: the mean of its synapses', by their weights.

    A weight is the voltage that a spike delivers in all, so only the timing of that changes.
    """
    circuit, changed, done = program.authored, list[Member](), []
    for name in (each.name for each in program.compartments if each.taus):
        population = circuit.populations[name]
        cell = population.cell
        assert isinstance(cell, LIF)
        incoming = [each for each in circuit.projections.values() if each.target == name]
        taus = [cell.tau_syn.mean() if each.tau_syn is None else each.tau_syn for each in incoming]
        sizes = [np.abs(spread(each.weights, each.size)).sum() + 1e-300 for each in incoming]
        tau = frozen(np.average(taus, weights=sizes))
        changed += [replace(population, cell=replace(cell, tau_syn=tau))]
        changed += [replace(each, tau_syn=None) for each in incoming]
        what = f"all synapses onto {name} have a tau_syn of {tau * 1e3:.3g} ms"
        done.append(Lowering(MERGE_CURRENTS, what, exact=False))
    if not done:
        return program
    options = {"chip": program.chip, "allow": program.allow, "lowerings": tuple(done)}
    return replace(recompile(circuit.with_members(changed)), authored=circuit, **options)  # type: ignore[arg-type]


def inhibit_refractory(program: Program) -> Program:
    """A cell inhibits itself for its refractory period. Input during it is no longer lost."""
    compartments, blocks, done = [], list[Block](), []
    for cells in program.compartments:
        cell = cells.cell
        if isinstance(cell, CustomLIF) and 0 < cell.refractory.max() < DELAY_MAX - 1:
            blocks += _self_inhibition(cells)
            what = f"each cell of {cells.name} inhibits itself after a spike"
            done.append(Lowering(INHIBIT_REFRACTORY, what, exact=False))
            cell = replace(cell, refractory=frozen(0))
            if cell.currents == 1 and not (cell.reset or cell.theta_jump.any()):
                cell = LoihiLIF(*(getattr(cell, each.name) for each in fields(LoihiLIF)))
        compartments.append(replace(cells, cell=cell))
    return replace(
        program,
        compartments=tuple(compartments),
        blocks=(*program.blocks, *passes.split_large_weights(passes.split_signs(blocks))),
        lowerings=(*program.lowerings, *done),
    )


def _self_inhibition(cells: Compartments) -> Iterator[Block]:
    """Lower v at once, and after the period give back what is left of that, less the bias since."""
    cell, own = cells.cell, frozen(np.arange(cells.size), np.int32)
    keep_u, keep_v, steps = (
        1 - (cell.du + 1) / DECAY_UNIT,
        1 - cell.dv / DECAY_UNIT,
        cell.refractory,
    )
    barrier = np.minimum(2 * cell.vth, ACCUMULATOR_RANGE[1] // 2)
    fading = np.where(cell.dv, (1 - keep_v**steps) / np.where(cell.dv, 1 - keep_v, 1), steps)
    gained = fading * (cell.bias_mant << cell.bias_exp) / STATE_PER_WEIGHT
    release = np.clip((barrier * keep_v ** (steps - 1) - gained) * keep_v, -barrier, barrier)
    # Each pulse is taken out of u in the next step, so that it moves v only once.
    pulses = [
        (-barrier, 1),
        (barrier * keep_u, 2),
        (release, steps + 1),
        (-release * keep_u, steps + 2),
    ]
    for number, (weight, delay) in enumerate(pulses):
        values = compact(np.rint(weight * (steps > 0)), np.int64), compact(delay, np.int64)
        yield Block(f"{cells.name}:refractory{number}", cells.name, cells.name, own, own, *values)
