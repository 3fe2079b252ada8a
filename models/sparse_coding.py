"""Cortex finds the bars that images are made of, and that code makes a choice easy to learn.

The host shows images and counts spikes. It stores which cells fired for each image of the choice
task, and replays that to the basal ganglia.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import minimize

from neurocereb.circuits import ActorCritic, CorticalSheet, Player, ReceptiveFields
from neurocereb.experiments import (
    Array,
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

SIDE, SPARSITY, BLOCK, WINDOW = 8, 0.3, 5, 50
BARS = np.vstack([np.kron(np.eye(SIDE), np.ones(SIDE)), np.kron(np.ones(SIDE), np.eye(SIDE))])
RECOVERED, FIRED, LEARNED = 0.9, 0.4, 0.85
"""A feature's correlation with its bar, a cell's activity, and the share of right choices."""


@dataclass(frozen=True)
class SparseCoding(Experiment):
    """Spikes solve LASSO, Hebbian learning finds the bars, and the basal ganglia use them."""

    cells: int = 24
    images: int = 3000
    choices: int = 600

    verified = 3

    def sessions(self) -> Mapping[str, Session]:
        random = self.random("choices")
        upright = random.integers(2, size=self.choices)
        chosen = random.permuted(np.tile(np.arange(SIDE) < 2, (self.choices, 1)), axis=1)
        pixels = np.hstack([chosen * (1 - upright[:, None]), chosen * upright[:, None]]) @ BARS
        code: list[Array] = []
        return {
            "bars": partial(self._learn, pixels, code),
            "lasso": self._relax,
            "pixels": partial(self._choose, pixels, upright),
            "code": partial(self._choose, code, upright),
        }

    def _images(self, count: int) -> Array:
        return (self.random("images").random((count, len(BARS))) < 1 / SIDE) @ BARS > 0

    def _relax(self, bench: Bench) -> Trials:
        """The dictionary has the bars, and twice as many scatterings of pixels."""
        features = np.vstack(
            [BARS, self.random("features").permuted(np.tile(BARS, (2, 1)), axis=1)]
        )
        features /= np.linalg.norm(features, axis=1, keepdims=True)
        sheet = CorticalSheet(SIDE**2, len(features), features, SPARSITY)
        bench.load(sheet.build("lasso", self.seed, period=1), ["pyramidal"])
        yield {"dictionary": features}
        for image in (each for each in self._images(30) if each.any()):
            bench.controller.reset()
            _, *settled = (bench.step(*image) for _ in range(3))
            yield {"image": image, "code": np.mean(settled, axis=0)}

    def _learn(self, task: Array, code: list[Array], bench: Bench) -> Trials:
        bench.load(CorticalSheet(SIDE**2, self.cells).build("bars", self.seed), ["pyramidal"])
        yield {"features": bench.simulator.weights["features"]}
        for number, image in enumerate(self._images(self.images), 1):
            bench.step(*image)
            if not number % BLOCK:
                yield {}
        yield {"features": bench.simulator.weights["features"]}
        bench.simulator.set_learning(False)
        for image in task:
            bench.controller.reset()
            code.append(bench.step(*image) > FIRED)

    def _choose(self, states: Array | list[Array], upright: Array, bench: Bench) -> Trials:
        """A reward for saying whether two bars stand or lie. No sum of pixels can tell."""
        fields = ReceptiveFields.binary(len(states[0]), max(1, round(np.sum(states) / len(states))))
        agent = ActorCritic(fields, learning_rate=0.125, exploration=0.15, actor_pace=4)
        bench.load(agent.build("choice", self.seed), ["thalamus"], inputs=agent.noise)
        player = Player(agent, bench.controller)
        for state, answer in zip(states, upright, strict=True):
            player.finish(rewarded=(right := player.act(state) == answer))
            yield {"right": right}

    def measure(self, log: Log) -> Mapping[str, Metric]:
        features, pairs = (
            log["lasso.dictionary"][0],
            zip(log["lasso.image"], log["lasso.code"], strict=True),
        )
        ratios = [
            _cost(code, image, features)[0] / _least_cost(image, features) for image, code in pairs
        ]
        before, after = (
            100 * (_likeness(each).max(axis=0) > RECOVERED).mean() for each in log["bars.features"]
        )
        code, pixels = (
            min(trials_to_reach(LEARNED, log[f"{name}.right"], WINDOW), self.choices)
            for name in ("code", "pixels")
        )
        return {
            "worst_excess_over_lasso": Metric(100 * (max(ratios) - 1), "at most", 2, "%"),
            "bars_recovered": Metric(after, "at least", 90, "%"),
            "speed_from_code_over_pixels": Metric(pixels / code, "at least", 1.5, "x"),
            "control_bars_before_learning": Metric(before, "at most", 10, "%"),
        }

    def plot(self, outcome: Outcome) -> "Figure":
        from neurocereb.reporting.plots import panels

        figure, (learned, choices) = panels(2, width=5)
        features = outcome.log["bars.features"][1]
        tiles = features[np.argsort(_likeness(features).argmax(axis=1))].reshape(-1, SIDE, SIDE)
        tiles = np.pad(tiles, ((0, -len(tiles) % SIDE), (0, 1), (0, 1)), constant_values=np.nan)
        learned.imshow(np.block([list(row) for row in tiles.reshape(-1, SIDE, SIDE + 1, SIDE + 1)]))
        learned.set_axis_off()
        learned.set_title("Each cell's learned weights")
        for name in ("code", "pixels"):
            right = 100 * running_mean(outcome.log[f"{name}.right"], WINDOW)
            choices.plot(range(WINDOW, len(right)), right[WINDOW:], label=f"from the {name}")
        choices.set(
            xlabel="trial",
            ylabel=f"right of the last {WINDOW} (%)",
            title="Do the bars stand or lie?",
        )
        choices.legend(frameon=False)
        return figure


def _cost(code: Array, image: Array, features: Array) -> tuple[float, Array]:
    """LASSO's objective, and its gradient."""
    rest: Array = image - code @ features
    return rest @ rest / 2 + SPARSITY * code.sum(), SPARSITY - features @ rest


def _least_cost(image: Array, features: Array) -> float:
    start, bounds = np.zeros(len(features)), [(0, None)] * len(features)
    return minimize(_cost, start, (image, features), jac=True, bounds=bounds, tol=1e-12).fun


def _likeness(features: Array) -> Array:
    """Cells x bars."""
    return np.corrcoef(features, BARS)[: len(features), len(features) :]
