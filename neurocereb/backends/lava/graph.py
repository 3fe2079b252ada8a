"""A Program as a graph of Lava's stock processes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from neurocereb.arrays import Array, spread
from neurocereb.backends.lava import stock
from neurocereb.compiler.program import Block, Compartments, Program

SMALL_MATRIX = 2**16
"""Entries. Up to here Dense is faster than Sparse, however empty it is."""


class LavaGraph:
    """Connected processes that have not been compiled yet, so more can be added.

    `populations` holds a LIF for each name, and `relays` those that carry long delays.
    `projections` holds a Dense, Sparse or DelaySparse for each block of each projection.
    `inputs` holds the ports that each input's spikes must reach.
    """

    def __init__(self, program: Program) -> None:
        cells = {each.name: _lif(each) for each in program.compartments}
        self.populations = {name: cells[name] for name in program.populations}
        self.relays = {name: lif for name, lif in cells.items() if name not in self.populations}
        self.projections: dict[str, list[Any]] = {}
        self.inputs: dict[str, list[Any]] = {name: [] for name in program.inputs}
        self.sources: dict[str, Any] = {}
        self._roots: list[Any] = []
        sizes = program.sizes
        for block in program.blocks:
            process = _connection(block, sizes)
            self.projections.setdefault(block.projection, []).append(process)
            process.a_out.connect(cells[block.target].a_in)
            if block.source in cells:
                cells[block.source].s_out.connect(process.s_in)
            else:
                self.inputs[block.source].append(process.s_in)

    @property
    def processes(self) -> list[Any]:
        """Sources, then cells, then connections: the order in which a step's spikes flow."""
        connections = [process for each in self.projections.values() for process in each]
        cells = [*self.populations.values(), *self.relays.values()]
        return [*self.sources.values(), *cells, *connections]

    def play(self, name: str, spikes: Array) -> None:
        """Feed an input from a RingBuffer of size x steps, which repeats when it runs out."""
        if self.inputs[name]:
            self.sources[name] = stock.RingBuffer(data=spikes)
            self.sources[name].s_out.connect(self.inputs[name])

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


def _lif(cells: Compartments) -> Any:
    def lava_value(values: Array) -> Any:
        # Narrow NumPy integers would overflow in Lava's shifts.
        return values.astype(np.int64) if values.ndim else int(values)

    cell = cells.cell
    keys = ("du", "dv", "vth", "bias_mant", "bias_exp")
    values = {key: lava_value(getattr(cell, key)) for key in keys}
    state = {"u": lava_value(cell.u_init), "v": lava_value(cell.v_init)}
    return stock.LIF(shape=(cells.size,), name=cells.name, **values, **state)


def _connection(block: Block, sizes: Mapping[str, int]) -> Any:
    shape = sizes[block.target], sizes[block.source]

    def matrix(values: Array, dtype: type) -> csr_matrix:
        places = block.targets, block.sources
        built = csr_matrix((spread(values, block.size).astype(dtype), places), shape=shape)
        built.eliminate_zeros()
        return built

    weights = matrix(block.weights, np.int32)
    options = {
        "name": block.projection,
        "weight_exp": block.weight_exp,
        "sign_mode": stock.SignMode["EXCITATORY" if block.weights.max() > 0 else "INHIBITORY"],
    }
    if block.delays.max() > 1:
        # Lava counts a delay from the step after the spike.
        return stock.DelaySparse(weights=weights, delays=matrix(block.delays - 1, int), **options)
    if shape[0] * shape[1] <= max(SMALL_MATRIX, 2 * block.size):
        return stock.Dense(weights=weights.toarray(), **options)
    return stock.Sparse(weights=weights, **options)
