"""A Program as a graph of Lava's stock processes."""

from typing import Any

from neurocereb.arrays import Array
from neurocereb.backends.lava import stock
from neurocereb.backends.lava.processes import Tile, cell_process, learning_process, static_process
from neurocereb.compiler.program import Plastic, Program
from neurocereb.compiler.segments import segments, tiles


class LavaGraph:
    """Connected processes that have not been compiled yet, so more can be added.

    `populations` holds a process for each name, and `helpers` those that the compiler added.
    `projections` lists the processes of each projection, and `inputs` the ports that each input's
    spikes must reach. Where learning has cut a group, its segments are named like "granule[0:512]".
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.segments = {
            self._key(name, cells): (name, cells)
            for name in program.sizes
            for cells in segments(program, name)
        }
        kinds = {each.name: each.cell for each in program.compartments}
        self._cells = {
            key: cell_process(key, kinds[name], cells)
            for key, (name, cells) in self.segments.items()
            if name in kinds
        }
        self.populations = {
            k: v for k, v in self._cells.items() if self.segments[k][0] in program.populations
        }
        self.helpers = {
            key: each for key, each in self._cells.items() if key not in self.populations
        }
        self.inputs: dict[str, list[Any]] = {
            key: [] for key in self.segments if key not in self._cells
        }
        self.sources: dict[str, Any] = {}
        self.projections: dict[str, list[Any]] = {}
        self.tiles: dict[Any, Tile] = {}
        self._roots: list[Any] = []
        for block in program.blocks:
            for place in tiles(program, block):
                tile = Tile(block, *place)
                self._connect(static_process(tile, block.source in program.graded), tile)
        for part in program.plastic:
            for place in tiles(program, part.block):
                self._add_plastic(part, *place)

    @property
    def processes(self) -> list[Any]:
        """Sources, then cells, then connections: the order in which a step's spikes flow."""
        return [*self.sources.values(), *self._cells.values(), *self.tiles]

    def play(self, name: str, spikes: Array) -> None:
        """Feed an input from RingBuffers of size x steps, which repeat when they run out."""
        for cells in segments(self.program, name):
            if ports := self.inputs[key := self._key(name, cells)]:
                self.sources[key] = stock.RingBuffer(data=spikes[cells.start : cells.stop])
                self.sources[key].s_out.connect(ports)

    def roots(self) -> list[Any]:
        """One process of each connected part. Lava runs only what is connected to its start."""
        roots, seen = [], set()
        for process in self.processes:
            if process not in seen:
                roots.append(process)
                seen.update(stock.find_processes(process))
        return roots

    def run(self, steps: int, run_cfg: Any = None) -> None:
        """Advance every part, by default on Lava's fixed-point emulation of the chip."""
        self._roots = self._roots or self.roots()
        for root in self._roots:
            root.run(stock.RunSteps(steps), run_cfg or stock.Loihi2SimCfg(select_tag="fixed_pt"))

    def stop(self) -> None:
        for root in self._roots:
            root.stop()

    def __enter__(self) -> "LavaGraph":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _key(self, name: str, cells: range) -> str:
        return f"{name}[{cells.start}:{cells.stop}]" if name in self.program.cuts else name

    def _send(self, name: str, cells: range, port: Any) -> None:
        if (key := self._key(name, cells)) in self._cells:
            self._cells[key].s_out.connect(port)
        else:
            self.inputs[key].append(port)

    def _connect(self, process: Any, tile: Tile) -> None:
        block = tile.block
        self.tiles[process] = tile
        self.projections.setdefault(block.projection, []).append(process)
        self._send(block.source, tile.columns, process.s_in)
        target = self._cells[self._key(block.target, tile.rows)]
        two_inputs = isinstance(target, stock.ProdNeuron)
        process.a_out.connect(
            (target.a_in1, target.a_in2)[block.factor] if two_inputs else target.a_in
        )

    def _add_plastic(self, part: Plastic, columns: range, rows: range, members: Array) -> None:
        block = part.block
        if not part.learner.rule:
            # A mixed process drops the lowest bit, so signs part unless their sum is floored.
            for sign in (1, -1) if not block.sign and block.weight_exp >= 0 else (0,):
                tile = Tile(block, columns, rows, members, sign)
                self._connect(static_process(tile, graded=False), tile)
            return
        tile = Tile(block, columns, rows, members)
        self._connect(process := learning_process(tile, part), tile)
        first = rows.start if part.taught is None else int(part.taught[rows.start])
        self._send(part.teacher, range(first, first + len(rows)), process.s_in_bap)
        if part.modulator:
            self._send(part.modulator, rows, process.s_in_y2)
