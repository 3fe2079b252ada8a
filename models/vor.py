"""The vestibulo-ocular reflex adapts its gain, as in Ito's flocculus hypothesis.

The host turns the head, takes the nucleus's spikes as the eye's velocity, and works out how the
image slips. The reflex itself is in the circuit.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import neurocereb as nc
from neurocereb.circuits import (
    GranularLayer,
    Microzone,
    Nucleus,
    Olive,
    PurkinjeLayer,
    tuned_senses,
)
from neurocereb.experiments import Array, Bench, Experiment, Log, Metric, Outcome, Session, Trials

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PERIOD, FREQUENCY, PERIODS_PER_TRIAL = 0.01, 2.5, 80
TIMES = np.arange(PERIODS_PER_TRIAL) * PERIOD
HEAD, ACCELERATION = (wave(2 * np.pi * FREQUENCY * TIMES) for wave in (np.sin, np.cos))
"""The head's velocity in one trial, and its rate of change, each up to 1."""
HERTZ_PER_VELOCITY, CANAL_FIBRES, CANAL_RATE = 30.0, 16, 200.0
SETTLED = 20
"""The last trials, over which the gain is measured."""
REVERSALS = (1.5, 0.5, 1.5, 0.5)


@dataclass(frozen=True)
class Vor(Experiment):
    """The eyes learn to turn half or one and a half times as fast as the head, from a late slip."""

    granule: int = 1024
    practice: int = 150
    slip_delay: float = 0.1
    window: float = 0.1

    def sessions(self) -> Mapping[str, Session]:
        size: dict[str, Any] = {"rate": 0.006, "w_max": 1, "max_rate": 150}
        ito, albus, marr = (kind(**size, peak=self.window) for kind in (nc.Ito, nc.Albus, nc.Marr))
        return {
            "ito": partial(self._adapt, REVERSALS, ito),
            "down": partial(self._adapt, [0.5], ito),
            "no_window": partial(self._adapt, [1.5], replace(ito, rate=0.012, peak=0, tau=0.03)),
            "albus": partial(self._adapt, REVERSALS, albus),
            "marr": partial(self._adapt, REVERSALS, marr),
        }

    def circuit(self, rule: Any) -> nc.Circuit:
        zone = Microzone(
            GranularLayer(self.granule),
            PurkinjeLayer(strength=20, rule=rule, stellate_rule=None),
            Nucleus(32, rule=None),
            Olive(gain=4),
            push_pull=True,
        )
        circuit = zone.build("vor", self.seed)
        # The direct reflex: each canal excites one side of the nucleus and inhibits the other.
        canals, sides = circuit.input("canals", 2 * CANAL_FIBRES), zone.nucleus.size
        weight = HERTZ_PER_VELOCITY / 2 / CANAL_RATE / CANAL_FIBRES
        crossed = np.kron([[1, -1], [-1, 1]], np.ones((sides, CANAL_FIBRES)))
        circuit.connect(canals, "nucleus", weight * crossed)
        senses = [
            tuned_senses(circuit, [-1, -1], [1, 1], width=0.2, rate=60),
            nc.RateEncoder(canals, [-1, 1], [1, -1], CANAL_RATE, channels=[0, 0]),
        ]
        zone.expose(circuit, senses, largest_error=2, scale=1 / HERTZ_PER_VELOCITY, period=PERIOD)
        return circuit

    def _adapt(self, gains: Sequence[float], rule: Any, bench: Bench) -> Trials:
        bench.load(self.circuit(rule), ["nucleus", "olive"])
        # Marr's climbing fibre tells a Purkinje cell to fire, where the others tell it not to.
        sign = -1 if isinstance(rule, nc.Marr) else 1
        slips, eye = deque([0.0] * round(self.slip_delay / PERIOD)), 0.0
        for gain in np.repeat(gains, self.practice):
            velocities = []
            for head, acceleration in zip(HEAD, ACCELERATION, strict=True):
                velocities.append(eye)
                slips.append(gain * head - eye)
                (eye,) = bench.step(head, acceleration, sign * slips.popleft())
            yield {"eye": velocities, "wanted": gain}

    def measure(self, log: Log) -> Mapping[str, Metric]:
        def error(session: str, stop: int | None = None) -> float:
            ratios = _gains(log[f"{session}.eye"]) / log[f"{session}.wanted"]
            return 100 * abs(ratios[:stop][-SETTLED:].mean() - 1)

        return {
            "error_at_gain_1.5": Metric(error("ito", self.practice), "at most", 10, "%"),
            "error_at_gain_0.5": Metric(error("down"), "at most", 10, "%"),
            "error_after_reversals": Metric(error("ito"), "at most", 10, "%"),
            "control_error_without_window": Metric(error("no_window"), "at least", 30, "%"),
            "control_albus_after_reversals": Metric(error("albus"), "at least", 10, "%"),
            "control_marr_after_reversals": Metric(error("marr"), "at least", 10, "%"),
        }

    def plot(self, outcome: Outcome) -> "Figure":
        from neurocereb.reporting.plots import panels

        figure, (rules, window, eye) = panels(3)
        log = outcome.log
        gains = {name: _gains(log[f"{name}.eye"]) for name in self.sessions()}
        for name in ("ito", "albus", "marr"):
            rules.plot(gains[name].real, label=name.title(), lw=1)
        rules.plot(log["ito.wanted"], "0.3", linestyle=":")
        rules.set(xlabel="trial", ylabel="gain", title="Three rules (dotted: wanted)")
        for name, label in (
            ("ito", f"peak at {1000 * self.window:g} ms"),
            ("no_window", "no delay"),
        ):
            window.plot(abs(gains[name][: self.practice] - 1.5), label=label)
        window.set(xlabel="trial", ylabel="slip / head velocity", title="The eligibility window")
        for name, label in (("ito", "1.5"), ("down", "0.5")):
            eye.plot(TIMES, log[f"{name}.eye"][: self.practice][-SETTLED:].mean(0), label=label)
        eye.plot(TIMES, HEAD, "0.3", linestyle=":")
        eye.set(xlabel="time (s)", ylabel="eye velocity, reversed", title="Adapted (dotted: head)")
        rules.legend(
            frameon=False, loc="lower center", ncols=3, bbox_to_anchor=(0.5, 0.06), columnspacing=1
        )
        window.legend(frameon=False)
        eye.legend(frameon=False)
        return figure


def _gains(eye: Array) -> Array:
    """Each trial's gain, as a complex number whose angle is the phase."""
    wave = np.exp(-2j * np.pi * FREQUENCY * TIMES)
    return eye @ wave / (HEAD @ wave)
