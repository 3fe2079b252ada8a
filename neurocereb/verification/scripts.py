"""What several backends are to be taken through: a Program, its inputs and its interventions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.feed import Feed
from neurocereb.authoring.units import to_steps
from neurocereb.backends.replay import Intervention, Replay
from neurocereb.backends.simulator import Progress
from neurocereb.chips.profile import Chip
from neurocereb.compiler.pipeline import compile
from neurocereb.compiler.program import Program
from neurocereb.errors import InputError
from neurocereb.files import PathLike
from neurocereb.loops.loop import Loop

Action = tuple[int, Mapping[str, Any] | None] | Intervention
"""So many steps with these inputs, or an intervention."""


@dataclass(frozen=True)
class Script:
    program: Program
    seed: int
    actions: Callable[[], Iterable[Action]]
    n_steps: int


def script_of(
    subject: Circuit | Program | Loop | Replay,
    duration: Any,
    inputs: Mapping[str, Any] | None,
    seed: int | None,
    progress: Progress | None = None,
    chip: Chip | PathLike | None = None,
    allow: Iterable[str] = (),
) -> Script:
    """A Loop is first run for `duration`, and the Script then replays all that it has done."""
    if not isinstance(subject, Loop | Replay):
        program = compile(subject, chip, allow)
        feed = Feed(program.authored, inputs, range(to_steps(duration, program.dt)), seed)
        return Script(program, feed.seed, lambda: [(len(feed.run), inputs)], len(feed.run))
    if (
        inputs is not None
        or seed is not None
        or (isinstance(subject, Replay) and duration is not None)
    ):
        raise InputError("A Loop has its own inputs and seed, and a Replay its own duration too.")
    if isinstance(subject, Loop):
        replay = subject.simulator.start_replay()
        if duration is not None:
            subject.run(duration, progress)
    else:
        replay = subject
    if not replay.n_steps:
        raise InputError("Nothing has run yet, so there is nothing to replay. Give a duration.")
    return Script(compile(replay.program, chip, allow), replay.seed, replay.script, replay.n_steps)
