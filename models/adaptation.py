"""Fast and slow weights give the spontaneous recovery and savings of Smith et al. 2006.

The host pushes the hand sideways in each reach, and reports by how much it missed.
"""

from collections.abc import Mapping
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
from neurocereb.experiments import (
    Bench,
    Experiment,
    Log,
    Metric,
    Outcome,
    Session,
    Trials,
    running_mean,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PERIOD, PERIODS_PER_REACH = 0.05, 20
HERTZ_PER_FORCE = 30.0
BASELINE, MOST_REVERSED, AFTER = 10, 100, 60
EARLY = 15
"""The reaches over which recovery and relearning are measured."""


@dataclass(frozen=True)
class Adaptation(Experiment):
    """Two timescales in each synapse bring back what seemed unlearned. One timescale does not."""

    granule: int = 1024
    practice: int = 200
    fast: float = 0.374
    slow: float = 0.036

    def sessions(self) -> Mapping[str, Session]:
        one = nc.Ito(rate=0.004, w_max=1, peak=0.05, max_rate=150)
        reach = PERIOD * PERIODS_PER_REACH
        two = nc.FastSlow(one, tau_fast=reach / self.fast, tau_slow=reach / self.slow)
        # Without the pull of a slow weight, the same rate would overshoot in a single reach.
        one = replace(one, rate=0.0011)
        return {
            f"{name}_{ending}": partial(self._reach, rule, ending)
            for name, rule in (("two", two), ("one", one))
            for ending in ("clamped", "relearning")
        }

    def circuit(self, rule: Any) -> nc.Circuit:
        zone = Microzone(
            GranularLayer(self.granule),
            PurkinjeLayer(32, rule=rule, stellate_rule=None),
            Nucleus(rule=None),
            Olive(gain=4),
            push_pull=True,
        )
        circuit = zone.build("adaptation", self.seed)
        senses = [tuned_senses(circuit, -1, 2)]
        zone.expose(circuit, senses, largest_error=2, scale=1 / HERTZ_PER_FORCE, period=PERIOD)
        return circuit

    def _reach(self, rule: Any, ending: str, bench: Bench) -> Trials:
        bench.load(self.circuit(rule), ["nucleus", "olive"])
        force = np.zeros(1)

        def reach(push: float | None) -> float:
            """The mean force. With no push, a channel holds the hand and so hides any error."""
            forces = []
            for progress in np.linspace(0, 1, PERIODS_PER_REACH):
                force[:] = bench.step(progress, 0 if push is None else push - force[0])
                forces.append(force[0])
            return float(np.mean(forces))

        for phase, push, count in (("baseline", 0, BASELINE), ("learning", 1, self.practice)):
            for _ in range(count):
                yield {phase: reach(push)}
        for _ in range(MOST_REVERSED):
            yield {"reversal": (last := reach(-1))}
            if last <= 0:
                break
        for _ in range(AFTER):
            yield {"after": reach(None if ending == "clamped" else 1)}

    def measure(self, log: Log) -> Mapping[str, Metric]:
        def recovery(name: str) -> float:
            return running_mean(log[f"{name}_clamped.after"], EARLY)[EARLY - 1 :].max()

        def savings(name: str) -> float:
            again, first = (
                log[f"{name}_relearning.{key}"][:EARLY] for key in ("after", "learning")
            )
            return again.mean() / first.mean()

        return {
            "spontaneous_recovery": Metric(recovery("two"), "at least", 0.25),
            "savings": Metric(savings("two"), "at least", 1.25, "x"),
            "control_recovery_one_timescale": Metric(recovery("one"), "at most", 0.1),
            "control_savings_one_timescale": Metric(savings("one"), "at most", 1.1, "x"),
        }

    def plot(self, outcome: Outcome) -> "Figure":
        from neurocereb.reporting.plots import panels

        figure, (two, one, savings) = panels(3)
        log, phases = outcome.log, ("baseline", "learning", "reversal", "after")
        for color, axes, name in (("C0", two, "two"), ("C1", one, "one")):
            parts = [log[f"{name}_clamped.{phase}"] for phase in phases]
            ends = np.cumsum([len(each) for each in parts])
            axes.plot(np.concatenate(parts), color, lw=1)
            axes.axvspan(ends[2], ends[3], color="0.92")
            axes.axhline(0, color="0.5", lw=0.5)
            axes.set(xlabel="reach", ylabel="force", ylim=(-0.3, 1.2))
            for phase, label, style in (("learning", "first", ":"), ("after", "again", "-")):
                forces = log[f"{name}_relearning.{phase}"][:AFTER]
                savings.plot(forces, color, linestyle=style, label=f"{name}, {label}")
        two.set_title("Two timescales (grey: no error)")
        one.set_title("One timescale")
        savings.set(xlabel="reach", ylabel="force", title="Learning, and learning again")
        savings.legend(frameon=False)
        return figure
