"""What arrives at each cell and output of a flat graph, in terms of the spikes behind it."""

from collections import deque
from math import prod
from typing import Any, NamedTuple

import nir
import numpy as np
from scipy.sparse import csr_array, diags, identity

from neurocereb.authoring.circuit import MAX_CELLS
from neurocereb.authoring.units import STEP_SLACK, require
from neurocereb.errors import InputError
from neurocereb.interchange.foreign.conventions import SILENT, SPIKING, Conventions
from neurocereb.interchange.foreign.flattening import WIRE, Flat
from neurocereb.interchange.foreign.linear import LINEAR, Map, Shape, linear_map, values

BIAS = ""
"""The source of all biases: one cell that fires in every step."""


class Origin(NamedTuple):
    """Spikes of `source`, so many steps later. A `fade` below 1 means an LI smoothed them."""

    source: str
    steps: int = 0
    fade: float = 1.0


Signal = dict[Origin, csr_array]


class Signals:
    """`cells` names the nodes that become populations, and `changes` says what was rounded."""

    def __init__(self, flat: Flat, conventions: Conventions) -> None:
        self.nodes, self.conventions = flat.nodes, conventions
        self.before: dict[str, list[str]] = {name: [] for name in flat.nodes}
        self.after: dict[str, list[str]] = {name: [] for name in flat.nodes}
        for source, target in dict.fromkeys(flat.edges):
            self.before[target].append(source)
            self.after[source].append(target)
        known = nir.Input | nir.Output | LINEAR | SPIKING | SILENT
        for name, node in flat.nodes.items():
            if not (node is WIRE or isinstance(node, known) or type(node).__name__ == "Identity"):
                raise InputError(
                    f"the node {name!r} is a {type(node).__name__}, which is not supported."
                )
        self.inputs, self.outputs = (self._named(kind) for kind in (nir.Input, nir.Output))
        self.shapes: dict[str, Shape] = {}
        self._maps: dict[str, Map] = {}
        self._find_shapes()
        self.cells = [name for name in self.shapes if self._is_cell(name)]
        self.changes: list[str] = []
        self._leaving: dict[str, Signal | None] = {}

    def arriving(self, name: str) -> Signal:
        total: Signal = {}
        for source in (each for each in self.before[name] if each in self.shapes):
            for origin, matrix in self.leaving(source).items():
                total[origin] = total[origin] + matrix if origin in total else matrix
        return total

    def leaving(self, name: str) -> Signal:
        if name in self.inputs or self._is_cell(name):
            return {Origin(name): csr_array(identity(prod(self.shapes[name])))}
        if name not in self._leaving:
            self._leaving[name] = None
            self._leaving[name] = self._through(name, self.arriving(name))
        if (signal := self._leaving[name]) is None:
            raise InputError(f"the node {name!r} is in a loop that has no spiking cell.")
        return signal

    def _named(self, kind: Any) -> list[str]:
        return [name for name, node in self.nodes.items() if isinstance(node, kind)]

    def _is_cell(self, name: str) -> bool:
        """An LI whose voltage goes on to other nodes is only a synapse."""
        node = self.nodes[name]
        return isinstance(node, SPIKING) or (isinstance(node, SILENT) and self._is_final(name))

    def _is_final(self, name: str) -> bool:
        return all(
            each in self.outputs or (self.nodes[each] is WIRE and self._is_final(each))
            for each in self.after[name]
        )

    def _find_shapes(self) -> None:
        """From the inputs on. Those that nodes state are often sloppy, so only sizes must agree."""
        for root in (*self.inputs, *self._named(SPIKING)):
            own = self.nodes[root]
            start = own.input_type["input"] if root in self.inputs else np.shape(own.r)
            waiting = deque([(root, tuple(map(int, np.atleast_1d(start))))])
            while waiting:
                name, shape = waiting.popleft()
                if name not in self.shapes:
                    self.shapes[name] = self._shape_after(name, shape)
                    waiting += [(each, self.shapes[name]) for each in self.after[name]]
        for target, own_shape in self.shapes.items():
            size = self._maps[target].matrix.shape[1] if target in self._maps else prod(own_shape)
            for source in self.before[target]:
                if source in self.shapes and prod(self.shapes[source]) != size:
                    raise InputError(
                        f"the edge {source} -> {target} carries {prod(self.shapes[source])} "
                        f"values, but {size} are taken."
                    )

    def _shape_after(self, name: str, shape: Shape) -> Shape:
        node = self.nodes[name]
        if not 0 < prod(shape) <= MAX_CELLS or min(shape, default=1) < 1:
            raise InputError(
                f"{name} has the shape {shape}, but must have 1 to {MAX_CELLS:,} cells."
            )
        if isinstance(node, LINEAR):
            self._maps[name] = linear_map(name, node, shape)
            return self._maps[name].shape
        stated = np.shape(getattr(node, "r", 0))
        return stated if prod(stated) == prod(shape) and len(stated) > len(shape) else shape or (1,)

    def _through(self, name: str, signal: Signal) -> Signal:
        node = self.nodes[name]
        if isinstance(node, nir.Delay):
            return self._delayed(name, signal)
        if isinstance(node, SILENT):
            return self._smoothed(name, signal)
        if name not in self._maps:
            return signal
        matrix, _, bias = self._maps[name]
        mapped = {origin: matrix @ each for origin, each in signal.items()}
        if bias is not None and bias.any():
            # Beside Dirac pulses, a bias is an amount for each second.
            own = csr_array(
                bias[:, None] * (self.conventions.dt if self.conventions.dialect == "dirac" else 1)
            )
            mapped[Origin(BIAS)] = mapped[Origin(BIAS)] + own if Origin(BIAS) in mapped else own
        return mapped

    def _delayed(self, name: str, signal: Signal) -> Signal:
        seconds = values(self.nodes[name], "delay", name, self.shapes[name])
        require(seconds >= 0, seconds, f"{name}.delay", "must not be negative")
        steps, found = np.rint(seconds / self.conventions.dt), Signal()
        if (np.abs(steps - seconds / self.conventions.dt) > STEP_SLACK).any():
            self.changes.append(f"The delays of {name} were rounded to whole steps.")
        for count in np.unique(steps):
            for origin, matrix in signal.items():
                later = origin._replace(steps=origin.steps + int(count))
                own = csr_array(diags(1.0 * (steps == count)) @ matrix)
                found[later] = found[later] + own if later in found else own
        return found

    def _smoothed(self, name: str, signal: Signal) -> Signal:
        node, shape = self.nodes[name], self.shapes[name]
        leak, _, jump = self.conventions.response(name, node, shape)
        simple = isinstance(node, nir.LI) and not np.any(node.v_leak) and not np.ptp(leak)
        if not simple or any(origin.fade < 1 for origin in signal):
            raise InputError(
                f"the {type(node).__name__} {name!r} passes on a voltage, but only spikes travel. "
                "Only a single LI, with one tau and no v_leak, can be taken for a synapse."
            )
        gain = diags(np.broadcast_to(jump, prod(shape)))
        return {k._replace(fade=float(leak.max())): csr_array(gain @ v) for k, v in signal.items()}
