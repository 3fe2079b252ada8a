"""A fish's electrosensory lobe learns a negative image of what its own tail does to its senses.

The host bends the tail, adds its effect to any prey's signal, and counts Purkinje-like spikes.
There is no olive: each cell's own spikes weaken the fibres that came just before them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import neurocereb as nc
from neurocereb.circuits import GranularLayer, PurkinjeLayer, tuned_senses
from neurocereb.experiments import Array, Bench, Experiment, Log, Metric, Outcome, Session, Trials

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PERIOD, PERIODS_PER_TRIAL, TESTS = 0.04, 50, 10
AFFERENTS, AFFERENT_RATE, HERTZ_PER_SIGNAL, SIGNAL_RANGE = 32, 200.0, 40.0, 2.0
PREY_FREQUENCY, PREY_SIZE = 2.0, 0.3
RESTING_RATE = 60.0


@dataclass(frozen=True)
class Cancellation(Experiment):
    """Anti-Hebbian learning cancels a self-made signal, and leaves a new one as it was."""

    granule: int = 2048
    practice: int = 150

    def sessions(self) -> Mapping[str, Session]:
        return {"plastic": partial(self._swim, True), "fixed": partial(self._swim, False)}

    def circuit(self) -> nc.Circuit:
        circuit = nc.Circuit("cancellation", seed=self.seed)
        GranularLayer(self.granule).add_to(circuit)
        rule = nc.Ito(rate=0.001, w_max=1, peak=0, baseline=RESTING_RATE, max_rate=150)
        PurkinjeLayer(size=32, rule=rule, stellate_rule=None).add_to(circuit)
        afferents = circuit.input("afferents", 2 * AFFERENTS)
        weight = HERTZ_PER_SIGNAL * SIGNAL_RANGE / AFFERENT_RATE / AFFERENTS
        circuit.connect(afferents[:AFFERENTS], "purkinje", weight)
        circuit.connect(afferents[AFFERENTS:], "purkinje", -weight)
        ends = [SIGNAL_RANGE, -SIGNAL_RANGE]
        encoders = [
            tuned_senses(circuit, [-1, -1], [1, 1], width=0.15, rate=70),
            nc.RateEncoder(afferents, 0, ends, AFFERENT_RATE, channels=[2, 2]),
        ]
        scale = 1 / HERTZ_PER_SIGNAL
        circuit.expose(encoders, [nc.RateDecoder("purkinje", scale, -scale * RESTING_RATE)], PERIOD)
        circuit.output("purkinje")
        return circuit

    def _swim(self, plastic: bool, bench: Bench) -> Trials:
        bench.load(self.circuit(), ["purkinje"])
        bench.simulator.set_learning(plastic)
        random = self.random("tail")
        speeds, phases = 2 * np.pi * random.uniform(0.2, 1, 3), random.uniform(0, 2 * np.pi, 3)
        shift = random.uniform(-0.5, 0.5)
        phases_of_test = ["practice"] * self.practice + [
            name for name in ("alone", "prey", "image") for _ in range(TESTS)
        ]
        for phase in phases_of_test:
            if phase == "image":
                bench.simulator.set_learning(False)
            times = bench.simulator.time + np.arange(PERIODS_PER_TRIAL) * PERIOD
            angles = np.outer(times, speeds) + phases
            bend, speed = np.sin(angles).mean(axis=1), np.cos(angles) @ speeds / speeds.sum()
            own = np.sin(3 * bend + shift) * (phase != "image")
            prey = PREY_SIZE * np.sin(2 * np.pi * PREY_FREQUENCY * times) * (phase == "prey")
            output = [
                bench.step(*senses)[0] for senses in zip(bend, speed, own + prey, strict=True)
            ]
            yield {phase: output, f"{phase}_own": np.sin(3 * bend + shift)}

    def measure(self, log: Log) -> Mapping[str, Metric]:
        left = log["plastic.alone"].var() / log["fixed.alone"].var()
        kept = _prey_response(log["plastic.prey"]) / _prey_response(
            log["fixed.prey"] - log["fixed.prey_own"]
        )
        image = -np.corrcoef(log["plastic.image"].ravel(), log["plastic.image_own"].ravel())[0, 1]
        without = log["fixed.alone"].var() / log["fixed.alone_own"].var()
        return {
            "variance_removed": Metric(100 * (1 - left), "at least", 80, "%"),
            "new_stimulus_kept": Metric(100 * kept, "at least", 80, "%"),
            "negative_image_correlation": Metric(image, "at least", 0.8),
            "control_removed_without_learning": Metric(100 * (1 - without), "at most", 20, "%"),
        }

    def plot(self, outcome: Outcome) -> "Figure":
        from neurocereb.reporting.plots import panels

        figure, (learning, prey, image) = panels(3)
        log, times = outcome.log, np.arange(2 * PERIODS_PER_TRIAL) * PERIOD
        for name in ("plastic", "fixed"):
            learning.semilogy(log[f"{name}.practice"].var(axis=1), label=name)
            prey.plot(times, log[f"{name}.prey"][:2].ravel(), lw=1)
        learning.set(xlabel="trial", ylabel="variance of the output", title="Swimming alone")
        learning.legend(frameon=False)
        prey.set(xlabel="time (s)", ylabel="output", title=f"With prey at {PREY_FREQUENCY:g} Hz")
        image.plot(times, log["plastic.image"][:2].ravel(), lw=1)
        image.plot(times, log["plastic.image_own"][:2].ravel(), "0.3", linestyle=":")
        image.set(xlabel="time (s)", ylabel="output", title="Without the tail's signal (dotted)")
        return figure


def _prey_response(outputs: Array) -> float:
    """Every trial holds whole cycles of the prey's signal."""
    wave = np.exp(2j * np.pi * PREY_FREQUENCY * PERIOD * np.arange(PERIODS_PER_TRIAL))
    return float(abs(outputs.mean(axis=0) @ wave))
