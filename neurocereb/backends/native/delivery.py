"""Adding the weights of a step's spikes to their targets' sums. Each kind of route has its loop.

A source's synapses lie together, piece after piece, so `starts` has `stride` entries for each.
"""

from typing import Any

from neurocereb.backends.native.cells import mail_of, slot_of
from neurocereb.backends.native.lanes import LANES, load, load_int16, store
from neurocereb.backends.native.machine import (
    QUEUE_BYTES,
    between,
    compiled,
    copy_line,
    inlined,
    int16s,
    int32s,
    prefetch,
    stack_queue,
    uint16s,
)
from neurocereb.backends.native.records import CACHE_LINE, DELAYED, DENSE, UNIFORM, WEIGHTED

AHEAD = 16
"""Spikes. A row's place in memory is as good as random, so it is asked for this early."""


@compiled
def deliver(route: Any, pieces: Any, step: int) -> None:
    target = pieces[route.target]
    sums = slot_of(target, step + route.delay) + 4 * route.offset
    for source in range(route.source, route.source_stop):
        count, cells, values = mail_of(pieces[source], step)
        if not count:
            continue
        if route.kind == DENSE:
            _dense(route, count, cells, target, sums)
        elif route.kind == UNIFORM:
            _uniform(route, count, cells, sums)
        elif route.index_bytes == 2:
            _sparse(route, uint16s(route.targets), count, cells, values, target, sums)
        else:
            _sparse(route, int32s(route.targets), count, cells, values, target, sums)


@inlined
def _uniform(route: Any, count: int, cells: Any, sums: int) -> None:
    """Rows are queued in whole lines and added as one, since each row's end is a missed branch."""
    starts, stride, targets = int32s(route.starts), route.stride, route.targets
    queue, queued = stack_queue(), 0
    for spike in range(count):
        _look_ahead(route, cells, spike, count)
        row = stride * cells[spike]
        at, stop = targets + 2 * starts[row], targets + 2 * starts[row + 1]
        while True:
            copy_line(at, queue + queued)
            queued += min(stop - at, CACHE_LINE)
            if queued > QUEUE_BYTES - CACHE_LINE:
                _add_queued(queue, queued, sums, route.weight)
                queued = 0
            at += CACHE_LINE
            if at >= stop:
                break
    _add_queued(queue, queued, sums, route.weight)


@inlined
def _add_queued(queue: int, n_bytes: int, sums: int, weight: int) -> None:
    for index in range(n_bytes >> 1):
        int32s(sums)[uint16s(queue)[index]] += weight


@inlined
def _sparse(
    route: Any, targets: Any, count: int, cells: Any, values: Any, target: Any, due: int
) -> None:
    starts, stride, weights = int32s(route.starts), route.stride, int16s(route.weights)
    kind, sums, size = route.kind, int32s(due), target.depth * target.width
    beyond = (target.ring - due) // 4 + size
    for spike in range(count):
        _look_ahead(route, cells, spike, count)
        row = between(starts, stride * cells[spike])
        if kind == WEIGHTED:
            for synapse in row:
                sums[targets[synapse]] += weights[synapse]
        elif kind == DELAYED:
            # A target's number includes its delay, as so many slots further round the ring.
            for synapse in row:
                place = targets[synapse]
                sums[place - size * (place >= beyond)] += weights[synapse]
        else:
            for synapse in row:
                sums[targets[synapse]] += weights[synapse] * values[spike]


@inlined
def _look_ahead(route: Any, cells: Any, spike: int, count: int) -> None:
    stride, last = route.stride, count - 1
    prefetch(route.starts + 4 * stride * cells[min(spike + 2 * AHEAD, last)])
    first = int32s(route.starts)[stride * cells[min(spike + AHEAD, last)]]
    prefetch(route.targets + route.index_bytes * first)
    prefetch(route.targets + route.index_bytes * first + CACHE_LINE)


@inlined
def _dense(route: Any, count: int, cells: Any, target: Any, sums: int) -> None:
    weights, stride = route.weights, route.stride
    for spike in range(count):
        row = weights + 2 * stride * cells[spike]
        for cell in range(0, target.count, LANES):
            store(sums, cell, load(sums, cell) + load_int16(row, cell))
