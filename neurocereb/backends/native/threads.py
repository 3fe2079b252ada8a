"""How many threads to use, and running the kernel on them."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from neurocereb.backends.native import kernel
from neurocereb.compiler.program import Program
from neurocereb.errors import InputError

WORK_PER_THREAD = 10_000
"""Cells. With fewer, waiting for each other in every step costs what a second thread saves."""
SYNAPSES_PER_CELL = 50
"""So many synapses cost about what one cell does, at usual rates."""
MOST_THREADS = 8


def thread_count(program: Program) -> int:
    """NEUROCEREB_THREADS if it is set, and otherwise what the circuit can keep busy."""
    if chosen := os.environ.get("NEUROCEREB_THREADS"):
        if not chosen.isdecimal() or not 1 <= int(chosen) <= 256:
            raise InputError(f"NEUROCEREB_THREADS must be from 1 to 256, not {chosen!r}.")
        return int(chosen)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    work = sum(each.size for each in program.compartments)
    work += sum(block.size for block in program.blocks) // SYNAPSES_PER_CELL
    return max(1, min(cores or 1, MOST_THREADS, work // WORK_PER_THREAD))


def run_on_threads(arguments: Sequence[Any], shared: Any, count: int) -> int:
    """The caller only waits, so that it can hear Ctrl-C and release the others."""
    shared[kernel.ARRIVALS] = 0
    with ThreadPoolExecutor(count) as pool:
        try:
            runs = [pool.submit(kernel.run, *arguments, thread, count) for thread in range(count)]
            return min(each.result() for each in runs)
        except BaseException:
            shared[kernel.ABANDONED] = 1
            raise
