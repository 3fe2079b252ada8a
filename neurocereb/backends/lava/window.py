"""Memory through which spikes, state and interventions enter and leave Lava's processes.

It is anonymous and inherited by fork, so nothing of it outlives them. Reading a Lava Var instead
would cost 26 microseconds for each element.
"""

import mmap
from dataclasses import dataclass
from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.spikes import Events
from neurocereb.backends.lava.processes import Tile
from neurocereb.backends.protocol import OVERFLOW_KINDS, Drive, Probes, Recording, fibre_spans
from neurocereb.compiler.program import Program
from neurocereb.compiler.rounding import round_bias

BYTES = 2**26
MOST_STEPS = 4096
STATE = ("u", "v", "i", "r", "resting", "theta", "others")
RESETS, LOADS, WEIGHT_EXP, PAUSED, MUTED = FLAGS = range(5)
"""Places in a tap's `flags`. The first two count requests, which a model then catches up with."""


def shared(shape: tuple[int, ...], dtype: Any) -> Array:
    count = int(np.prod(shape))
    memory = mmap.mmap(-1, max(1, count * np.dtype(dtype).itemsize))
    return np.frombuffer(memory, dtype, count).reshape(shape)


@dataclass(frozen=True)
class CellTap:
    """A segment's part of the window. `state` maps u and v to rows, and the cells that fill them.

    `bias` holds a mantissa and an exponent for each cell, in one row or in one for each step.
    """

    flags: Array
    spikes: Array
    state: dict[str, tuple[Array, Array]]
    overflows: Array
    silent: Array
    bias: Array
    initial: dict[str, Any]


@dataclass(frozen=True)
class SynapseTap:
    """`values` holds the weights, and any tags, of the tile's members."""

    flags: Array
    tile: Tile
    values: dict[str, Array]


class Window:
    """The most recent steps, each in the row `step % rows`."""

    def __init__(self, program: Program, probes: Probes) -> None:
        self.program, self.probes, sizes = program, probes, program.sizes
        self.driven = {each.target for each in program.authored.currents.values()}
        widths = [
            *map(len, probes.state.values()),
            *(sizes[name] for name in (*self.driven, *program.graded)),
        ]
        self.rows = int(np.clip(BYTES // (sum(sizes.values()) + 4 * sum(widths)), 1, MOST_STEPS))
        self.spikes = {
            name: shared((self.rows, size), np.int32 if name in program.graded else np.bool_)
            for name, size in sizes.items()
        }
        self.state = {
            key: shared((self.rows, len(cells)), np.int32) for key, cells in probes.state.items()
        }
        names = [each.name for each in program.compartments]
        self.silent = {name: shared((sizes[name],), np.bool_) for name in names}
        self.bias = {
            name: shared((self.rows if name in self.driven else 1, 2, sizes[name]), np.int16)
            for name in names
        }
        self.cell_taps: list[tuple[str, CellTap]] = []
        self._row_of = {name: row for row, name in enumerate(names)}

    def tap_cells(self, name: str, cells: range, process: Any) -> CellTap:
        own, state = slice(cells.start, cells.stop), {}
        for key in "uv":
            if (probed := self.probes.state.get((name, key))) is not None:
                columns = slice(*probed.searchsorted((cells.start, cells.stop)))
                state[key] = self.state[name, key][:, columns], probed[columns] - cells.start
        initial = {key: getattr(process, key).init for key in STATE if hasattr(process, key)}
        flags, overflows = shared((len(FLAGS),), np.int64), shared((len(OVERFLOW_KINDS),), np.int64)
        spikes, silent, bias = (
            self.spikes[name][:, own],
            self.silent[name][own],
            self.bias[name][..., own],
        )
        self.cell_taps.append(
            (name, tap := CellTap(flags, spikes, state, overflows, silent, bias, initial))
        )
        return tap

    def load(self, steps: Array, drive: Drive, start: int) -> None:
        rows, due = steps % self.rows, drive.spikes.between(steps[0], steps[-1] + 1)
        for name, span in fibre_spans(self.program).items():
            own, self.spikes[name][rows] = due.of(span), 0
            values = 1 if own.values is None else own.values
            self.spikes[name][own.steps % self.rows, own.cells] = values
        for name, biases in drive.biases.items():
            self.bias[name][rows] = np.stack(round_bias(biases[steps - start]), axis=1)

    def read(self, steps: Array) -> Recording:
        rows, spikes = steps % self.rows, {}
        for name in self.probes.spikes:
            when, which = np.nonzero(sent := self.spikes[name][rows])
            values = sent[when, which] if name in self.program.graded else None
            spikes[name] = Events(steps[when], which.astype(np.int32), values)
        overflows = np.zeros((len(self._row_of), len(OVERFLOW_KINDS)), np.int64)
        for name, tap in self.cell_taps:
            overflows[self._row_of[name]] += tap.overflows
            tap.overflows[:] = 0
        state = {key: values[rows] for key, values in self.state.items()}
        return Recording(spikes, state, overflows if overflows.any() else None)
