"""From the names in `record=` to Probes, and from a Recording back to names and units."""

from collections.abc import Iterable, Mapping

import numpy as np

from neurocereb.arrays import Array, joined
from neurocereb.authoring.spikes import Spikes
from neurocereb.backends.protocol import OVERFLOW_KINDS, Events, Layout, Probes, Recording
from neurocereb.backends.registry import IDEAL
from neurocereb.backends.result import Recorded, Result
from neurocereb.errors import InputError, unknown

MAX_STATE_VALUES = 10**9


class Recorder:
    def __init__(self, layout: Layout, record: Iterable[str] | None) -> None:
        self.layout, self.program = layout, layout.program
        self.populations = self.program.populations
        states = [f"{name}.{key}" for name in self.populations for key in "uv"]
        known = dict.fromkeys([*self.populations, *states, *self.program.inputs])
        if record is None:
            record = self.populations
        self.names = [record] if isinstance(record, str) else list(record)
        for name in self.names:
            if not isinstance(name, str) or name not in known:
                raise unknown("population or state to record", name, known)
        wanted = set(self.names)
        self.probed = {
            suffix: [name for name in self.populations if name + suffix in wanted]
            for suffix in ("", ".u", ".v")
        }
        self.probes = Probes(*map(layout.numbers, self.probed.values()))

    def check_size(self, n_steps: int) -> None:
        if (values := n_steps * (len(self.probes.u) + len(self.probes.v))) > MAX_STATE_VALUES:
            raise InputError(
                f"Recording that state for {n_steps:,} steps is {values:,} values; the limit is "
                f"{MAX_STATE_VALUES:,}. Record less, or run in parts with nc.Simulator."
            )

    def result(
        self, backend: str, start: int, n_steps: int, inputs: Mapping[str, Spikes], raw: Recording
    ) -> Result:
        spikes: Recorded[Spikes] = Recorded()
        for name in self.probed[""]:
            span, cells = self.layout.spans[name], raw.spikes.cells
            own = (cells >= span.start) & (cells < span.stop)
            events = raw.spikes.steps[own], cells[own] - span.start
            spikes[name] = Spikes(*events, len(span), n_steps, self.program.dt, start)
        spikes.update({name: inputs[name] for name in self.names if name in inputs})
        state: Recorded[Array] = Recorded()
        for key, values in (("u", raw.u), ("v", raw.v)):
            column = 0
            for name in self.probed[f".{key}"]:
                own = values[:, column : column + self.populations[name].size]
                state[f"{name}.{key}"] = own if backend == IDEAL else self._authored(name, key, own)
                column += own.shape[1]
        overflows = {
            f"{self.program.compartments[row].name}.{OVERFLOW_KINDS[kind]}": int(
                raw.overflows[row, kind]
            )
            for row, kind in np.argwhere(raw.overflows)
        }
        return Result(backend, self.program.dt, start, n_steps, spikes, state, inputs, overflows)

    def _authored(self, name: str, key: str, integers: Array) -> Array:
        scale = self.populations[name].scale
        if scale is None:
            return integers.astype(np.int64)
        values = integers * scale.u_unit if key == "u" else integers * scale.v_unit + scale.v_zero
        return np.asarray(values)


def input_events(layout: Layout, inputs: Mapping[str, Spikes]) -> Events:
    steps = joined((spikes.steps for spikes in inputs.values()), np.int64)
    fibres = (spikes.neurons + layout.spans[name].start for name, spikes in inputs.items())
    order = np.argsort(steps, kind="stable")
    return Events(steps[order], joined(fibres, np.int64)[order])
