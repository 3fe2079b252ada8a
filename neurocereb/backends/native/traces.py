"""The traces on one side of a plastic part. Only vectors of cells that have a trace are visited.

`history` has a row for each step of the epoch, and the last row is the trace's present value.
`when` is the step of the epoch, from 1, in which each cell last fired, or 0.
"""

from typing import Any

from neurocereb.backends.native.cells import mail_of
from neurocereb.backends.native.lanes import (
    LANES,
    any_set,
    counting_from,
    load,
    scaled_by_chance,
    store,
)
from neurocereb.backends.native.machine import bytes_at, compiled, doubles, inlined, int32s

TRACE_MAX = 127
FRACTION_BITS = 23
ONE = 1 << FRACTION_BITS
FEW = 256
"""Cells. Up to here, checking the quick decay costs more than it saves."""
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
def evolve(
    side: Any, epoch: int, decay_chance: float, impulse_chance: float, any_value: bool
) -> None:
    """Fill the history of the epoch that has just ended. A modulator can have `any_value`."""
    for trace in range(side.n_traces):
        keep = doubles(side.constants)[CONSTANTS * trace + KEEP]
        slope, offset = int(keep * ONE + 0.5), int((1 - decay_chance) * ONE)
        in_integers = (
            not any_value and side.width > FEW and _agrees(keep, decay_chance, slope, offset)
        )
        impulse, before = (
            _impulse(side, trace, impulse_chance),
            row_of(side, trace, epoch - 1, epoch),
        )
        for row in range(epoch):
            after = row_of(side, trace, row, epoch)
            if in_integers:
                _decay(side, before, after, True, keep, decay_chance, slope, offset)
            else:
                _decay(side, before, after, False, keep, decay_chance, slope, offset)
            for index in range(side.n_spiked):
                cell, values = int32s(side.spiked)[index], int32s(after)
                if int32s(side.when)[cell] == row + 1:
                    values[cell] = max(0, min(values[cell] + impulse, TRACE_MAX))
            before = after
    # A vector stays live only if it held something, so a dead one's history is all zeros.
    live = bytes_at(side.live)
    for vector in range(side.width // LANES):
        live[vector] >>= 1
    for index in range(side.n_spiked):
        live[int32s(side.spiked)[index] // LANES] = 1


@inlined
def _agrees(keep: float, chance: float, slope: int, offset: int) -> bool:
    """Whether this step's decay of all 128 values is the same in integers, which are quicker."""
    differing = 0
    for first in range(0, TRACE_MAX + 1, LANES):
        values = counting_from(first)
        differing |= (values * slope + offset) >> FRACTION_BITS != scaled_by_chance(
            values, keep, chance
        )
    return not differing


@inlined
def _decay(
    side: Any,
    before: int,
    after: int,
    in_integers: bool,
    keep: float,
    chance: float,
    slope: int,
    offset: int,
) -> None:
    live = bytes_at(side.live)
    for vector in range(side.width // LANES):
        if live[vector]:
            values = load(before, vector * LANES)
            live[vector] |= 2 * any_set(values)
            if in_integers:
                values = (values * slope + offset) >> FRACTION_BITS
            else:
                values = scaled_by_chance(values, keep, chance)
            store(after, vector * LANES, values)


@compiled
def forget_spikes(side: Any) -> None:
    for index in range(side.n_spiked):
        int32s(side.when)[int32s(side.spiked)[index]] = 0
    side.n_spiked = 0
