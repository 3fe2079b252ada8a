"""One step of a plastic part: it passes spikes on, follows its traces, and learns."""

from typing import Any

from neurocereb.backends.native.cells import mail_of, slot_of
from neurocereb.backends.native.lanes import LANES, load, spread, store
from neurocereb.backends.native.machine import bytes_at, compiled, doubles, inlined, int32s
from neurocereb.backends.native.traces import evolve, forget_spikes, note_spikes, row_of
from neurocereb.backends.native.visits import learn
from neurocereb.compiler.streams import (
    COLUMNS,
    ROUNDING,
    X_DECAY,
    X_IMPULSE,
    Y_DECAY,
    Y_IMPULSE,
    Y_REPEAT,
)

N_DRAWS = len(COLUMNS)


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
    evolve(x, epoch, draws[X_DECAY], draws[X_IMPULSE], False)
    evolve(y, epoch, draws[Y_DECAY], draws[Y_IMPULSE], learner.modulator_stop > 0)
    if learner.learning:
        clock = (step + 1) // epoch % learner.decimation == 0
        learn(learner, x, y, clock, int(draws[ROUNDING] * 128))
    forget_spikes(x)
    forget_spikes(y)


@inlined
def _transmit(learner: Any, x: Any, pieces: Any, step: int) -> None:
    due, floored = slot_of(pieces[learner.target], step + 1), learner.weight_exp < 0
    sums, bounds = learner.partial if floored else due, int32s(learner.bounds)
    segment, open_sum = 0, False
    for piece in range(x.source, x.source_stop):
        count, cells, _ = mail_of(pieces[piece], step)
        for spike in range(count):
            while floored and cells[spike] >= bounds[segment]:
                if open_sum:
                    _floor_into(learner, due)
                segment, open_sum = segment + 1, False
            open_sum = floored
            _add_row(learner, cells[spike], sums)
    if open_sum:
        _floor_into(learner, due)


@inlined
def _add_row(learner: Any, source: int, sums: int) -> None:
    starts, targets = int32s(learner.starts), int32s(learner.targets)
    weights, shift = learner.variables, max(learner.weight_exp, 0)
    synapse, stop = starts[source] + 0, starts[source + 1]
    while synapse + LANES <= stop and targets[synapse + LANES - 1] == targets[synapse] + LANES - 1:
        first = targets[synapse]
        store(sums, first, load(sums, first) + (load(weights, synapse) << shift))
        synapse += LANES
    for rest in range(synapse, stop):
        int32s(sums)[targets[rest]] += int32s(weights)[rest] << shift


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
