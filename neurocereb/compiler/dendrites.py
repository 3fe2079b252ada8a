"""Splitting a cell that has more synapses than a core can hold.

Dendrite cells take a share of its synapses each, and pass their sum on a step later. Where the
chip has graded spikes they send the sum itself, and otherwise a spike for each quantum of it.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from neurocereb.arrays import Array, compact, frozen, spread
from neurocereb.authoring.cells import LoihiLIF
from neurocereb.chips.formats import MANTISSA_MAX, WEIGHT_EXP_MAX
from neurocereb.chips.profile import Chip
from neurocereb.compiler import passes
from neurocereb.compiler.footprint import Bundle, synapse_bits
from neurocereb.compiler.program import Block, Compartments, Plastic

MARK = ":dendrite"
SPIKING_WIDTH = 512
"""The narrower a spiking dendrite, the smaller its quantum, and so the less noise it adds."""
FULL_RATE = 100.0
"""Hertz of all its fibres at which a spiking dendrite fires in every step."""
PACEMAKER = LoihiLIF(du=4095, dv=4095, vth=0, bias_mant=1).resolve("pacemaker", 1, 0)


def width(bundle: Bundle, chip: Chip) -> int:
    """The synapses for one dendrite: a power of two that fills at most half of a core."""
    bits = max(1, synapse_bits(bundle, chip) + chip.bits("axon"))
    room = min(chip.limit("core.input_axons"), 8 * chip.limit("core.memory_bytes") // bits)
    most = 2 ** max(1, room.bit_length() - 2)
    return most if _is_graded(chip) else min(most, SPIKING_WIDTH)


def is_exact(bundle: Bundle, chip: Chip) -> bool:
    """Only a static synapse with a step of delay to spare can hide a graded dendrite."""
    assert bundle.block
    return _is_graded(chip) and not bundle.part and bool(bundle.block.delays.min() > 1)


@dataclass
class Dendrites:
    """Collects the helper cells, and the blocks and plastic parts that replace those split."""

    chip: Chip
    dt: float
    helpers: list[Compartments]
    blocks: list[Block] = field(default_factory=list)
    plastic: list[Plastic] = field(default_factory=list)

    def split(self, bundle: Bundle, cells: Array) -> None:
        """Move the synapses onto `cells`, a mask over the bundle's target."""
        whole, part, most = bundle.block, bundle.part, width(bundle, self.chip)
        assert whole
        kept = whole.where(~cells[whole.targets])
        block = whole.where(cells[whole.targets])[0]
        ranks = _places(block) // most
        if not part:
            keys, own = np.unique(ranks * len(cells) + block.targets, return_inverse=True)
            delays = compact(np.maximum(block.delays - 1, 1))
            moved = replace(block, targets=frozen(own, np.int32), delays=delays, factor=0)
            name = self._add(moved, np.abs(moved.weights), keys % len(cells), block.factor)
            self.blocks += [*kept, replace(moved, target=name)]
            return
        # A dendrite keeps the number of its cell, and with that its teacher and its modulator.
        self.plastic += [_share(part, each) for each in kept]
        middling = np.asarray(MANTISSA_MAX / 2 * 2.0**block.weight_exp)
        for rank in range(int(ranks.max()) + 1):
            moved = block.where(ranks == rank)[0]
            name = self._add(moved, middling, np.arange(len(cells)), 0)
            self.plastic.append(_share(part, replace(moved, target=name)))

    def _add(self, block: Block, sizes: Array, somas: Array, factor: int) -> str:
        """Dendrites for the targets of `block`, whose weights are about as large as `sizes`."""
        name, used = f"{block.target}{MARK}{len(self.helpers)}", np.unique(block.targets)

        def join(
            source: str, target: str, ends: tuple[Array, Array], weight: int, **own: Any
        ) -> None:
            sources, targets = (frozen(each, np.int32) for each in ends)
            values = frozen(weight), frozen(own.pop("delay", 1))
            self.blocks.append(Block(name, source, target, sources, targets, *values, **own))

        if _is_graded(self.chip):
            self.helpers.append(Compartments(name, len(somas), passes.GRADED_RELAY))
            join(name, block.target, (used, somas[used]), 1, factor=factor)
            return name
        quantum = self._quantum(block, sizes)
        # u keeps the running sum, since only v is reset, and each spike takes a quantum off it.
        counter = LoihiLIF(du=0, dv=4095, vth=quantum // 2).resolve(name, len(somas), 0)
        self.helpers.append(Compartments(name, len(somas), counter))
        join(name, name, (used, used), -quantum)
        join(name, block.target, (used, somas[used]), quantum, factor=factor)
        if resting := quantum * (1 - block.sign) // 2:
            # Spikes cannot be negative, so inhibition lowers a resting rate that the soma ignores.
            clock = f"{name}:rest"
            self.helpers.append(Compartments(clock, int(used[-1]) + 1, PACEMAKER))
            join(clock, name, (used, used), resting)
            join(clock, block.target, (used, somas[used]), -resting, delay=2, factor=factor)
        return name

    def _quantum(self, block: Block, sizes: Array) -> int:
        total = np.bincount(block.targets, spread(sizes, block.size)).max()
        wanted = max(total * min(1, FULL_RATE * self.dt), sizes.max(), 2) * (1 if block.sign else 2)
        step = 2 ** min(max(1, int(wanted).bit_length() - 8), WEIGHT_EXP_MAX)
        return min(int(wanted) // step, MANTISSA_MAX) * step


def _is_graded(chip: Chip) -> bool:
    return chip.support("graded_spikes") != "no"


def _places(block: Block) -> Array:
    """Each synapse's place among those of its target, in the order of their sources."""
    order, counts = np.lexsort((block.sources, block.targets)), np.bincount(block.targets)
    places = np.empty(block.size, np.int64)
    places[order] = np.arange(block.size) - np.repeat(np.cumsum(counts) - counts, counts)
    return places


def _share(part: Plastic, block: Block) -> Plastic:
    """The part with only the synapses of `block`, and their tags."""
    whole, own = part.block.synapses, block.synapses
    if own is None:
        return replace(part, block=block)
    places = own if whole is None else whole.searchsorted(own)
    tags = {key: compact(each[places]) if each.ndim else each for key, each in part.tags.items()}
    return replace(part, block=block, tags=tags)
