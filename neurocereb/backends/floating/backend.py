"""Loading a Program into the floating-point kernel, either as authored or with its integers."""

from collections.abc import Iterable

import numpy as np

from neurocereb.arrays import Array, joined, pick, spread
from neurocereb.authoring.cells import Graded, Product
from neurocereb.authoring.spikes import Events
from neurocereb.backends.floating import kernel
from neurocereb.backends.floating.learning import RealPart
from neurocereb.backends.protocol import Backend, Drive, Probes, Recording, Report, spans
from neurocereb.compiler.program import Compartments, Program, inlets_of
from neurocereb.compiler.recurrence import recurrence_of
from neurocereb.compiler.unrounded import unrounded

VALUES_PER_CHUNK = 2**18
TIE = 1e-9
"""Of the way from reset to threshold. A v that only equals its threshold must not fire by noise."""


class Stepper(Backend):
    """Runs whatever numbers a Program holds. With `whole`, its state stays in whole numbers."""

    def __init__(self, program: Program, probes: Probes, whole: bool = False) -> None:
        self.program, self.probes, self._whole = program, probes, whole
        self._spans = spans(program.sizes)
        self._cells = np.zeros(sum(each.size for each in program.compartments), kernel.CELL)
        self._cells["alive"] = 1
        self._recurrences = {
            each.name: recurrence_of(each, program.dt) for each in program.compartments
        }
        for each in program.compartments:
            self._load_cells(each)
        width = max(max(inlets_of(each.cell), 1 + len(each.taus)) for each in program.compartments)
        depth = max((int(block.delays.max()) for block in program.blocks), default=1)
        self._ring = np.zeros((depth, width * len(self._cells)))
        self._parts = []
        for part in program.plastic:
            # A RealRule's w is in units of its own, and the engine's is a mantissa.
            real = not np.issubdtype(part.block.weights.dtype, np.integer)
            unit = part.learner.units["w"] if real else 2.0**part.block.weight_exp
            gain = unit * self._recurrences[part.block.target].gain[0]
            self._parts.append(RealPart(part, self._spans, gain))
        self._load_synapses(program)
        self.reset()

    def advance(self, start: int, n_steps: int, drive: Drive, report: Report) -> Recording:
        width = sum(self.program.sizes.values())
        rows, parts = max(1, VALUES_PER_CHUNK // width), []
        for first in range(start, start + n_steps, rows):
            steps = range(first, min(first + rows, start + n_steps))
            due, out = drive.spikes.between(steps.start, steps.stop), np.zeros((len(steps), width))
            values = 1 if due.values is None else due.values
            out[due.steps - first, len(self._cells) + due.cells] = values
            injected = [each[first - start :][: len(steps)] for each in drive.biases.values()]
            driven = self._numbers((name, slice(None)) for name in drive.biases)
            states = self._run(first, out, driven, np.hstack([out[:, :0], *injected]))
            parts.append(Recording(self._spikes(first, out), states, None))
            report(steps.stop - start)
        return Recording.join(parts)

    def variables(self) -> list[dict[str, Array]]:
        return [{key: each.copy() for key, each in part.values.items()} for part in self._parts]

    def reset(self) -> None:
        self._ring[:] = 0
        for key in ("u", "wait", "theta", "r"):
            self._cells[key] = 0
        for name, own in self._recurrences.items():
            self._of(name)["v"], self._of(name)["u"][:, 0] = own.v_init, own.u_init
        for part in self._parts:
            part.reset()

    def load_bias(self, program: Program, population: str) -> None:
        self._of(population)["drive"] = recurrence_of(
            program.populations[population], program.dt
        ).drive

    def load_weights(self, program: Program, projection: str) -> None:
        self._load_synapses(program)
        for part, new in zip(self._parts, program.plastic, strict=True):
            if new.block.projection == projection:
                part.values["w"][:] = new.block.weights

    def silence(self, population: str, silent: Array) -> None:
        self._of(population)["alive"] = ~silent

    def switch(self, part: int, learning: bool, transmitting: bool) -> None:
        self._parts[part].learning, self._parts[part].transmitting = learning, transmitting

    def _of(self, name: str) -> Array:
        return self._cells[self._spans[name].start : self._spans[name].stop]

    def _numbers(self, chosen: Iterable[tuple[str, Array | slice]]) -> Array:
        return joined((np.asarray(self._spans[name])[cells] for name, cells in chosen), np.int64)

    def _load_cells(self, cells: Compartments) -> None:
        rows, own = self._of(cells.name), self._recurrences[cells.name]
        for key in kernel.CONSTANTS:
            rows[key] = getattr(own, key)
        rows["threshold"] += TIE * (rows["threshold"] - rows["v_reset"])
        rows["currents"] = len(own.keep_u)
        for number, keep in enumerate(own.keep_u):
            rows["keep_u"][:, number] = keep
        if isinstance(cells.cell, Product):
            rows["kind"], rows["keep_v"] = kernel.PRODUCT, 2.0**-cells.cell.exp
        elif isinstance(cells.cell, Graded):
            rows["kind"] = kernel.GRADED

    def _load_synapses(self, program: Program) -> None:
        columns: list[list[Array]] = [[], [], [], []]
        for block in program.blocks:
            gains = self._recurrences[block.target].gain
            gain = pick(gains[min(block.factor, len(gains) - 1)], block.targets)
            first = self._spans[block.target].start + block.factor * len(self._cells)
            own = (
                block.sources + self._spans[block.source].start,
                block.targets + first,
                block.weights * 2.0**block.weight_exp * gain,
                block.delays,
            )
            for column, values in zip(columns, own, strict=True):
                column.append(spread(values, block.size))
        sources, *rest = map(joined, columns, (np.int32, np.int32, float, np.int32))
        order = np.argsort(sources, kind="stable")
        starts = sources[order].searchsorted(np.arange(sum(program.sizes.values()) + 1))
        self._synapses = starts, *(each[order] for each in rest)

    def _run(
        self, start: int, out: Array, driven: Array, injected: Array
    ) -> dict[tuple[str, str], Array]:
        watched = self._numbers((name, cells) for (name, _), cells in self.probes.state.items())
        states, stride = np.empty((len(out), len(watched), 2)), 1 if self._parts else len(out)
        for row in range(0, len(out), stride):
            own = slice(row, row + stride)
            rows = out[own], driven, injected[own], watched, states[own]
            kernel.run(self._cells, self._ring, self._synapses, start + row, *rows, self._whole)
            for part in self._parts:
                part.step(start + row, out[row], self._ring[(start + row + 1) % len(self._ring)])
        found, first = {}, 0
        for (name, key), cells in self.probes.state.items():
            unit = pick(self._recurrences[name].u_unit, cells) if key == "u" else 1
            found[name, key] = states[:, first : first + len(cells), "uv".index(key)] * unit
            first += len(cells)
        return found

    def _spikes(self, start: int, out: Array) -> dict[str, Events]:
        found = {}
        for name in self.probes.spikes:
            sent = out[:, self._spans[name].start : self._spans[name].stop]
            rows, cells = np.divmod(np.flatnonzero(sent != 0), sent.shape[1])
            values = sent[rows, cells] if name in self.program.graded else None
            found[name] = Events(rows + start, cells.astype(np.int32), values)
        return found


class FloatBackend(Stepper):
    def __init__(self, program: Program, probes: Probes) -> None:
        super().__init__(unrounded(program, relayed=True), probes)

    def load_bias(self, program: Program, population: str) -> None:
        super().load_bias(unrounded(program, relayed=True), population)

    def load_weights(self, program: Program, projection: str) -> None:
        super().load_weights(unrounded(program, relayed=True), projection)
