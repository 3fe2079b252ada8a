"""The inputs of one run, checked once and then drawn a part at a time."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.cells import LIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.groups import Input
from neurocereb.authoring.spikes import Events, Spikes
from neurocereb.authoring.stimuli import Poisson, Stimulus, Window
from neurocereb.authoring.units import Unit, require, to_count
from neurocereb.errors import InputError, unknown

DEFAULT_DURATION, PROBE_RATE = 1.0, 30.0


class Feed:
    """For the steps in `run`, less the `supplied` inputs. `seed` defaults to the circuit's."""

    def __init__(
        self,
        circuit: Circuit,
        inputs: Mapping[str, Any] | None,
        run: range,
        seed: int | None = None,
        supplied: Collection[str] = (),
    ) -> None:
        self.circuit, self.run = circuit, run
        self.seed = circuit.seed if seed is None else to_count(seed, "seed")
        inputs = {} if inputs is None else inputs
        if not isinstance(inputs, Mapping):
            raise InputError("inputs must be a dictionary from each input's name to its spikes.")
        spiking = [name for name in circuit.inputs if name not in supplied]
        inputs = {**{k: each for k, each in circuit.stimuli.items() if k in spiking}, **inputs}
        currents = [name for name, each in circuit.currents.items() if not each.noise]
        for name in inputs:
            if name not in spiking and name not in currents:
                raise unknown("input", name, [*spiking, *currents])
        for name in (*spiking, *currents):
            if name not in inputs:
                quiet = "nc.Poisson(0)" if name in spiking else "0"
                raise InputError(
                    f"The input {name!r} is missing. Give it values, or {quiet} for none."
                )
        self._currents = {name: inputs[name] for name in currents}
        self._spiking = {}
        for name in spiking:
            with _naming(name):
                self._spiking[name] = self._checked(inputs[name], circuit.inputs[name])

    def spikes(self, part: range | None = None) -> dict[str, Spikes]:
        part, drawn = part or self.run, {}
        for name, given in self._spiking.items():
            window = self._window(name, self.circuit.inputs[name].size, part)
            with _naming(name):
                events = given.draw(window).events if isinstance(given, Stimulus) else given
            events = events.between(part.start, part.stop)
            if self.circuit.inputs[name].graded and events.values is None:
                events = events._replace(values=np.ones(len(events.steps), np.int32))
            drawn[name] = Spikes.trusted(events, window.size, len(part), window.dt, part.start)
        return drawn

    def currents(self, part: range | None = None) -> dict[str, Array]:
        """Each current that is not noise, as steps x cells."""
        part, drawn = part or self.run, {}
        for name, given in self._currents.items():
            current = self.circuit.currents[name]
            physical = isinstance(self.circuit.populations[current.target].cell, LIF)
            unit = Unit.VOLT_PER_SECOND if physical else Unit.NONE
            values = self._window(name, current.size, part).sample(given, unit, name)
            rule = f"is beyond the limit of {current.limit:g} that the circuit gave it"
            require(np.abs(values) <= current.limit * (1 + 1e-9), values, name, rule)
            drawn[name] = np.broadcast_to(values, (len(part), current.size))
        return drawn

    def _window(self, name: str, size: int, part: range) -> Window:
        return Window(name, size, part.start, len(part), self.circuit.dt, self.seed, self.run)

    def _checked(self, given: Any, fibres: Input) -> Stimulus | Events:
        """An array or a Spikes is a recording, which plays from the start of the run."""
        if isinstance(given, Stimulus):
            return given
        dt, n_steps = self.circuit.dt, len(self.run)
        if not isinstance(given, Spikes):
            given = Spikes.from_dense(given, dt, graded=fibres.graded)
            shape, needed = (given.n_steps, given.size), (n_steps, fibres.size)
            if shape != needed:
                raise InputError(f"The array has shape {shape}, but steps x size is {needed}.")
        if given.size != fibres.size:
            raise InputError(
                f"The spikes are of {given.size} cells, but the input has {fibres.size}."
            )
        if abs(given.dt / dt - 1) > 1e-6:
            raise InputError(f"The spikes have dt = {given.dt:g} s, but the circuit {dt:g} s.")
        if given.values is not None and not fibres.graded:
            raise InputError("The spikes are graded, but the input was not made with graded=True.")
        if len(given) and (last := given.steps[-1] - given.start) >= n_steps:
            raise InputError(f"There is a spike in step {last} of a {n_steps}-step run.")
        shift = self.run.start - given.start
        return given.events._replace(steps=given.steps + shift) if shift else given.events


def with_probes(
    circuit: Circuit, inputs: Mapping[str, Any], say: Callable[[str], Any] = str
) -> dict[str, Any]:
    """The inputs, with a Poisson probe for each that is missing, and zero for each current."""
    filled, rate = dict(inputs), min(PROBE_RATE * circuit.pace, 0.5) / circuit.dt
    for name in circuit.inputs:
        if name not in inputs and name not in circuit.stimuli:
            filled[name] = Poisson(rate)
            say(f"No stimulus was given for {name}, so it gets a {rate:g} Hz Poisson probe.")
    for name, current in circuit.currents.items():
        if not current.noise and name not in inputs:
            filled[name] = 0
            say(f"No values were given for the current {name}, so it is 0.")
    return filled


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Input {name!r}: {error}") from None
