"""Numbers as spikes, and sums of them as weights.

A number is a few columns, each `shift` bits more significant than the last. A column is seven
base-4 digits, and a digit is three cells, of which as many fire as it counts. Columns overlap, so
each has room for its own carries and none waits for another.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neurocereb.arrays import Array

DIGITS, BASE = 7, 4
HALF_COLUMN = BASE**DIGITS // 2
"""Each column is stored with this added, so that it is never negative."""
RANGE_SHARE = 0.75
"""The part of the top column that a value's range takes. Errors and lower columns use the rest."""


@dataclass(frozen=True)
class NumberFormat:
    """The cells of `count` numbers. Arrays have one entry for each cell."""

    count: int
    columns: int
    shift: int

    @cached_property
    def _places(self) -> Array:
        return np.indices((self.count, self.columns, DIGITS, BASE - 1)).reshape(4, -1)

    @property
    def number(self) -> Array:
        return np.asarray(self._places[0])

    @property
    def column(self) -> Array:
        """Counted through all the numbers."""
        return np.asarray(self._places[0] * self.columns + self._places[1])

    @property
    def stage(self) -> Array:
        """0 for a column's most significant digit."""
        return np.asarray(self._places[2])

    @property
    def worth(self) -> Array:
        """What a spike counts for within its column."""
        return np.asarray(BASE ** (DIGITS - 1 - self.stage))

    @property
    def level(self) -> Array:
        """A cell fires if this much of its column is left after the digits before it."""
        return np.asarray((self._places[3] + 1) * self.worth)

    @property
    def unit(self) -> float:
        """The integer that stands for 1."""
        return RANGE_SHARE * HALF_COLUMN * 2.0 ** (self.shift * (self.columns - 1))

    @property
    def reading(self) -> Array:
        """Times the cells that fired, with a 1 appended, this matrix gives the numbers."""
        matrix = np.zeros((self.count, len(self.number) + 1))
        values = self.worth * 2.0 ** (self.shift * self._places[1])
        matrix[self.number, np.arange(len(self.number))] = values
        matrix[:, -1] = -HALF_COLUMN * (2.0 ** (self.shift * np.arange(self.columns))).sum()
        return matrix / self.unit

    def split(self, integers: Array) -> Array:
        """From numbers x terms to columns x terms, keeping the lower columns near zero."""
        rest, parts, size = integers.astype(np.int64), [], 1 << self.shift
        for _ in range(self.columns - 1):
            parts.append((rest + size // 2) % size - size // 2)
            rest = (rest - parts[-1]) >> self.shift
        return np.stack([*parts, rest], axis=1).reshape(self.count * self.columns, -1)

    def holds(self, terms: Array) -> bool:
        """Whether any choice of these split terms leaves every lower column in its range."""
        lower = terms.reshape(self.count, self.columns, -1)[:, :-1]
        return bool((worst_sum(lower) < HALF_COLUMN).all())

    def encode(self, values: Array) -> Array:
        """Which cells fire for these numbers."""
        totals = self.split(np.rint(values * self.unit)[:, None])[self.column, 0] + HALF_COLUMN
        return np.asarray(totals % (BASE * self.worth) >= self.level)


def worst_sum(terms: Array) -> Array:
    """The largest magnitude that a sum of some of the terms on the last axis can have."""
    return np.asarray(np.maximum(terms.clip(min=0).sum(-1), -terms.clip(max=0).sum(-1)))
