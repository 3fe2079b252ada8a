"""The compiler's steps, in order: quantise, check, lower."""

import warnings

from neurocereb.arrays import Array
from neurocereb.authoring.cells import LIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.groups import Population
from neurocereb.authoring.projections import Projection
from neurocereb.compiler import limits, passes
from neurocereb.compiler.program import Block, Compartments, Loss, Program, measure_loss
from neurocereb.compiler.quantise import Quantised, quantise
from neurocereb.errors import CompileError, InputError, NeurocerebWarning, located

NOTABLE_ERROR = 0.05
NOTABLE_DROPPED_SHARE = 0.01


def compile(circuit: Circuit | Program) -> Program:
    """Turn a circuit into the chip's integers, or raise a CompileError with every violation."""
    if isinstance(circuit, Program):
        return circuit
    if not isinstance(circuit, Circuit):
        raise InputError(f"Expected a Circuit or a Program, not {type(circuit).__name__}.")
    if isinstance(circuit.stored_program, Program):
        return circuit.stored_program
    if not circuit.populations:
        raise InputError(f"The circuit {circuit.name!r} has no cells. Add a population.")

    incoming: dict[str, list[Projection]] = {name: [] for name in circuit.populations}
    for projection in circuit.projections.values():
        incoming[projection.target].append(projection)
    compartments, blocks, losses = [], [], []
    violations: list[str] = []
    for name, population in circuit.populations.items():
        integers, found = _to_integers(population, incoming[name], circuit.dt)
        compartments.append(integers.compartments)
        losses += integers.losses
        violations += [located(each, population.origin) for each in found]
        for projection in incoming[name]:
            block = _block(projection, integers.weights[projection.name], circuit.dt)
            blocks += block.where(block.weights != 0)
            losses.append(
                measure_loss(
                    f"{projection.name}.delay", projection.delays, block.delays * circuit.dt
                )
            )
            found = list(limits.projection_violations(projection, block.weights, block.delays))
            violations += [located(each, projection.origin) for each in found]
    violations += [_vanished(loss, circuit) for loss in losses if loss.error >= 1 - 1e-9]
    if violations:
        raise CompileError(violations)
    _warn_of(losses, circuit)

    sizes = {name: circuit[name].size for name in (*circuit.inputs, *circuit.populations)}
    relays, blocks = passes.relay_long_delays(blocks, sizes)
    blocks = passes.split_large_weights(passes.split_signs(blocks))
    return Program(circuit.copy(), (*compartments, *relays), tuple(blocks), tuple(losses))


def _to_integers(
    population: Population, incoming: list[Projection], dt: float
) -> tuple[Quantised, list[str]]:
    name, size, cell = population.name, population.size, population.cell
    if isinstance(cell, LIF):
        integers = quantise(name, size, cell, incoming, dt)
        found = list(limits.physical_cell_violations(name, cell, integers.compartments.cell, dt))
        # What was lost in a cell that is refused anyway would only repeat the refusal.
        return Quantised(integers.compartments, integers.weights, []) if found else integers, found
    weights = {projection.name: projection.weights for projection in incoming}
    found = list(limits.integer_cell_violations(name, cell))
    return Quantised(Compartments(name, size, cell), weights, []), found


def _block(projection: Projection, weights: Array, dt: float) -> Block:
    ends = projection.source, projection.target, projection.sources, projection.targets
    return Block(projection.name, *ends, weights, projection.delay_steps(dt))


def _vanished(loss: Loss, circuit: Circuit) -> str:
    owner = loss.parameter.rpartition(".")[0]
    origin = (circuit.projections.get(owner) or circuit.populations[owner]).origin
    return located(
        f"{loss.parameter} = {loss.authored:.6g} rounds to nothing: it is too small beside the "
        "threshold and the strongest input of the same cells. Bring them closer together.",
        origin,
    )


def _warn_of(losses: list[Loss], circuit: Circuit) -> None:
    sizes = {f"{name}.weight": each.size for name, each in circuit.projections.items()}
    notable = [
        str(loss)
        for loss in losses
        # A delay is never off by more than half a step, which the user chose.
        if (loss.error > NOTABLE_ERROR and not loss.parameter.endswith(".delay"))
        or loss.dropped > NOTABLE_DROPPED_SHARE * sizes.get(loss.parameter, 0)
    ]
    if notable:
        message = f"Rounding changed {circuit.name} noticeably: {'; '.join(notable)}."
        warnings.warn(message, NeurocerebWarning, stacklevel=4)
