"""Completing a target's stimulus and duration from the options."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.spikes import Spikes
from neurocereb.authoring.stimuli import Poisson
from neurocereb.authoring.units import to_steps
from neurocereb.backends.replay import Replay
from neurocereb.compiler.pipeline import compile
from neurocereb.errors import InputError, unknown
from neurocereb.experiments.model import Trial
from neurocereb.interchange.spike_files import load_spikes

DEFAULT_DURATION = 1.0
PROBE_RATE = 30.0


def complete(
    trial: Trial, duration: float | None, files: Mapping[str, str], say: Callable[[str], None]
) -> Trial:
    """The trial with a duration, and with spikes for every input."""
    circuit, inputs = trial.circuit, dict(trial.inputs)
    if trial.replay and files:
        raise InputError("A closed loop makes its own inputs, so --input cannot be used.")
    if isinstance(trial.replay, Replay):
        return replace(trial, duration=duration)
    recorded = {}
    for name, path in files.items():
        if name not in circuit.inputs:
            raise unknown("input", name, circuit.inputs)
        fibres = circuit.inputs[name]
        recorded[name] = load_spikes(path, name, fibres.size, circuit.dt, fibres.graded)
    inputs |= recorded
    if duration is None:
        duration = trial.duration
    if duration is None:
        lengths = (spikes.n_steps * circuit.dt for spikes in recorded.values())
        duration = max([DEFAULT_DURATION, circuit.dt, *lengths])
        say(f"No duration was given, so it is {duration:g} s.")
    if not trial.replay:
        _fill(compile(circuit).authored, inputs, to_steps(duration, circuit.dt), say)
    return replace(trial, duration=duration, inputs=inputs)


def _fill(
    circuit: Circuit, inputs: dict[str, Any], n_steps: int, say: Callable[[str], None]
) -> None:
    for name, fibres in circuit.inputs.items():
        if name not in inputs:
            rate = min(PROBE_RATE, 0.5 / circuit.dt)
            inputs[name] = Poisson(rate)
            say(f"No stimulus was given for {name}, so it gets a {rate:g} Hz Poisson probe.")
        elif late := _late_spikes(inputs[name], n_steps, fibres.size):
            spikes = inputs[name]
            events = spikes.events.between(spikes.start, spikes.start + n_steps)
            inputs[name] = Spikes.trusted(events, spikes.size, n_steps, spikes.dt, spikes.start)
            say(f"The run ends before the last {late:,} spikes of {name}.")
    for name, current in circuit.currents.items():
        if not current.noise and name not in inputs:
            inputs[name] = 0
            say(f"No values were given for the current {name}, so it is 0.")


def _late_spikes(given: Any, n_steps: int, size: int) -> int:
    fits = isinstance(given, Spikes) and given.size == size
    return int((given.steps - given.start >= n_steps).sum()) if fits else 0
