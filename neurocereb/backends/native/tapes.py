"""The kernel's buffers for what is recorded."""

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.spikes import Events
from neurocereb.backends.native import records
from neurocereb.backends.native.pieces import Pieces
from neurocereb.backends.protocol import Probes
from neurocereb.compiler.program import Program

SPIKE_ROOM = 2**19
"""Spikes that the tapes start with room for, shared among the populations that are recorded."""
MOST_GROWTH = 32
COLUMNS = {"steps": np.int64, "cells": np.int32, "values": np.int32}


class SpikeTapes:
    """A tape grows during a run, as its rate so far predicts. A long one is handed over."""

    def __init__(self, program: Program, probes: Probes, pieces: Pieces) -> None:
        self._memory, self._names = records.Memory(), list(probes.spikes)
        groups = [pieces.groups[name] for name in self._names]
        rows = [{"source": each.pieces.start, "source_stop": each.pieces.stop} for each in groups]
        self.table = self._memory.table(records.TAPE, rows)
        self._used = self.table["used"]
        # The step that fills a tape is noticed one step later.
        self._spare = [2 * each.size for each in groups]
        self._room = SPIKE_ROOM // max(len(groups), 1)
        self._tapes = [
            self._blank(index, name in program.graded) for index, name in enumerate(self._names)
        ]

    def make_room(self, share_done: float) -> None:
        for index in np.flatnonzero(2 * self._used > self.table["room"]).tolist():
            self._resize(
                index,
                self._tapes[index],
                int(self._used[index] * min(2.5 / share_done, MOST_GROWTH)),
            )

    def take(self) -> dict[str, Events]:
        spikes = {}
        for index, used in enumerate(self._used.tolist()):
            tape = self._tapes[index]
            if used > self._room:
                self._tapes[index] = self._blank(index, graded=len(tape) == len(COLUMNS))
                for column in tape:
                    column.resize(used, refcheck=False)
                spikes[self._names[index]] = Events(*tape)
            else:
                values = tape[2][:used].copy() if len(tape) > 2 else None
                spikes[self._names[index]] = Events(
                    tape[0][:used].copy(), tape[1][:used].copy(), values
                )
        self._used.fill(0)
        return spikes

    def _blank(self, index: int, graded: bool) -> list[Array]:
        size = self._room + self._spare[index]
        tape: list[Array] = [np.empty(size, kind) for kind in COLUMNS.values()][: 2 + graded]
        self._resize(index, tape, self._room)
        return tape

    def _resize(self, index: int, tape: list[Array], room: int) -> None:
        self.table["room"][index] = room
        for place, key in enumerate(list(COLUMNS)[: len(tape)]):
            if len(tape[place]) != (size := room + self._spare[index]):
                grown = np.empty(size, tape[place].dtype)
                grown[: self._used[index]] = tape[place][: self._used[index]]
                tape[place] = grown
            self.table[key][index] = tape[place].ctypes.data


class StateTapes:
    """Rows of u and v, which are taken after each call."""

    def __init__(self, probes: Probes, pieces: Pieces, rows: int) -> None:
        memory = self._memory = records.Memory()
        self._rows = {key: memory.zeros((rows, len(cells))) for key, cells in probes.state.items()}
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
                        "rows": self._rows[name, key][:, first:],
                        "width": len(cells),
                    }
                )
        self.table = memory.table(records.PROBE, samples)

    def blank(self, n_steps: int) -> dict[tuple[str, str], Array]:
        return {
            key: np.empty((n_steps, rows.shape[1]), np.int32) for key, rows in self._rows.items()
        }

    def take(self, state: dict[tuple[str, str], Array], first: int, count: int) -> None:
        for key, rows in self._rows.items():
            state[key][first : first + count] = rows[:count]
