"""An actor and a critic learn Gymnasium's CartPole-v1, and the result is deployed on Lava.

The host is the cart. It passes on the observation and the reward, and reads the thalamus.
"""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import neurocereb as nc
from neurocereb import circuits
from neurocereb.circuits import Critic, Player, ReceptiveFields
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
    running_mean,
    trials_to_reach,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONGEST, SOLVED, WINDOW, START, FLAWLESS = 500, 475, 100, 10, 40


@dataclass(frozen=True)
class ActorCritic(Experiment):
    """The basal ganglia learn to balance a pole from rewards, and then do it on Lava."""

    episodes: int = 1000
    learning_rate: float = 0.25
    discount: float = 0.98
    exploration: float = 0.15
    live_backend: str = "lava"

    @property
    def agent(self) -> circuits.ActorCritic:
        pole = ReceptiveFields.tiles([2, 3], [-0.21, -1.8], [0.21, 1.8], across=7, tilings=4)
        cart = ReceptiveFields.tiles([0, 1], [-2.4, -2.0], [2.4, 2.0], across=4, tilings=2)
        # Balancing for ever is worth 56 of the critic's 63 levels.
        reward = 56 * (1 - self.discount)
        return circuits.ActorCritic(
            pole + cart, 2, reward, self.learning_rate, self.discount, self.exploration
        )

    def sessions(self) -> Mapping[str, Session]:
        errors: list[float] = []
        return {"plastic": partial(self._learn, errors), "shuffled": partial(self._shuffle, errors)}

    def _learn(self, errors: list[float], bench: Bench) -> Trials:
        agent, scores = self.agent, list[int]()
        bench.load(agent.build("actor_critic", self.seed), ["thalamus"], inputs=agent.noise)
        world, player = self._world(), _Keeper(agent, bench.controller)
        player.errors = errors
        while len(scores) < self.episodes and not _is_ready(scores):
            scores.append(_episode(world, player))
            yield {"steps": scores[-1]}
            # The longer the pole stays up, the less there is to find and the more to lose.
            left = max(1 / 8, 1 - sum(scores[-START:]) / START / LONGEST)
            agent.modulate(
                bench.simulator,
                left**0.5 * self.exploration,
                learning_rate=left * self.learning_rate,
            )
        with tempfile.TemporaryDirectory() as folder:
            nc.save(bench.simulator.to_circuit(), path := Path(folder, "trained.nir"))
            with nc.Controller(nc.load(path), self.live_backend, agent.noise) as live:
                yield {"live_steps": _episode(world, Player(agent, live))}

    def _shuffle(self, errors: list[float], bench: Bench) -> Trials:
        """The synapses get the dopamine of the agent that learned, in a random order."""
        agent = self.agent
        circuit = agent.build("shuffled", self.seed)
        replayed = circuits.on_the_clock(circuit, "earlier", "replayed", circuit["dopamine"].size)
        own = circuit.projections["released"]
        circuit.connect(replayed, "release", own.matrix(own.weights), delay=Critic.dopamine_time)
        agent.expose(circuit, nc.LatencyEncoder("earlier", np.zeros(replayed.size), 1))
        bench.load(circuit, ["thalamus"], inputs=agent.noise)
        bench.simulator.silence("released")
        world, player = self._world(), _Shuffler(agent, bench.controller)
        player.errors = cycle(self.random("shuffle").permutation(errors))
        for _ in range(self.episodes):
            yield {"steps": _episode(world, player)}

    def _world(self) -> Any:
        world = optional("gymnasium").make("CartPole-v1")
        world.reset(seed=self.seed)
        return world

    def measure(self, log: Log) -> Mapping[str, Metric]:
        steps = log["plastic.steps"]
        return {
            "episodes_to_mean_of_475": Metric(_solved_at(steps), "at most", 1000),
            "steps_live": Metric(float(log["plastic.live_steps"][0]), "at least", SOLVED),
            "control_first_episodes": Metric(steps[:START].mean(), "at most", 50),
            "control_shuffled_dopamine": Metric(
                running_mean(log["shuffled.steps"], WINDOW).max(), "at most", 50
            ),
        }

    def plot(self, outcome: Outcome) -> "Figure":
        from neurocereb.reporting.plots import panels

        figure, (curve,) = panels(1, width=8)
        shown = len(outcome.log["plastic.steps"])
        for color, name in (("C0", "plastic"), ("C1", "shuffled")):
            steps = outcome.log[f"{name}.steps"][:shown]
            curve.plot(steps, ".", color=color, ms=3)
            curve.plot(
                running_mean(steps, WINDOW), color, label=f"{name}: mean of the last {WINDOW}"
            )
        curve.axhline(SOLVED, color="0.5", linestyle=":")
        curve.set(xlabel="episode", ylabel="steps balanced", title="CartPole-v1")
        curve.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 0.15))
        return figure


class _Keeper(Player):
    """Keeps each tick's error."""

    errors: list[float]

    def others(self) -> tuple[()]:
        self.errors.append(self.error)
        return ()


class _Shuffler(Player):
    """Says which dopamine cells fired for each of the given errors, in turn."""

    errors: Iterator[float]

    def others(self) -> Array:
        size = self.controller.simulator.program.sizes["dopamine"]
        return (np.arange(size) - size / 2 + 0.5) / 2 < next(self.errors)


def _episode(world: Any, player: Player) -> int:
    """The steps for which the pole stays up. Running out of time is not a fall."""
    (state, _), steps, fell, timed_out = world.reset(), 0, False, False
    while not (fell or timed_out):
        state, _, fell, timed_out, _ = world.step(player.act(state, rewarded=steps > 0))
        steps += 1
    player.finish(rewarded=True, cut_short=not fell)
    return steps


def _is_ready(scores: list[int]) -> bool:
    return _solved_at(scores) < np.inf and min(scores[-FLAWLESS:]) == LONGEST


def _solved_at(scores: Any) -> float:
    return max(trials_to_reach(SOLVED, scores, WINDOW), WINDOW)
