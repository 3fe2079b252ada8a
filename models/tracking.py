"""Control learned from nothing but the sign of an error, after Hausknecht et al. 2016.

The host is the load or the cart. It gives the state to the mossy fibres, and the sign of the
error to the olive. A PID controller is tuned on the very episodes on which both are then scored.
"""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import minimize

import neurocereb as nc
from neurocereb.circuits import (
    GranularLayer,
    Microzone,
    Nucleus,
    Olive,
    PurkinjeLayer,
    tuned_senses,
)
from neurocereb.experiments import (
    Array,
    Bench,
    Experiment,
    Log,
    Metric,
    Outcome,
    Session,
    Trials,
    optional,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PERIOD, PERIODS_PER_TRIAL, SENSORY_LAG, TESTS = 0.02, 200, 2, 20
MOST_FORCE, FRICTION, MOST_LOAD = 3.0, 1.0, 1.0
"""On a mass of 1 kg."""
FORCE_PER_HERTZ = 0.1
LOAD_RANGES, POLE_RANGES = np.array([0.7, 1.8]), np.array([2.0, 1.5, 0.15, 1.5])
POLE_ERROR = np.array([0.03, 0.07, 1.0, 0.25])
"""The given error: mostly the pole's lean, and where it and the cart are going."""


@dataclass(frozen=True)
class Tracking(Experiment):
    """Push-pull zones hold a set point and balance a pole, taught by the sign of the error."""

    granule: int = 2048
    practice: int = 200
    episodes: int = 100

    verified = 2

    def sessions(self) -> Mapping[str, Session]:
        return {
            "set_point": partial(self._hold, 1),
            "pole": partial(self._balance, 1),
            "set_point_untaught": partial(self._hold, 0),
            "pole_untaught": partial(self._balance, 0),
        }

    def circuit(self, name: str, ranges: Array, rule: nc.Ito, **tuning: float) -> nc.Circuit:
        zone = Microzone(
            GranularLayer(self.granule),
            PurkinjeLayer(strength=15, rule=rule, stellate_rule=None),
            Nucleus(16, rule=None),
            Olive(gain=1),
            push_pull=True,
        )
        circuit = zone.build(name, self.seed)
        senses = [tuned_senses(circuit, -ranges, ranges, **tuning)]
        zone.expose(circuit, senses, largest_error=1, scale=FORCE_PER_HERTZ, period=PERIOD)
        return circuit

    def _hold(self, teaching: int, bench: Bench) -> Trials:
        # Fibres answer for the error that comes a while after them, so the zones learn to brake.
        rule = nc.Ito(rate=0.002, w_max=1, peak=0.35, max_rate=150)
        bench.load(self.circuit("set_point", LOAD_RANGES, rule, width=0.07, rate=100), ["nucleus"])

        def cerebellum(error: float, speed: float) -> float:
            return bench.step(error, speed, teaching * np.sign(error))[0]

        random = self.random("set_points")
        for number in range(self.practice + TESTS):
            if number == self.practice:
                bench.simulator.set_learning(False)
            task = random.uniform(-1, 1), random.uniform(-MOST_LOAD, MOST_LOAD)
            phase = "practice" if number < self.practice else "test"
            yield {phase: _move(cerebellum, *task), f"{phase}_task": task}

    def _balance(self, teaching: int, bench: Bench) -> Trials:
        world = optional("gymnasium").make("CartPole-v1")
        rule = nc.Ito(rate=0.0042, w_max=1, peak=0.02, max_rate=150)
        bench.load(self.circuit("pole", POLE_RANGES, rule, width=0.15, rate=65), ["nucleus"])
        for number in range(self.episodes + TESTS):
            if number == self.episodes:
                bench.simulator.set_learning(False)
                teaching = 0
            state, _ = world.reset(seed=None if number else self.seed)
            steps, ended = 0, False
            while not ended:
                (push,) = bench.step(*state, teaching * np.sign(POLE_ERROR @ state))
                state, _, fell, timed_out, _ = world.step(int(push > 0))
                steps, ended = steps + 1, fell or timed_out
            yield {"steps": steps}

    def measure(self, log: Log) -> Mapping[str, Metric]:
        pid = np.abs(_tuned_pid(log["set_point.test_task"])).mean()
        taught, untaught = (
            np.abs(log[f"{name}.test"]).mean() / pid for name in ("set_point", "set_point_untaught")
        )
        return {
            "error_over_pid": Metric(taught, "at most", 1.5, "x"),
            "pole_steps": Metric(log["pole.steps"][-TESTS:].mean(), "at least", 475),
            "control_error_untaught": Metric(untaught, "at least", 3, "x"),
            "control_pole_untaught": Metric(
                log["pole_untaught.steps"][-TESTS:].mean(), "at most", 50
            ),
        }

    def plot(self, outcome: Outcome) -> "Figure":
        from neurocereb.reporting.plots import panels

        figure, (learning, holding, pole) = panels(3)
        log = outcome.log
        for suffix, label in (("", "taught"), ("_untaught", "untaught")):
            learning.semilogy(np.abs(log[f"set_point{suffix}.practice"]).mean(1), lw=1, label=label)
            pole.plot(log[f"pole{suffix}.steps"], ".-", lw=0.5, label=label)
        learning.set(xlabel="trial", ylabel="mean error (m)", title="Holding a set point")
        pid = _tuned_pid(log["set_point.test_task"])
        times = np.arange(3 * PERIODS_PER_TRIAL) * PERIOD
        holding.plot(times, log["set_point.test"][:3].ravel(), label="cerebellum")
        holding.plot(times, pid[:3].ravel(), "k:", label="tuned PID")
        holding.set(xlabel="time (s)", ylabel="error (m)", title="Three new set points and loads")
        pole.axvspan(self.episodes - 0.5, self.episodes + TESTS, color="0.92")
        pole.set(xlabel="episode", ylabel="steps balanced", title="CartPole (grey: no teacher)")
        for axes in (learning, holding, pole):
            axes.legend(frameon=False)
        return figure


def _move(control: Callable[[Any, Any], Any], distance: Any, load: Any) -> Array:
    """The error in each period, from rest at a `distance` from the set point, under a `load`."""
    error, speed, errors = distance, 0 * distance, []
    senses = deque([(error, speed)] * SENSORY_LAG)
    for _ in range(PERIODS_PER_TRIAL):
        senses.append((error, speed))
        force = np.clip(control(*senses.popleft()), -MOST_FORCE, MOST_FORCE)
        speed = speed + PERIOD * (force + load - FRICTION * speed)
        error = error - PERIOD * speed
        errors.append(error)
    return np.transpose(errors)


def _tuned_pid(tasks: Array) -> Array:
    """The errors of the PID controller that is best on these tasks."""

    def errors(logarithms: Array) -> Array:
        (proportional, integral, derivative), total = np.exp(logarithms), np.zeros(len(tasks))

        def pid(error: Array, speed: Array) -> Array:
            force = proportional * error + integral * total - derivative * speed
            total[:] += PERIOD * error * (np.abs(force) < MOST_FORCE)  # No wind-up.
            return force

        return _move(pid, *tasks.T)

    starts = np.log([[10, 5, 5], [50, 50, 10], [200, 10, 30]])
    fits = [
        minimize(
            lambda x: np.abs(errors(x)).mean(), each, method="Nelder-Mead", options={"maxfev": 120}
        )
        for each in starts
    ]
    return errors(min(fits, key=lambda fit: fit.fun).x)
