"""The basal ganglia release the most salient of six actions, after Gurney, Prescott and Redgrave.

The host sets the saliences, and counts spikes in the thalamus and the GPi.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import neurocereb as nc
from neurocereb.circuits import BasalGanglia
from neurocereb.experiments import Array, Bench, Experiment, Log, Metric, Outcome, Session, Trials

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PERIOD, REST, HOLD = 0.01, 10, 20
"""The periods at rest, and then with each of two winners."""
LEAST_WINNER, MOST_WINNER = 0.6, 0.8
DEADLINE, SWITCHED = 5, 10
RELEASED = 20.0
"""Hertz, in the thalamus."""


@dataclass(frozen=True)
class Selection(Experiment):
    """Of several channels, the basal ganglia release the most salient one, and switch cleanly."""

    channels: int = 6
    gap: float = 0.1
    contests: int = 100

    def sessions(self) -> Mapping[str, Session]:
        if self.gap > LEAST_WINNER:
            raise nc.InputError(f"selection.gap must be at most {LEAST_WINNER}.")
        return {
            "healthy": partial(self._choose, 0.2, False),
            "low_dopamine": partial(self._choose, -0.1, False),
            "no_stn": partial(self._choose, 0.2, True),
        }

    def _choose(self, dopamine: float, lesion: bool, bench: Bench) -> Trials:
        """Halfway through, the winner and the runner-up change places."""
        ganglia = BasalGanglia(self.channels, dopamine=dopamine)
        bench.load(ganglia.build("selection", self.seed, PERIOD), ["gpi", "thalamus"])
        if lesion:
            bench.simulator.silence("stn")
        random = self.random("saliences")
        for _ in range(self.contests):
            best = random.uniform(LEAST_WINNER, MOST_WINNER)
            first = random.uniform(0, best - self.gap, self.channels)
            rivals = random.permutation(self.channels)[:2]
            first[rivals] = best, best - self.gap
            second = first.copy()
            second[rivals] = best - self.gap, best
            saliences = np.repeat([0 * first, first, second], [REST, HOLD, HOLD], axis=0)
            rates = np.array([bench.step(*each) for each in saliences])
            yield {
                "saliences": saliences,
                "thalamus": rates[:, : self.channels],
                "gpi": rates[:, self.channels :],
            }

    def measure(self, log: Log) -> Mapping[str, Metric]:
        def released(session: str, first: int, stop: int) -> Array:
            return log[f"{session}.thalamus"][:, REST + first : REST + stop].mean(axis=1) > RELEASED

        def only_winner(first: int, stop: int) -> Array:
            saliences = log["healthy.saliences"][:, REST + first]
            winner = saliences == saliences.max(axis=1, keepdims=True)
            return (released("healthy", first, stop) == winner).all(axis=1)

        # It must be released and ahead by the deadline, and alone from then on.
        early = log["healthy.thalamus"][:, REST : REST + DEADLINE].mean(axis=1)
        ahead = early.argmax(axis=1) == log["healthy.saliences"][:, REST].argmax(axis=1)
        prompt = ahead & (early.max(axis=1) > RELEASED) & only_winner(DEADLINE, HOLD)
        clean = only_winner(HOLD + SWITCHED, 2 * HOLD)
        spiking, rated = _steady_gpi(log)
        blocked, several = (
            released(name, DEADLINE, HOLD).sum(axis=1) for name in ("low_dopamine", "no_stn")
        )
        return {
            "released_within_50_ms": Metric(100 * prompt.mean(), "at least", 95, "%"),
            "clean_switches": Metric(100 * clean.mean(), "at least", 95, "%"),
            "correlation_with_rate_model": Metric(
                np.corrcoef(spiking, rated)[0, 1], "at least", 0.9
            ),
            "control_released_on_low_dopamine": Metric(
                100 * (blocked > 0).mean(), "at most", 5, "%"
            ),
            "control_several_without_stn": Metric(100 * (several > 1).mean(), "at least", 95, "%"),
        }

    def plot(self, outcome: Outcome) -> "Figure":
        from neurocereb.reporting.plots import panels

        figure, (thalamus, lesions, gpi) = panels(3)
        log, times = outcome.log, (np.arange(REST + 2 * HOLD) - REST + 0.5) * PERIOD
        order = np.argsort(-log["healthy.saliences"][:, REST : REST + 1], axis=2)

        def by_rank(session: str) -> Array:
            return np.take_along_axis(log[f"{session}.thalamus"], order, axis=2).mean(axis=0)

        thalamus.plot(
            times, by_rank("healthy")[:, :3], label=["best", "second", "third"][: self.channels]
        )
        thalamus.axvline(HOLD * PERIOD, color="0.5", linestyle=":")
        thalamus.set(xlabel="time (s)", ylabel="thalamus (Hz)", title="The two best change places")
        thalamus.legend(frameon=False)
        for name in self.sessions():
            rates = by_rank(name)[REST + DEADLINE : REST + HOLD].mean(axis=0)
            lesions.plot(range(1, self.channels + 1), rates, "o-", label=name.replace("_", " "))
        lesions.set(xlabel="rank of the salience", ylabel="thalamus (Hz)", title="Lesions")
        lesions.legend(frameon=False)
        gpi.plot(*_steady_gpi(log)[::-1], ".", ms=3)
        gpi.set(xlabel="rate model", ylabel="GPi (Hz)", title="Against Gurney et al.")
        return figure


def _steady_gpi(log: Log) -> tuple[Array, Array]:
    """The GPi's rates with the first winner, and the rate model's activities."""
    saliences = log["healthy.saliences"][:, REST]
    d1, d2 = ((gain * saliences - 0.2).clip(0, 1) for gain in (1.2, 0.8))
    stn = gpe = 0 * saliences
    for _ in range(500):
        stn = stn + 0.1 * ((saliences - gpe + 0.25).clip(0, 1) - stn)
        drive = 0.9 * stn.sum(axis=1, keepdims=True) + 0.2
        gpe = (drive - d2).clip(0, 1)
    spiking = log["healthy.gpi"][:, REST + SWITCHED : REST + HOLD].mean(axis=1)
    return spiking.ravel(), (drive - d1 - 0.3 * gpe).clip(0, 1).ravel()
