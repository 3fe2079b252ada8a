"""The compiled step: every cell is updated, and only the synapses of spikes are touched."""

from typing import NamedTuple

import numpy as np
from numba import njit

from neurocereb.arrays import Array

LIMIT = 1 << 23
WORK_PER_CALL = 30_000_000
"""Cells and synapses to visit before Python gets a turn, so that Ctrl-C is heard."""


class Cells(NamedTuple):
    bounds: Array
    keep_u: Array
    keep_v: Array
    bias: Array
    threshold: Array
    u: Array
    v: Array


class Synapses(NamedTuple):
    """Sorted by source. `pending[step % depth, cell]` sums what is due in that step."""

    first: Array
    targets: Array
    weights: Array
    delays: Array
    pending: Array


class Tape(NamedTuple):
    """What is recorded, and where it goes."""

    spikes_wanted: Array
    u_cells: Array
    v_cells: Array
    spike_steps: Array
    spike_cells: Array
    u: Array
    v: Array
    overflows: Array


@njit(cache=True, inline="always")
def _decayed(value: int, keep: int) -> int:
    product = np.int64(value) * keep
    return (product + (4095 if product < 0 else 0)) >> 12  # type: ignore[return-value]


@njit(cache=True)
def _update(cells: Cells, group: int, arriving: Array, fired: Array, overflows: Array) -> None:
    span = slice(cells.bounds[group], cells.bounds[group + 1])
    u, v, arriving, fired = cells.u[span], cells.v[span], arriving[span], fired[span]
    keep_u, keep_v = cells.keep_u[span], cells.keep_v[span]
    bias, threshold = cells.bias[span], cells.threshold[span]
    too_wide = wrapped = clipped = 0
    for cell in range(len(u)):
        total = arriving[cell]
        arriving[cell] = 0
        # Lava holds these sums in 32 bits.
        current = np.int32(_decayed(u[cell], keep_u[cell]) + (total << 6))
        wrap = 2 * LIMIT * (np.int32(current <= -LIMIT) - np.int32(current > LIMIT))
        u[cell] = current + wrap
        free = np.int32(_decayed(v[cell], keep_v[cell]) + u[cell] + bias[cell])
        voltage = max(1 - LIMIT, min(LIMIT - 1, int(free)))
        fired[cell] = voltage > threshold[cell]
        v[cell] = 0 if voltage > threshold[cell] else voltage
        too_wide += (total < -32768) | (total > 32767)
        wrapped += int(wrap != 0)
        clipped += abs(voltage) == LIMIT - 1
    overflows[group, 0] += too_wide
    overflows[group, 1] += wrapped
    overflows[group, 2] += clipped


@njit(cache=True, inline="always")
def _send(synapses: Synapses, source: int, step: int) -> int:
    first, stop = synapses.first[source], synapses.first[source + 1]
    last_slot = len(synapses.pending) - 1
    for index in range(first, stop):
        slot = (step + synapses.delays[index]) & last_slot
        synapses.pending[slot, synapses.targets[index]] += synapses.weights[index]
    return stop - first


@njit(cache=True, nogil=True)
def run(
    cells: Cells, synapses: Synapses, tape: Tape, steps: Array, fibres: Array, start: int, stop: int
) -> tuple[int, int]:
    """Step towards `stop` while the tape has room. Returns the steps and the spikes recorded."""
    fired = np.zeros(len(cells.u), np.bool_)
    step, recorded, work, next_input = start, 0, 0, 0
    while step < stop and work < WORK_PER_CALL and recorded + len(fired) <= len(tape.spike_steps):
        arriving = synapses.pending[step & (len(synapses.pending) - 1)]
        for group in range(len(cells.bounds) - 1):
            _update(cells, group, arriving, fired, tape.overflows)
        for cell in range(len(fired)):
            if fired[cell]:
                work += _send(synapses, cell, step)
                if tape.spikes_wanted[cell]:
                    tape.spike_steps[recorded], tape.spike_cells[recorded] = step, cell
                    recorded += 1
        while next_input < len(steps) and steps[next_input] == step:
            work += _send(synapses, fibres[next_input], step)
            next_input += 1
        for column, cell in enumerate(tape.u_cells):
            tape.u[step - start, column] = cells.u[cell]
        for column, cell in enumerate(tape.v_cells):
            tape.v[step - start, column] = cells.v[cell]
        work += len(fired) + 20
        step += 1
    return step - start, recorded
