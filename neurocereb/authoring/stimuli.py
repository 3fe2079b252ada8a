"""Stimuli: rules that give an input's spikes before any backend starts.

A stimulus follows the simulation's clock, so two runs in a row get what one long run would.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurocereb.arrays import Array, joined, spread
from neurocereb.authoring.randomness import stream
from neurocereb.authoring.spikes import Events, Spikes, to_indices
from neurocereb.authoring.units import Unit, per_cell, require, step_of, to_si
from neurocereb.errors import InputError

DRAWS_PER_BATCH = 2**17


@dataclass(frozen=True)
class Window:
    """Some steps of one input. `run` holds the steps of the whole run that they are part of."""

    name: str
    size: int
    start: int
    n_steps: int
    dt: float
    seed: int
    run: range

    def sample(self, signal: Any, unit: Unit, what: str) -> Array:
        """A signal's values, in a shape that broadcasts to steps x size.

        It is a number, one for each cell, a function of the time that gives either, or an array
        with a row for each step of the run.
        """
        if callable(signal):
            rows = np.empty((self.n_steps, self.size))
            for row, time in enumerate((self.start + np.arange(self.n_steps)) * self.dt):
                now = f"{what}({time:g})"
                rows[row] = per_cell(to_si(signal(float(time)), unit, now), self.size, now)
            return rows
        shape, n_rows = (
            np.shape(np.asarray(signal, object) if isinstance(signal, list) else signal),
            len(self.run),
        )
        if shape in ((n_rows, 1), (n_rows, self.size)):
            first = self.start - self.run.start
            return to_si(signal[first : first + self.n_steps], unit, what)
        if shape not in ((), (self.size,)):
            raise InputError(
                f"{what} has shape {shape}. Give a number, or the shape ({self.size},), "
                f"({n_rows}, 1) or ({n_rows}, {self.size})."
            )
        return to_si(signal, unit, what)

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
        # 32 random bits for each fibre and step, at a place in the stream that only they decide.
        bits: Any = stream(window.seed, f"{window.name}.spikes").bit_generator
        words = -(-window.size // 2)
        bits.advance(window.start * words)
        batch = max(1, DRAWS_PER_BATCH // window.size)
        places = []
        for first in range(0, window.n_steps, batch):
            part = replace(
                window, start=window.start + first, n_steps=min(batch, window.n_steps - first)
            )
            rates = _rates(
                part.sample(self.rate, Unit.HERTZ, "Poisson.rate"), window.dt, "Poisson.rate"
            )
            draws = bits.random_raw((part.n_steps, words)).view("<u4")[:, : window.size]
            limits = np.minimum(rates * window.dt * 2.0**32, 2**32 - 1).astype(np.uint32)
            fired = draws < limits
            places.append(np.flatnonzero(fired) + first * window.size)
        steps, neurons = np.divmod(joined(places, np.int64), window.size)
        events = Events(steps + window.start, neurons.astype(np.int32))
        return Spikes.trusted(events, window.size, window.n_steps, window.dt, window.start)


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


@dataclass(frozen=True, eq=False)
class Repeating(Stimulus):
    """A steps x size array of spikes or graded values, which starts again when it runs out."""

    spikes: Any

    def draw(self, window: Window) -> Spikes:
        cycle = np.asarray(self.spikes)
        if cycle.ndim != 2 or cycle.shape[1] != window.size or not len(cycle):
            raise InputError(
                f"Repeating has shape {cycle.shape}, but must be steps x {window.size}."
            )
        rows = cycle[(window.start + np.arange(window.n_steps)) % len(cycle)]
        return Spikes.from_dense(rows, window.dt, window.start, not np.isin(cycle, (0, 1)).all())


def _rates(value: Any, dt: float, what: str) -> Array:
    rates = to_si(value, Unit.HERTZ, what)
    possible = (rates >= 0) & (rates * dt <= 1 + 1e-9)
    require(possible, rates, what, f"Hz must lie between 0 and one spike a step ({1 / dt:g} Hz)")
    return rates


def _times(value: Any, what: str) -> Array:
    times = to_si(value, Unit.SECOND, what)
    require(times >= 0, times, what, "must not be negative")
    return times
