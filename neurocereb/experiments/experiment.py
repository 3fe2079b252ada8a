"""A model that is run trial by trial, and whose metrics come from its log alone."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.randomness import stream
from neurocereb.authoring.units import Unit, require, to_count, to_scalar
from neurocereb.backends.simulator import Progress, Simulator
from neurocereb.errors import InputError
from neurocereb.experiments.bench import Bench
from neurocereb.experiments.model import Metric, Model, Outcome, Trial

Log = Mapping[str, Array]
Trials = Iterator[Mapping[str, Any]]
"""Yields what to log after each trial."""
Session = Callable[[Bench], Trials]

FEWEST_TRIALS = 3


@dataclass(frozen=True)
class Experiment(Model):
    """Each session loads one circuit on its Bench and runs trials. A control is a session too.

    What a session yields under a key is stacked, and logged as "session.key".
    """

    verified: ClassVar[int] = 1
    """So many of the first sessions have a circuit of their own, which `verify` checks."""
    signed: ClassVar[tuple[str, ...]] = ()
    """Other parameters with a positive default cannot be negative or, if they count, zero."""

    def __post_init__(self) -> None:
        for each in fields(self):
            default, value = each.default, getattr(self, each.name)
            if each.name in self.signed or not _is_positive(default):
                continue
            if isinstance(default, int):
                to_count(value, each.name, least=1)
            else:
                require(
                    to_scalar(value, Unit.NONE, each.name) >= 0, value, each.name, "is negative"
                )

    @abstractmethod
    def sessions(self) -> Mapping[str, Session]: ...

    @abstractmethod
    def measure(self, log: Log) -> Mapping[str, Metric]: ...

    def random(self, name: str) -> np.random.Generator:
        """The generator for one part of the task, which is the same in every session."""
        return stream(self.seed, f"task.{name}")

    def run(self, backend: str = "native", progress: Progress | None = None) -> Outcome:
        sessions, results = self.sessions(), {}
        rows: dict[str, list[Any]] = defaultdict(list)
        for done, (name, session) in enumerate(sessions.items()):
            with Bench(backend) as bench:
                for entries in session(bench):
                    for key, value in entries.items():
                        rows[f"{name}.{key}"].append(value)
                    if progress:
                        progress("sessions", done, len(sessions))
                results[name] = bench.result()
        log = _Logged({key: np.array(values) for key, values in rows.items()})
        return Outcome(self.measure(log), results, log)

    def trial(self, full: bool = False) -> Trial:
        return next(self.trials(full))

    def trials(self, full: bool = False) -> Iterator[Trial]:
        """Replays of each circuit's first trials or, if `full`, of every session."""
        sessions = list(self.sessions().values())
        for index, session in enumerate(sessions[: None if full else self.verified]):
            with Bench(keep_replay=True) as bench:
                for count, _ in enumerate(session(bench), 1):
                    if not full and count >= FEWEST_TRIALS and _has_learned(bench.simulator):
                        break
                program, replay = bench.simulator.program, bench.simulator.replay
                yield Trial(program, replay=replay, control=index >= self.verified)


class _Logged(dict[str, Array]):
    def __missing__(self, key: str) -> Array:
        raise InputError(f"No trial logged {key!r}. Check that the settings leave some to run.")


def _is_positive(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and value > 0


def _has_learned(simulator: Simulator) -> bool:
    now = simulator.synapses().variables
    parts = zip(simulator.program.plastic, now, strict=True)
    return all((own["w"] != part.block.weights).any() for part, own in parts)
