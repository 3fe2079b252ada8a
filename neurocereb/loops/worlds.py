"""The two kinds of body that a Loop can drive: a function, and a Gymnasium environment."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from neurocereb.arrays import Array
from neurocereb.errors import InputError


class Response(NamedTuple):
    """If the episode `ended`, the observation is the last of that episode."""

    observation: Array
    reward: float = 0.0
    ended: bool = False


class FunctionWorld:
    """`function(action, time)` applies an action for one period, and returns the observation."""

    def __init__(self, function: Callable[[Array, float], Any]) -> None:
        self.function = function

    def start(self, resting_action: Array) -> Array:
        return self.respond(resting_action, 0.0).observation

    def respond(self, action: Array, time: float) -> Response:
        return Response(np.array(self.function(action.copy(), time), float, ndmin=1))


class GymnasiumWorld:
    def __init__(self, environment: Any, seed: int) -> None:
        from gymnasium import spaces

        self.environment, self._spaces = environment, spaces
        self._seed: int | None = seed

    def start(self, resting_action: Array) -> Array:
        space = self.environment.action_space
        if len(resting_action) != (needed := self._size(space)):
            raise InputError(
                f"The world takes {needed} actions, but the decoders give {len(resting_action)}."
            )
        observation, _ = self.environment.reset(seed=self._seed)
        self._seed = None  # Later episodes go on in the same stream.
        return self._flat(observation)

    def respond(self, action: Array, time: float) -> Response:
        chosen = self._action(self.environment.action_space, list(action))
        observation, reward, terminated, truncated, _ = self.environment.step(chosen)
        return Response(self._flat(observation), float(reward), bool(terminated or truncated))

    def _flat(self, observation: Any) -> Array:
        """A discrete observation becomes one value for each state, of which one is 1."""
        return np.array(
            self._spaces.flatten(self.environment.observation_space, observation), float
        )

    def _size(self, space: Any) -> int:
        if isinstance(space, self._spaces.Dict | self._spaces.Tuple):
            return sum(
                map(self._size, space.values() if isinstance(space, self._spaces.Dict) else space)
            )
        if space.shape is None:
            raise InputError(
                f"Decoders give a fixed list of numbers, so they cannot act in {space}."
            )
        return int(np.prod(space.shape))

    def _action(self, space: Any, values: list[float]) -> Any:
        """Take the space's values off the front of the list, and bring them inside it."""
        spaces = self._spaces
        if isinstance(space, spaces.Dict):
            return {key: self._action(part, values) for key, part in space.items()}
        if isinstance(space, spaces.Tuple):
            return tuple(self._action(part, values) for part in space)
        own = np.reshape([values.pop(0) for _ in range(self._size(space))], space.shape)
        if isinstance(space, spaces.Box):
            own = own if space.dtype.kind == "f" else np.rint(own)
            return np.clip(own, space.low, space.high).astype(space.dtype)
        count = 2 if isinstance(space, spaces.MultiBinary) else getattr(space, "nvec", None)
        chosen = np.clip(np.rint(own), 0, (space.n if count is None else count) - 1) + getattr(
            space, "start", 0
        )
        return chosen.astype(space.dtype) if space.shape else int(chosen)
