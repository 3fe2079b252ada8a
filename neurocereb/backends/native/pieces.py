"""A Program's groups in the kernel's memory, cut into pieces for threads and for the cache."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.cells import ATRLIF, Graded, LoihiLIF, Product
from neurocereb.backends.native import records
from neurocereb.backends.native.cells import MAIL_HEADER
from neurocereb.backends.native.lanes import LANES
from neurocereb.backends.native.partition import Partition
from neurocereb.backends.native.records import Memory, padded
from neurocereb.backends.protocol import OVERFLOW_KINDS, fibre_spans
from neurocereb.compiler.program import Compartments, CustomLIF, Program, inlets_of

KINDS = {
    LoihiLIF: (records.LIF, ("u", "v")),
    CustomLIF: (records.CUSTOM, ("u", "v", "wait", "theta")),
    ATRLIF: (records.ADAPTIVE, ("u", "v", "r", "theta")),
    Graded: (records.GRADED, ("u", "v")),
    Product: (records.PRODUCT, ("u", "v")),
}
"""Each kind's number in the kernel, and its state."""


@dataclass
class Group:
    """`pieces` are its rows in the table, and `cells` and `rings` belong to each of them."""

    size: int
    pieces: range
    cells: list[range]
    rings: list[Array] = field(default_factory=list)
    state: dict[str, Array] = field(default_factory=dict)
    parameters: dict[str, Memory] = field(default_factory=dict)


class Pieces:
    def __init__(self, program: Program, partition: Partition) -> None:
        self.memory = Memory()
        self.groups: dict[str, Group] = {}
        self._scratches: dict[tuple[int, int], Array] = {}
        self._rows: list[dict[str, Any]] = []
        # One cache line for each thread and population.
        self.overflows = self.memory.zeros(
            (partition.threads, len(program.compartments), 8), np.int64
        )
        self._no_overflows = self.overflows.tobytes()
        depths = dict.fromkeys(program.sizes, 1)
        for block in program.blocks:
            depths[block.target] = max(depths[block.target], int(block.delays.max()))
        for index, cells in enumerate(program.compartments):
            self._add_cells(cells, index, partition, depths[cells.name])
        for name, span in fibre_spans(program).items():
            self._add_group(name, [range(len(span))])
            self._rows[-1] |= {"kind": records.FIBRES, "fibre_offset": span.start}
        self.table = self.memory.table(records.PIECE, self._rows)
        for cells in program.compartments:
            for key, values in _parameters(cells.cell).items():
                self.set_parameter(cells.name, key, values)
        self.reset(program)

    def set_parameter(self, name: str, key: str, values: Array) -> Array:
        """One value for all, one for each cell, or a row of those for each step."""
        group = self.groups[name]
        memory = group.parameters[key] = Memory()
        array = memory.zeros((*values.shape[:-1], padded(group.size) if values.ndim else LANES))
        array[..., : group.size if values.ndim else LANES] = values
        rows = self.table[group.pieces.start : group.pieces.stop]
        rows[key] = array.ctypes.data + (4 * rows["first"] if values.ndim else 0)
        rows[f"{key}_stride"] = -1 if values.ndim else 0
        if values.ndim == 2:
            rows["bias_row"] = array.shape[1]
        return array

    def attach(self, key: str, targets: Array) -> None:
        """Give each piece its rows of a table that is sorted by target piece."""
        bounds = targets.searchsorted(np.arange(len(self.table) + 1))
        self.table[key], self.table[f"{key}_stop"] = bounds[:-1], bounds[1:]

    def reset(self, program: Program) -> None:
        for cells in program.compartments:
            group = self.groups[cells.name]
            for key, values in group.state.items():
                values[: cells.size] = getattr(cells.cell, f"{key}_init", 0)
            for ring in group.rings:
                ring[:] = 0

    def take_overflows(self) -> Array | None:
        if self.overflows.tobytes() == self._no_overflows:  # Ten times quicker than any().
            return None
        counts = self.overflows.sum(axis=0)[:, : len(OVERFLOW_KINDS)]
        self.overflows[:] = 0
        return counts

    def _scratch(self, thread: int, size: int) -> Array:
        if (thread, size) not in self._scratches:
            self._scratches[thread, size] = self.memory.zeros(size)
        return self._scratches[thread, size]

    def _add_group(self, name: str, cells: list[range]) -> Group:
        first = len(self._rows)
        group = self.groups[name] = Group(cells[-1].stop, range(first, first + len(cells)), cells)
        for own in cells:
            mail = self.memory.zeros((2, padded(MAIL_HEADER + 2 * len(own))))
            self._rows.append(
                {"first": own.start, "count": len(own), "mail": mail, "mail_size": mail.shape[1]}
            )
        return group

    def _add_cells(self, cells: Compartments, index: int, partition: Partition, depth: int) -> None:
        group = self._add_group(cells.name, partition.pieces[cells.name])
        size = padded(len(group.cells[0]))
        kind, keys = KINDS[type(cells.cell)]
        group.state = {key: self.memory.zeros(padded(cells.size)) for key in keys}
        arrays, constants = self._rich_fields(cells, group)
        for part, own in enumerate(group.cells):
            thread = partition.owners[cells.name][part]
            ring = self.memory.zeros((depth, inlets_of(cells.cell), size))
            group.rings.append(ring)
            self._rows[group.pieces[part]] |= {
                "kind": kind,
                "thread": thread,
                "masks": self.memory.zeros(padded(len(own), 64) // 64, np.int64),
                "home": ring,
                "scratch": ring if depth > 1 else self._scratch(thread, ring.size),
                "depth": depth,
                "width": ring[0].size,
                "overflows": self.overflows[thread, index],
                **{key: values[..., own.start :] for key, values in arrays.items()},
                **constants,
            }

    def _rich_fields(self, cells: Compartments, group: Group) -> tuple[dict[str, Array], Any]:
        """The fields of a piece that hold a value for each cell, and those that do not."""
        cell, arrays = cells.cell, dict(group.state)
        if isinstance(cell, ATRLIF):
            return arrays, {"keep_i": self.memory.copy([4096 - (cell.delta_i * 4096 + 1)], float)}
        if not isinstance(cell, CustomLIF):
            return arrays, {}
        shape = int(cell.currents) - 1, padded(cells.size)
        arrays |= {key: self.memory.zeros(shape) for key in ("others", "keep_others")}
        for number, decay in enumerate(cell.decays[1:]):
            group.state[f"u{number + 1}"] = arrays["others"][number]
            arrays["keep_others"][number, : cells.size] = 4095 - decay
        return arrays, {"currents": int(cell.currents), "reset": int(cell.reset), "row": shape[1]}


def bias_of(cell: LoihiLIF | ATRLIF) -> Array:
    return np.asarray(cell.bias_mant << cell.bias_exp)


def _parameters(cell: Any) -> dict[str, Array]:
    if isinstance(cell, LoihiLIF):
        values = {
            "keep_u": 4095 - cell.du,
            "keep_v": 4096 - cell.dv,
            "bias": bias_of(cell),
            "threshold": cell.vth << 6,
        }
        if isinstance(cell, CustomLIF):
            values |= {"refractory": cell.refractory, "theta_jump": cell.theta_jump}
            values["keep_theta"] = 4096 - cell.d_theta
    elif isinstance(cell, ATRLIF):
        decays = {"keep_v": cell.delta_v, "keep_theta": cell.delta_theta, "keep_r": cell.delta_r}
        values = {key: int(4096 - delta * 4096) for key, delta in decays.items()}
        values |= {"threshold": int(cell.theta_0 * 64), "theta_jump": int(cell.theta_step * 64)}
        values["bias"] = bias_of(cell)
    else:
        values = {"keep_v": getattr(cell, "exp", 0), "threshold": cell.vth}
    return {key: np.asarray(each) for key, each in (values | {"alive": -1}).items()}
