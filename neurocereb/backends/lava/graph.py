"""A Program as a graph of Lava's stock processes."""

from typing import Any

from neurocereb.arrays import Array
from neurocereb.backends.lava import stock
from neurocereb.backends.lava.blueprint import Blueprint
from neurocereb.backends.lava.custom.process import CustomLif
from neurocereb.compiler.program import Program
from neurocereb.peers.lava_graph import assemble, roots


class LavaGraph:
    """Connected processes that have not been compiled yet, so more can be added.

    `populations` holds a process for each name, and `helpers` those that the compiler added.
    `projections` lists the processes of each projection, and `inputs` the ports that each input's
    spikes must reach. Where learning has cut a group, its segments are named like "granule[0:512]".
    """

    def __init__(self, program: Program) -> None:
        blueprint = Blueprint(program, for_chip=bool(program.chip))
        built, self.inputs = assemble(blueprint.plan, {"CustomLIF": CustomLif})
        self.segments = blueprint.segments
        self._cells = {key: built[key] for key in self.segments if key in built}
        self.populations = {
            k: v for k, v in self._cells.items() if self.segments[k][0] in program.populations
        }
        self.helpers = {
            key: each for key, each in self._cells.items() if key not in self.populations
        }
        self.sources: dict[str, Any] = {}
        self.tiles = {built[key]: tile for key, tile in blueprint.tiles.items()}
        self.projections: dict[str, list[Any]] = {}
        for process, tile in self.tiles.items():
            self.projections.setdefault(tile.block.projection, []).append(process)
        self._roots: list[Any] = []

    @property
    def processes(self) -> list[Any]:
        """Sources, then cells, then connections: the order in which a step's spikes flow."""
        return [*self.sources.values(), *self._cells.values(), *self.tiles]

    def play(self, name: str, spikes: Array) -> None:
        """Feed an input from RingBuffers of size x steps, which repeat when they run out."""
        for key, ports in self.inputs.items():
            group, cells = self.segments[key]
            if group == name and ports:
                self.sources[key] = stock.RingBuffer(data=spikes[cells.start : cells.stop])
                self.sources[key].s_out.connect(ports)

    def run(self, steps: int, run_cfg: Any = None) -> None:
        """Advance every part, by default on Lava's fixed-point emulation of the chip."""
        self._roots = self._roots or roots(self.processes)
        for root in self._roots:
            root.run(stock.RunSteps(steps), run_cfg or stock.Loihi2SimCfg(select_tag="fixed_pt"))

    def stop(self) -> None:
        for root in self._roots:
            root.stop()

    def __enter__(self) -> "LavaGraph":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
