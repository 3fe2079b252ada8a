"""Another framework's NIR graph as a Circuit with the same spikes, a constant latency later."""

from dataclasses import replace
from math import prod
from typing import Any

import nir
import numpy as np
from scipy.sparse import csr_array, diags

from neurocereb.arrays import Array, compact
from neurocereb.authoring.cells import LIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.imported import Imported, to_name
from neurocereb.compiler.discretise import first_step_gain, time_constant
from neurocereb.errors import InputError
from neurocereb.interchange.foreign.conventions import (
    FRAMEWORKS,
    NO_MEMORY,
    SILENT,
    Conventions,
    Response,
)
from neurocereb.interchange.foreign.flattening import flatten
from neurocereb.interchange.foreign.retiming import Timing, retime
from neurocereb.interchange.foreign.signals import BIAS, Origin, Signal, Signals

AT_ONCE = Response(np.ones(()), np.ones(()), np.ones(()))


def import_graph(
    graph: nir.NIRGraph, name: str, dialect: str | None, dt: Any, reset: str | None
) -> Circuit:
    flat = flatten(graph)
    conventions = Conventions.of(list(flat.nodes.values()), dialect, dt, reset)
    signals = Signals(flat, conventions)
    arriving = {each: signals.arriving(each) for each in signals.cells}
    outputs = [
        _output(each, signals, arriving) for each in signals.outputs if each in signals.shapes
    ]
    if not arriving:
        raise InputError("it has no cells.")
    timing = _timing(signals, arriving)
    builder = _Builder(Circuit(name, conventions.dt), signals, timing)
    circuit = builder.build(arriving)
    circuit.output(*(builder.names[each] for each in outputs))
    changes = [
        f"{source} reaches {target} {steps} steps later than in the file, since each population "
        "in a loop takes a step."
        for (source, target), steps in timing.extra.items()
    ]
    if changes and conventions.dialect in FRAMEWORKS:
        raise InputError(f"{changes[0][:-1]}. To accept that, read it with dt= and no dialect.")
    lags = {builder.names[each]: timing.lags[each] for each in arriving}
    source, stepped = f"NIR ({conventions.dialect})", conventions.dialect != "dirac"
    circuit.imported = Imported(source, stepped, lags, [*signals.changes, *changes])
    return circuit


def _output(name: str, signals: Signals, arriving: dict[str, Signal]) -> str:
    """The cells that an Output shows. If it shows anything else, it becomes a population itself."""
    signal = signals.arriving(name)
    if len(signal) == 1:
        ((origin, matrix),) = signal.items()
        whole = matrix.shape[0] == matrix.shape[1] == matrix.nnz and (matrix.diagonal() == 1).all()
        if whole and origin == Origin(origin.source) and origin.source in arriving:
            return origin.source
    arriving[name] = signal
    return name


def _timing(signals: Signals, arriving: dict[str, Signal]) -> Timing:
    delays: dict[tuple[str, str], int] = {}
    for target, signal in arriving.items():
        for source, steps, _ in signal:
            if isinstance(signals.nodes.get(source), SILENT):
                raise InputError(
                    f"the voltage of {source!r} is added to something else in {target!r}."
                )
            delays[source, target] = min(steps, delays.get((source, target), steps))
    return retime([*signals.inputs, *arriving, BIAS], delays)


class _Builder:
    def __init__(self, circuit: Circuit, signals: Signals, timing: Timing) -> None:
        self.circuit, self.signals, self.timing = circuit, signals, timing
        self.names: dict[str, str] = {}

    def build(self, arriving: dict[str, Signal]) -> Circuit:
        circuit, signals = self.circuit, self.signals
        for name in signals.inputs:
            circuit.input(self._name(name), prod(signals.shapes[name]))
        responses = {name: self._population(name, signal) for name, signal in arriving.items()}
        if any(origin.source == BIAS for signal in arriving.values() for origin in signal):
            # A bias must wait for its population's lag, and pass through its current.
            circuit.population(self._name(BIAS), 1, LIF(np.inf, bias=2 / circuit.dt))
        for name, signal in arriving.items():
            for origin, matrix in signal.items():
                self._connect(origin, name, matrix, responses[name])
        return circuit

    def _name(self, node: str) -> str:
        self.names[node] = to_name(node or "bias", self.names.values())
        return self.names[node]

    def _population(self, name: str, signal: Signal) -> Response:
        signals, dt = self.signals, self.circuit.dt
        node, shape, conventions = signals.nodes[name], signals.shapes[name], signals.conventions
        if isinstance(node, nir.Output):
            total = sum(abs(each).sum(axis=1) for each in signal.values())
            ones = all((v.data == 1).all() and k.fade == 1 for k, v in signal.items())
            threshold = 0.5 if ones and np.max(total) <= 1 else np.inf
            response, cell = AT_ONCE, LIF(NO_MEMORY * dt, v_threshold=threshold)
        else:
            response, looped = conventions.response(name, node, shape), Origin(name) in signal
            cell = conventions.cell(
                name, node, shape, response.leak, self.timing.lags[name], looped
            )
        fades = {origin.fade for origin in signal}
        if fades - {1.0} and (response.fade < 1).any():
            raise InputError(f"{name!r} has a current of its own, so an LI cannot be its synapse.")
        cell = replace(cell, tau_syn=self._tau(response.fade * min(fades, default=1)))
        self.circuit.population(self._name(name), prod(shape), cell)
        return response

    def _tau(self, fade: Array) -> Array:
        return compact(time_constant(fade, self.circuit.dt))

    def _connect(self, origin: Origin, name: str, matrix: csr_array, response: Response) -> None:
        circuit = self.circuit
        target: Any = circuit[self.names[name]]
        tau = self._tau(response.fade * origin.fade)
        gain = response.jump / first_step_gain(target.cell.tau_mem, tau, circuit.dt)
        weight = csr_array(diags(np.broadcast_to(gain, target.size)) @ matrix)
        if weight.count_nonzero():
            delay = self.timing.delay((origin.source, name), origin.steps) * circuit.dt
            own = None if np.array_equal(tau, target.cell.tau_syn) else tau
            circuit.connect(self.names[origin.source], target, weight, delay=delay, tau_syn=own)
