"""Several backends taken through the same inputs and interventions, a chunk at a time."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from typing import Any

from neurocereb.authoring.feed import Feed
from neurocereb.backends.protocol import Probes
from neurocereb.backends.replay import Intervention
from neurocereb.backends.result import Result
from neurocereb.backends.simulator import Progress, Simulator, chunk_steps
from neurocereb.compiler.program import Program
from neurocereb.errors import BackendError
from neurocereb.verification.scripts import Script

OWN_PROCESSES = ("lava",)
"""These backends leave Python idle, so they run beside the others."""


class Lockstep:
    """A backend that fails drops out, and `failures` says why.

    `variants` names further runs, each of another Program of the same circuit on some backend.
    """

    def __init__(
        self,
        script: Script,
        backends: Sequence[str],
        probes: Probes | None = None,
        progress: Progress | None = None,
        variants: Mapping[str, tuple[Program, str]] | None = None,
    ) -> None:
        self.script, self._probes, self._progress = script, probes, progress
        self._runs = {name: (script.program, name) for name in backends} | dict(variants or {})
        self.simulators: dict[str, Simulator] = {}
        self.failures: dict[str, str] = {}
        self.seconds = dict.fromkeys(self._runs, 0.0)
        self._abandoned = threading.Event()
        self._pool = ThreadPoolExecutor(1)

    def chunks(
        self, stops: Iterable[int] = (), end: int | None = None
    ) -> Iterator[dict[str, Result]]:
        """Each backend's next Result, up to the step `end`. Chunks also end at `stops`."""
        script, step = self.script, 0
        end = script.n_steps if end is None else end
        cuts = iter([*stops, end])
        cut = next(cuts)
        for name in self._runs:
            self._attempt(name, self._open)
        for action in script.actions():
            if isinstance(action, Intervention):
                self._on_each(partial(self._intervene, action))
                continue
            feed = Feed(
                script.program.authored, action[1], range(step, step + action[0]), script.seed
            )
            while step < feed.run.stop:
                while cut <= step < end:
                    cut = next(cuts)
                if step >= end or not self.simulators:
                    return
                part = range(step, min(cut, feed.run.stop, step + chunk_steps(script.program)))
                yield self._run(part, {**feed.spikes(part), **feed.currents(part)})
                step = part.stop

    def __enter__(self) -> "Lockstep":
        return self

    def __exit__(self, *_: object) -> None:
        self._abandoned.set()
        self._pool.shutdown()
        for simulator in self.simulators.values():
            simulator.close()

    def _intervene(self, call: Intervention, name: str) -> None:
        getattr(self.simulators[name], call.method)(*call.arguments)

    def _open(self, name: str) -> None:
        self.simulators[name] = Simulator(*self._runs[name], self._probes, self.script.seed)

    def _run(self, part: range, inputs: Mapping[str, Any]) -> dict[str, Result]:
        def report(name: str, done: int, _: int) -> None:
            if self._abandoned.is_set():
                raise CancelledError
            if self._progress:
                self._progress(name, part.start + done, self.script.n_steps)

        return self._on_each(
            lambda name: self.simulators[name].run(
                len(part) * self.script.program.dt, inputs, report
            )
        )

    def _on_each(self, work: Callable[[str], Any]) -> dict[str, Any]:
        names = list(self.simulators)
        beside = {
            name: self._pool.submit(self._attempt, name, work)
            for name in names
            if name in OWN_PROCESSES
        }
        done = {name: self._attempt(name, work) for name in names if name not in beside}
        done |= {name: future.result() for name, future in beside.items()}
        return {name: done[name] for name in names if name in self.simulators}

    def _attempt(self, name: str, work: Callable[[str], Any]) -> Any:
        began = time.perf_counter()
        try:
            return work(name)
        except BackendError as error:
            self.failures[name] = str(error)
            if failed := self.simulators.pop(name, None):
                failed.close()
            return None
        finally:
            self.seconds[name] += time.perf_counter() - began
