"""Lava's learning engine, applied only to the synapses that a term can change.

The rule is a table of terms, which is interpreted for sixteen synapses at a time. So the cost of
interpreting is shared, and a new rule needs no compiling.
"""

from typing import Any

from neurocereb.backends.native.cells import mail_of, slot_of
from neurocereb.backends.native.lanes import (
    ALL,
    LANES,
    counting_from,
    gather,
    lane,
    larger,
    load,
    smaller,
    spread,
    store,
    where,
)
from neurocereb.backends.native.machine import (
    bytes_at,
    compiled,
    doubles,
    inlined,
    int32s,
    lowest_bit,
)
from neurocereb.backends.native.records import ON_CLOCK, ON_SOURCE
from neurocereb.backends.native.traces import evolve, forget_spikes, note_spikes, row_of
from neurocereb.compiler.streams import (
    COLUMNS,
    ROUNDING,
    X_DECAY,
    X_IMPULSE,
    Y_DECAY,
    Y_IMPULSE,
    Y_REPEAT,
)

# A term in the table, which its factors follow.
VARIABLE, EVENT, MANTISSA, SHIFT, EXPONENT, LAST, N_FACTORS, TERM_SIZE = range(8)
KIND, INDEX, OFFSET, SIGN_ONLY, LIMIT, FACTOR_SIZE = range(6)
SYNAPSE, SOURCE_SPIKE, TEACHER_SPIKE, SOURCE_TRACE, TARGET_TRACE, NOTHING = range(6)
N_DRAWS = len(COLUMNS)
SUM_MIN, SUM_MAX = -32769, 32767


@compiled
def step_plastic(learner: Any, x: Any, y: Any, pieces: Any, step: int) -> None:
    if learner.transmitting:
        _transmit(learner, x, pieces, step)
    if not learner.n_terms:
        return
    epoch = learner.epoch
    draws = doubles(learner.draws + 8 * N_DRAWS * (step - learner.draws_start))
    for piece in range(x.source, x.source_stop):
        note_spikes(x, pieces[piece], step, epoch, 0.0)
    for piece in range(y.source, y.source_stop):
        note_spikes(y, pieces[piece], step, epoch, draws[Y_REPEAT])
    if (step + 1) % epoch:
        return
    if learner.modulator_stop and y.n_traces:
        _read_modulator(learner, y, pieces, step)
    evolve(x, epoch, draws[X_DECAY], draws[X_IMPULSE])
    evolve(y, epoch, draws[Y_DECAY], draws[Y_IMPULSE])
    if learner.learning:
        clock = (step + 1) // epoch % learner.decimation == 0
        _learn(learner, x, y, clock, int(draws[ROUNDING] * 128))
    forget_spikes(x)
    forget_spikes(y)


@inlined
def _transmit(learner: Any, x: Any, pieces: Any, step: int) -> None:
    starts, targets, weights = (
        int32s(learner.starts),
        int32s(learner.targets),
        int32s(learner.variables),
    )
    due, shift = slot_of(pieces[learner.target], step + 1), max(learner.weight_exp, 0)
    floored = learner.weight_exp < 0
    sums, bounds, segment, open_sum = (
        int32s(learner.partial if floored else due),
        int32s(learner.bounds),
        0,
        False,
    )
    for piece in range(x.source, x.source_stop):
        count, cells, _ = mail_of(pieces[piece], step)
        for spike in range(count):
            while floored and cells[spike] >= bounds[segment]:
                if open_sum:
                    _floor_into(learner, due)
                segment, open_sum = segment + 1, False
            open_sum = floored
            for synapse in range(starts[cells[spike]], starts[cells[spike] + 1]):
                sums[targets[synapse]] += weights[synapse] << shift
    if open_sum:
        _floor_into(learner, due)


@inlined
def _floor_into(learner: Any, due: int) -> None:
    for cell in range(0, learner.n_targets, LANES):
        store(due, cell, load(due, cell) + (load(learner.partial, cell) >> -learner.weight_exp))
        store(learner.partial, cell, spread(0))


@inlined
def _read_modulator(learner: Any, y: Any, pieces: Any, step: int) -> None:
    present = row_of(y, 0, learner.epoch - 1, learner.epoch)
    for cell in range(0, y.width, LANES):
        store(present, cell, spread(0))
    for piece in range(learner.modulator, learner.modulator_stop):
        count, cells, values = mail_of(pieces[piece], step)
        for spike in range(count):
            int32s(present)[cells[spike]] = values[spike]
            bytes_at(y.live)[cells[spike] // LANES] = 1


@inlined
def _learn(learner: Any, x: Any, y: Any, clock: bool, chance: int) -> None:
    """Visit the due sources' synapses, and then those of the due targets that are left."""
    if clock and learner.clock_everywhere:
        _visit_all(learner, x, y, chance)
        return
    by_source, by_target = clock and learner.clock_sources, clock and learner.clock_targets
    for index in range(learner.n_sources if by_source else x.n_spiked * learner.on_source):
        source = index if by_source else int32s(x.spiked)[index]
        if not by_source or bytes_at(x.live)[source // LANES]:
            _visit_source(learner, x, y, source, clock, chance)
    for index in range(learner.n_targets if by_target else y.n_spiked * learner.on_teacher):
        target = index if by_target else int32s(y.spiked)[index]
        if not by_target or bytes_at(y.live)[target // LANES]:
            _visit_target(learner, x, y, target, clock, chance)


@compiled
def _visit_all(learner: Any, x: Any, y: Any, chance: int) -> None:
    stop = int32s(learner.starts)[learner.n_sources]
    for first in range(0, stop, LANES):
        sources, targets = load(learner.sources, first), load(learner.targets, first)
        wanted = ALL >> max(0, first + LANES - stop)
        _apply(learner, x, y, counting_from(first), sources, targets, wanted, True, chance)


@compiled
def _visit_source(learner: Any, x: Any, y: Any, source: int, clock: bool, chance: int) -> None:
    stop = int32s(learner.starts)[source + 1]
    for first in range(int32s(learner.starts)[source], stop, LANES):
        targets, wanted = load(learner.targets, first), ALL >> max(0, first + LANES - stop)
        _apply(learner, x, y, counting_from(first), spread(source), targets, wanted, clock, chance)


@compiled
def _visit_target(learner: Any, x: Any, y: Any, target: int, clock: bool, chance: int) -> None:
    stop = int32s(learner.target_starts)[target + 1]
    for first in range(int32s(learner.target_starts)[target], stop, LANES):
        sources, wanted = load(learner.target_sources, first), ALL >> max(0, first + LANES - stop)
        if clock and learner.clock_sources:
            for place in range(LANES):
                wanted &= ~(bytes_at(x.live)[lane(sources, place) // LANES] << place)
        elif learner.on_source:
            wanted &= gather(x.when, sources) == 0
        _apply(
            learner,
            x,
            y,
            load(learner.by_target, first),
            sources,
            spread(target),
            wanted,
            clock,
            chance,
        )


@inlined
def _apply(
    learner: Any,
    x: Any,
    y: Any,
    synapses: Any,
    sources: Any,
    targets: Any,
    wanted: int,
    clock: bool,
    chance: int,
) -> None:
    """New values wait in `results` until every term has read the old ones."""
    x_when, y_when = gather(x.when, sources), gather(y.when, targets)
    term, total, touched, pending = learner.terms, spread(0), False, 0
    for _ in range(learner.n_terms):
        fields = int32s(term)
        variable, event = fields[VARIABLE], fields[EVENT]
        if event == ON_CLOCK:
            when = spread(learner.epoch if clock else 0)
        else:
            when = x_when if event == ON_SOURCE else y_when
        active = (when > 0) & wanted
        if active:
            if not touched:
                total, touched = gather(_variable(learner, variable), synapses) << 7, True
            product = where(active, fields[MANTISSA], 0)
            for index in range(fields[N_FACTORS]):
                factor = int32s(term + 4 * (TERM_SIZE + FACTOR_SIZE * index))
                operand = _operand(
                    learner, x, y, factor, synapses, sources, targets, x_when, y_when, when
                )
                product = product * _limited(operand + factor[OFFSET], factor)
            change = _clipped((product >> fields[SHIFT]) << fields[EXPONENT], SUM_MIN, SUM_MAX)
            total = _clipped(total + change, SUM_MIN, SUM_MAX)
        if fields[LAST] and touched:
            low, high = (
                int32s(learner.limits)[2 * variable],
                int32s(learner.limits)[2 * variable + 1],
            )
            store(
                learner.results,
                LANES * variable,
                _clipped((total + (127 - chance)) >> 7, low, high),
            )
            pending, touched = pending | 1 << variable, False
        term += 4 * (TERM_SIZE + FACTOR_SIZE * fields[N_FACTORS])
    _write_back(learner, synapses, wanted, pending)


@inlined
def _write_back(learner: Any, synapses: Any, wanted: int, pending: int) -> None:
    while pending:
        variable = lowest_bit(pending)
        values, results = (
            int32s(_variable(learner, variable)),
            load(learner.results, LANES * variable),
        )
        if wanted == ALL:
            for place in range(LANES):
                values[lane(synapses, place)] = lane(results, place)
        else:
            for place in range(LANES):
                if wanted >> place & 1:
                    values[lane(synapses, place)] = lane(results, place)
        pending &= pending - 1


@inlined
def _operand(
    learner: Any,
    x: Any,
    y: Any,
    factor: Any,
    synapses: Any,
    sources: Any,
    targets: Any,
    x_when: Any,
    y_when: Any,
    when: Any,
) -> Any:
    """A trace is read as it was in the step of the term's event."""
    kind, index, epoch = factor[KIND], factor[INDEX], learner.epoch
    if kind == SYNAPSE:
        return gather(_variable(learner, index), synapses)
    if kind == SOURCE_TRACE:
        return gather(row_of(x, index, 0, epoch), larger(when - 1, 0) * x.width + sources)
    if kind == TARGET_TRACE:
        return gather(row_of(y, index, 0, epoch), larger(when - 1, 0) * y.width + targets)
    if kind == NOTHING:
        return spread(0)
    return smaller(x_when if kind == SOURCE_SPIKE else y_when, 1)


@inlined
def _limited(value: Any, factor: Any) -> Any:
    if factor[SIGN_ONLY]:
        return _clipped(value, -1, 1)
    return _clipped(value, -factor[LIMIT], factor[LIMIT] - 1)


@inlined
def _variable(learner: Any, index: int) -> int:
    return learner.variables + 4 * learner.n_padded * index


@inlined
def _clipped(values: Any, low: int, high: int) -> Any:
    return smaller(larger(values, low), high)
