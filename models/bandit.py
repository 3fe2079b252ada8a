"""Two levers pay with different chances, which change places halfway.

The host says that it is time to choose, reads the thalamus, and pays or does not.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from neurocereb.circuits import ActorCritic, Player, ReceptiveFields
from neurocereb.experiments import (
    Bench,
    Experiment,
    Log,
    Metric,
    Outcome,
    Session,
    Trials,
    running_mean,
    trials_to_reach,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WINDOW = 20


@dataclass(frozen=True)
class Bandit(Experiment):
    """An actor and a critic find the better of two levers, and find it again after a reversal."""

    better: float = 0.8
    worse: float = 0.2
    pulls: int = 200
    learning_rate: float = 0.125
    exploration: float = 0.15

    def sessions(self) -> Mapping[str, Session]:
        return {"plastic": partial(self._pull, True), "fixed": partial(self._pull, False)}

    def _pull(self, plastic: bool, bench: Bench) -> Trials:
        fields = ReceptiveFields.binary(1)
        agent = ActorCritic(
            fields, learning_rate=self.learning_rate, exploration=self.exploration, actor_pace=2
        )
        bench.load(agent.build("bandit", self.seed), ["thalamus", "dopamine"], inputs=agent.noise)
        bench.simulator.set_learning(plastic)
        player, random = Player(agent, bench.controller), self.random("pay")
        first = random.integers(2)
        for phase, best in (("before", first), ("after", 1 - first)):
            for _ in range(self.pulls):
                right = player.act([1]) == best
                player.finish(rewarded=random.random() < (self.better if right else self.worse))
                yield {phase: right}

    def measure(self, log: Log) -> Mapping[str, Metric]:
        late = slice(self.pulls // 2, None)
        regained = trials_to_reach(0.85, log["plastic.after"], WINDOW)
        fixed = np.append(log["fixed.before"], log["fixed.after"]).mean()
        return {
            "best_choices": Metric(100 * log["plastic.before"][late].mean(), "at least", 85, "%"),
            "trials_to_regain": Metric(regained, "at most", 100),
            "best_choices_after_reversal": Metric(
                100 * log["plastic.after"][late].mean(), "at least", 85, "%"
            ),
            "control_best_without_learning": Metric(100 * fixed, "at most", 60, "%"),
        }

    def plot(self, outcome: Outcome) -> "Figure":
        from neurocereb.reporting.plots import panels

        figure, (choices,) = panels(1, width=8)
        for name in self.sessions():
            right = np.append(outcome.log[f"{name}.before"], outcome.log[f"{name}.after"])
            choices.plot(
                range(WINDOW, len(right)), 100 * running_mean(right, WINDOW)[WINDOW:], label=name
            )
        choices.axvline(self.pulls, color="0.5", linestyle=":")
        choices.set(xlabel="trial", ylabel=f"best of the last {WINDOW} (%)")
        choices.set_title("The levers change places at the dotted line")
        choices.legend(frameon=False)
        return figure
