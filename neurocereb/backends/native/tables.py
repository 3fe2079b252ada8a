"""A short cut for the usual rules, in which a spike changes weights by the far end's traces alone.

The change is then worked out once for each cell at that end, and a synapse only looks it up.
The table holds steps of the weight, or IRREGULAR where the whole rule must be applied.
"""

from typing import Any

from neurocereb.backends.native.lanes import LANES, first_lanes, load, spread, store, where
from neurocereb.backends.native.machine import between, compiled, inlined, int32s, lowest_bit
from neurocereb.backends.native.terms import (
    EVENT,
    FACTOR_SIZE,
    INDEX,
    MANTISSA,
    N_FACTORS,
    SUM_MAX,
    SUM_MIN,
    TERM_SIZE,
    change_of,
    clipped,
    limited,
    next_term,
)
from neurocereb.backends.native.traces import row_of

IRREGULAR, VISITED = 1 << 20, 1 << 21


@compiled
def tabulate(learner: Any, event: int, n_terms: int, gap: int, far: Any, chance: int) -> None:
    """A sum that turns back from where some weights would clip it depends on the weight."""
    table, low, high = learner.table, int32s(learner.limits)[0], int32s(learner.limits)[1]
    learner.low = max(low, (SUM_MIN - min(gap, 0) + 127 - chance) >> 7)
    learner.high = min(high, (SUM_MAX - max(gap, 0) + 127 - chance) >> 7)
    learner.idle = VISITED if gap else 0  # Within a gap, even a step of 0 moves a weight.
    floor, ceiling = SUM_MIN - (low << 7), SUM_MAX - (high << 7)
    term, done = learner.terms, 0
    while done < n_terms:
        fields = int32s(term)
        if fields[EVENT] == event:
            done += 1
            for cell in range(0, far.width, LANES):
                total = change_of(_product(term, far, cell), fields)
                if done > 1:
                    before = load(table, cell)
                    turns = (before > ceiling) & (total < 0) | (before < floor) & (total > 0)
                    turns |= before == IRREGULAR << 7
                    total = where(turns, IRREGULAR << 7, before + total)
                store(table, cell, (total + (127 - chance)) >> 7 if done == n_terms else total)
        term = next_term(term)


@inlined
def _product(term: int, far: Any, cell: int) -> Any:
    product = spread(int32s(term)[MANTISSA])
    for index in range(int32s(term)[N_FACTORS]):
        factor = int32s(term + 4 * (TERM_SIZE + FACTOR_SIZE * index))
        product = product * limited(load(row_of(far, factor[INDEX], 0, 1), cell), factor)
    return product


@inlined
def mark_spiked(learner: Any, far: Any, entry: int) -> None:
    for index in range(far.n_spiked):
        int32s(learner.table)[int32s(far.spiked)[index]] = entry


@inlined
def _places(learner: Any) -> tuple[int, int, int, int]:
    """Read before a loop, since LLVM must assume that each store changes the learner."""
    return learner.table, learner.variables, learner.low, learner.high


@inlined
def _look_up(learner: Any, places: Any, synapse: int, cell: int) -> None:
    table, weights, low, high = places
    step = int32s(table)[cell]
    if step == IRREGULAR:
        _put_off(learner, synapse)
    else:
        int32s(weights)[synapse] = max(low, min(int32s(weights)[synapse] + step, high))


@inlined
def _put_off(learner: Any, synapse: int) -> None:
    int32s(learner.irregular)[learner.n_irregular] = synapse
    learner.n_irregular += 1


@inlined
def change_row(learner: Any, source: int) -> None:
    table, weights, low, high = places = _places(learner)
    targets = int32s(learner.targets)
    synapse, stop = int32s(learner.starts)[source] + 0, int32s(learner.starts)[source + 1]
    while synapse + LANES <= stop and targets[synapse + LANES - 1] == targets[synapse] + LANES - 1:
        steps, old = load(table, targets[synapse]), load(weights, synapse)
        irregular = steps == IRREGULAR
        store(weights, synapse, where(irregular, old, clipped(old + steps, low, high)))
        while irregular:
            _put_off(learner, synapse + lowest_bit(irregular))
            irregular &= irregular - 1
        synapse += LANES
    for rest in range(synapse, stop):
        _look_up(learner, places, rest, targets[rest])


@inlined
def change_column(learner: Any, target: int) -> None:
    places = _places(learner)
    synapses, sources = int32s(learner.by_target), int32s(learner.target_sources)
    table, movers, count, idle = int32s(learner.table), int32s(learner.movers), 0, learner.idle
    for place in between(int32s(learner.target_starts), target):
        movers[count] = place
        count += table[sources[place]] != idle
    for index in range(count):
        _look_up(learner, places, synapses[movers[index]], sources[movers[index]])


@inlined
def change_full_column(learner: Any, target: int, n_movers: int) -> None:
    """Where every source has the same targets, a synapse's place follows from its source."""
    places, movers, length = _places(learner), int32s(learner.movers), learner.row_length
    start, stop = int32s(learner.target_starts)[target], int32s(learner.target_starts)[target + 1]
    first = int32s(learner.by_target)[start]
    for index in range(n_movers if stop > start else 0):
        _look_up(learner, places, first + movers[index] * length, movers[index])


@compiled
def list_movers(learner: Any) -> int:
    """Most changes are rounded away, for all targets alike."""
    movers, count = int32s(learner.movers), 0
    for cell in range(0, learner.n_sources, LANES):
        moves = (load(learner.table, cell) != learner.idle) & first_lanes(learner.n_sources - cell)
        while moves:
            movers[count] = cell + lowest_bit(moves)
            moves &= moves - 1
            count += 1
    return count
