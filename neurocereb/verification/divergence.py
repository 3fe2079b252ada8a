"""The first spike on which backends disagree, and what led to it."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from neurocereb.arrays import pick
from neurocereb.authoring.cells import parameters
from neurocereb.authoring.spikes import Spikes
from neurocereb.backends.protocol import Layout, Probes
from neurocereb.backends.recorder import Recorder, input_events
from neurocereb.backends.registry import open_backend
from neurocereb.backends.result import Result
from neurocereb.compiler.program import Program
from neurocereb.verification.afferents import Synapse, arrival_steps, synapses_onto
from neurocereb.verification.causes import Trace, find_fault

STEPS_AFTER = 200
"""The cell is followed this far past the divergence, since more evidence rules out more causes."""


@dataclass(frozen=True)
class Side:
    """The cell on one backend, at the end of the step, in the chip's integers."""

    fired: bool
    u: int
    v: int
    v_before: int
    incoming: list[Synapse]


@dataclass(frozen=True)
class Divergence:
    """`suspect` is the backend that departs from the Program, and `kind` names how."""

    step: int
    population: str
    neuron: int
    sides: dict[str, Side]
    suspect: str | None
    kind: str
    cause: str


def first_difference(results: Mapping[str, Result]) -> tuple[int, str, int] | None:
    """The earliest step, population and cell at which any two results differ."""
    reference, *others = results.values()
    found = [
        (place[0], name, place[1])
        for name, spikes in reference.spikes.items()
        for other in others
        if (place := _first_unshared(spikes, other.spikes[name]))
    ]
    return min(found, key=lambda each: each[0], default=None)


def diagnose(
    program: Program, results: Mapping[str, Result], step: int, population: str, neuron: int
) -> Divergence:
    """Run each backend again with the cell's state recorded, and check it against the Program."""
    integers = parameters(program.populations[population].cell)
    cell = {key: int(pick(values, neuron)) for key, values in integers.items()}
    synapses = synapses_onto(program, population, neuron)
    sides, faults = {}, {}
    for backend, result in results.items():
        n_steps = min(result.n_steps, step + STEPS_AFTER)
        trace = _follow(program, result, n_steps, (population, neuron), cell, synapses)
        incoming = [each for each, due in zip(synapses, trace.arrivals, strict=True) if step in due]
        u, v, v_before = map(int, (trace.u[step + 1], trace.v[step + 1], trace.v[step]))
        sides[backend] = Side(bool(trace.fired[step]), u, v, v_before, incoming)
        if (fault := find_fault(trace, cell, synapses)) and fault.step <= step:
            faults[backend] = fault
    if not faults:
        cause = "A second run did not repeat it, so a backend is not deterministic."
        return Divergence(step, population, neuron, sides, None, "unrepeatable", cause)
    suspect, fault = min(faults.items(), key=lambda each: each[1].step)
    cause = f"On {suspect}, from step {fault.step}: {fault.explanation}."
    return Divergence(step, population, neuron, sides, suspect, fault.kind, cause)


def _first_unshared(first: Spikes, second: Spikes) -> tuple[int, int] | None:
    shared = min(len(first), len(second))
    differs = (first.steps[:shared] != second.steps[:shared]) | (
        first.neurons[:shared] != second.neurons[:shared]
    )
    index = int(np.argmax(differs)) if differs.any() else shared
    unshared = [each for each in (first, second) if index < len(each)]
    return min(((int(s.steps[index]), int(s.neurons[index])) for s in unshared), default=None)


def _follow(
    program: Program,
    result: Result,
    n_steps: int,
    place: tuple[str, int],
    cell: dict[str, int],
    synapses: list[Synapse],
) -> Trace:
    layout = Layout(program)
    recorder = Recorder(layout, None)
    number = np.array([layout.spans[place[0]][place[1]]])
    inputs = input_events(layout, result.inputs)
    probes = Probes(recorder.probes.spikes, number, number)
    with closing(open_backend(result.backend, layout, probes)) as backend:
        raw = backend.advance(0, n_steps, inputs, lambda done: None)
    spikes = {**recorder.result(result.backend, 0, n_steps, {}, raw).spikes, **result.inputs}
    fired = np.isin(np.arange(n_steps), raw.spikes.steps[raw.spikes.cells == number])
    u, v = (np.append(cell[f"{key}_init"], getattr(raw, key)).astype(np.int64) for key in "uv")
    return Trace(u, v, fired, arrival_steps(synapses, spikes))
