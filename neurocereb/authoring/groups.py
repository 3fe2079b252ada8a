"""Inputs, populations, and slices of them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from neurocereb.arrays import Array, frozen
from neurocereb.authoring.cells import Cell
from neurocereb.errors import InputError, user_line


@dataclass(frozen=True, eq=False)
class Group:
    """Things that spike. `positions` is size x dimensions, and `origin` the line that made it."""

    name: str
    size: int
    positions: Array | None = field(default=None, repr=False, kw_only=True)
    origin: str = field(default="", repr=False, kw_only=True)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> "Slice":
        whole = Slice(self, self._indices)
        return whole if isinstance(index, slice) and index == slice(None) else whole[index]

    @cached_property
    def _indices(self) -> Array:
        return frozen(np.arange(self.size, dtype=np.int32))

    __iter__ = None  # Otherwise Python would iterate through __getitem__ until it raised.


@dataclass(frozen=True, eq=False)
class Input(Group):
    """Fibres whose spikes come from outside the circuit. `graded` ones carry integers."""

    graded: bool = False


@dataclass(frozen=True, eq=False)
class Population(Group):
    """Cells of one kind. `cell` holds their values, and `recipe` what those were drawn from."""

    cell: Cell
    recipe: Cell | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Slice:
    """Some members of a group, chosen by a slice, an index, a list of indices or a mask."""

    group: Group
    indices: Array

    @property
    def size(self) -> int:
        return len(self.indices)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> "Slice":
        name = self.group.name
        try:
            chosen = np.atleast_1d(self.indices[index])
        except (IndexError, TypeError, ValueError) as error:
            raise InputError(f"Cannot index {name}: {error}.", user_line()) from None
        if chosen.ndim != 1 or not chosen.size:
            raise InputError(f"{name}[{index}] must select a flat list of cells.", user_line())
        if not isinstance(index, slice):
            if np.unique(chosen).size < chosen.size:
                raise InputError(f"The slice of {name} names a cell twice.", user_line())
        elif any(end is not None and abs(end) > self.size for end in (index.start, index.stop)):
            raise InputError(f"The slice runs past {name}'s {self.size} cells.", user_line())
        return Slice(self.group, frozen(chosen))

    __iter__ = None
