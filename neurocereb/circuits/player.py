"""The host's side of an ActorCritic."""

from typing import Any

import numpy as np

from neurocereb.circuits.actor_critic import ActorCritic
from neurocereb.loops.controller import Controller

RESTING_TICKS = 8
"""Between episodes, so that the tags of one have faded before the next begins."""


class Player:
    """Passes on observations and rewards. `error` is the last one that the dopamine cells fired."""

    def __init__(self, agent: ActorCritic, controller: Controller) -> None:
        self.controller, self._taken = controller, np.zeros(agent.actions)
        self._blank = np.zeros(int(agent.fields.channels.max()) + 1)
        self.error = 0.0

    def others(self) -> Any:
        """The values for any encoders that were added with `ActorCritic.expose`."""
        return ()

    def act(self, observation: Any, rewarded: bool = False) -> int:
        """Choose an action. `rewarded` is for the last one."""
        action = self._tick(observation, True, rewarded)
        self._taken[action] = 1
        return action

    def finish(self, rewarded: bool = False, cut_short: bool = False) -> None:
        """End an episode in a state of no value. If it was `cut_short`, its end teaches nothing."""
        simulator = self.controller.simulator
        if cut_short:
            simulator.silence("release")
        for tick in range(RESTING_TICKS):
            self._tick(self._blank, False, rewarded and not tick)
        if cut_short:
            simulator.unsilence("release")

    def _tick(self, observation: Any, present: bool, rewarded: bool) -> int:
        action, self.error = self.controller.step(
            [*observation, present, rewarded, *self._taken, *self.others()]
        )
        self._taken[:] = 0
        return int(action)
