"""The synapses onto one cell, and when they deliver, with relays traced back to their source."""

from dataclasses import dataclass

import numpy as np

from neurocereb.arrays import Array, pick
from neurocereb.authoring.spikes import Spikes
from neurocereb.compiler.dendrites import MARK
from neurocereb.compiler.program import Program


@dataclass(frozen=True)
class Synapse:
    """`weight` is in the chip's integers, and `delay` is the whole latency in steps."""

    projection: str
    source: str
    neuron: int
    weight: int
    delay: int


def synapses_onto(program: Program, population: str, neuron: int) -> list[Synapse]:
    """The cell's synapses as the user made them: the parts of a split weight are added up.

    Those that lowering has moved onto dendrites are left out.
    """
    weights: dict[tuple[str, str, int, int], int] = {}
    named = {*program.populations, *program.inputs}
    for block in program.blocks:
        if block.target != population or MARK in block.source:
            continue
        for index in map(int, np.flatnonzero(block.targets == neuron)):
            source, cell = block.source, int(block.sources[index])
            delay = int(pick(block.delays, index))
            while source not in named:
                source, cell, lag = _feeder(program, source, cell)
                delay += lag
            key = block.projection, source, cell, delay
            weights[key] = weights.get(key, 0) + (
                int(pick(block.weights, index)) << block.weight_exp
            )
    return [Synapse(*key[:3], weight, key[3]) for key, weight in weights.items() if weight]


def arrival_steps(synapses: list[Synapse], spikes: dict[str, Spikes]) -> list[Array]:
    """For each synapse, the steps in which it delivers."""
    trains = {}
    for source in {synapse.source for synapse in synapses}:
        own = spikes[source]
        by_cell = own.steps[np.argsort(own.neurons, kind="stable")]
        trains[source] = np.split(by_cell, np.cumsum(own.counts)[:-1])
    return [trains[each.source][each.neuron] + each.delay for each in synapses]


def _feeder(program: Program, relay: str, cell: int) -> tuple[str, int, int]:
    """The source, cell and delay of the one synapse onto a relay cell."""
    return next(
        (block.source, int(block.sources[index]), int(pick(block.delays, int(index))))
        for block in program.blocks
        if block.target == relay
        for index in np.flatnonzero(block.targets == cell)
    )
