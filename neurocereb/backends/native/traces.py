"""The traces on one side of a plastic part. Only vectors of cells that have a trace are visited.

`history` has a row for each step of the epoch, and the last row is the trace's present value.
`when` is the step of the epoch, from 1, in which each cell last fired, or 0.
"""

from typing import Any

from neurocereb.backends.native.cells import mail_of
from neurocereb.backends.native.lanes import (
    LANES,
    larger,
    load,
    scaled_by_chance,
    smaller,
    store,
    where,
)
from neurocereb.backends.native.machine import bytes_at, compiled, doubles, inlined, int32s

TRACE_MAX = 127
KEEP, WHOLE, FRACTION, CONSTANTS = range(4)


@inlined
def row_of(side: Any, trace: int, row: int, epoch: int) -> int:
    return side.history + 4 * side.width * (trace * epoch + row)


@inlined
def _impulse(side: Any, trace: int, chance: float) -> int:
    constants = doubles(side.constants + 8 * CONSTANTS * trace)
    return int(constants[WHOLE]) + (chance < constants[FRACTION])


@compiled
def note_spikes(side: Any, piece: Any, step: int, epoch: int, chance: float) -> None:
    """A cell's last spike of the epoch is added when it ends, and any earlier one at once."""
    count, cells, _ = mail_of(piece, step)
    when, spiked = int32s(side.when), int32s(side.spiked)
    for spike in range(count):
        cell = int32s(side.cells)[cells[spike]] if side.cells else cells[spike]
        if when[cell]:
            for trace in range(side.n_traces):
                values = int32s(row_of(side, trace, epoch - 1, epoch))
                values[cell] = min(values[cell] + _impulse(side, trace, chance), TRACE_MAX)
        else:
            spiked[side.n_spiked] = cell
            side.n_spiked += 1
        when[cell] = step % epoch + 1
        bytes_at(side.live)[cell // LANES] = 1


@compiled
def evolve(side: Any, epoch: int, decay_chance: float, impulse_chance: float) -> None:
    """Fill the history of the epoch that has just ended."""
    live, whens, history, width = bytes_at(side.live), side.when, side.history, side.width
    for trace in range(side.n_traces):
        keep = doubles(side.constants)[CONSTANTS * trace + KEEP]
        impulse, rows = _impulse(side, trace, impulse_chance), history + 4 * width * epoch * trace
        for vector in range(width // LANES):
            if not live[vector]:
                continue
            cell = vector * LANES
            values, when = load(rows, (epoch - 1) * width + cell), load(whens, cell)
            if (values | when) != 0:
                live[vector] = 3
            for row in range(epoch):
                values = scaled_by_chance(values, keep, decay_chance)
                raised = larger(smaller(values + impulse, TRACE_MAX), 0)
                values = where(when == row + 1, raised, values)
                store(rows, row * width + cell, values)
    # A vector stays live only if some trace marked it, so a dead one's history is all zeros.
    for vector in range(width // LANES):
        live[vector] >>= 1


@compiled
def forget_spikes(side: Any) -> None:
    for index in range(side.n_spiked):
        int32s(side.when)[int32s(side.spiked)[index]] = 0
    side.n_spiked = 0
