"""Lowering passes. Each keeps every spike exactly."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from neurocereb.arrays import Array, compact, frozen, pick, spread
from neurocereb.authoring.cells import LoihiLIF
from neurocereb.chips.formats import DELAY_MAX, MANTISSA_MAX, WEIGHT_EXP_MAX
from neurocereb.compiler.program import Block, Compartments

# Fires in the step in which anything arrives, and remembers nothing.
RELAY = LoihiLIF(du=4095, dv=4095, vth=0).resolve("relay", 1, 0)


def relay_long_delays(
    blocks: Iterable[Block], sizes: Mapping[str, int]
) -> tuple[list[Compartments], list[Block]]:
    """Carry spikes with over 64 steps to go along chains of relay cells, 64 steps to a link.

    Each source cell has one chain, which all of its long synapses tap.
    """
    relays, lowered = [], []
    long: dict[str, list[Block]] = {}
    for block in blocks:
        lowered += block.where(block.delays <= DELAY_MAX)
        for part in block.where(block.delays > DELAY_MAX):
            long.setdefault(block.source, []).append(part)
    for source, parts in long.items():
        name = f"{source}:relay"
        lengths = np.zeros(sizes[source], np.int64)
        for part in parts:
            np.maximum.at(lengths, part.sources, spread(_links(part), part.size))
        heads = np.cumsum(lengths) - lengths
        relays.append(Compartments(name, int(lengths.sum()), RELAY))
        relayed = np.flatnonzero(lengths)
        followers = np.delete(np.arange(lengths.sum()), heads[relayed])
        lowered += _link(source, name, relayed, heads[relayed])
        lowered += _link(name, name, followers - 1, followers)
        for part in parts:
            taps = frozen(heads[part.sources] + _links(part) - 1, np.int32)
            delays = compact(part.delays - DELAY_MAX * _links(part))
            lowered.append(replace(part, source=name, sources=taps, delays=delays))
    return relays, lowered


def split_signs(blocks: Iterable[Block]) -> list[Block]:
    """Separate excitation from inhibition: a block with both would lose its lowest bit."""
    return [
        part
        for block in blocks
        for part in block.where(block.weights > 0) + block.where(block.weights < 0)
    ]


def split_large_weights(blocks: Iterable[Block]) -> list[Block]:
    """Bring weights into 8 bits: by an exponent where that is exact, else as a sum of two."""
    lowered = []
    for block in blocks:
        sign, magnitudes = np.sign(pick(block.weights, 0)), np.abs(block.weights)
        exponent = min(max(0, int(magnitudes.max()).bit_length() - 8), WEIGHT_EXP_MAX)
        high = np.minimum(magnitudes >> exponent, MANTISSA_MAX)
        for mantissas, shift in ((high, exponent), (magnitudes - (high << exponent), 0)):
            part = replace(block, weights=compact(sign * mantissas, np.int16), weight_exp=shift)
            lowered += part.where(part.weights != 0)
    return lowered


def _links(block: Block) -> Array:
    return np.asarray((block.delays - 1) // DELAY_MAX)


def _link(source: str, relay: str, sources: Array, targets: Array) -> list[Block]:
    ends = frozen(sources, np.int32), frozen(targets, np.int32)
    return (
        [Block(relay, source, relay, *ends, frozen(1), frozen(DELAY_MAX))] if len(sources) else []
    )
