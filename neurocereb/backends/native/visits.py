"""Finding the synapses that a term can change, so that cost follows spikes and live traces."""

from typing import Any

from neurocereb.backends.native.lanes import ALL, LANES, counting_from, gather, lane, load, spread
from neurocereb.backends.native.machine import bytes_at, compiled, inlined, int32s
from neurocereb.backends.native.terms import apply_rule, fetch, list_movers


@inlined
def learn(learner: Any, x: Any, y: Any, clock: bool, chance: int) -> None:
    """Visit the due sources' synapses, and then those of the due targets that are left."""
    learner.sunk >>= 1
    if learner.sunk or (clock and learner.clock_everywhere):
        _visit_range(learner, x, y, 0, int32s(learner.starts)[learner.n_sources], clock, chance)
        return
    by_source, by_target = clock and learner.clock_sources, clock and learner.clock_targets
    starts = int32s(learner.starts)
    for index in range(learner.n_sources if by_source else x.n_spiked * learner.on_source):
        source = index if by_source else int32s(x.spiked)[index]
        if not by_source or bytes_at(x.live)[source // LANES]:
            _visit_range(learner, x, y, starts[source], starts[source + 1], clock, chance)
    due = learner.n_targets if by_target else y.n_spiked * learner.on_teacher
    listed = list_movers(learner, x, chance) if due and learner.filtered and not by_target else -1
    for index in range(due):
        target = index if by_target else int32s(y.spiked)[index]
        if not by_target or bytes_at(y.live)[target // LANES]:
            _visit_target(learner, x, y, target, listed, clock, chance)


@inlined
def _first(count: int) -> int:
    return ALL >> max(0, LANES - count)


@compiled
def _visit_range(
    learner: Any, x: Any, y: Any, start: int, stop: int, clock: bool, chance: int
) -> None:
    for first in range(start, stop, LANES):
        sources, targets = load(learner.sources, first), load(learner.targets, first)
        apply_rule(
            learner,
            x,
            y,
            counting_from(first),
            sources,
            targets,
            _first(stop - first),
            clock,
            chance,
        )


@compiled
def _visit_target(
    learner: Any, x: Any, y: Any, target: int, listed: int, clock: bool, chance: int
) -> None:
    start, stop = int32s(learner.target_starts)[target], int32s(learner.target_starts)[target + 1]
    # A target with a synapse from every source finds the nth at its nth place.
    from_list = listed >= 0 and stop - start == learner.n_sources
    count = listed if from_list else stop - start
    for first in range(0, count, LANES):
        if from_list:
            sources = load(learner.listed, first)
            if learner.row_length:  # Every source has the same targets.
                synapses = sources * learner.row_length + int32s(learner.by_target)[start]
            else:
                synapses = gather(learner.by_target + 4 * start, sources)
        else:
            sources, synapses = (
                load(learner.target_sources, start + first),
                load(learner.by_target, start + first),
            )
        wanted = _first(count - first) & _not_visited(learner, x, sources, clock)
        apply_rule(learner, x, y, synapses, sources, spread(target), wanted, clock, chance)


@inlined
def _not_visited(learner: Any, x: Any, sources: Any, clock: bool) -> int:
    if not (clock and learner.clock_sources):
        return fetch(x.when, sources) == 0 if learner.on_source and x.n_spiked else ALL
    left = ALL
    for place in range(LANES):
        left &= ~(bytes_at(x.live)[lane(sources, place) // LANES] << place)
    return left
