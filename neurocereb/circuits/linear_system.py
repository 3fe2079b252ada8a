"""x' = Ax + Bu as a map from one tick to the next, with every value counted in its range."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.linalg import expm

from neurocereb.arrays import Array
from neurocereb.authoring.units import Unit, require, to_si
from neurocereb.errors import InputError

SAMPLES_PER_TICK = 8
ROUNDING_SLACK = 1 + 1e-9


class LinearSystem:
    """The held values are x and then `derived @ x`. In each tick they become `step @ held`.

    The map is the exact solution for an input that is constant during the tick.
    """

    def __init__(
        self, a: Any, b: Any, derived: Any, ranges: Any, input_ranges: Any, tick: float
    ) -> None:
        self.a = _matrix(a, "A")
        n = len(self.a)
        self.b = np.zeros((n, 0)) if b is None else to_si(b, Unit.NONE, "B")
        self.b = self.b[:, None] if self.b.ndim == 1 else np.atleast_2d(self.b)
        extra = np.zeros((0, n)) if derived is None else _matrix(derived, "derived")
        shapes = {"A": (self.a, (n, n)), "B": (self.b, (n, self.b.shape[1]))}
        for name, (matrix, shape) in (shapes | {"derived": (extra, (len(extra), n))}).items():
            if matrix.shape != shape:
                raise InputError(f"{name} has shape {matrix.shape}, but must be {shape}.")
        self.ranges = _ranges(ranges, n + len(extra), "ranges")
        self.input_ranges = _ranges(input_ranges, self.b.shape[1], "input_ranges")
        self.tick = tick
        self.held = np.vstack([np.eye(n), extra]) / self.ranges[:, None]
        free, forced = self._solution(tick)
        # x is read back from all that is held, derived values too, by least squares.
        self.step = self.held @ free @ np.linalg.pinv(self.held)
        self.input_step = self.held @ forced * self.input_ranges

    def powers(self, n_ticks: int) -> Iterator[Array]:
        """`step` to the powers 0 to `n_ticks - 1`, a stack at a time."""
        stack = np.eye(len(self.step))[None]
        while len(stack) < min(n_ticks, 1024):
            stack = np.concatenate([stack, stack @ (stack[-1] @ self.step)])
        leap = stack[-1] @ self.step
        for first in range(0, n_ticks, len(stack)):
            yield stack[: n_ticks - first]
            stack = stack @ leap

    def sample_input(self, u: Callable[[float], Any] | Any, n_ticks: int) -> Array:
        """ticks x samples x inputs, from a function of time or a constant."""
        times = (np.arange(n_ticks * SAMPLES_PER_TICK) + 0.5) * self.tick / SAMPLES_PER_TICK
        samples = to_si([u(time) if callable(u) else u for time in times], Unit.NONE, "u")
        if samples.size != len(times) * len(self.input_ranges):
            raise InputError(f"u must give {len(self.input_ranges)} values, one per column of B.")
        samples = samples.reshape(n_ticks, SAMPLES_PER_TICK, -1)
        if (np.abs(samples) > self.input_ranges * ROUNDING_SLACK).any():
            peaks = np.abs(samples).max(axis=(0, 1))
            raise InputError(f"u reaches {peaks}, beyond input_ranges = {self.input_ranges}.")
        return samples

    def respond(self, initial: Array, samples: Array) -> Array:
        """The held values at the start of each tick, each sample lasting an equal part of it."""
        free, forced = self._solution(self.tick / samples.shape[1])
        states, x = [], initial
        for pushes in samples @ forced.T:
            states.append(x)
            for push in pushes:
                x = free @ x + push
        return np.asarray(np.array(states) @ self.held.T)

    def _solution(self, time: float) -> tuple[Array, Array]:
        n, m = self.b.shape
        both = expm(np.block([[self.a, self.b], [np.zeros((m, n + m))]]) * time)
        if not np.isfinite(both).all():
            raise InputError("The system grows beyond any range within one tick.")
        return both[:n, :n], both[:n, n:]


def _matrix(value: Any, what: str) -> Array:
    return np.atleast_2d(to_si(value, Unit.NONE, what))


def _ranges(value: Any, count: int, what: str) -> Array:
    ranges = to_si([] if value is None else value, Unit.NONE, what)
    if ranges.shape not in ((), (count,)):
        raise InputError(f"{what} must give the largest magnitude of each of {count} values.")
    require(ranges > 0, ranges, what, "must be above zero")
    return np.broadcast_to(ranges, (count,))
