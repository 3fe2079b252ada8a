"""Spikes as events, for inputs and results alike."""

from typing import Any

import numpy as np

from neurocereb.arrays import Array, frozen
from neurocereb.authoring.units import Unit, require, to_count, to_positive, to_si
from neurocereb.errors import InputError


class Spikes:
    """The spikes of `size` cells in the `n_steps` steps from `start`, by step and then by cell."""

    def __init__(
        self, steps: Any, neurons: Any, size: int, n_steps: int, dt: float = 1e-3, start: int = 0
    ) -> None:
        self.size = to_count(size, "Spikes.size", least=1)
        self.n_steps = to_count(n_steps, "Spikes.n_steps")
        self.dt = to_positive(dt, Unit.SECOND, "Spikes.dt")
        self.start = to_count(start, "Spikes.start")
        steps = to_indices(steps, self.start, self.start + self.n_steps, "Spikes.steps")
        neurons = to_indices(neurons, 0, self.size, "Spikes.neurons")
        if steps.shape != neurons.shape:
            raise InputError(f"Spikes has {len(steps)} steps, but {len(neurons)} neurons.")
        if not _rising(steps, neurons).all():
            order = np.lexsort((neurons, steps))
            steps, neurons = steps[order], neurons[order]
            if (repeats := np.flatnonzero(~_rising(steps, neurons))).size:
                raise InputError(
                    f"Neuron {neurons[repeats[0]]} spikes twice in step {steps[repeats[0]]}. "
                    "A step holds one spike of each: remove the other, or use a shorter dt."
                )
        self.steps, self.neurons = frozen(steps), frozen(neurons)

    @classmethod
    def from_dense(cls, array: Any, dt: float = 1e-3, start: int = 0) -> "Spikes":
        """From a steps x size array of 0 and 1."""
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "biu":
            array = to_si(array, Unit.NONE, "spikes")
        if array.ndim != 2:
            raise InputError(f"The spikes have shape {array.shape}, but must be steps x size.")
        require((array == 0) | (array == 1), array, "spikes", "must be 0 or 1")
        steps, neurons = np.nonzero(array)
        return cls(steps + start, neurons, array.shape[1], array.shape[0], dt, start)

    @property
    def times(self) -> Array:
        """Each spike's time in seconds."""
        return self.steps * self.dt

    @property
    def counts(self) -> Array:
        """Each cell's number of spikes."""
        return np.bincount(self.neurons, minlength=self.size)

    @property
    def rates(self) -> Array:
        """Each cell's mean rate in hertz."""
        return self.counts / (self.n_steps * self.dt)

    def to_dense(self) -> Array:
        """A steps x size array, true at each spike. Row 0 is step `start`."""
        dense = np.zeros((self.n_steps, self.size), bool)
        dense[self.steps - self.start, self.neurons] = True
        return dense

    def __len__(self) -> int:
        return len(self.steps)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Spikes):
            return NotImplemented
        return all(np.array_equal(value, vars(other)[key]) for key, value in vars(self).items())

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"<Spikes: {len(self):,} from {self.size:,} cells in {self.n_steps:,} steps>"


def to_indices(values: Any, first: int, stop: int, what: str) -> Array:
    """A checked int64 copy of a list of whole numbers from `first` to below `stop`."""
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "iu":
        values = to_si(values, Unit.NONE, what)
        require(values == np.rint(values), values, what, "must be a whole number")
    if values.ndim != 1:
        raise InputError(f"{what} must be a flat list, not of shape {values.shape}.")
    require((values >= first) & (values < stop), values, what, f"is outside {first} to {stop - 1}")
    return np.array(values, np.int64)


def _rising(steps: Array, neurons: Array) -> Array:
    later, same = steps[1:] > steps[:-1], steps[1:] == steps[:-1]
    return np.asarray(later | (same & (neurons[1:] > neurons[:-1])))
