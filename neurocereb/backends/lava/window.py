"""Memory through which spikes and state enter and leave Lava's processes.

It is anonymous and inherited by fork, so nothing of it outlives them. Reading a Lava Var instead
would cost 26 microseconds for each element.
"""

import mmap
from dataclasses import dataclass

import numpy as np

from neurocereb.arrays import Array
from neurocereb.backends.protocol import OVERFLOW_KINDS, Events, Layout, Probes, Recording

BYTES = 2**25
MOST_STEPS = 4096


def shared(shape: tuple[int, ...], dtype: type) -> Array:
    count = int(np.prod(shape))
    memory = mmap.mmap(-1, max(1, count * np.dtype(dtype).itemsize))
    return np.frombuffer(memory, dtype, count).reshape(shape)


@dataclass(frozen=True)
class Tap:
    """One population's part of the window. `u_cells` and `v_cells` count within it."""

    spikes: Array
    u: Array
    v: Array
    u_cells: Array
    v_cells: Array
    overflows: Array


class Window:
    """The most recent steps, each in the row `step % rows`."""

    def __init__(self, layout: Layout, probes: Probes) -> None:
        self.layout, self.probes = layout, probes
        row_bytes = layout.size + 4 * (len(probes.u) + len(probes.v))
        self.rows = int(np.clip(BYTES // row_bytes, 1, MOST_STEPS))
        self.spikes = shared((self.rows, layout.size), np.bool_)
        self.u, self.v = (shared((self.rows, len(p)), np.int32) for p in (probes.u, probes.v))
        self.overflows = shared((len(layout.program.compartments), len(OVERFLOW_KINDS)), np.int64)
        self._row_of = {each.name: row for row, each in enumerate(layout.program.compartments)}

    def spikes_of(self, name: str) -> Array:
        span = self.layout.spans[name]
        return self.spikes[:, span.start : span.stop]

    def tap(self, name: str) -> Tap:
        span, probes = self.layout.spans[name], self.probes
        u, v = (slice(*np.searchsorted(p, (span.start, span.stop))) for p in (probes.u, probes.v))
        cells = probes.u[u] - span.start, probes.v[v] - span.start
        overflows = self.overflows[self._row_of[name]]
        return Tap(self.spikes_of(name), self.u[:, u], self.v[:, v], *cells, overflows)

    def load(self, steps: Array, inputs: Events) -> None:
        self.spikes[steps % self.rows] = False
        due = slice(*np.searchsorted(inputs.steps, (steps[0], steps[-1] + 1)))
        self.spikes[inputs.steps[due] % self.rows, inputs.cells[due]] = True

    def read(self, steps: Array) -> Recording:
        rows, overflows = steps % self.rows, self.overflows.copy()
        self.overflows[:] = 0
        when, which = np.nonzero(self.spikes[rows][:, self.probes.spikes])
        spikes = Events(steps[when], self.probes.spikes[which])
        return Recording(spikes, self.u[rows], self.v[rows], overflows)
