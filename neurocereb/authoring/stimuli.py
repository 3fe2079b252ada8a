"""Stimuli: rules that give an input's spikes before any backend starts.

A stimulus follows the simulation's clock, so two runs in a row get what one long run would.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from neurocereb.arrays import Array, joined, spread
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.randomness import stream
from neurocereb.authoring.spikes import Spikes, to_indices
from neurocereb.authoring.units import Unit, per_cell, require, step_of, to_count, to_si
from neurocereb.errors import InputError, unknown

DRAWS_PER_BATCH = 2**20


@dataclass(frozen=True)
class Window:
    """The steps of one input that a run needs."""

    name: str
    size: int
    start: int
    n_steps: int
    dt: float
    seed: int

    def spikes(self, steps: Array, neurons: Array) -> Spikes:
        """Those of the given spikes that fall in this window."""
        inside = (steps >= self.start) & (steps < self.start + self.n_steps)
        return Spikes(steps[inside], neurons[inside], self.size, self.n_steps, self.dt, self.start)


class Stimulus(ABC):
    @abstractmethod
    def draw(self, window: Window) -> Spikes: ...


@dataclass(frozen=True, eq=False)
class Poisson(Stimulus):
    """Each fibre fires in each step with probability `rate * dt`.

    `rate` is in hertz: a number, one per fibre, a function of the time in seconds that returns
    either, or an array with a row for each step of the run and one column or one per fibre.
    """

    rate: Any

    def draw(self, window: Window) -> Spikes:
        rng = stream(window.seed, f"{window.name}.spikes")
        rng.bit_generator.advance(window.start * window.size)  # type: ignore[attr-defined]
        table = None if callable(self.rate) else self._table(window)
        batch = max(1, DRAWS_PER_BATCH // window.size)
        places = []
        for first in range(0, window.n_steps, batch):
            rows = range(first, min(first + batch, window.n_steps))
            rates = self._called(window, rows) if table is None else table[first : rows.stop]
            fired = rng.random((len(rows), window.size)) < rates * window.dt
            places.append(np.flatnonzero(fired) + first * window.size)
        steps, neurons = np.divmod(joined(places, np.int64), window.size)
        return window.spikes(steps + window.start, neurons)

    def _table(self, window: Window) -> Array:
        rates = _rates(self.rate, window.dt, "Poisson.rate")
        if rates.shape not in ((window.n_steps, 1), (window.n_steps, window.size)):
            if rates.shape not in ((), (window.size,)):
                raise InputError(
                    f"Poisson.rate has shape {rates.shape}. Give a number, or the shape "
                    f"({window.size},), ({window.n_steps}, 1) or ({window.n_steps}, {window.size})."
                )
            rates = np.broadcast_to(rates, (window.n_steps, rates.size))
        return rates

    def _called(self, window: Window, rows: range) -> Array:
        rates = np.empty((len(rows), window.size))
        for index, row in enumerate(rows):
            time = (window.start + row) * window.dt
            what = f"Poisson.rate({time:g})"
            rates[index] = per_cell(_rates(self.rate(time), window.dt, what), window.size, what)
        return rates


@dataclass(frozen=True, eq=False)
class Regular(Stimulus):
    """Spikes at `start`, `start + 1 / rate`, ..., before `stop`. Each may be given per fibre."""

    rate: Any
    start: Any = 0.0
    stop: Any = np.inf

    def draw(self, window: Window) -> Spikes:
        dt = window.dt
        rate, start, stop = (
            spread(per_cell(values, window.size, f"Regular.{key}"), window.size)
            for key, values in {
                "rate": _rates(self.rate, dt, "Regular.rate"),
                "start": _times(self.start, "Regular.start"),
                "stop": to_si(self.stop, Unit.SECOND, "Regular.stop", allow_inf=True),
            }.items()
        )
        # One spike too many at each end; the window drops what is outside.
        first = np.maximum(np.floor((window.start * dt - start) * rate) - 1, 0)
        counts = np.where(rate > 0, np.ceil(window.n_steps * dt * rate) + 3, 0).astype(np.int64)
        neurons = np.arange(window.size).repeat(counts)
        numbers = np.arange(counts.sum()) + (first - np.cumsum(counts) + counts)[neurons]
        steps = step_of(start[neurons] + numbers / rate[neurons], dt)
        before_stop = steps < step_of(stop, dt)[neurons]
        return window.spikes(steps[before_stop], neurons[before_stop])


@dataclass(frozen=True, eq=False)
class SpikeTimes(Stimulus):
    """Spikes at given `times` in seconds, on the fibres in `neurons`, or else on every fibre."""

    times: Any
    neurons: Any = None

    def draw(self, window: Window) -> Spikes:
        steps = step_of(np.atleast_1d(_times(self.times, "SpikeTimes.times")), window.dt)
        if steps.ndim != 1:
            raise InputError("SpikeTimes.times must be a flat list. Give the fibres in neurons=.")
        if self.neurons is None:
            every_fibre = np.tile(np.arange(window.size), len(steps))
            return window.spikes(steps.repeat(window.size), every_fibre)
        neurons = to_indices(self.neurons, 0, window.size, "SpikeTimes.neurons")
        if len(neurons) != len(steps):
            raise InputError(f"SpikeTimes has {len(steps)} times, but {len(neurons)} neurons.")
        return window.spikes(steps, neurons)


def draw_inputs(
    circuit: Circuit,
    inputs: Mapping[str, Any] | None,
    n_steps: int,
    seed: int | None = None,
    start: int = 0,
) -> dict[str, Spikes]:
    """The spikes of every input of `circuit`, for one run. `seed` defaults to the circuit's."""
    seed = circuit.seed if seed is None else to_count(seed, "seed")
    inputs = {} if inputs is None else inputs
    if not isinstance(inputs, Mapping):
        raise InputError("inputs must be a dictionary from each input's name to its spikes.")
    for name in inputs:
        if name not in circuit.inputs:
            raise unknown("input", name, circuit.inputs)
    drawn = {}
    for name, fibres in circuit.inputs.items():
        if name not in inputs:
            raise InputError(
                f"The input {name!r} is missing. Give it spikes, as in "
                f"inputs={{{name!r}: nc.Poisson(30.0)}}; a rate of 0 keeps it silent."
            )
        try:
            window = Window(name, fibres.size, start, n_steps, circuit.dt, seed)
            drawn[name] = _draw(inputs[name], window)
        except InputError as error:
            raise InputError(f"Input {name!r}: {error}") from None
    return drawn


def _draw(given: Any, window: Window) -> Spikes:
    """An array or a Spikes is a recording, which plays from the start of the run."""
    if isinstance(given, Stimulus):
        return given.draw(window)
    if not isinstance(given, Spikes):
        given = Spikes.from_dense(given, window.dt)
        shape, needed = (given.n_steps, given.size), (window.n_steps, window.size)
        if shape != needed:
            raise InputError(f"The array has shape {shape}, but steps x size is {needed}.")
    if given.size != window.size:
        raise InputError(f"The spikes are of {given.size} cells, but the input has {window.size}.")
    if not np.isclose(given.dt, window.dt, rtol=1e-6, atol=0):
        raise InputError(f"The spikes have dt = {given.dt:g} s, but the circuit {window.dt:g} s.")
    steps = given.steps - given.start
    if len(steps) and steps[-1] >= window.n_steps:
        raise InputError(f"There is a spike in step {steps[-1]} of a {window.n_steps}-step run.")
    return window.spikes(steps + window.start, given.neurons)


def _rates(value: Any, dt: float, what: str) -> Array:
    rates = to_si(value, Unit.HERTZ, what)
    possible = (rates >= 0) & (rates * dt <= 1 + 1e-9)
    require(possible, rates, what, f"Hz must lie between 0 and one spike a step ({1 / dt:g} Hz)")
    return rates


def _times(value: Any, what: str) -> Array:
    times = to_si(value, Unit.SECOND, what)
    require(times >= 0, times, what, "must not be negative")
    return times
