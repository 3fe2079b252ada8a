"""Van der Pol's oscillator and Lorenz's attractor, solved by Golgi and granule cells.

The host supplies the clock and the starting point, and reads the Purkinje cells.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.integrate import solve_ivp
from scipy.spatial import KDTree

import neurocereb as nc
from neurocereb.circuits import PolynomialIntegrator
from neurocereb.experiments import Array, Bench, Experiment, Log, Metric, Outcome, Session, Trials

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FOLLOWED, SETTLED = 2.0, 12.0
"""The time for which Lorenz must follow SciPy, and by which Van der Pol is on its cycle."""
CHAOTIC = 25.0


@dataclass(frozen=True)
class AnalogComputer(Experiment):
    """Polynomial equations, as a user writes them, solved in spikes. The seed sets the start."""

    mu: float = 1.0
    rho: float = 28.0
    time: float = 100.0

    verified = 2

    def sessions(self) -> Mapping[str, Session]:
        if self.time < 3 * SETTLED or self.rho < CHAOTIC:
            raise nc.InputError(f"time must be at least {3 * SETTLED:g}, and rho {CHAOTIC:g}.")
        van_der_pol = PolynomialIntegrator(
            {"x": "y", "y": "mu*(1 - x^2)*y - x"},
            {"mu": self.mu},
            ranges={"x": 2.5, "y": 2 + 1.5 * self.mu},
            step=0.1 / max(1, self.mu),
            name="van_der_pol",
        )
        lorenz = PolynomialIntegrator(
            {"x": "10*(y - x)", "y": "x*(rho - z) - y", "z": "x*y - 8/3*z"},
            {"rho": self.rho},
            ranges={"x": 0.8 * self.rho, "y": 1.1 * self.rho, "z": 1.9 * self.rho},
            step=0.28 / self.rho,
            name="lorenz",
        )
        near_cycle = self.random("van_der_pol").uniform(0.5, 1.5, 2)
        anywhere = self.random("lorenz").uniform(1, 10, 3)
        on_attractor = _scipy(self._lorenz, anywhere, np.array([0, 20.0]))[-1]
        # Three trials of each are over five cycles.
        return {
            "van_der_pol": partial(self._solve, van_der_pol, near_cycle, 12.0),
            "lorenz": partial(self._solve, lorenz, on_attractor, FOLLOWED),
            "no_golgi": partial(self._solve, van_der_pol, near_cycle, 12.0, lesion=True),
        }

    def _solve(
        self,
        integrator: PolynomialIntegrator,
        start: Array,
        stretch: float,
        bench: Bench,
        lesion: bool = False,
    ) -> Trials:
        bench.load(integrator.circuit, ["purkinje"])
        if lesion:
            bench.simulator.silence("golgi")
        inputs = integrator.inputs(dict(zip(integrator.variables, start, strict=True)))
        for _ in range(int(np.ceil(self.time / stretch))):
            yield vars(integrator.decode(bench.run(integrator.duration(stretch), inputs)))
            inputs["initial"] = nc.Poisson(0)

    def _van_der_pol(self, _: float, state: Array) -> list[float]:
        x, y = state
        return [y, self.mu * (1 - x**2) * y - x]

    def _lorenz(self, _: float, state: Array) -> list[float]:
        x, y, z = state
        return [10 * (y - x), x * (self.rho - z) - y, x * y - 8 / 3 * z]

    def measure(self, log: Log) -> Mapping[str, Metric]:
        times, values = _solution(log, "van_der_pol")
        fine = np.linspace(0, times[-1], 20 * len(times))
        exact = _cycle(fine, _scipy(self._van_der_pol, values[0], fine)[:, 0])
        period, amplitude = np.abs(_cycle(times, values[:, 0]) / exact - 1)

        times, values = _solution(log, "lorenz")
        fine = np.linspace(0, 200, 200_001)
        attractor = _scipy(self._lorenz, values[0], fine)
        size, early = np.ptp(attractor, axis=0), times <= FOLLOWED
        departure = np.abs(values[early] - _scipy(self._lorenz, values[0], times[early])) / size
        distance, _ = KDTree(attractor / size).query(values / size)
        spread = np.abs(values.std(axis=0) / attractor.std(axis=0) - 1)
        swing = np.ptp(_solution(log, "no_golgi")[1], axis=0)
        percent = {
            "period_error": (period, 2),
            "amplitude_error": (amplitude, 2),
            "lorenz_error_for_two_units": (departure.max(), 1),
            "distance_from_attractor": (np.quantile(distance, 0.95), 2),
            "lorenz_spread_error": (spread.max(), 10),
            "control_swing_without_golgi": (swing.max() / exact[1], 1),
        }
        return {
            k: Metric(100 * value, "at most", mark, "%") for k, (value, mark) in percent.items()
        }

    def plot(self, outcome: Outcome) -> "Figure":
        from neurocereb.reporting.plots import panels

        figure, (cycle, course, attractor) = panels(3)
        times, values = _solution(outcome.log, "van_der_pol")
        exact = _scipy(self._van_der_pol, values[0], np.linspace(0, 30, 3000))
        cycle.plot(*exact.T, color="0.7")
        cycle.plot(*values[times < 30].T, ".", ms=3)
        cycle.set(xlabel="x", ylabel="y", title="Van der Pol (grey: SciPy)")
        times, values = _solution(outcome.log, "lorenz")
        early = times < 12
        course.plot(times[early], _scipy(self._lorenz, values[0], times[early])[:, 0], "0.7", lw=3)
        course.plot(times[early], values[early, 0], lw=1)
        course.set(xlabel="time", ylabel="x", title="Lorenz, until chaos parts them")
        attractor.plot(values[:, 0], values[:, 2], lw=0.3)
        attractor.set(xlabel="x", ylabel="z", title="The whole run, from Purkinje spikes")
        return figure


def _solution(log: Log, name: str) -> tuple[Array, Array]:
    return np.concatenate(log[f"{name}.times"]), np.concatenate(log[f"{name}.values"])


def _scipy(slope: Callable[..., Any], start: Array, times: Array) -> Array:
    return solve_ivp(slope, times[[0, -1]], start, "DOP853", times, rtol=1e-9, atol=1e-9).y.T


def _cycle(times: Array, x: Array) -> Array:
    """The period and the amplitude, once the start is forgotten."""
    times, x = times[times > SETTLED], x[times > SETTLED]
    rises = np.flatnonzero((x[:-1] < 0) & (x[1:] >= 0))
    crossings = times[rises] + (times[1] - times[0]) * x[rises] / (x[rises] - x[rises + 1])
    return np.array([np.diff(crossings).mean(), np.ptp(x) / 2])
