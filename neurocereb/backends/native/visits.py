"""Finding the synapses that a term can change, so that cost follows spikes and live traces."""

from typing import Any

from neurocereb.backends.native.lanes import (
    ALL,
    LANES,
    counting_from,
    first_lanes,
    gather,
    lane,
    load,
    spread,
)
from neurocereb.backends.native.machine import bytes_at, compiled, inlined, int32s
from neurocereb.backends.native.records import ON_SOURCE, ON_TEACHER
from neurocereb.backends.native.tables import (
    IRREGULAR,
    change_column,
    change_full_column,
    change_row,
    list_movers,
    mark_spiked,
    tabulate,
)
from neurocereb.backends.native.terms import apply_rule, fetch


@inlined
def learn(learner: Any, x: Any, y: Any, clock: bool, chance: int) -> None:
    """Visit the due sources' synapses, and then those of the due targets that are left."""
    learner.sunk >>= 1
    starts = int32s(learner.starts)
    if learner.sunk or (clock and learner.clock_everywhere):
        _visit_range(learner, x, y, 0, starts[learner.n_sources], clock, chance)
        return
    by_source, by_target = clock and learner.clock_sources, clock and learner.clock_targets
    spikes_only = not (by_source or by_target)
    if spikes_only and learner.tabled_sources:
        _look_up_sources(learner, x, y, chance)
    else:
        for index in range(learner.n_sources if by_source else x.n_spiked * learner.on_source):
            source = index if by_source else int32s(x.spiked)[index]
            if not by_source or bytes_at(x.live)[source // LANES]:
                _visit_range(learner, x, y, starts[source], starts[source + 1], clock, chance)
    if spikes_only and learner.tabled_teachers:
        _look_up_targets(learner, x, y, chance)
    else:
        for index in range(learner.n_targets if by_target else y.n_spiked * learner.on_teacher):
            target = index if by_target else int32s(y.spiked)[index]
            if not by_target or bytes_at(y.live)[target // LANES]:
                _visit_target(learner, x, y, target, clock, chance)
    if learner.n_irregular:
        _visit_irregular(learner, x, y, chance)


@compiled
def _look_up_sources(learner: Any, x: Any, y: Any, chance: int) -> None:
    if not x.n_spiked:
        return
    tabulate(learner, ON_SOURCE, learner.tabled_sources, learner.source_gap, y, chance)
    if learner.on_teacher:  # Where both ends fired, the two changes are rounded as one.
        mark_spiked(learner, y, IRREGULAR)
    for index in range(x.n_spiked):
        change_row(learner, int32s(x.spiked)[index])


@compiled
def _look_up_targets(learner: Any, x: Any, y: Any, chance: int) -> None:
    if not y.n_spiked:
        return
    tabulate(learner, ON_TEACHER, learner.tabled_teachers, learner.teacher_gap, x, chance)
    if learner.on_source:  # Those have been visited.
        mark_spiked(learner, x, learner.idle)
    n_movers = list_movers(learner) if learner.row_length else 0
    for index in range(y.n_spiked):
        if learner.row_length:
            change_full_column(learner, int32s(y.spiked)[index], n_movers)
        else:
            change_column(learner, int32s(y.spiked)[index])


@compiled
def _visit_irregular(learner: Any, x: Any, y: Any, chance: int) -> None:
    count, learner.n_irregular = learner.n_irregular, 0
    for first in range(0, count, LANES):
        synapses = load(learner.irregular, first)
        sources, targets = gather(learner.sources, synapses), gather(learner.targets, synapses)
        wanted = first_lanes(count - first)
        apply_rule(learner, x, y, synapses, sources, targets, wanted, False, chance)


@compiled
def _visit_range(
    learner: Any, x: Any, y: Any, start: int, stop: int, clock: bool, chance: int
) -> None:
    for first in range(start, stop, LANES):
        sources, targets = load(learner.sources, first), load(learner.targets, first)
        wanted = first_lanes(stop - first)
        apply_rule(learner, x, y, counting_from(first), sources, targets, wanted, clock, chance)


@compiled
def _visit_target(learner: Any, x: Any, y: Any, target: int, clock: bool, chance: int) -> None:
    start, stop = int32s(learner.target_starts)[target], int32s(learner.target_starts)[target + 1]
    for first in range(start, stop, LANES):
        sources, synapses = load(learner.target_sources, first), load(learner.by_target, first)
        wanted = first_lanes(stop - first) & _not_visited(learner, x, sources, clock)
        apply_rule(learner, x, y, synapses, sources, spread(target), wanted, clock, chance)


@inlined
def _not_visited(learner: Any, x: Any, sources: Any, clock: bool) -> int:
    if not (clock and learner.clock_sources):
        return fetch(x.when, sources) == 0 if learner.on_source and x.n_spiked else ALL
    left = ALL
    for place in range(LANES):
        left &= ~(bytes_at(x.live)[lane(sources, place) // LANES] << place)
    return left
