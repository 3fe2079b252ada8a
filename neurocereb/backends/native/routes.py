"""Static synapses in the kernel's memory, sorted by source, in the leanest form that fits them."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numba import njit, types

from neurocereb.arrays import Array, compact, frozen, joined, pick, spread
from neurocereb.backends.native import records
from neurocereb.backends.native.pieces import Pieces
from neurocereb.backends.native.records import Memory, padded
from neurocereb.compiler.program import Block, Program

CELLS = types.Array(types.int32, 1, "C", readonly=True)
DENSE_SHARE = 1 / 6
"""Above this share of synapses, adding whole rows is faster than following indices."""


@njit((CELLS, types.int64, CELLS, types.int64, types.int64), cache=True)
def sort_by(keys: Array, n_keys: int, cells: Array, first: int, stop: int) -> tuple[Array, Array]:
    """Where each key starts, and the order, of the synapses whose `cells` lie in a range."""
    starts = np.zeros(n_keys + 2, np.int32)
    for synapse in range(len(keys)):
        if first <= cells[synapse] < stop:
            starts[keys[synapse] + 2] += 1
    for key in range(n_keys):
        starts[key + 2] += starts[key + 1]
    order = np.empty(starts[-1], np.int32)
    for synapse in range(len(keys)):
        if first <= cells[synapse] < stop:
            order[starts[keys[synapse] + 1]] = synapse
            starts[keys[synapse] + 1] += 1
    return starts[:-1], order


class Routes:
    def __init__(self, program: Program, pieces: Pieces) -> None:
        self.pieces = pieces
        self._routes: dict[str, tuple[Memory, list[dict[str, Any]]]] = {}
        self.load(program, {block.projection for block in program.blocks})

    def load(self, program: Program, projections: set[str]) -> None:
        bundles: dict[tuple[str, str], list[Block]] = {}
        for block in program.blocks:
            if block.projection in projections:
                bundles.setdefault((block.projection, block.source), []).append(block)
                self._routes[block.projection] = Memory(), []
        for (name, source), blocks in bundles.items():
            memory, rows = self._routes[name]
            rows += self._rows(_merged(blocks), source in program.graded, memory)
        self._memory = Memory()
        self.table = self._memory.table(
            records.ROUTE, [row for _, rows in self._routes.values() for row in rows]
        )

    def _rows(self, block: Block, graded: bool, memory: Memory) -> Iterator[dict[str, Any]]:
        source, target = (self.pieces.groups[name] for name in (block.source, block.target))
        shortest = int(block.delays.min())
        for piece, cells, ring in zip(target.pieces, target.cells, target.rings, strict=True):
            starts, order = sort_by(
                block.sources, source.size, block.targets, cells.start, cells.stop
            )
            if not len(order):
                continue
            row: dict[str, Any] = {
                "source": source.pieces.start,
                "source_stop": source.pieces.stop,
                "target": piece,
            }
            row |= {"delay": shortest, "offset": block.factor * ring.shape[2]}
            targets, weights = block.targets[order] - cells.start, pick(block.weights, order)
            if graded:
                kind = records.VALUED
            elif block.delays.ndim:
                kind = records.DELAYED
                targets += ((block.delays[order] - shortest) * ring[0].size).astype(np.int32)
            elif len(order) >= DENSE_SHARE * source.size * padded(len(cells)):
                matrix = memory.zeros((source.size, padded(len(cells))), np.int16)
                matrix[block.sources[order], targets] = weights
                yield row | {"kind": records.DENSE, "weights": matrix}
                continue
            else:
                kind = records.WEIGHTED if weights.ndim else records.UNIFORM
            if kind == records.UNIFORM:
                row["weight"] = int(weights)
            else:
                row["weights"] = memory.copy(spread(weights, len(order)), np.int16)
            yield row | {
                "kind": kind,
                "starts": memory.copy(starts),
                "targets": memory.copy(targets),
            }


def _merged(blocks: Sequence[Block]) -> Block:
    """The chip needs signs and large weights apart. Here they are one block of whole weights."""
    halves = []
    for _, parts in groupby(blocks, lambda block: block.sign):
        high, *low = parts
        weights = sum(each.weights.astype(np.int32) << each.weight_exp for each in (high, *low))
        halves.append((high, np.asarray(weights)))
    first, weights = halves[0]
    ends = first.projection, first.source, first.target
    if len(halves) == 1:
        return Block(
            *ends, first.sources, first.targets, weights, first.delays, factor=first.factor
        )
    sources, targets, delays = (
        joined((spread(getattr(block, key), block.size) for block, _ in halves), np.int32)
        for key in ("sources", "targets", "delays")
    )
    weights = joined((spread(own, block.size) for block, own in halves), np.int16)
    return Block(
        *ends, frozen(sources), frozen(targets), weights, compact(delays), factor=first.factor
    )
