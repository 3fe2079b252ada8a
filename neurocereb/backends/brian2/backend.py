"""Stepping a Brian2 network on its NumPy target, which needs no compiler.

`Network.run` generates all code anew in each call, which takes a tenth of a second. A closed loop
calls for every few steps, so the network is prepared once and its objects are then run in order.
"""

import importlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

import brian2
import numpy as np

from neurocereb.arrays import Array, pick
from neurocereb.authoring.spikes import Events
from neurocereb.backends.brian2.ideal import IdealNetwork
from neurocereb.backends.brian2.integer import IntegerNetwork
from neurocereb.backends.brian2.network import INLETS, CircuitNetwork
from neurocereb.backends.protocol import OVERFLOW_KINDS, Backend, Drive, Probes, Recording, Report
from neurocereb.compiler.program import Program
from neurocereb.compiler.unrounded import unrounded

REPORT_SECONDS = 0.1
STATE = (
    "v",
    "wait",
    "theta",
    "r",
    *INLETS,
    *(f"{key}{n or ''}" for key in ("u", "current") for n in range(len(INLETS))),
)
_SETTINGS_LOCK = threading.RLock()


class _Brian2Backend(Backend):
    def __init__(self, program: Program, probes: Probes, kind: type[Any]) -> None:
        self.program, self.probes, self._step = program, probes, 0
        self._retired: list[tuple[brian2.Synapses, int]] = []
        with own_settings():
            self.network: CircuitNetwork = kind(program, brian2.NumpyCodeObject)
            self._prepare()

    def advance(self, start: int, n_steps: int, drive: Drive, report: Report) -> Recording:
        network, steps = self.network, range(start, start + n_steps)
        out, driven = (network.cells.variables[key].get_value() for key in ("out", "drive"))
        clock = network.options["clock"].variables
        fibres = drive.spikes.cells + sum(each.size for each in self.program.compartments)
        values = np.ones(len(fibres), int) if drive.spikes.values is None else drive.spikes.values
        bounds = drive.spikes.steps.searchsorted(np.arange(start, steps.stop + 1))
        watched = {key: network.values(key[1], key[0]) for key in self.probes.state}
        state = {
            key: np.empty((n_steps, len(cells)), watched[key].dtype)
            for key, cells in self.probes.state.items()
        }
        fired, sent, reported = [], [], monotonic()
        for row, step in enumerate(steps):
            clock["timestep"].set_value(step)
            clock["t"].set_value(step * self.program.dt)
            due = slice(bounds[row], bounds[row + 1])
            driven[fibres[due]] = values[due]
            for name, biases in drive.biases.items():
                self._inject(name, biases[row])
            for each in self._objects:
                each.run()
            fired.append(np.flatnonzero(out))
            sent.append(out[fired[-1]])
            for key, cells in self.probes.state.items():
                state[key][row] = watched[key][cells]
            if monotonic() > reported + REPORT_SECONDS:
                report(row + 1)
                reported = monotonic()
        report(n_steps)
        self._step = steps.stop
        events = Events(
            np.repeat(steps, [len(each) for each in fired]),
            np.concatenate(fired),
            np.concatenate(sent),
        )
        return self._finish(
            {name: self._events_of(name, events) for name in self.probes.spikes}, state
        )

    def variables(self) -> list[dict[str, Array]]:
        return [part.read() for part in self.network.plastic]

    def reset(self) -> None:
        for cells in self.program.compartments:
            self.network.load_cells(self.program, cells.name, STATE)
        for part in self.network.plastic:
            part.reset()
        self._rewire(keep_in_flight=False)

    def load_bias(self, program: Program, population: str) -> None:
        self.network.load_cells(program, population, ["bias"])

    def load_weights(self, program: Program, projection: str) -> None:
        self.program = program
        for part, new in zip(self.network.plastic, program.plastic, strict=True):
            if new.block.projection == projection:
                part.write({"w": new.block.weights})
        if any(block.projection == projection for block in program.blocks):
            self._rewire(keep_in_flight=True)

    def silence(self, population: str, silent: Array) -> None:
        self.network.set(population, {"alive": ~silent})

    def switch(self, part: int, learning: bool, transmitting: bool) -> None:
        self.network.plastic[part].share(learning=learning, transmitting=transmitting)

    def _inject(self, population: str, biases: Array) -> None:
        raise NotImplementedError

    def _finish(self, spikes: dict[str, Events], state: dict[tuple[str, str], Array]) -> Recording:
        raise NotImplementedError

    def _events_of(self, name: str, events: Events) -> Events:
        own = events.of(self.network.spans[name])
        return own if name in self.program.graded else own._replace(values=None)

    def _rewire(self, keep_in_flight: bool) -> None:
        """Brian2 reads a weight when its spike arrives, so the old synapses finish their work."""
        for synapses in self.network.synapses:
            synapses.variables["until"].set_value(self._step)
            self._retired.append(
                (synapses, self._step + int(synapses.variables["lag"].get_value().max()))
            )
        spent = [each for each, end in self._retired if end <= self._step or not keep_in_flight]
        self._retired = [each for each in self._retired if each[1] > self._step and keep_in_flight]
        with own_settings():
            self.network.remove(*spent)
            self.network.wire(self.program.blocks)
            self._prepare()

    def _prepare(self) -> None:
        self.network.run(0 * brian2.second, namespace={})
        self._objects = [each for each in self.network.sorted_objects if each.active]


class IntegerBackend(_Brian2Backend):
    def __init__(self, program: Program, probes: Probes) -> None:
        super().__init__(program, probes, IntegerNetwork)

    def _inject(self, population: str, biases: Array) -> None:
        self.network.set(population, {"bias": biases})

    def _finish(self, spikes: dict[str, Events], state: dict[tuple[str, str], Array]) -> Recording:
        counters = [self.network.cells.variables[f"overflows_{kind}"] for kind in OVERFLOW_KINDS]
        firsts = [self.network.spans[each.name].start for each in self.program.compartments]
        counts = np.stack([np.add.reduceat(each.get_value(), firsts) for each in counters], axis=1)
        for each in counters:
            each.set_value(0)
        return Recording(spikes, state, counts if counts.any() else None)


class IdealBackend(_Brian2Backend):
    network: IdealNetwork

    def __init__(self, program: Program, probes: Probes) -> None:
        super().__init__(unrounded(program), probes, IdealNetwork)

    def load_bias(self, program: Program, population: str) -> None:
        super().load_bias(unrounded(program), population)

    def load_weights(self, program: Program, projection: str) -> None:
        super().load_weights(unrounded(program), projection)

    def _inject(self, population: str, biases: Array) -> None:
        self.network.set(
            population, {"injected": biases * self.network.equations[population].current_gain}
        )

    def _finish(self, spikes: dict[str, Events], state: dict[tuple[str, str], Array]) -> Recording:
        for (name, key), values in state.items():
            if key == "u":
                values /= pick(self.network.equations[name].u_unit, self.probes.state[name, key])
        return Recording(spikes, state, None)


@contextmanager
def own_settings() -> Iterator[None]:
    """Set aside the user's device and preferences, which are global in Brian2."""
    settings = {"codegen.target": "numpy", "core.default_float_dtype": np.float64}
    devices: Any = importlib.import_module("brian2.devices.device")
    with _SETTINGS_LOCK:
        before = {key: brian2.prefs[key] for key in settings}
        device, devices.active_device = devices.active_device, devices.runtime_device
        brian2.prefs.update(settings)
        try:
            yield
        finally:
            brian2.prefs.update(before)
            devices.active_device = device
