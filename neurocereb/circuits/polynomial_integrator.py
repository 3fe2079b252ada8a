"""The Golgi/granule integrator for polynomial equations, in graded spikes.

Each mossy spike is one Runge-Kutta step. A granule cell holds a variable by sending it to itself.
Golgi cells multiply: some sample the variables for a stage, and chains of others build its terms.
A Purkinje cell gives each variable once in a tick.
"""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.cells import Graded, Product
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.patterns import OneToOne
from neurocereb.authoring.spikes import Spikes
from neurocereb.authoring.stimuli import Regular
from neurocereb.authoring.units import Unit, require, to_positive, to_scalar
from neurocereb.backends.result import Result
from neurocereb.backends.simulator import OverflowWarning, simulate
from neurocereb.circuits.integrator import MOST_TICKS, MOST_VALUES, Solution
from neurocereb.circuits.multipliers import CLOCK, Multipliers, Signal
from neurocereb.circuits.polynomials import parse
from neurocereb.errors import InputError

STATE_BITS, FACTOR_BITS = 22, 15
"""A variable's range as it is held, and as it is multiplied. Both leave room for twice that."""
DROPPED_BITS = STATE_BITS - FACTOR_BITS
SMALLEST_COEFFICIENT, LARGEST_FACTOR = 100, 2**FACTOR_BITS - 1
STAGES = ((0, 1), (3, 2), (3, 2), (6, 1))
"""In sixths of a step: how far a stage looks along the last one's slope, and its own share."""
DEFAULT_PACE, FASTEST_PACE = 0.25, 2.5
"""The step, times a bound on the rate of the system. Runge-Kutta is unstable from about 2.8."""


class PolynomialIntegrator:
    """A circuit that solves `equations`, such as {"x": "y", "y": "mu*(1 - x^2)*y - x"}.

    Each is the derivative of its key. `ranges` gives the largest magnitude of each variable, and
    a tick advances the equations' time by `step`.
    """

    def __init__(
        self,
        equations: Mapping[str, str],
        parameters: Mapping[str, float] | None = None,
        *,
        ranges: Mapping[str, float],
        step: float | None = None,
        name: str = "polynomial",
    ) -> None:
        if not isinstance(equations, Mapping) or not 0 < len(equations) <= MOST_VALUES:
            raise InputError(f"Give a dictionary of 1 to {MOST_VALUES} equations, by variable.")
        self.variables = list(equations)
        values = {k: to_scalar(each, Unit.NONE, k) for k, each in (parameters or {}).items()}
        if both := values.keys() & equations:
            raise InputError(f"{min(both)} is both a variable and a parameter.")
        self.ranges = self._in_order(ranges, "ranges")
        require(self.ranges > 0, self.ranges, "ranges", "must be above zero")
        self._lines = [
            {
                term: value * self.ranges[list(term)].prod() / self.ranges[row]
                for term, value in parse(text, self.variables, values).items()
            }
            for row, text in enumerate(equations.values())
        ]
        rate = max(sum(abs(c) * max(len(t), 1) for t, c in line.items()) for line in self._lines)
        if not rate:
            raise InputError("Every equation is zero, so there is nothing to solve.")
        self.step = DEFAULT_PACE / rate if step is None else to_positive(step, Unit.NONE, "step")
        rule = f"is too long for these equations and ranges. Use at most {FASTEST_PACE / rate:.3g}"
        require(self.step * rate <= FASTEST_PACE, self.step, "step", rule)
        self._degree = max(1, *(len(term) for line in self._lines for term in line))
        self._tick_steps = len(STAGES) * (self._degree + 1) + 1
        self.circuit = Circuit(name)
        self.tick = self._tick_steps * self.circuit.dt
        self._wire()

    def duration(self, time: float) -> float:
        """The seconds in which the circuit gets to this time of the equations."""
        ticks = math.ceil(to_positive(time, Unit.NONE, "time") / self.step - 1e-9) + 1
        require(ticks <= MOST_TICKS, time, "time", f"is more than {MOST_TICKS:,} steps")
        return ticks * self.tick

    def inputs(self, initial: Mapping[str, float]) -> dict[str, Any]:
        """The clock, and the graded spikes that set the variables."""
        shares = self._in_order(initial, "initial") / self.ranges
        require(np.abs(shares) <= 1, shares * self.ranges, "initial", "is outside its range")
        count, dt = len(shares), self.circuit.dt
        values = np.rint(shares * 2**STATE_BITS)
        start = Spikes([0] * count, range(count), count, 1, dt, values=values)
        return {"mossy": Regular(1 / self.tick, start=dt), "initial": start}

    def solve(self, initial: Mapping[str, float], time: float, backend: str = "native") -> Solution:
        """The variables at every step from 0 to `time`."""
        duration, inputs = self.duration(time), self.inputs(initial)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", OverflowWarning)  # `decode` refuses the result.
            return self.decode(simulate(self.circuit, duration, inputs, backend, ["purkinje"]))

    def decode(self, result: Result, prefix: str = "") -> Solution:
        """The variables in the equations' time. `prefix` is "name." for an included instance."""
        spikes = result.spikes[f"{prefix}purkinje"]
        assert spikes.values is not None
        first, stop = (
            -((2 - step) // self._tick_steps)
            for step in (result.start, result.start + result.n_steps)
        )
        values = np.zeros((stop - first, spikes.size))
        values[spikes.steps // self._tick_steps - first, spikes.neurons] = spikes.values
        values /= 2**STATE_BITS
        if len(outside := np.argwhere(np.abs(values) > 1)):
            tick, variable = outside[0]
            raise InputError(
                f"{self.variables[variable]} leaves its range of {self.ranges[variable]:g} at time "
                f"{(first + tick) * self.step:g}. Widen the range."
            )
        if any(key.startswith(prefix) for key in result.overflows):
            raise InputError("A variable left its range within a step. Use a shorter step.")
        return Solution(np.arange(first, stop) * self.step, values * self.ranges)

    def _in_order(self, given: Mapping[str, float], what: str) -> Array:
        if not isinstance(given, Mapping) or given.keys() != set(self.variables):
            raise InputError(f"{what} must be a dictionary of {', '.join(self.variables)}.")
        return np.array([to_scalar(given[k], Unit.NONE, f"{what}[{k}]") for k in self.variables])

    def _in_integers(self, row: int) -> tuple[int, dict[tuple[int, ...], list[int]]]:
        """The weight with which a line's terms make a sixth of a step, and their coefficients."""
        scale = self.step * 2**STATE_BITS / 6
        exact = {term: value * scale for term, value in self._lines[row].items()}
        weight = math.ceil(max([1, *map(abs, exact.values())]) / (2 * LARGEST_FACTOR))
        for term, value in exact.items():
            if abs(value) / weight < SMALLEST_COEFFICIENT:
                what = "*".join(self.variables[each] for each in term) or "constant"
                raise InputError(
                    f"The {what} term of {self.variables[row]}' changes it too little in a step to "
                    "be held to 0.1%. Use a longer step, or ranges nearer to the real ones."
                )
        return weight, {term: _by_stage(value / weight) for term, value in exact.items()}

    def _runge_kutta(self) -> Multipliers:
        cells, lines = Multipliers(), list(map(self._in_integers, range(len(self.variables))))
        slopes: list[list[Signal]] = [[] for _ in lines]
        rounding, gate = (
            CLOCK.times(2**bits) for bits in (DROPPED_BITS - 1, FACTOR_BITS - DROPPED_BITS)
        )
        for number, (look_ahead, share) in enumerate(STAGES):
            now = 1 + number * (self._degree + 1)
            samples = [
                cells.product(
                    now,
                    [Signal("granule", row, now - 1), rounding]
                    + [each.times(look_ahead) for each in slope],
                    [gate],
                )
                for row, slope in enumerate(slopes)
            ]
            one = cells.product(now, *[[CLOCK.times(LARGEST_FACTOR)]] * 2)  # To 0.01%.
            for row, (weight, terms) in enumerate(lines):
                slopes[row] = [
                    end.times(weight)
                    for term, own in terms.items()
                    for end in cells.term(
                        now, own[number], [samples[each] for each in term] or [one]
                    )
                ]
                cells.send(
                    (each.times(share) for each in slopes[row]), "granule", row, self._tick_steps
                )
        return cells

    def _wire(self) -> None:
        wiring, count = self._runge_kutta(), len(self.variables)
        circuit = self.circuit
        mossy, initial = circuit.input("mossy", 1), circuit.input("initial", count, graded=True)
        granule = circuit.population("granule", count, Graded())
        circuit.population("golgi", wiring.size, Product(exp=FACTOR_BITS))
        purkinje = circuit.population("purkinje", count, Product())
        circuit.connect(initial, granule, 1, OneToOne())
        circuit.connect(granule, granule, 1, OneToOne())
        circuit.connect(granule, purkinje, 1, OneToOne(), factor=0)
        circuit.connect(mossy, purkinje, 1, factor=1)
        wiring.connect(circuit)
        circuit.output(purkinje)


def _by_stage(coefficient: float) -> list[int]:
    """Each stage makes up for what the earlier ones lost by rounding."""
    rounded, owed = [], 0.0
    for _, share in STAGES:
        rounded.append(round(coefficient + owed / share))
        owed += share * (coefficient - rounded[-1])
    return rounded
