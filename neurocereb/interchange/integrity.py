"""Checking a Program that came from a file, since compiled code will index with its numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.cells import FRACTIONS, parameters
from neurocereb.authoring.circuit import MAX_CELLS
from neurocereb.authoring.projections import Projection
from neurocereb.authoring.units import Unit
from neurocereb.chips.formats import DELAY_MAX, MANTISSA_MAX, WEIGHT_EXP_MAX
from neurocereb.compiler.limits import integer_cell_violations, within
from neurocereb.compiler.program import Block, Plastic, Program, inlets_of


def defects(program: Program) -> Iterator[str]:
    yield from _cell_defects(program)
    yield from _synapse_defects(program)


def _cell_defects(program: Program) -> Iterator[str]:
    sizes, circuit = program.sizes, program.authored
    for name, size in sizes.items():
        if not (isinstance(size, int) and 0 < size <= MAX_CELLS):
            yield f"{name} has an impossible size"
    for name, population in circuit.populations.items():
        if sizes.get(name) != population.size:
            yield f"{name} has two different sizes"
    for cells in program.compartments:
        own = parameters(cells.cell).items()
        if not all(v.shape == () if k in FRACTIONS else _fits(v, cells.size) for k, v in own):
            yield f"{cells.name} has parameters of the wrong shape or type"
        yield from integer_cell_violations(cells.name, cells.cell)


def _synapse_defects(program: Program) -> Iterator[str]:
    sizes, cells = program.sizes, {each.name: each.cell for each in program.compartments}
    for name, projection in program.authored.projections.items():
        if not _ends_fit(projection, sizes):
            yield f"{name} joins cells that do not exist"
    for part in program.plastic:
        if not _learning_fits(part, program):
            yield f"{part.block.projection} has a rule, teacher or weights that do not fit it"
    for name, current in program.authored.currents.items():
        if not within(current.cells, (0, program.populations[current.target].size - 1)).all():
            yield f"{name} drives cells that do not exist"
    for block in program.blocks:
        inlets = inlets_of(cells[block.target]) if block.target in cells else 0
        if block.factor not in range(inlets) or not _ends_fit(block, sizes):
            yield f"{block.projection} joins cells that do not exist"
        if not _values_fit(block) or (block.source in program.graded and block.delays.max() > 1):
            yield f"{block.projection} has weights or delays that a chip cannot hold"


def _fits(values: Array, count: int) -> bool:
    return values.dtype.kind == "i" and values.shape in ((), (count,))


def _ends_fit(synapses: Block | Projection, sizes: Mapping[str, int]) -> bool:
    ends = (synapses.sources, synapses.source), (synapses.targets, synapses.target)
    return all(
        cells.dtype == np.int32
        and cells.shape == (synapses.size,)
        and within(cells, (0, sizes[group] - 1)).all()
        for cells, group in ends
    )


def _values_fit(block: Block) -> bool:
    one_sign = block.weights * block.sign
    return bool(
        _fits(block.weights, block.size)
        and _fits(block.delays, block.size)
        and within(one_sign, (0, MANTISSA_MAX)).all()
        and within(block.delays, (1, DELAY_MAX)).all()
        and block.weight_exp in range(WEIGHT_EXP_MAX + 1)
        and block.sign in (1, -1)
    )


def _learning_fits(part: Plastic, program: Program) -> bool:
    block, sizes, rule = part.block, program.sizes, part.learner.rule
    size, ranges = sizes[block.target], part.ranges
    if rule:
        replace(rule, w_max=None).resolve(block.projection, Unit.NONE, bool(part.modulator), 0)
    taught = np.arange(size) if part.taught is None else part.taught
    bounds = program.bounds(block.source)
    return bool(
        block.size
        and block.target not in program.inputs
        and block.source not in program.graded
        and _ends_fit(block, sizes)
        and block.weight_exp in range(-8, WEIGHT_EXP_MAX + 1)
        and all(
            _fits(v, block.size) and within(v, ranges[k]).all() for k, v in part.variables.items()
        )
        and taught.shape == (size,)
        and np.array_equal(np.sort(taught[taught >= 0]), np.arange(sizes[part.teacher]))
        and sizes[part.modulator or block.target] == size
        and (bounds[0], bounds[-1]) == (0, sizes[block.source])
    )
