"""Calling the kernel: for how many steps, and on how many threads."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from neurocereb.backends.native import kernel

SLICE_SECONDS = 0.1
"""Python gets a turn this often, to hear Ctrl-C and to report progress."""
SHORTEST_THREADED = 0.003
"""Seconds. A shorter call is over soon after threads have started."""
TRY_EVERY = 8


class Pacer:
    """Sizes the kernel's calls, and uses threads only while they are really faster.

    That depends on the rates, and on what else the machine is doing, so the slower way is tried
    again now and then, briefly.
    """

    def __init__(self, threads: int, n_cells: int) -> None:
        self.threads = threads
        guess = 1e-8 * n_cells + 1e-6
        self._step_seconds = {1: guess, self.threads: guess / self.threads}
        self._calls = 0

    def plan(self, most_steps: int) -> tuple[int, int]:
        """The steps and the threads for the next call."""
        seconds = self._step_seconds
        if self.threads == 1 or most_steps * seconds[1] < SHORTEST_THREADED:
            return min(most_steps, int(SLICE_SECONDS / seconds[1]) + 1), 1
        faster, slower = sorted(seconds, key=seconds.__getitem__)
        self._calls += 1
        trying = self._calls % TRY_EVERY == 3
        threads, allowed = (slower, SHORTEST_THREADED) if trying else (faster, SLICE_SECONDS)
        return min(most_steps, int(allowed / seconds[threads]) + 2), threads

    def note(self, threads: int, step_seconds: float) -> None:
        # Activity can rise at any time, so calls grow slowly.
        self._step_seconds[threads] = max(step_seconds, self._step_seconds[threads] / 4)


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
