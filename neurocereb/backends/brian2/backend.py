"""Running a Brian2 network with monitors, on the NumPy target, which needs no compiler."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import brian2
import numpy as np

from neurocereb.arrays import Array, spread
from neurocereb.backends.brian2 import ideal, integer
from neurocereb.backends.brian2.network import CircuitNetwork
from neurocereb.backends.protocol import (
    OVERFLOW_KINDS,
    Backend,
    Events,
    Layout,
    Probes,
    Recording,
    Report,
)
from neurocereb.compiler.discretise import equations_of

CODE = brian2.NumpyCodeObject


class _Brian2Backend(Backend):
    def __init__(
        self, layout: Layout, probes: Probes, build: Callable[..., CircuitNetwork]
    ) -> None:
        self.layout, self.probes = layout, probes
        with _own_settings():
            self.network = build(layout, CODE)

    def advance(self, start: int, n_steps: int, inputs: Events, report: Report) -> Recording:
        network, dt = self.network, self.layout.program.dt
        with _own_settings():
            # New monitors for each run, so that memory does not grow with the runs before it.
            spikes = brian2.SpikeMonitor(network.cells, codeobj_class=CODE)
            states = {
                key: brian2.StateMonitor(network.cells, key, cells, when="end", codeobj_class=CODE)
                for key, cells in (("u", self.probes.u), ("v", self.probes.v))
                if len(cells)
            }
            network.add(spikes, *states.values())
            network.play(inputs)
            network.run(
                (start + n_steps) * dt * brian2.second - network.t,
                report=lambda elapsed, share, *_: report(round(share * n_steps)),
                report_period=0.25 * brian2.second,
                namespace={},
            )
            network.remove(spikes, *states.values())
        cells = np.asarray(spikes.i[:])
        wanted = np.isin(cells, self.probes.spikes)
        steps = np.rint(spikes.t_[:][wanted] / dt).astype(np.int64)
        u, v = (
            np.array(states[key].variables[key].get_value())
            if key in states
            else np.empty((n_steps, 0))
            for key in "uv"
        )
        no_overflows = np.zeros((len(self.layout.program.compartments), len(OVERFLOW_KINDS)), int)
        return Recording(Events(steps, cells[wanted]), u, v, no_overflows)


class IntegerBackend(_Brian2Backend):
    def __init__(self, layout: Layout, probes: Probes) -> None:
        super().__init__(layout, probes, integer.build)

    def advance(self, start: int, n_steps: int, inputs: Events, report: Report) -> Recording:
        recording = super().advance(start, n_steps, inputs, report)
        firsts = [self.layout.spans[each.name].start for each in self.layout.program.compartments]
        for column, kind in enumerate(OVERFLOW_KINDS):
            counter = self.network.cells.variables[f"overflows_{kind}"]
            recording.overflows[:, column] = np.add.reduceat(counter.get_value(), firsts)
            counter.set_value(0)
        return recording


class IdealBackend(_Brian2Backend):
    def __init__(self, layout: Layout, probes: Probes) -> None:
        super().__init__(layout, probes, ideal.build)
        circuit = layout.program.authored
        self.u_units: Array = np.concatenate(
            [
                spread(equations_of(each.cell, circuit.dt).u_unit, each.size)
                for each in circuit.populations.values()
            ]
        )[probes.u]

    def advance(self, start: int, n_steps: int, inputs: Events, report: Report) -> Recording:
        recording = super().advance(start, n_steps, inputs, report)
        return replace(recording, u=recording.u / self.u_units)


@contextmanager
def _own_settings() -> Iterator[None]:
    """Set aside the user's device and preferences, which are global in Brian2."""
    settings = {
        "codegen.target": "numpy",
        "core.default_float_dtype": np.float64,
        # Brian2 would otherwise swallow Ctrl-C, and return a short run as if it were whole.
        "core.stop_on_keyboard_interrupt": False,
    }
    before = {key: brian2.prefs[key] for key in settings}
    devices: Any = importlib.import_module("brian2.devices.device")
    device, devices.active_device = devices.active_device, devices.runtime_device
    brian2.prefs.update(settings)
    try:
        yield
    finally:
        brian2.prefs.update(before)
        devices.active_device = device
