"""What the integer and the ideal network share: their shape, their synapses and their timing.

All cells and input fibres are one NeuronGroup, since Brian2 pays for each object at every step.
A cell spikes when its `out` is not zero. No text of the user's reaches an equation.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import brian2
import numpy as np

from neurocereb.arrays import Array, joined, spread
from neurocereb.authoring.spikes import Spikes
from neurocereb.backends.protocol import spans
from neurocereb.compiler.program import Block, Program

FOREVER = 2**62
INLETS = ("a", "b", "c", "d")
"""A cell's sums: one for each of its currents, or for each factor of a product."""


def inlets(program: Program) -> tuple[str, ...]:
    return INLETS[: max(2, *(1 + len(each.taus) for each in program.compartments))]


class CircuitNetwork(brian2.Network):
    """A Network whose `groups` holds each population and input by name, as a Subgroup of `cells`.

    `synapses` holds the static Synapses, and `plastic` those of each plastic part.
    """

    number: str
    """The Brian2 type of weights and sums."""

    def __init__(self, program: Program, code: Any, model: str, **equations: Any) -> None:
        super().__init__()
        self.program, self.spans = program, spans(program.sizes)
        clock = brian2.Clock(program.dt * brian2.second)
        self.options = {"clock": clock, "codeobj_class": code, "namespace": {}}
        sums = "".join(
            f"\n{name} : {self.number}" for name in (*inlets(program), "out", "drive", "alive")
        )
        self.cells = self.group(
            sum(program.sizes.values()), model + sums, threshold="out != 0", **equations
        )
        self.cells.alive = 1
        self.groups = {
            name: self.cells[self.spans[name].start : self.spans[name].stop]
            for name in (*program.populations, *program.inputs)
        }
        self.add(*self.groups.values())
        self.synapses: list[brian2.Synapses] = []
        self.plastic: list[Any] = []

    def group(self, size: int, model: str, **equations: Any) -> brian2.NeuronGroup:
        group = brian2.NeuronGroup(
            size, model, dtype=_wide_integers(model), **equations, **self.options
        )
        self.add(group)
        return group

    def join(
        self, source: Any, target: Any, i: Array, j: Array, model: str = "", **equations: Any
    ) -> Any:
        synapses = brian2.Synapses(
            source, target, model, dtype=_wide_integers(model), **equations, **self.options
        )
        synapses.connect(i=np.asarray(i, np.int32), j=np.asarray(j, np.int32), namespace={})
        self.add(synapses)
        return synapses

    def every_step(self, group: Any, code: str, when: str, order: int = 0) -> None:
        group.run_regularly(
            code, when=when, order=order, codeobj_class=self.options["codeobj_class"]
        )

    def values(self, key: str, name: str) -> Array:
        """A writable view of one variable of a group's cells."""
        return self.cells.variables[key].get_value()[self.spans[name].start : self.spans[name].stop]

    def set(self, name: str, values: Mapping[str, Any]) -> None:
        for key, value in values.items():
            self.values(key, name)[:] = value

    def weights_of(self, block: Block) -> Array:
        raise NotImplementedError

    def load_cells(self, program: Program, name: str, keys: Iterable[str] | None = None) -> None:
        raise NotImplementedError

    def wire(self, blocks: Sequence[Block]) -> None:
        """Add the static synapses. Each takes spikes that were fired before the step `until`."""
        sums = INLETS[: 1 + max((each.factor for each in blocks), default=0)]
        self.synapses = []
        for graded in (False, True):
            own = [block for block in blocks if (block.source in self.program.graded) == graded]
            if not own:
                continue
            amount = f"w * {'out_pre' if graded else '1'} * int(t_in_timesteps - lag < until)"
            on_pre = f"a_post += {amount}"
            if len(sums) > 1:
                lines = (
                    f"{key}_post += {amount} * int(factor == {k})" for k, key in enumerate(sums)
                )
                on_pre = "\n".join(lines)
            synapses = self.join(
                self.cells,
                self.cells,
                joined((each.sources + self.spans[each.source].start for each in own), np.int32),
                joined((each.targets + self.spans[each.target].start for each in own), np.int32),
                f"w : {self.number}\nlag : integer\nfactor : integer\nuntil : integer (shared)",
                on_pre=on_pre,
            )
            # A cell reads its sum in the next step, which is the first step of every latency.
            lags = np.concatenate([spread(each.delays - 1, each.size) for each in own])
            weights = np.concatenate([spread(self.weights_of(each), each.size) for each in own])
            factors = np.repeat([each.factor for each in own], [each.size for each in own])
            for key, value in {
                "w": weights,
                "lag": lags,
                "factor": factors,
                "until": FOREVER,
            }.items():
                synapses.variables[key].set_value(value)
            synapses.delay = lags * self.program.dt * brian2.second
            self.synapses.append(synapses)

    def play(self, name: str, spikes: Spikes) -> None:
        """Drive an input from a SpikeGeneratorGroup."""
        if not len(spikes):
            return
        options = {key: self.options[key] for key in ("clock", "codeobj_class")}
        generator = brian2.SpikeGeneratorGroup(
            spikes.size,
            spikes.neurons,
            spikes.times * brian2.second,
            when="start",
            sorted=True,
            **options,
        )
        fibres = np.arange(spikes.size)
        link = self.join(
            generator, self.cells, fibres, fibres + self.spans[name].start, on_pre="drive_post = 1"
        )
        link.pre.when = "after_start"
        self.add(generator)


def _wide_integers(model: str) -> dict[str, type]:
    return {line.split()[0]: np.int64 for line in model.splitlines() if ": integer" in line}
