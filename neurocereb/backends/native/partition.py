"""Deciding how many threads a Program can use, and which cells each of them gets."""

import os
from collections import Counter

from neurocereb.backends.native.records import padded
from neurocereb.compiler.program import Program
from neurocereb.environment import count_from_environment

STATIC_PER_CELL, PLASTIC_PER_CELL = 50, 20
"""So many synapses cost about what one cell does, at usual rates."""
WORK_PER_THREAD = 4000
"""Cells. With fewer, waiting for each other in every step costs what a thread saves."""
MOST_THREADS = 8
TILE = 2**15
"""Cells whose sums stay in the cache while spikes are scattered over them."""
SHORTEST_ROW = 8
"""Synapses that a source should have in a piece, or finding them costs more than adding them."""


class Partition:
    """`pieces` holds each population's cells in equal runs, and `owners` the thread of each."""

    def __init__(self, program: Program) -> None:
        synapses: Counter[str] = Counter()
        sources: Counter[str] = Counter()
        work = {each.name: float(each.size) for each in program.compartments}
        for block in program.blocks:
            synapses[block.target] += block.size
            sources[block.target] += program.sizes[block.source]
            work[block.target] += block.size / STATIC_PER_CELL
        for part in program.plastic:
            work[part.block.target] += part.block.size / PLASTIC_PER_CELL
        total = sum(work.values())
        self.threads = threads = _thread_count(total)

        learning = {part.block.target for part in program.plastic}
        self.pieces: dict[str, list[range]] = {}
        for name in work:
            size, worthwhile = (
                program.sizes[name],
                synapses[name] // (SHORTEST_ROW * max(sources[name], 1)),
            )
            count = threads * max(1, min(-(-size // TILE), worthwhile) // threads)
            # A plastic part's targets share its traces, and short rows are not worth halving.
            minor = worthwhile < threads and work[name] < total / threads / 2
            length = padded(size if name in learning or minor else -(-size // count))
            self.pieces[name] = [range(at, min(at + length, size)) for at in range(0, size, length)]

        loads = [0.0] * threads
        self.owners: dict[str, list[int]] = {name: [] for name in work}
        for name in sorted(work, key=lambda name: -work[name] / len(self.pieces[name])):
            for _ in self.pieces[name]:
                self.owners[name].append(thread := loads.index(min(loads)))
                loads[thread] += work[name] / len(self.pieces[name])
            self.owners[name].sort()  # Neighbouring pieces share the cache lines of a row.


def _thread_count(work: float) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    useful = max(1, min(cores or 1, MOST_THREADS, int(work / WORK_PER_THREAD)))
    return count_from_environment("NEUROCEREB_THREADS", useful)
