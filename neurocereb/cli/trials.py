"""Completing a target's stimulus and duration from the options."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from neurocereb.authoring.spikes import Spikes
from neurocereb.authoring.stimuli import Poisson, SpikeTimes
from neurocereb.authoring.units import to_steps
from neurocereb.errors import unknown
from neurocereb.experiments.model import Trial
from neurocereb.interchange.spike_files import load_spikes

DEFAULT_DURATION = 1.0
PROBE_RATE = 30.0


def complete(
    trial: Trial, duration: float | None, files: Mapping[str, str], say: Callable[[str], None]
) -> Trial:
    """The trial with a duration, and with spikes for every input."""
    circuit, inputs = trial.circuit, dict(trial.inputs)
    recorded = {}
    for name, path in files.items():
        if name not in circuit.inputs:
            raise unknown("input", name, circuit.inputs)
        recorded[name] = load_spikes(path, name, circuit.inputs[name].size, circuit.dt)
    inputs |= recorded
    if duration is None:
        duration = trial.duration
    if duration is None:
        lengths = (spikes.n_steps * circuit.dt for spikes in recorded.values())
        duration = max([DEFAULT_DURATION, circuit.dt, *lengths])
        say(f"No duration was given, so it is {duration:g} s.")
    n_steps = to_steps(duration, circuit.dt)
    for name, fibres in circuit.inputs.items():
        if name not in inputs:
            rate = min(PROBE_RATE, 0.5 / circuit.dt)
            inputs[name] = Poisson(rate)
            say(f"No stimulus was given for {name}, so it gets a {rate:g} Hz Poisson probe.")
        elif late := _late_spikes(inputs[name], n_steps, fibres.size):
            spikes = inputs[name]
            inputs[name] = SpikeTimes((spikes.steps - spikes.start) * spikes.dt, spikes.neurons)
            say(f"The run ends before the last {late:,} spikes of {name}.")
    return replace(trial, duration=duration, inputs=inputs)


def _late_spikes(given: Any, n_steps: int, size: int) -> int:
    fits = isinstance(given, Spikes) and given.size == size
    return int((given.steps - given.start >= n_steps).sum()) if fits else 0
