"""A Program as a plan of Lava's stock processes, in plain data. This needs no Lava."""

from neurocereb.arrays import Array
from neurocereb.authoring.cells import Product
from neurocereb.backends.lava.processes import Tile, cell_process, learning_process, static_process
from neurocereb.compiler.program import Plastic, Program
from neurocereb.compiler.segments import segments, tiles
from neurocereb.peers.lava_graph import Spec


class Blueprint:
    """`plan` is what `peers.lava_graph` builds. Its keys are also those of `segments` and `tiles`.

    Where learning has cut a group, its segments are named like "granule[0:512]".
    """

    def __init__(self, program: Program, for_chip: bool = False) -> None:
        self.program, self.for_chip = program, for_chip
        self.segments = {
            self._key(name, cells): (name, cells)
            for name in program.sizes
            for cells in segments(program, name)
        }
        self._kinds = kinds = {each.name: each.cell for each in program.compartments}
        self._processes = {
            key: cell_process(key, kinds[name], cells)
            for key, (name, cells) in self.segments.items()
            if name in kinds
        }
        self._links: list[tuple[str, str, str]] = []
        self.tiles: dict[str, Tile] = {}
        for block in program.blocks:
            for place in tiles(program, block):
                tile = Tile(block, *place)
                self._add(static_process(tile, block.source in program.graded, for_chip), tile)
        for part in program.plastic:
            for place in tiles(program, part.block):
                self._add_plastic(part, *place)
        groups = {name: self._group(name) for name in (*program.inputs, *program.populations)}
        self.plan: Spec = {"processes": self._processes, "links": self._links, "groups": groups}

    def _key(self, name: str, cells: range) -> str:
        return f"{name}[{cells.start}:{cells.stop}]" if name in self.program.cuts else name

    def _group(self, name: str) -> Spec:
        program, own = self.program, segments(self.program, name)
        return {
            "size": program.sizes[name],
            "is_input": name in program.inputs,
            "graded": name in program.graded,
            "segments": {self._key(name, cells): (cells.start, cells.stop) for cells in own},
        }

    def _add(self, process: Spec, tile: Tile) -> str:
        block = tile.block
        key = f"{block.projection}#{len(self.tiles)}"
        self.tiles[key], self._processes[key] = tile, process
        two_inputs = isinstance(self._kinds[block.target], Product)
        inlet = f"a_in{block.factor + two_inputs or ''}"
        self._links.append((self._key(block.source, tile.columns), key, "s_in"))
        self._links.append((key, self._key(block.target, tile.rows), inlet))
        return key

    def _add_plastic(self, part: Plastic, columns: range, rows: range, members: Array) -> None:
        block = part.block
        if not part.learner.rule:
            # A mixed process drops the lowest bit, so signs part unless their sum is floored.
            for sign in (1, -1) if not block.sign and block.weight_exp >= 0 else (0,):
                tile = Tile(block, columns, rows, members, sign)
                self._add(static_process(tile, False, self.for_chip), tile)
            return
        tile = Tile(block, columns, rows, members)
        key = self._add(learning_process(tile, part), tile)
        first = rows.start if part.taught is None else int(part.taught[rows.start])
        teachers = range(first, first + len(rows))
        self._links.append((self._key(part.teacher, teachers), key, "s_in_bap"))
        if part.modulator:
            self._links.append((self._key(part.modulator, rows), key, "s_in_y2"))
