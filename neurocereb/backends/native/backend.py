"""The `native` backend: it loads a Program into the kernel's tables, and runs it in slices."""

from collections.abc import Iterator, Mapping
from time import perf_counter

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.spikes import Events
from neurocereb.backends.native import kernel, records
from neurocereb.backends.native.learners import DRAWN_STEPS, PlasticPart
from neurocereb.backends.native.partition import Partition
from neurocereb.backends.native.pieces import Pieces, bias_of
from neurocereb.backends.native.routes import Routes
from neurocereb.backends.native.tapes import SpikeTapes, StateTapes
from neurocereb.backends.native.threads import Pacer, run_on_threads
from neurocereb.backends.protocol import Backend, Drive, Probes, Recording, Report
from neurocereb.compiler.program import Program
from neurocereb.compiler.streams import draws
from neurocereb.errors import InputError

BUFFERED_VALUES, MOST_STEPS = 2**22, 2**16
NO_VALUES = np.empty(0, np.int32)


class NativeBackend(Backend):
    def __init__(self, program: Program, probes: Probes) -> None:
        self.program, partition = program, Partition(program)
        self.pacer = Pacer(partition.threads, sum(program.sizes.values()))
        self.pieces = pieces = Pieces(program, partition)
        self.routes = Routes(program, pieces)
        self.parts = [PlasticPart(part, program, pieces, pieces.memory) for part in program.plastic]
        ordered = sorted(self.parts, key=lambda part: part.row["target"])
        self._places = [ordered.index(part) for part in self.parts]
        self.learners = pieces.memory.table(records.LEARNER, [part.row for part in ordered])
        pieces.attach("learners", self.learners["target"])
        self.sides = pieces.memory.table(records.SIDE, [s for part in ordered for s in part.sides])
        self.shared = pieces.memory.zeros(kernel.SHARED_SIZE, np.int64)
        self.shared[kernel.LAST_STEP] = -1

        driven = {
            each.target: program.sizes[each.target] for each in program.authored.currents.values()
        }
        width = sum(driven.values()) + sum(map(len, probes.state.values()))
        self._rows = int(np.clip(BUFFERED_VALUES // max(width, 1), 1, MOST_STEPS))
        self._biases = {
            name: pieces.set_parameter(name, "bias", np.zeros((self._rows, size), np.int32))
            for name, size in driven.items()
        }
        self.spike_tapes = SpikeTapes(program, probes, pieces)
        self.state_tapes = StateTapes(probes, pieces, self._rows)
        self._drawn = range(0)
        self._collect_tables()

    def advance(self, start: int, n_steps: int, drive: Drive, report: Report) -> Recording:
        step, stop, state = start, start + n_steps, self.state_tapes.blank(n_steps)
        while step < stop:
            count, threads = self.pacer.plan(min(stop - step, self._rows))
            if self.parts:
                count = min(count, self._draw(step) - step)
            for name, rows in self._biases.items():
                own = drive.biases[name][step - start :][:count]
                rows[:count, : own.shape[1]] = own
            due = drive.spikes if count == n_steps else drive.spikes.between(step, step + count)
            arguments = self.shared, *_writeable(due), step, step + count
            began = perf_counter()
            if threads > 1:
                count = run_on_threads(arguments, self.shared, threads)
            else:
                count = kernel.run(*arguments, 0, 1)
            self.pacer.note(threads, (perf_counter() - began) / count)
            self.state_tapes.take(state, step - start, count)
            step += count
            if step < stop:
                self.spike_tapes.make_room((step - start) / n_steps)
            report(step - start)
        return Recording(self.spike_tapes.take(), state, self.pieces.take_overflows())

    def variables(self) -> list[dict[str, Array]]:
        return [part.read() for part in self.parts]

    def reset(self) -> None:
        self.pieces.reset(self.program)
        self.sides["n_spiked"] = 0
        for array in (
            a for part in self.parts for side in part.activity.values() for a in side.values()
        ):
            array[:] = 0

    def load_bias(self, program: Program, population: str) -> None:
        if population not in self._biases:
            self.pieces.set_parameter(
                population, "bias", bias_of(program.populations[population].cell)
            )

    def load_weights(self, program: Program, projection: str) -> None:
        self.routes.load(program, {projection})
        self._collect_tables()
        for part, new in zip(self.parts, program.plastic, strict=True):
            if new.block.projection == projection:
                part.write({"w": new.block.weights})

    def silence(self, population: str, silent: Array) -> None:
        self.pieces.set_parameter(population, "alive", np.where(silent, 0, -1))

    def switch(self, part: int, learning: bool, transmitting: bool) -> None:
        row = self.learners[self._places[part]]
        row["learning"], row["transmitting"] = learning, transmitting

    def activity(self, step: int) -> dict[str, Array]:
        """All state but the weights and tags, in a form that does not depend on threads."""
        found = {key: view.copy() for key, view in self._views()}
        for name, group in self.pieces.groups.items():
            rings = [
                ring[..., : len(cells)]
                for ring, cells in zip(group.rings, group.cells, strict=False)
            ]
            if rings:
                found[f"{name}.due"] = np.roll(np.concatenate(rings, axis=-1), -step, axis=0)
        return found

    def restore(
        self, step: int, activity: Mapping[str, Array], variables: list[dict[str, Array]]
    ) -> None:
        expected = self.activity(step)
        if {key: each.shape for key, each in activity.items()} != {
            k: v.shape for k, v in expected.items()
        }:
            raise InputError("its state does not fit its circuit.")
        for key, view in self._views():
            view[...] = activity[key]
        for name, group in self.pieces.groups.items():
            for ring, cells in zip(group.rings, group.cells, strict=False):
                ring[..., : len(cells)] = np.roll(activity[f"{name}.due"], step, axis=0)[
                    ..., cells.start : cells.stop
                ]
        for index, (part, own) in enumerate(zip(self.parts, variables, strict=True)):
            part.write(own)
            for offset, side in enumerate(part.activity.values()):
                np.clip(side["when"], 0, part.rule.t_epoch, out=side["when"])
                spiked = np.flatnonzero(side["when"])
                side["spiked"][: len(spiked)], side["live"][:] = spiked, 1
                self.sides["n_spiked"][2 * self._places[index] + offset] = len(spiked)

    def _views(self) -> Iterator[tuple[str, Array]]:
        for name, group in self.pieces.groups.items():
            for key, values in group.state.items():
                yield f"{name}.{key}", values[: group.size]
        for index, part in enumerate(self.parts):
            for side, size in (("x", part.row["n_sources"]), ("y", part.row["n_targets"])):
                yield f"{index}:{side}.traces", part.activity[side]["history"][:, -1, :size]
                yield f"{index}:{side}.when", part.activity[side]["when"][:size]

    def _collect_tables(self) -> None:
        tapes = self.spike_tapes.table, self.state_tapes.table
        tables = self.pieces.table, self.routes.table, self.learners, self.sides, *tapes
        entries = [value for table in tables for value in (table.ctypes.data, len(table))]
        self.shared[kernel.TABLES :][: len(entries)] = entries

    def _draw(self, step: int) -> int:
        """Have the learning engine's random numbers ready from `step`. Returns where they end."""
        if step not in self._drawn:
            self._drawn = range(step, step + DRAWN_STEPS)
            self.learners["draws_start"] = step
            for part in self.parts:
                if part.rule.terms:
                    part.draws[:] = draws(part.rule, step, DRAWN_STEPS)
        return self._drawn.stop


def _writeable(events: Events) -> tuple[Array, Array, Array]:
    """To Numba a read-only array is another type, and a second one would slow every call."""
    steps, cells, values = events
    if not (steps.flags.carray and cells.flags.carray):
        steps, cells = steps.copy(), cells.copy()
    return steps, cells, NO_VALUES if values is None else np.array(values, np.int32)
