"""The kernel's buffers for what is recorded, which are emptied after each call."""

from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.spikes import Events
from neurocereb.backends.native import records
from neurocereb.backends.native.pieces import Pieces
from neurocereb.backends.protocol import Probes, Recording
from neurocereb.compiler.program import Program

SPIKE_ROOM = 2**19
"""Spikes to collect in one call, shared among the populations that are recorded."""


class Tapes:
    def __init__(self, program: Program, probes: Probes, pieces: Pieces, rows: int) -> None:
        memory = self._memory = records.Memory()
        self._pieces = pieces
        self._spikes: dict[str, tuple[Array, Array, Array | None]] = {}
        tapes: list[dict[str, Any]] = []
        for name in probes.spikes:
            group = pieces.groups[name]
            room = max(SPIKE_ROOM // len(probes.spikes), group.size // 4)
            # The step that fills the room is noticed one step later.
            steps, cells = (
                memory.zeros(room + 2 * group.size, kind) for kind in (np.int64, np.int32)
            )
            values = memory.zeros(len(steps)) if name in program.graded else None
            self._spikes[name] = steps, cells, values
            source = {"source": group.pieces.start, "source_stop": group.pieces.stop}
            tapes.append(
                source
                | {
                    "room": room,
                    "steps": steps,
                    "cells": cells,
                    "values": 0 if values is None else values,
                }
            )
        self.spike_table = memory.table(records.TAPE, tapes)
        self._used = self.spike_table["used"]

        self._state = {key: memory.zeros((rows, len(cells))) for key, cells in probes.state.items()}
        samples = []
        for (name, key), cells in probes.state.items():
            group = pieces.groups[name]
            for piece, own in zip(group.pieces, group.cells, strict=True):
                first, stop = cells.searchsorted((own.start, own.stop))
                samples.append(
                    {
                        "thread": pieces.table["thread"][piece],
                        "state": group.state[key],
                        "cells": memory.copy(cells[first:stop]),
                        "count": stop - first,
                        "rows": self._state[name, key][:, first:],
                        "width": len(cells),
                    }
                )
        self.state_table = memory.table(records.PROBE, samples)

    def take(self, n_steps: int) -> Recording:
        spikes = {
            name: Events(
                steps[:used].copy(),
                cells[:used].copy(),
                values if values is None else values[:used].copy(),
            )
            for (name, (steps, cells, values)), used in zip(
                self._spikes.items(), self._used.tolist(), strict=True
            )
        }
        state = {key: rows[:n_steps].copy() for key, rows in self._state.items()}
        return Recording(spikes, state, self._pieces.take_overflows())
