"""Wiring for a pipeline of Golgi cells that multiply, each in its own step of a tick."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from neurocereb.authoring.circuit import Circuit


class Signal(NamedTuple):
    """`weight` times the spike that a cell sends in this step of the tick."""

    group: str
    cell: int
    step: int
    weight: int = 1

    def times(self, factor: int) -> "Signal":
        return self._replace(weight=self.weight * factor)


CLOCK = Signal("mossy", 0, 0)


class Multipliers:
    """Collects the synapses of `size` cells of the population "golgi"."""

    def __init__(self) -> None:
        self.size = 0
        self._synapses: dict[tuple[str, str, int | None], list[tuple[int, ...]]] = defaultdict(list)

    def send(
        self, signals: Iterable[Signal], group: str, cell: int, step: int, factor: int | None = None
    ) -> None:
        """Have the signals reach a cell in this step."""
        for each in signals:
            synapse = cell, each.cell, each.weight, step - each.step
            self._synapses[each.group, group, factor].append(synapse)

    def product(self, step: int, first: Iterable[Signal], second: Iterable[Signal]) -> Signal:
        """A new cell, which multiplies two sums in this step."""
        for factor, signals in enumerate((first, second)):
            self.send(signals, "golgi", self.size, step, factor)
        self.size += 1
        return Signal("golgi", self.size - 1, step)

    def term(self, step: int, coefficient: int, factors: Sequence[Signal]) -> list[Signal]:
        """Signals that add up to `coefficient` times the factors, which are sent in this step.

        A product is rounded down. Taking one chain from its negative twin cancels that bias.
        """
        ends = []
        for sign, half in ((1, coefficient // 2), (-1, coefficient - coefficient // 2)):
            partial = CLOCK.times(sign * half)
            for later, factor in enumerate(factors, 1):
                partial = self.product(step + later, [partial], [factor])
            ends.append(partial.times(sign))
        return ends

    def connect(self, circuit: Circuit) -> None:
        for (source, target, factor), synapses in self._synapses.items():
            rows, columns, weights, delays = np.transpose(synapses)
            weight, delay = (
                coo_array((values, (rows, columns)), (circuit[target].size, circuit[source].size))
                for values in (weights, delays * circuit.dt)
            )
            circuit.connect(source, target, weight, delay=delay, factor=factor)
