"""Running a circuit on every backend, with the same input, and comparing all its spikes."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.feed import Feed
from neurocereb.authoring.units import to_steps
from neurocereb.backends.registry import EXACT, IDEAL, check_name
from neurocereb.backends.replay import Replay
from neurocereb.backends.result import Result
from neurocereb.backends.simulator import OverflowWarning, Progress
from neurocereb.compiler.pipeline import compile
from neurocereb.compiler.program import Program
from neurocereb.errors import InputError
from neurocereb.loops.loop import Loop
from neurocereb.verification.divergence import (
    Place,
    diagnose,
    first_difference,
    learning_difference,
)
from neurocereb.verification.fidelity import Decoder, Fidelity
from neurocereb.verification.lockstep import Lockstep, Script
from neurocereb.verification.verdict import Verdict


def verify(
    circuit: Circuit | Program | Loop | Replay,
    duration: float | None = None,
    inputs: Mapping[str, Any] | None = None,
    backends: Iterable[str] | None = None,
    seed: int | None = None,
    *,
    decode: Decoder | None = None,
    must_learn: bool = False,
    progress: Progress | None = None,
) -> Verdict:
    """Compare the exact `backends` in every spike, weight and tag, and the first with `ideal`.

    A Loop is first run for `duration`, and its inputs and interventions are then replayed.
    `decode` turns the Result of each chunk into the numbers that matter, which must then agree
    with `ideal` too. With `must_learn`, every plastic projection must have changed.
    """
    asked = [backends] if isinstance(backends, str) else EXACT if backends is None else backends
    exact = [name for name in dict.fromkeys(map(check_name, asked)) if name != IDEAL]
    script = _script(circuit, duration, inputs, seed, progress)
    program = script.program
    physical = any(each.scale for each in program.compartments)
    tally = _Tally(program, Fidelity(program, script.n_steps, decode))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OverflowWarning)  # The Verdict reports them.
        with Lockstep(
            script, [*exact, IDEAL] if physical else exact, progress=progress
        ) as lockstep:
            for results in lockstep.chunks():
                tally.add(results)
        ran = [name for name in lockstep.simulators if name != IDEAL]
        divergence = (
            diagnose(script, ran, *tally.parting) if tally.parting and len(ran) > 1 else None
        )
    compared = bool(ran) and IDEAL in lockstep.simulators
    return Verdict(
        circuit=program.name,
        steps=script.n_steps,
        dt=program.dt,
        sizes={name: each.size for name, each in program.populations.items()},
        totals={name: dict(tally.totals[name]) for name in lockstep.simulators},
        overflows={key: count for name in ran for key, count in tally.overflows[name].items()},
        moved={name: tally.moved.get(name, 0) for name in program.learning},
        must_learn=must_learn,
        seconds=lockstep.seconds,
        failures=lockstep.failures,
        first_divergence=divergence,
        checks=None if not physical else tuple(tally.fidelity.checks()) if compared else (),
        losses=program.losses,
    )


class _Tally:
    """What is kept of the chunks, which does not grow with their number."""

    def __init__(self, program: Program, fidelity: Fidelity) -> None:
        self.program, self.fidelity = program, fidelity
        self.totals: dict[str, Counter[str]] = {name: Counter() for name in (*EXACT, IDEAL)}
        self.overflows: dict[str, Counter[str]] = {name: Counter() for name in self.totals}
        self.moved: dict[str, int] = {}
        self.parting: tuple[range, Place | None] | None = None

    def add(self, results: Mapping[str, Result]) -> None:
        for name, result in results.items():
            self.totals[name].update({key: len(spikes) for key, spikes in result.spikes.items()})
            self.overflows[name].update(result.overflows)
        if not (exact := {name: each for name, each in results.items() if name != IDEAL}):
            return
        first = next(iter(exact.values()))
        if IDEAL in results:
            self.fidelity.add(first, results[IDEAL])
        if not self.parting and ((spike := first_difference(exact)) or learning_difference(exact)):
            self.parting = range(first.start, first.start + first.n_steps), spike
        self.moved = Counter()
        for part, now in zip(
            self.program.plastic, first.synapses.variables if first.synapses else (), strict=True
        ):
            self.moved[part.block.projection] += int(
                np.count_nonzero(now["w"] != part.block.weights)
            )


def _script(
    subject: Circuit | Program | Loop | Replay,
    duration: Any,
    inputs: Mapping[str, Any] | None,
    seed: int | None,
    progress: Progress | None,
) -> Script:
    if not isinstance(subject, Loop | Replay):
        program = compile(subject)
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
    return Script(replay.program, replay.seed, replay.script, replay.n_steps)
