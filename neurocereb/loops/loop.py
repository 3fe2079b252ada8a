"""A closed loop between a circuit and a world, with delays on the way out and back."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.units import to_steps, to_whole_steps
from neurocereb.backends.result import Result
from neurocereb.backends.simulator import Progress
from neurocereb.compiler.pipeline import compile
from neurocereb.compiler.program import Program
from neurocereb.errors import InputError
from neurocereb.loops.controller import Controller
from neurocereb.loops.worlds import FunctionWorld, GymnasiumWorld


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A row for each period: the world at its start, the action applied at its end, and the reward.

    `returns` sums the rewards of each episode that ended, and `result` holds what was recorded.
    """

    times: Array
    observations: Array = field(repr=False)
    actions: Array = field(repr=False)
    rewards: Array = field(repr=False)
    returns: list[float]
    result: Result


class Loop:
    """`world` is a Gymnasium environment, or a function `(action, time) -> observation`.

    The delays are whole periods. `sense(observation, reward)` may turn what the world gives into
    what the encoders take. When an episode ends, the circuit runs on until it has sensed
    the last observation, and then its activity is reset. Other options go to the Controller.
    """

    def __init__(
        self,
        circuit: Circuit | Program,
        world: Any,
        backend: str = "native",
        inputs: Mapping[str, Any] | None = None,
        *,
        sensory_delay: float = 0.0,
        motor_delay: float = 0.0,
        sense: Callable[[Array, float], Any] | None = None,
        record: Iterable[str] = (),
        seed: int | None = None,
        **options: Any,
    ) -> None:
        self.program = program = compile(circuit)
        interface = program.authored.interface
        period = program.dt * (interface.period if interface else 1)
        self._sensory_lag = to_whole_steps(sensory_delay, period, "sensory_delay")
        self._motor_lag = to_whole_steps(motor_delay, period, "motor_delay")
        self.world: FunctionWorld | GymnasiumWorld
        if hasattr(world, "action_space"):
            self.world = GymnasiumWorld(world, program.authored.seed if seed is None else seed)
        elif callable(world):
            self.world = FunctionWorld(world)
        else:
            raise InputError("A world is a Gymnasium environment or a function of (action, time).")
        self._sense = sense or (lambda observation, reward: observation)
        self.controller = Controller(program, backend, inputs, record=record, seed=seed, **options)
        self.simulator = self.controller.simulator
        self._senses: deque[Any] = deque()
        self._actions: deque[Array] = deque()
        self._observation, self._return, self._ended = np.empty(0), 0.0, False

    def run(self, duration: float, progress: Progress | None = None) -> Trajectory:
        """Go on for `duration` seconds, rounded to whole periods."""
        controller, simulator = self.controller, self.simulator
        n_periods = to_steps(duration, controller.period)
        simulator.recorder.check_size(round(duration / self.program.dt))
        rows, returns = [], []
        for done in range(1, n_periods + 1):
            if not self._senses:
                self._start_episode()
            time, observation = simulator.time, self._observation
            self._actions.append(controller.step(self._senses.popleft()))
            action, reward = self._actions.popleft(), 0.0
            if not self._ended:
                self._observation, reward, self._ended = self.world.respond(action, simulator.time)
                self._senses.append(self._sense(self._observation, reward))
                self._return += reward
                if self._ended:
                    returns.append(self._return)
            rows.append((time, observation, action, reward))
            if progress:
                progress(simulator.backend, done, n_periods)
        times, observations, actions, rewards = map(np.array, zip(*rows, strict=True))
        return Trajectory(times, observations, actions, rewards, returns, controller.result())

    def close(self) -> None:
        self.controller.close()

    def __enter__(self) -> "Loop":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start_episode(self) -> None:
        """Until the delays have passed, the circuit senses the start and the world gets rest."""
        if self._ended:
            self.controller.reset()
        resting = self.controller.resting_action
        self._observation, self._return, self._ended = self.world.start(resting), 0.0, False
        self._senses = deque([self._sense(self._observation, 0.0)] * (self._sensory_lag + 1))
        self._actions = deque([resting] * self._motor_lag)
