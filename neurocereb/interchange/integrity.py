"""Checking a Program that came from a file, since compiled code will index with its numbers."""

from collections.abc import Iterator, Mapping

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.cells import parameters
from neurocereb.authoring.circuit import MAX_CELLS
from neurocereb.authoring.projections import Projection
from neurocereb.chips.formats import DELAY_MAX, MANTISSA_MAX, WEIGHT_EXP_MAX
from neurocereb.compiler.limits import integer_cell_violations, within
from neurocereb.compiler.program import Block, Program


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
        if not all(_fits(values, cells.size) for values in parameters(cells.cell).values()):
            yield f"{cells.name} has parameters of the wrong shape or type"
        yield from integer_cell_violations(cells.name, cells.cell)


def _synapse_defects(program: Program) -> Iterator[str]:
    sizes = program.sizes
    for name, projection in program.authored.projections.items():
        if not _ends_fit(projection, sizes):
            yield f"{name} joins cells that do not exist"
    for block in program.blocks:
        if block.target in program.inputs or not _ends_fit(block, sizes):
            yield f"{block.projection} joins cells that do not exist"
        if not _values_fit(block):
            yield f"{block.projection} has weights or delays that a chip cannot hold"


def _fits(values: Array, count: int) -> bool:
    return values.dtype.kind == "i" and values.shape in ((), (count,))


def _ends_fit(synapses: Block | Projection, sizes: Mapping[str, int]) -> bool:
    ends = (synapses.sources, synapses.source), (synapses.targets, synapses.target)
    return all(
        _fits(cells, synapses.size) and within(cells, (0, sizes[group] - 1)).all()
        for cells, group in ends
    )


def _values_fit(block: Block) -> bool:
    one_sign = block.weights * np.sign(block.weights.flat[0])
    return bool(
        _fits(block.weights, block.size)
        and _fits(block.delays, block.size)
        and within(one_sign, (1, MANTISSA_MAX)).all()
        and within(block.delays, (1, DELAY_MAX)).all()
        and block.weight_exp in range(WEIGHT_EXP_MAX + 1)
    )
