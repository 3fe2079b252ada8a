"""What the integer and the ideal network share: their shape, their inputs and their timing.

All cells are one NeuronGroup, since Brian2 pays for each object at every step and every run.
No name of the user's reaches an equation.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import brian2
import numpy as np

from neurocereb.arrays import Array, joined, spread
from neurocereb.authoring.projections import Projection
from neurocereb.backends.protocol import Events, Layout
from neurocereb.compiler.program import Block


class CircuitNetwork(brian2.Network):
    """A Network whose `groups` holds each population by name, as a Subgroup of `cells`.

    `inputs` holds each input's indices in the SpikeGeneratorGroup `fibres`.
    """

    def __init__(self, layout: Layout, n_cells: int, code: Any, **equations: Any) -> None:
        super().__init__()
        self.layout = layout
        clock = brian2.Clock(layout.program.dt * brian2.second)
        self.options = {"clock": clock, "codeobj_class": code}
        self.cells = brian2.NeuronGroup(n_cells, namespace={}, **equations, **self.options)
        # Brian2 has no empty group, so a circuit without inputs gets one silent fibre.
        n_fibres = max(1, layout.size - layout.n_cells)
        self.fibres = brian2.SpikeGeneratorGroup(n_fibres, [], [] * brian2.second, **self.options)
        self.synapses: list[brian2.Synapses] = []
        spans, n_cells = layout.spans, layout.n_cells
        self.groups = {
            name: self.cells[spans[name].start : spans[name].stop]
            for name in layout.program.populations
        }
        self.inputs = {
            name: range(spans[name].start - n_cells, spans[name].stop - n_cells)
            for name in layout.program.inputs
        }
        self.add(self.cells, self.fibres, *self.groups.values())

    def set(self, **values: Array) -> None:
        """Set the cells' variables, in SI units."""
        for key, value in values.items():
            self.cells.variables[key].set_value(value)

    def wire(
        self,
        bundles: Sequence[Block | Projection],
        delays: Sequence[Array],
        values: Mapping[str, Sequence[Array]],
        **equations: str,
    ) -> None:
        """Add synapses. Each of `bundles` has its delay in steps and its `values` of variables."""
        for group in (self.cells, self.fibres):
            own = [i for i, each in enumerate(bundles) if self._place(each.source)[0] is group]
            if any(bundles[i].size for i in own):
                chosen = {key: [arrays[i] for i in own] for key, arrays in values.items()}
                self._wire(
                    group, [bundles[i] for i in own], [delays[i] for i in own], chosen, equations
                )

    def play(self, inputs: Events) -> None:
        """Replace the spikes that the inputs will fire."""
        times = inputs.steps * self.layout.program.dt * brian2.second
        self.fibres.set_spikes(inputs.cells - self.layout.n_cells, times, sorted=True)

    def _wire(
        self,
        group: brian2.Group,
        bundles: Sequence[Block | Projection],
        delays: Sequence[Array],
        values: Mapping[str, Sequence[Array]],
        equations: Mapping[str, str],
    ) -> None:
        def per_synapse(arrays: Sequence[Array]) -> Array:
            pairs = zip(arrays, bundles, strict=True)
            return np.concatenate([spread(array, each.size) for array, each in pairs])

        synapses = brian2.Synapses(group, self.cells, namespace={}, **equations, **self.options)
        synapses.connect(
            i=joined((each.sources + self._place(each.source)[1] for each in bundles), np.int32),
            j=joined((each.targets + self._place(each.target)[1] for each in bundles), np.int32),
            namespace={},
        )
        for key, arrays in values.items():
            synapses.variables[key].set_value(per_synapse(arrays))
        # Synapses add to a sum that the cell reads in the next step: the first of every latency.
        synapses.delay = (per_synapse(delays) - 1) * self.layout.program.dt * brian2.second
        self.synapses.append(synapses)
        self.add(synapses)

    def _place(self, name: str) -> tuple[brian2.Group, int]:
        if name in self.inputs:
            return self.fibres, self.inputs[name].start
        return self.cells, self.layout.spans[name].start
