"""Dopamine cells fire the error of a reward's prediction, as in Schultz, Dayan and Montague.

The host gives cues and rewards. A chain of cortical cells keeps the time since each cue.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import neurocereb as nc
from neurocereb.circuits import Critic
from neurocereb.experiments import Array, Bench, Experiment, Log, Metric, Outcome, Session, Trials

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CHANCES = (1.0, 0.75, 0.5, 0.25)
CUE, WAIT, TICKS = 4, 16, 30
"""In ticks: the time before the cue, from it to the reward, and of the whole trial."""
CHAIN, LATE = 20, 500


@dataclass(frozen=True)
class Dopamine(Experiment):
    """The dopamine burst moves from a reward to its cue, and dips when the reward is left out."""

    pairings: int = 200

    def sessions(self) -> Mapping[str, Session]:
        sessions = {f"chance_{each:g}": partial(self._pair, each, True) for each in CHANCES}
        return sessions | {"fixed": partial(self._pair, 1.0, False)}

    def circuit(self) -> nc.Circuit:
        circuit = Critic(learning_rate=0.125, discount=0.99).build(CHAIN, "dopamine", self.seed)
        circuit.connect("cortex", "cortex", np.eye(CHAIN, k=-1), delay=Critic.tick)
        return circuit

    def _pair(self, chance: float, plastic: bool, bench: Bench) -> Trials:
        bench.load(self.circuit(), ["dopamine"])
        bench.simulator.set_learning(plastic)
        random = self.random("rewards")

        def trial(rewarded: bool) -> Array:
            """The dopamine cells' spikes in each tick."""
            cue = bench.simulator.time + CUE * Critic.tick
            inputs = {
                "state": nc.SpikeTimes([cue], [0]),
                "reward": nc.SpikeTimes([cue + WAIT * Critic.tick] * rewarded),
            }
            spikes = bench.run(TICKS * Critic.tick, inputs).spikes["dopamine"]
            return spikes.to_dense().reshape(TICKS, -1).sum(axis=1)

        for number in range(self.pairings + LATE * (chance < 1)):
            rewarded = bool(random.random() < chance)
            yield {"early" if number < self.pairings else "late": trial(rewarded)}
        yield {"omitted": trial(False)}

    def measure(self, log: Log) -> Mapping[str, Metric]:
        sure = log["chance_1.early"]
        baseline = sure[:, :CUE].mean()
        cue, reward = (sure[:, tick] - baseline for tick in (CUE, CUE + WAIT))
        moved = np.flatnonzero((cue > reward[0] / 2) & (np.abs(reward) < reward[0] / 10))
        omitted = log["chance_1.omitted"][0]
        bursts = _cue_bursts(log) - baseline
        unlearned = (log["fixed.early"][-1, CUE] - baseline) / reward[0]
        return {
            "trials_until_burst_moves": Metric(
                moved[0] + 1.0 if len(moved) else np.inf, "at most", 200
            ),
            "dip_at_expected_time": Metric(
                100 * (1 - omitted[CUE + WAIT] / baseline), "at least", 50, "%"
            ),
            "burst_against_chance": Metric(np.corrcoef(CHANCES, bursts)[0, 1], "at least", 0.95),
            "control_cue_burst_unlearned": Metric(100 * unlearned, "at most", 10, "%"),
        }

    def plot(self, outcome: Outcome) -> "Figure":
        from neurocereb.reporting.plots import panels

        figure, (moving, three, chance) = panels(3)
        log, times = outcome.log, (np.arange(TICKS) - CUE) * Critic.tick
        sure = log["chance_1.early"]
        image = moving.pcolormesh(times, np.arange(len(sure)), sure)
        figure.colorbar(image, label="dopamine spikes a tick")
        moving.set(xlabel="time from the cue (s)", ylabel="trial", title="From reward to cue")
        shown = {
            "first trial": sure[0],
            "last trial": sure[-1],
            "no reward": log["chance_1.omitted"][0],
        }
        for (label, counts), style in zip(shown.items(), ("-", "-", "--"), strict=True):
            three.plot(times, counts, style, label=label)
        three.set(
            xlabel="time from the cue (s)", ylabel="dopamine spikes a tick", title="Three trials"
        )
        three.legend(frameon=False)
        chance.plot(CHANCES, _cue_bursts(log), "o-")
        chance.set(
            xlabel="chance of the reward", ylabel="spikes at the cue", title="The burst's size"
        )
        return figure


def _cue_bursts(log: Log) -> Array:
    uncertain = [log[f"chance_{each:g}.late"][:, CUE].mean() for each in CHANCES[1:]]
    return np.array([log["chance_1.early"][-10:, CUE].mean(), *uncertain])
