"""The compiler's steps, in order: quantise, check, lay out, lower."""

import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.cells import LIF, is_graded
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.groups import Population
from neurocereb.authoring.projections import Projection
from neurocereb.chips.profile import DEFAULT_CHIP, Chip, load_chip
from neurocereb.compiler import limits, lowering, passes
from neurocereb.compiler.learners import largest_weight, quantise_learning
from neurocereb.compiler.program import Compartments, Loss, Program, measure_loss
from neurocereb.compiler.quantise import Quantised, quantise
from neurocereb.compiler.segments import cut_groups, mask_violations
from neurocereb.compiler.structure import Structure
from neurocereb.errors import CompileError, InputError, NeurocerebWarning, located
from neurocereb.files import PathLike

NOTABLE_ERROR = 0.05
NOTABLE_DROPPED_SHARE = 0.01


def compile(
    circuit: Circuit | Program, chip: Chip | PathLike | None = None, allow: Iterable[str] = ()
) -> Program:
    """Turn a circuit into the chip's integers, or raise a CompileError with every violation.

    It is lowered for `chip`, and `allow` names the inexact passes that may be used for that.
    A Program, or a circuit from a file, keeps its own two options unless others are given.
    """
    program = _in_integers(circuit)
    allow = lowering.allowed(allow) or program.allow
    profile = program.chip if chip is None else load_chip(chip)
    if allow and not profile:
        profile = load_chip(DEFAULT_CHIP)
    if (profile, allow) == (program.chip, program.allow):
        return program
    program = replace(unlowered(program), chip=profile, allow=allow)
    program = lowering.lower(program, lambda changed: _Compilation(changed).finish())
    if violations := list(mask_violations(program)):
        raise CompileError(violations)
    return program


def unlowered(program: Program) -> Program:
    """The same circuit for no chip in particular."""
    return _Compilation(program.authored).finish() if program.lowerings else program


def _in_integers(circuit: Circuit | Program) -> Program:
    if isinstance(circuit, Program):
        return circuit
    if not isinstance(circuit, Circuit):
        raise InputError(f"Expected a Circuit or a Program, not {type(circuit).__name__}.")
    if isinstance(circuit.stored_program, Program):
        return circuit.stored_program
    if not circuit.populations:
        raise InputError(f"The circuit {circuit.name!r} has no cells. Add a population.")
    compilation = _Compilation(circuit)
    program = compilation.finish()
    _warn_of(program)
    return program


class _Compilation:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit, self.structure = circuit, Structure(circuit)
        self.compartments: list[Compartments] = []
        self.losses: list[Loss] = []
        self.violations: list[str] = []
        groups = {**circuit.inputs, **circuit.populations}
        self.graded = {name for name, group in groups.items() if is_graded(group)}
        incoming: dict[str, list[Projection]] = {name: [] for name in circuit.populations}
        for projection in circuit.projections.values():
            incoming[projection.target].append(projection)
        for name, population in circuit.populations.items():
            usable = [each for each in incoming[name] if self._has_a_range(each, population)]
            integers = self._population(population, usable)
            self.compartments.append(integers.compartments)
            for projection in usable:
                self._projection(projection, integers)

    def finish(self) -> Program:
        if self.violations:
            raise CompileError(self.violations)
        structure = self.structure
        structure.blocks = [
            part for each in structure.blocks for part in each.where(each.weights != 0)
        ]
        structure.relay()
        program = Program(
            self.circuit.copy(),
            (*self.compartments, *structure.helpers),
            tuple(passes.split_large_weights(passes.split_signs(structure.blocks))),
            tuple(self.losses),
            tuple(structure.plastic),
        )
        program = replace(program, cuts=cut_groups(program.plastic, program.sizes))
        if violations := list(mask_violations(program)):
            raise CompileError(violations)
        return program

    def _refuse(self, violations: Iterable[str], origin: str) -> bool:
        found = [located(each, origin) for each in violations]
        self.violations += found
        return bool(found)

    def _note(self, losses: Iterable[Loss], origin: str) -> None:
        for loss in losses:
            self.losses.append(loss)
            if loss.error >= 1 - 1e-9 and not loss.realised:
                why = "too small beside the threshold and the strongest input of the same cells"
                what = f"{loss.parameter} = {loss.authored:.6g} rounds to nothing"
                self._refuse([f"{what}: it is {why}. Bring them closer together."], origin)

    def _has_a_range(self, projection: Projection, target: Population) -> bool:
        unbounded = (
            projection.learning and isinstance(target.cell, LIF) and not largest_weight(projection)
        )
        why = f"{projection.name} starts at zero, so its rule needs a w_max."
        return not self._refuse([why] if unbounded else [], projection.origin)

    def _population(self, population: Population, incoming: list[Projection]) -> Quantised:
        name, cell, dt = population.name, population.cell, self.circuit.dt
        currents = [each for each in self.circuit.currents.values() if each.target == name]
        if isinstance(cell, LIF):
            integers = quantise(population, incoming, self.circuit, self.graded)
            found = limits.physical_cell_violations(cell, integers.compartments, dt)
        else:
            weights = {projection.name: projection.weights for projection in incoming}
            integers = Quantised(Compartments(name, population.size, cell), weights, [])
            found = limits.integer_cell_violations(name, cell)
        # What was lost in a cell that is refused anyway would only repeat the refusal.
        if not self._refuse(found, population.origin):
            origins = {f"{each.name}.weight": each.origin for each in incoming}
            for loss in integers.losses:
                self._note([loss], origins.get(loss.parameter, population.origin))
            self._refuse(
                limits.current_violations(integers.compartments, currents), population.origin
            )
        return integers

    def _projection(self, projection: Projection, target: Quantised) -> None:
        if not (learning := projection.learning):
            self._check(projection, target.weights[projection.name], projection.origin)
            self.structure.add_static(projection, target.weights[projection.name])
            return
        scale, circuit, origin = target.compartments.scale, self.circuit, projection.origin
        learned, losses, violations = quantise_learning(projection, scale, circuit.dt, circuit.seed)
        if not self._refuse(violations, origin):
            self._note(losses, origin)
        for each, weights in (
            (projection, None),
            (learning.teacher, None),
            (learning.modulator, learned.modulator),
        ):
            if isinstance(each, Projection):
                self._check(each, np.ones(()) if weights is None else weights, origin)
        self.structure.add_plastic(projection, learned)

    def _check(self, projection: Projection, weights: Array, origin: str) -> None:
        steps = projection.delay_steps(self.circuit.dt)
        self._refuse(limits.projection_violations(projection, weights, steps), origin)
        self._note(
            [measure_loss(f"{projection.name}.delay", projection.delays, steps * self.circuit.dt)],
            origin,
        )


def _warn_of(program: Program) -> None:
    sizes = {f"{name}.weight": each.size for name, each in program.authored.projections.items()}
    notable = [
        str(loss)
        for loss in program.losses
        # A time is never off by more than half a step, which the user chose.
        if (loss.error > NOTABLE_ERROR and not loss.parameter.endswith((".delay", ".refractory")))
        or loss.dropped > NOTABLE_DROPPED_SHARE * sizes.get(loss.parameter, 0)
    ]
    if notable:
        message = f"Rounding changed {program.name} noticeably: {'; '.join(notable)}."
        warnings.warn(message, NeurocerebWarning, stacklevel=5)
