"""Loading a Program into the kernel's arrays, and running it in slices."""

import numpy as np

from neurocereb.arrays import joined, spread
from neurocereb.backends.native import kernel
from neurocereb.backends.protocol import (
    OVERFLOW_KINDS,
    Backend,
    Events,
    Layout,
    Probes,
    Recording,
    Report,
)


class NativeBackend(Backend):
    def __init__(self, layout: Layout, probes: Probes) -> None:
        self.probes = probes
        self.cells, self.synapses = _cells(layout), _synapses(layout)
        self.wanted = np.zeros(layout.n_cells, bool)
        self.wanted[probes.spikes] = True
        room = 2 * layout.n_cells + 2**18
        self.spike_buffers = np.empty(room, np.int64), np.empty(room, np.int32)

    def advance(self, start: int, n_steps: int, inputs: Events, report: Report) -> Recording:
        probes = self.probes
        u, v = (np.empty((n_steps, len(cells)), np.int32) for cells in (probes.u, probes.v))
        overflows = np.zeros((len(self.cells.bounds) - 1, len(OVERFLOW_KINDS)), np.int64)
        done, steps, cells = 0, [], []
        while done < n_steps:
            tape = kernel.Tape(
                self.wanted, probes.u, probes.v, *self.spike_buffers, u[done:], v[done:], overflows
            )
            unsent = np.searchsorted(inputs.steps, start + done)
            due = inputs.steps[unsent:], inputs.cells[unsent:]
            stepped, count = kernel.run(
                self.cells, self.synapses, tape, *due, start + done, start + n_steps
            )
            steps.append(tape.spike_steps[:count].copy())
            cells.append(tape.spike_cells[:count].copy())
            done += stepped
            report(done)
        return Recording(Events(joined(steps, np.int64), joined(cells, np.int32)), u, v, overflows)


def _cells(layout: Layout) -> kernel.Cells:
    def values(parameter: str) -> np.ndarray:
        return layout.cell_values(parameter, np.int32)

    return kernel.Cells(
        bounds=np.cumsum([0, *(each.size for each in layout.program.compartments)]),
        keep_u=4095 - values("du"),
        keep_v=4096 - values("dv"),
        bias=values("bias_mant") << values("bias_exp"),
        threshold=values("vth") << 6,
        u=values("u_init"),
        v=values("v_init"),
    )


def _synapses(layout: Layout) -> kernel.Synapses:
    blocks, spans = layout.program.blocks, layout.spans
    sources = joined((each.sources + spans[each.source].start for each in blocks), np.int32)
    targets = joined((each.targets + spans[each.target].start for each in blocks), np.uint32)
    weights = (
        spread(each.weights.astype(np.int32) << each.weight_exp, each.size) for each in blocks
    )
    delays = joined((spread(each.delays, each.size) for each in blocks), np.uint8)
    order = np.argsort(sources, kind="stable")
    # A step's own slot is emptied before its spikes are sent, so the longest delay may reuse it.
    depth = 1 << (int(delays.max(initial=1)) - 1).bit_length()
    return kernel.Synapses(
        first=np.concatenate([[0], np.cumsum(np.bincount(sources, minlength=layout.size))]),
        targets=targets[order],
        weights=joined(weights, np.int16)[order],
        delays=delays[order],
        pending=np.zeros((depth, layout.n_cells), np.int32),
    )
