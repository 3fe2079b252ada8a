"""The Golgi/granule integrator: a linear system solved by spikes, to a guaranteed tolerance.

Each mossy spike is one tick. Granule cells are latches without leak that hold the digits of the
state, and give them up as spikes. Golgi cells are comparators without memory: each column of
them sums one line of the system and settles its digits, one a step, back into the latches.
Brush cells time the tick, and ignore a mossy spike that comes before the last tick has settled.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.cells import LIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.groups import Population
from neurocereb.authoring.patterns import OneToOne
from neurocereb.authoring.spikes import Spikes
from neurocereb.authoring.stimuli import Regular
from neurocereb.authoring.units import (
    Unit,
    require,
    to_count,
    to_positive,
    to_si,
    to_steps,
    to_whole_steps,
)
from neurocereb.backends.result import Result
from neurocereb.backends.simulator import simulate
from neurocereb.chips.formats import ACCUMULATOR_RANGE, DECAY_UNIT
from neurocereb.circuits.digits import DIGITS, HALF_COLUMN, NumberFormat, worst_sum
from neurocereb.circuits.linear_system import ROUNDING_SLACK, LinearSystem
from neurocereb.errors import InputError

SHORTEST_TICK = DIGITS + 1
MOST_TICKS, MOST_VALUES, MOST_BITS = 10**7, 24, 46
LOOSEST_TOLERANCE = 0.1
INPUT_BITS = 24
LARGEST_WEIGHT = ACCUMULATOR_RANGE[1] // 2
"""A comparator's threshold is a half, so the chip holds each weight doubled."""
FINEST_READOUT_SHARE = 1 / 32


@dataclass(frozen=True)
class Solution:
    """`values` is ticks x variables, and `times` says when each tick's mossy spike came."""

    times: Array
    values: Array


class Integrator:
    """A circuit that solves x' = Ax + Bu from `initial`, for `duration` seconds.

    `ranges` and `input_ranges` give the largest magnitude of each variable and input. Every
    value stays within `tolerance` times its range of the true solution, or the system is refused.
    `derived @ x` is held as further variables, whose ranges follow those of x.
    """

    def __init__(
        self,
        A: Any,
        B: Any = None,
        *,
        initial: Any,
        ranges: Any,
        duration: float,
        tolerance: float = 0.01,
        input_ranges: Any = None,
        derived: Any = None,
        tick: float = 0.02,
        dt: float = 1e-3,
        name: str = "integrator",
    ) -> None:
        self.circuit = Circuit(name, dt)
        dt = self.circuit.dt
        self._tick_steps = to_whole_steps(tick, dt, "tick", least=SHORTEST_TICK)
        self.tick = self._tick_steps * dt
        self.duration = to_steps(duration, dt) * dt
        self.tolerance = to_positive(tolerance, Unit.NONE, "tolerance")
        self._n_ticks = -(-round(self.duration / dt) // self._tick_steps)
        rule = f"s is more than {MOST_TICKS:,} ticks"
        require(self._n_ticks <= MOST_TICKS, self.duration, "duration", rule)

        self._system = system = LinearSystem(A, B, derived, ranges, input_ranges, self.tick)
        if len(system.ranges) > MOST_VALUES:
            raise InputError(f"An integrator holds at most {MOST_VALUES} variables.")
        self._initial = np.atleast_1d(to_si(initial, Unit.NONE, "initial"))
        if self._initial.shape != (len(system.a),):
            raise InputError(f"initial must have {len(system.a)} values, one for each row of A.")
        self._format, terms, self.error_bound = self._design(self._amplification())
        self._wire(terms)

    def inputs(self, u: Callable[[float], Any] | Any = None) -> dict[str, Any]:
        """The clock and, if there is a B, the spikes that encode `u`: a function or a constant."""
        clock = {"mossy": Regular(1 / self.tick)}
        system = self._system
        if (u is None) != (system.b.size == 0):
            raise InputError("Give u if the system has a B, and not otherwise.")
        if u is None:
            return clock
        samples = system.sample_input(u, self._n_ticks)
        held = samples.mean(axis=1, keepdims=True)
        exact = system.respond(self._initial, samples)
        self._check_range(exact)
        error = self.error_bound + np.abs(system.respond(self._initial, held) - exact).max()
        if error > self.tolerance:
            raise InputError(
                f"u changes too much within a tick: the error could reach {error:.2g} of the "
                f"range, over the tolerance of {self.tolerance:g}. Use a shorter tick."
            )
        codes = np.rint((held[:, 0] / system.input_ranges + 1) / 2 * (2**INPUT_BITS - 1))
        bits = codes.astype(np.int64)[..., None] >> np.arange(INPUT_BITS) & 1
        ticks, fibres = np.nonzero(bits.reshape(self._n_ticks, -1))
        shape = bits[0].size, to_steps(self.duration, self.circuit.dt)
        return clock | {
            "mossy_u": Spikes(ticks * self._tick_steps, fibres, *shape, self.circuit.dt)
        }

    def solve(self, u: Callable[[float], Any] | Any = None, backend: str = "native") -> Solution:
        """Run the circuit for its duration, and decode it."""
        record = ["brush", "granule"]
        return self.decode(simulate(self.circuit, self.duration, self.inputs(u), backend, record))

    def decode(self, result: Result, prefix: str = "") -> Solution:
        """The variables, from the granule spikes. `prefix` is "name." for an included instance."""
        reading = self._format.reading
        weights = _with_constant_cells(reading) * self._system.ranges[:, None]
        return Solution(*_sum_per_tick(result, prefix, "granule", 2, weights))

    def readout(self, name: str, weights: Any, offset: Any, levels: int) -> Population:
        """Add an output with a pool of `levels` cells for each row of `weights`.

        In each tick, round(weights @ variables + offset) cells of a pool fire, or none, or all.
        """
        levels = to_count(levels, f"{name}.levels", least=1)
        weights = np.atleast_2d(to_si(weights, Unit.NONE, f"{name}.weights"))
        offset = to_si(offset, Unit.NONE, f"{name}.offset")
        if weights.shape[1:] != self._system.ranges.shape or offset.size not in (1, len(weights)):
            raise InputError(
                f"{name} needs a weight for each variable, and an offset for each row."
            )
        terms = np.repeat(weights * self._system.ranges @ self._format.reading, levels, axis=0)
        terms[:, -1] += (np.resize(offset, len(weights))[:, None] - np.arange(levels) - 0.5).ravel()
        widest = np.abs(weights) @ self._system.ranges * 1.5 + np.abs(offset) + levels
        if (share := widest.max() / LARGEST_WEIGHT) > FINEST_READOUT_SHARE:
            raise InputError(f"{name} spans too many levels to tell apart. Use smaller weights.")
        circuit = self.circuit
        pools = circuit.population(name, len(terms), self._comparator())
        circuit.connect("granule", pools, _with_constant_cells(np.rint(terms / share)))
        circuit.output(pools)
        return pools

    def count(self, result: Result, name: str, levels: int, prefix: str = "") -> Solution:
        """The spikes of each pool of a readout, in each tick."""
        pools = np.eye(result.spikes[prefix + name].size // levels).repeat(levels, axis=1)
        return Solution(*_sum_per_tick(result, prefix, name, 3, pools))

    def _amplification(self) -> Array:
        """How much an error made in every tick can add up to. Also checks the free response."""
        system = self._system
        total = np.zeros_like(system.step)
        with np.errstate(over="ignore", invalid="ignore"):
            for powers in system.powers(self._n_ticks):
                total += np.abs(powers).sum(axis=0)
                if not system.b.size:
                    self._check_range(powers @ system.held @ self._initial)
        self._check_range((system.held @ self._initial)[None])
        return total

    def _check_range(self, states: Array) -> None:
        outside = np.argwhere(~(np.abs(states) <= ROUNDING_SLACK))
        if len(outside):
            variable = outside[0, 1]
            raise InputError(
                f"Variable {variable} leaves its range of {self._system.ranges[variable]:g} within "
                f"{self.duration:g} s. Widen the range, or shorten the duration."
            )

    def _design(self, amplification: Array) -> tuple[NumberFormat, Array, float]:
        """The smallest format that keeps the tolerance, its weights, and its error bound."""
        system = self._system
        # Half is left for holding the input constant through each tick.
        allowed = min(self.tolerance / (2 if system.b.size else 1), LOOSEST_TOLERANCE)
        inputs = np.kron(system.input_step, 2.0 ** np.arange(INPUT_BITS) * 2 / (2**INPUT_BITS - 1))
        best = np.inf
        for columns, shift in np.ndindex(9, 10):
            numbers = NumberFormat(len(system.step), columns + 1, 13 - shift)
            if numbers.unit > 2.0**MOST_BITS:
                continue
            exact = np.hstack([inputs, system.step @ numbers.reading])
            exact[:, -1] -= system.input_step.sum(axis=1)
            if np.abs(exact).max() > 2 * LARGEST_WEIGHT / HALF_COLUMN:
                raise self._too_fast()
            rounded = np.rint(exact * numbers.unit)
            terms = numbers.split(rounded)
            slip = worst_sum(rounded / numbers.unit - exact) + 1 / numbers.unit
            slip += np.abs(system.input_step).sum(axis=1) / 2**INPUT_BITS
            if numbers.holds(terms):
                best = min(best, float((amplification @ slip).max()))
                if best <= allowed:
                    return numbers, terms, best
        raise InputError(
            f"This system cannot be solved to {self.tolerance:g} of its ranges for "
            f"{self.duration:g} s: rounding errors could grow to {best:.2g}. Shorten the duration, "
            "or loosen the tolerance."
        )

    def _too_fast(self) -> InputError:
        return InputError(
            "A variable changes by several times its range in one tick. Use a shorter tick, or "
            "ranges that are nearer to what the variables really reach."
        )

    def _wire(self, terms: Array) -> None:
        circuit, numbers, dt = self.circuit, self._format, self.circuit.dt
        size, stage = len(numbers.stage), numbers.stage
        state = numbers.encode(self._system.held @ self._initial)
        mossy = circuit.input("mossy", 1)
        brush = circuit.population("brush", DIGITS, self._comparator())
        latch = LIF(np.inf, v_threshold=1.5, v_init=np.append(state, [0, 0]))
        granule = circuit.population("granule", size + 2, latch)
        golgi = circuit.population("golgi", size, self._comparator())

        circuit.connect(mossy, brush[0], 1)
        chain = np.eye(DIGITS, k=-1)
        chain[0] = -1
        circuit.connect(brush, brush, chain)
        # One pulse fires the latches that are set, and the two cells that carry the constants.
        # A second takes it back from the rest, and those that fired cancel that themselves.
        circuit.connect(brush[:2], granule, [[1, -1]] * size + [[2, -1]] * 2)
        circuit.connect(granule, granule, 1, OneToOne())
        circuit.connect(golgi, granule[:size], 1, OneToOne())

        def to_golgi(source: Any, weights: Array, lead: Array | int) -> None:
            """All that a Golgi cell sums reaches it in the one step in which it decides."""
            if np.abs(weights).max() > LARGEST_WEIGHT:
                raise self._too_fast()
            delays = np.broadcast_to((stage[:, None] + lead) * dt, weights.shape)
            circuit.connect(source, golgi, weights, delay=delays)

        lines, n_fibres = terms[numbers.column], self._system.b.shape[1] * INPUT_BITS
        if n_fibres:
            to_golgi(circuit.input("mossy_u", n_fibres), lines[:, :n_fibres], 3)
        lines[:, -1] += HALF_COLUMN - numbers.level + 1
        to_golgi(granule, _with_constant_cells(lines[:, n_fibres:]), 1)
        settled = (numbers.column[:, None] == numbers.column) & (stage[:, None] > stage)
        to_golgi(golgi, settled * -numbers.worth, -stage)

    def _comparator(self) -> LIF:
        """Fires if its whole-numbered input is positive. Its leak is the chip's fastest."""
        return LIF(tau_mem=self.circuit.dt / np.log(DECAY_UNIT), v_threshold=0.5)


def _with_constant_cells(terms: Array) -> Array:
    """Share the last column, the constants, between the two granule cells that always fire."""
    half = terms[:, -1:] // 2
    return np.hstack([terms[:, :-1], half, terms[:, -1:] - half])


def _sum_per_tick(
    result: Result, prefix: str, name: str, lag: int, weights: Array
) -> tuple[Array, Array]:
    """The ticks' times, and the weighted sums of the spikes fired `lag` steps after each."""
    brush, spikes = result.spikes[f"{prefix}brush"], result.spikes[prefix + name]
    steps = brush.steps[brush.neurons == lag - 1]
    rows = np.searchsorted(steps, spikes.steps)
    sums = [np.bincount(rows, each[spikes.neurons], len(steps))[: len(steps)] for each in weights]
    return (steps - lag) * result.dt, np.stack(sums, axis=1)
