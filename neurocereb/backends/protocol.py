"""What a backend is given and what it returns. Cells are numbered as in `Layout`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from neurocereb.arrays import Array, joined, spread
from neurocereb.compiler.program import Program

OVERFLOW_KINDS = ("a", "u", "v")
"""The sum of arriving weights left 16 bits; u wrapped round; v reached its limit."""


class Layout:
    """One number for everything that spikes: the user's cells, helper cells, then input fibres."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.spans: dict[str, range] = {}
        self.size = 0
        for name, size in program.sizes.items():
            self.spans[name] = range(self.size, self.size + size)
            self.size += size
        self.n_cells = sum(each.size for each in program.compartments)

    def cell_values(self, parameter: str, dtype: type = np.int64) -> Array:
        """One integer parameter, for every cell."""
        compartments = self.program.compartments
        return joined((spread(getattr(c.cell, parameter), c.size) for c in compartments), dtype)

    def numbers(self, names: Iterable[str]) -> Array:
        spans = (self.spans[name] for name in names)
        return joined((np.arange(span.start, span.stop) for span in spans), np.int64)


@dataclass(frozen=True)
class Probes:
    """The cells whose spikes, u and v are recorded, each as a rising list."""

    spikes: Array
    u: Array
    v: Array


@dataclass(frozen=True)
class Events:
    """Spikes in order of step and then of cell. Steps count from the start of the simulation."""

    steps: Array
    cells: Array


@dataclass(frozen=True)
class Recording:
    """`u` and `v` are steps x probed cells, and `overflows` is compartments x OVERFLOW_KINDS."""

    spikes: Events
    u: Array
    v: Array
    overflows: Array

    @classmethod
    def join(cls, parts: list["Recording"]) -> "Recording":
        if len(parts) == 1:
            return parts[0]
        steps = np.concatenate([part.spikes.steps for part in parts])
        cells = np.concatenate([part.spikes.cells for part in parts])
        u, v = (np.concatenate([getattr(part, key) for part in parts]) for key in "uv")
        return cls(Events(steps, cells), u, v, np.sum([part.overflows for part in parts], axis=0))


Report = Callable[[int], None]
"""Called now and then with the number of steps done in this run."""


class Backend(ABC):
    """Holds a loaded Program and its state. Constructed from a Layout and Probes."""

    @abstractmethod
    def advance(self, start: int, n_steps: int, inputs: Events, report: Report) -> Recording:
        """Run `n_steps` more steps, of which the first has the number `start`."""

    def close(self) -> None:  # noqa: B027 - most backends hold nothing but memory
        """Release whatever the backend holds. It may be called more than once."""
