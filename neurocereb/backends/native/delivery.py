"""Adding the weights of a step's spikes to their targets' sums. Each kind of route has its loop."""

from typing import Any

from neurocereb.backends.native.cells import mail_of, slot_of
from neurocereb.backends.native.lanes import LANES, load, load_int16, store
from neurocereb.backends.native.machine import compiled, inlined, int16s, int32s
from neurocereb.backends.native.records import DELAYED, DENSE, UNIFORM, WEIGHTED


@compiled
def deliver(route: Any, source: Any, target: Any, step: int) -> None:
    count, cells, values = mail_of(source, step)
    if not count:
        return
    sums = slot_of(target, step + route.delay) + 4 * route.offset
    if route.kind == UNIFORM:
        _uniform(route, count, cells, int32s(sums))
    elif route.kind == WEIGHTED:
        _weighted(route, count, cells, int32s(sums))
    elif route.kind == DELAYED:
        _delayed(route, count, cells, target, (sums - target.ring) // 4)
    elif route.kind == DENSE:
        _dense(route, count, cells, target, sums)
    else:
        _valued(route, count, cells, values, int32s(sums))


@inlined
def _uniform(route: Any, count: int, cells: Any, sums: Any) -> None:
    starts, targets, weight = int32s(route.starts), int32s(route.targets), route.weight
    for spike in range(count):
        for synapse in range(starts[cells[spike]], starts[cells[spike] + 1]):
            sums[targets[synapse]] += weight


@inlined
def _weighted(route: Any, count: int, cells: Any, sums: Any) -> None:
    starts, targets, weights = int32s(route.starts), int32s(route.targets), int16s(route.weights)
    for spike in range(count):
        for synapse in range(starts[cells[spike]], starts[cells[spike] + 1]):
            sums[targets[synapse]] += weights[synapse]


@inlined
def _delayed(route: Any, count: int, cells: Any, target: Any, base: int) -> None:
    """Each synapse's target includes its delay, as so many slots further round the ring."""
    starts, targets, weights = int32s(route.starts), int32s(route.targets), int16s(route.weights)
    ring, size = int32s(target.ring), target.depth * target.width
    for spike in range(count):
        for synapse in range(starts[cells[spike]], starts[cells[spike] + 1]):
            place = base + targets[synapse] - size
            ring[place + (size & place >> 63)] += weights[synapse]


@inlined
def _dense(route: Any, count: int, cells: Any, target: Any, sums: int) -> None:
    weights, width = route.weights, (target.count + LANES - 1) & -LANES
    for spike in range(count):
        row = weights + 2 * width * cells[spike]
        for cell in range(0, width, LANES):
            store(sums, cell, load(sums, cell) + load_int16(row, cell))


@inlined
def _valued(route: Any, count: int, cells: Any, values: Any, sums: Any) -> None:
    starts, targets, weights = int32s(route.starts), int32s(route.targets), int16s(route.weights)
    for spike in range(count):
        for synapse in range(starts[cells[spike]], starts[cells[spike] + 1]):
            sums[targets[synapse]] += weights[synapse] * values[spike]
