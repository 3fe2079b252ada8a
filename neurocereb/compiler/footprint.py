"""What cells and synapses take of a core: its memory, and its axons."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.cells import ATRLIF
from neurocereb.chips.formats import DECAY_UNIT
from neurocereb.chips.profile import Chip
from neurocereb.compiler.discretise import nearest_lif
from neurocereb.compiler.program import Block, Plastic, Program, inlets_of


@dataclass(frozen=True, eq=False)
class Bundle:
    """Pairs of cells of which one sends to the other. Teachers and modulators have no `block`."""

    source: str
    target: str
    sources: Array
    targets: Array
    block: Block | None = None
    part: Plastic | None = None


def bundles(program: Program) -> Iterator[Bundle]:
    for block in program.blocks:
        yield Bundle(block.source, block.target, block.sources, block.targets, block)
    for part in program.plastic:
        block = part.block
        yield Bundle(block.source, block.target, block.sources, block.targets, block, part)
        pupils = np.flatnonzero(np.bincount(block.targets))
        if part.teacher != block.target:
            teachers = pupils if part.taught is None else part.taught[pupils]
            yield Bundle(part.teacher, block.target, teachers, pupils)
        if part.modulator:
            yield Bundle(part.modulator, block.target, pupils, pupils)


def synapse_bits(bundle: Bundle, chip: Chip) -> int:
    """A synapse is charged for its source's traces, which at best it shares with others."""
    if not (block := bundle.block):
        return 0
    bits = chip.bits("synapse") + chip.bits("delay") * bool(block.delays.max() > 1)
    if part := bundle.part:
        bits += chip.bits("tag") * len(part.tags) + chip.bits("trace") * len(traces(part, "x"))
    return bits


def traces(part: Plastic, side: str) -> list[str]:
    """The traces that a rule reads at its sources ("x") or its targets ("y")."""
    names = part.learner.rule.names if part.learner.rule else ()
    return sorted(name for name in names if name[0] == side and name[1] != "0")


def cell_bits(program: Program, chip: Chip) -> dict[str, Array]:
    """The memory of each cell with its synapses and its sums in flight, but without axons."""
    bits = {each.name: np.full(each.size, chip.bits("cell")) for each in program.compartments}
    depths = dict.fromkeys(bits, 1)
    for bundle in bundles(program):
        if block := bundle.block:
            counts = np.bincount(block.targets, minlength=len(bits[block.target]))
            bits[block.target] += synapse_bits(bundle, chip) * counts
            depths[block.target] = max(depths[block.target], int(block.delays.max()))
            if bundle.part:
                bits[block.target] += chip.bits("trace") * len(traces(bundle.part, "y"))
    sums = {each.name: inlets_of(each.cell) * depths[each.name] for each in program.compartments}
    return {name: own + chip.bits("sum") * sums[name] for name, own in bits.items()}


def oversized(program: Program, chip: Chip) -> dict[str, Array]:
    """Masks of the cells that are too much for a core even when they are alone on it."""
    incoming: dict[str, list[Bundle]] = {each.name: [] for each in program.compartments}
    for bundle in bundles(program):
        incoming[bundle.target].append(bundle)

    def too_much(bits: Array, axons: Array) -> Array:
        memory = bits + chip.bits("axon") * (axons + 1)
        most_axons, most_bytes = chip.limit("core.input_axons"), chip.limit("core.memory_bytes")
        return (axons > most_axons) | (memory > 8 * most_bytes)

    found = {}
    for name, bits in cell_bits(program, chip).items():
        own, size = incoming[name], len(bits)
        # No cell has more axons than synapses, and synapses are much quicker to count.
        synapses = sum((np.bincount(each.targets, minlength=size) for each in own), 0 * bits)
        if (suspects := too_much(bits, synapses)).any():
            axons = _axons(program, own, suspects)
            if (mask := suspects & too_much(bits, axons)).any():
                found[name] = mask
    return found


def _axons(program: Program, incoming: list[Bundle], cells: Array) -> Array:
    axons = np.zeros(len(cells), np.int64)
    for source in {each.source for each in incoming}:
        width = np.int64(program.sizes[source])
        pairs = [
            (each.targets * width + each.sources)[cells[each.targets]]
            for each in incoming
            if each.source == source
        ]
        distinct = pairs[0] if len(pairs) == 1 else np.unique(np.concatenate(pairs))
        axons += np.bincount(distinct // width, minlength=len(cells))
    return axons


def settings(program: Program) -> tuple[dict[str, Array], dict[str, Array]]:
    """For each compartment, a number for its cells' pair of decays, and one for their threshold."""
    decays, thresholds = {}, {}
    for each in program.compartments:
        cell = nearest_lif(each.cell) if isinstance(each.cell, ATRLIF) else each.cell
        thresholds[each.name] = np.asarray(cell.vth, np.int64)
        # Graded cells have no decays, and count as one more setting.
        pair = DECAY_UNIT**2 if each.name in program.graded else cell.du * DECAY_UNIT + cell.dv
        decays[each.name] = np.asarray(pair, np.int64)
    return decays, thresholds
