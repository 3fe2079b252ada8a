"""The first spike or weight on which backends disagree, and what led to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from neurocereb.arrays import Array, pick
from neurocereb.authoring.cells import LoihiLIF, parameters
from neurocereb.authoring.spikes import Events, Spikes
from neurocereb.backends.protocol import Probes
from neurocereb.backends.replay import Intervention
from neurocereb.backends.result import Result
from neurocereb.compiler.dendrites import MARK
from neurocereb.verification.afferents import Synapse, arrival_steps, synapses_onto
from neurocereb.verification.causes import Fault, Trace, find_fault
from neurocereb.verification.lockstep import Lockstep
from neurocereb.verification.scripts import Script

STEPS_AFTER = 200
"""The cell is followed this far past the divergence, since more evidence rules out more causes."""
COARSE_STRIDE = 64


class Place(NamedTuple):
    step: int
    population: str
    neuron: int


@dataclass(frozen=True)
class Side:
    """The cell on one backend, at the end of the step, in the chip's integers.

    `sent` is the value of its spike, and `incoming` the static synapses that delivered.
    """

    fired: bool
    sent: int
    u: int
    v: int
    v_before: int
    incoming: list[Synapse]


@dataclass(frozen=True)
class LearningDifference:
    """One synapse's w, d or t on each backend, in the chip's integers."""

    projection: str
    source: str
    source_neuron: int
    variable: str
    values: dict[str, int]


@dataclass(frozen=True)
class Divergence:
    """`suspect` is the backend at fault, if that can be told, and `kind` names the fault."""

    step: int
    population: str
    neuron: int
    sides: dict[str, Side]
    suspect: str | None
    kind: str
    cause: str
    synapse: LearningDifference | None = None


def first_difference(results: Mapping[str, Result]) -> Place | None:
    """The earliest spike in which any two results differ."""
    found = [
        Place(place[0], name, place[1])
        for reference in list(results.values())[:1]
        for name, spikes in reference.spikes.items()
        for other in list(results.values())[1:]
        if (place := _first_unshared(spikes, other.spikes[name]))
    ]
    return min(found, key=lambda each: each.step, default=None)


def learning_difference(results: Mapping[str, Result]) -> tuple[Place, LearningDifference] | None:
    """A synapse in which the results differ at their end."""
    states = {name: result.synapses for name, result in results.items() if result.synapses}
    for reference in list(states.values())[:1]:
        program, last = reference.program, next(iter(results.values()))
        for index, part in enumerate(program.plastic):
            for key, values in reference.variables[index].items():
                each = {name: state.variables[index][key] for name, state in states.items()}
                if len(
                    differing := np.flatnonzero(
                        np.any([own != values for own in each.values()], axis=0)
                    )
                ):
                    projection, place = (
                        program.authored.projections[part.block.projection],
                        differing[0],
                    )
                    source = int(part.block.own(projection.sources)[place])
                    found = {name: int(own[place]) for name, own in each.items()}
                    cell = Place(
                        last.start + last.n_steps - 1,
                        projection.target,
                        int(part.block.targets[place]),
                    )
                    return cell, LearningDifference(
                        projection.name, projection.source, source, key, found
                    )
    return None


def diagnose(
    script: Script, backends: Sequence[str], chunk: range, spike: Place | None
) -> Divergence:
    """Run the backends again, to find what parted first in the `chunk` in which they did."""
    window = range(chunk.start, spike.step if spike else chunk.stop)
    learned = (
        _first_learning_difference(script, backends, window) if script.program.learning else None
    )
    place = (
        learned[0]
        if learned
        else spike or Place(chunk.stop - 1, next(iter(script.program.populations)), 0)
    )
    synapses = synapses_onto(script.program, place.population, place.neuron)
    integers = parameters(script.program.populations[place.population].cell)
    cell = {key: int(pick(values, place.neuron)) for key, values in integers.items()}
    traces = _follow(script, backends, place, cell, synapses)
    sides = {name: _side(trace, place.step, synapses) for name, trace in traces.items()}
    step, population, neuron = place
    if learned:
        found, suspect = learned[1], _odd_one_out(learned[1].values)
        values = ", ".join(f"{value} on {name}" for name, value in found.values.items())
        cause = (
            f"Learning differs before any spike does: in {found.projection}, {found.variable} "
            f"of the synapse from {found.source}[{found.source_neuron}] is {values}."
        )
        return Divergence(step, population, neuron, sides, suspect, "learning", cause, found)
    return Divergence(
        step, population, neuron, sides, *_explain(script, place, traces, cell, synapses)
    )


def _first_learning_difference(script: Script, backends: Sequence[str], window: range) -> Any:
    found = None
    for stride in (COARSE_STRIDE, 1):
        with Lockstep(script, backends, Probes([], {})) as lockstep:
            chunks = (each for each in lockstep.chunks(window[::stride], window.stop) if each)
            found = next(filter(None, map(learning_difference, chunks)), None)
        if not found:
            break
        window = range(max(window.start, found[0].step - stride), found[0].step + 1)
    return found


def _explain(
    script: Script,
    place: Place,
    traces: Mapping[str, Trace],
    cell: dict[str, int],
    synapses: list[Synapse],
) -> tuple[str | None, str, str]:
    sent = {name: int(trace.sent[place.step]) for name, trace in traces.items()}
    if len(set(sent.values())) < 2:
        return (
            None,
            "unrepeatable",
            "A second run did not repeat it, so a backend is not deterministic.",
        )
    suspect, program = _odd_one_out(sent), script.program
    if place.population in program.graded:
        values = ", ".join(f"{value} on {name}" for name, value in sent.items())
        return suspect, "graded", f"The graded cell sends {values}, so a weight or a delay differs."
    if type(program.populations[place.population].cell) is not LoihiLIF:
        return suspect, "state", _first_state_difference(traces)
    faults: dict[str, Fault | None]
    if _is_static(script, place.population):
        faults = {name: find_fault(trace, cell, synapses) for name, trace in traces.items()}
    else:
        # The Program does not say what this cell should get, so one backend stands witness.
        witness = next(name for name in traces if name != suspect)
        known = {name: trace.until(place.step + 1) for name, trace in traces.items()}
        faults = {name: find_fault(known[name], cell, synapses, known[witness]) for name in known}
    name, fault = min(((n, f) for n, f in faults.items() if f), key=lambda each: each[1].step)
    if _is_static(script, place.population) or suspect:
        return name, fault.kind, f"On {name}, from step {fault.step}: {fault.explanation}."
    return (
        None,
        fault.kind,
        f"On {name}, against {witness}, from step {fault.step}: {fault.explanation}.",
    )


def _first_state_difference(traces: Mapping[str, Trace]) -> str:
    """For a cell with more state than was recorded, whose arithmetic cannot be followed."""
    states = np.array([[each.u[1:], each.v[1:], each.sent] for each in traces.values()])
    step, row = np.argwhere((states != states[0]).any(axis=0).T)[0]
    values = ", ".join(
        f"{own[row, step]} on {name}" for name, own in zip(traces, states, strict=True)
    )
    return f"In step {step}, {('u', 'v', 'its spike')[row]} is {values}."


def _is_static(script: Script, population: str) -> bool:
    program = script.program
    return not (
        any(part.block.target == population for part in program.plastic)
        or any(each.target == population for each in program.authored.currents.values())
        or any(
            each.target == population and (each.source in program.graded or MARK in each.source)
            for each in program.blocks
        )
        or any(isinstance(action, Intervention) for action in script.actions())
    )


def _odd_one_out(values: Mapping[str, int]) -> str | None:
    agreed = {values[one] for one, other in combinations(values, 2) if values[one] == values[other]}
    return next((name for name, value in values.items() if agreed and value not in agreed), None)


def _side(trace: Trace, step: int, synapses: list[Synapse]) -> Side:
    incoming = [each for each, due in zip(synapses, trace.arrivals, strict=True) if step in due]
    sent, u, v, v_before = map(
        int, (trace.sent[step], trace.u[step + 1], trace.v[step + 1], trace.v[step])
    )
    return Side(bool(sent), sent, u, v, v_before, incoming)


def _first_unshared(first: Spikes, second: Spikes) -> tuple[int, int] | None:
    shared = min(len(first), len(second))
    columns = zip(first.events, second.events, strict=True)
    differs = np.any(
        [
            one[:shared] != other[:shared]
            for one, other in columns
            if one is not None and other is not None
        ],
        axis=0,
    )
    index = int(np.argmax(differs)) if differs.any() else shared
    unshared = [each for each in (first, second) if index < len(each)]
    return min(((int(s.steps[index]), int(s.neurons[index])) for s in unshared), default=None)


def _follow(
    script: Script,
    backends: Sequence[str],
    place: Place,
    cell: dict[str, int],
    synapses: list[Synapse],
) -> dict[str, Trace]:
    program, end = script.program, min(script.n_steps, place.step + STEPS_AFTER)
    watched: dict[str, set[int]] = {place.population: {place.neuron}}
    for synapse in synapses:
        watched.setdefault(synapse.source, set()).add(synapse.neuron)
    keys = "" if place.population in program.graded else "uv"
    state = {(place.population, key): np.array([place.neuron]) for key in keys}
    probes = Probes([name for name in watched if name in program.populations], state)
    events: dict[str, dict[str, list[Events]]] = {
        name: {key: [] for key in watched} for name in backends
    }
    states: dict[str, dict[str, list[Array]]] = {
        name: {key: [] for key in keys} for name in backends
    }
    with Lockstep(script, backends, probes) as lockstep:
        for results in lockstep.chunks(end=end):
            for name, result in results.items():
                for key in keys:
                    states[name][key].append(result.state[f"{place.population}.{key}"])
                for group, cells in watched.items():
                    own = {**result.inputs, **result.spikes}[group].events
                    events[name][group].append(own.take(np.isin(own.cells, list(cells))))
    traces = {}
    for name in lockstep.simulators:
        spikes = {
            k: Spikes.trusted(Events.join(v), program.sizes[k], end, program.dt, 0)
            for k, v in events[name].items()
        }
        own, sent = spikes[place.population].events, np.zeros(end, np.int64)
        own = own.take(own.cells == place.neuron)
        sent[own.steps] = 1 if own.values is None else own.values
        u, v = (
            np.append(
                cell.get(f"{key}_init", 0), np.concatenate(states[name].get(key) or [0 * sent])
            )
            for key in "uv"
        )
        traces[name] = Trace(u, v, sent, arrival_steps(synapses, spikes))
    return traces
