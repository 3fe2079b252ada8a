"""Running a circuit on any backend."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.stimuli import draw_inputs
from neurocereb.authoring.units import to_count, to_steps
from neurocereb.backends.protocol import Backend, Layout
from neurocereb.backends.recorder import Recorder, input_events
from neurocereb.backends.registry import open_backend
from neurocereb.backends.result import Result, describe_overflows
from neurocereb.compiler.pipeline import compile
from neurocereb.compiler.program import Program
from neurocereb.errors import InputError, NeurocerebWarning

Progress = Callable[[str, int, int], None]
"""Called with what is running, the steps done, and the steps in all."""


class OverflowWarning(NeurocerebWarning):
    """A value left the chip's range during a run."""


class Simulator:
    """A compiled circuit, loaded into a backend. Each `run` goes on from the last.

    `record` lists "name" for spikes and "name.u" or "name.v" for state; by default it is every
    population's spikes. `seed` decides random stimuli, and defaults to the circuit's.
    """

    def __init__(
        self,
        circuit: Circuit | Program,
        backend: str = "native",
        record: Iterable[str] | None = None,
        seed: int | None = None,
    ) -> None:
        self.program = compile(circuit)
        self.backend = backend
        self.seed = self.program.authored.seed if seed is None else to_count(seed, "seed")
        self.step = 0
        self._layout = Layout(self.program)
        self._recorder = Recorder(self._layout, record)
        self._engine: Backend | None = open_backend(backend, self._layout, self._recorder.probes)

    @property
    def time(self) -> float:
        return self.step * self.program.dt

    def run(
        self,
        duration: float,
        inputs: Mapping[str, Any] | None = None,
        progress: Progress | None = None,
    ) -> Result:
        """Advance by `duration` seconds, rounded to whole steps."""
        if self._engine is None:
            raise InputError("This Simulator is closed, or was interrupted. Make a new one.")
        start, n_steps = self.step, to_steps(duration, self.program.dt)
        self._recorder.check_size(n_steps)
        spikes = draw_inputs(self.program.authored, inputs, n_steps, self.seed, start)

        def report(done: int) -> None:
            if progress:
                progress(self.backend, done, n_steps)

        try:
            raw = self._engine.advance(start, n_steps, input_events(self._layout, spikes), report)
        except BaseException:
            self.close()  # The backend stopped at an unknown step.
            raise
        self.step += n_steps
        result = self._recorder.result(self.backend, start, n_steps, spikes, raw)
        if result.overflows:
            message = " ".join(describe_overflows(result.overflows))
            warnings.warn(message, OverflowWarning, stacklevel=2)
        return result

    def close(self) -> None:
        engine, self._engine = self._engine, None
        if engine:
            engine.close()

    def __enter__(self) -> "Simulator":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def simulate(
    circuit: Circuit | Program,
    duration: float,
    inputs: Mapping[str, Any] | None = None,
    backend: str = "native",
    record: Iterable[str] | None = None,
    seed: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """One run of a new Simulator."""
    with Simulator(circuit, backend, record, seed) as simulator:
        return simulator.run(duration, inputs, progress)
