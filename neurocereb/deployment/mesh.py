"""Where the cores of a chip or a board are, and the links that a message takes between them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array

from neurocereb.arrays import Array
from neurocereb.chips.profile import Chip


@dataclass(frozen=True)
class Mesh:
    """So many `chips` in a grid, as one mesh. Cores count up each column of each chip in turn."""

    chip: Chip
    chips: int

    @classmethod
    def holding(cls, chip: Chip, cores: int) -> "Mesh":
        return cls(chip, -(-cores // chip.cores_per_chip))

    @property
    def chip_shape(self) -> tuple[int, int]:
        return self.chip.get("mesh.columns"), self.chip.get("mesh.rows")

    @cached_property
    def places(self) -> Array:
        """cores x 2: the column and the row of each core's tile."""
        columns, rows = self.chip_shape
        cores = np.arange(self.chips * self.chip.cores_per_chip)
        chip, tile = np.divmod(cores // self.chip.get("mesh.cores_per_tile"), columns * rows)
        tall = min(self.chips, math.ceil(math.sqrt(self.chips * columns / rows)))
        across, up = chip // tall * columns + tile // rows, chip % tall * rows + tile % rows
        return np.stack([across, up], axis=1)

    def winding(self, count: int) -> Array:
        """So many cores in a patch that is about square, up one column and down the next."""
        across, up = self.places.T
        height = math.ceil(math.sqrt(count / self.chip.get("mesh.cores_per_tile")) - 0.5)
        height = max(height, np.sort(up)[count - 1] + 1)
        return np.lexsort((np.where(across % 2, -up, up), across, up >= height))[:count]

    def hops(self, traffic: coo_array) -> Array:
        """The hops across and up of the messages in a receivers x senders matrix."""
        return traffic.data @ np.abs(self.places[traffic.row] - self.places[traffic.col])

    def link_loads(self, traffic: coo_array) -> tuple[Array, Array]:
        """The messages on the link to the right of each tile, and on that above it.

        A message goes along its sender's row, and then along its receiver's column.
        """
        start, end = self.places[traffic.col], self.places[traffic.row]
        across, up = np.zeros((2, *self.places.max(axis=0) + 1))
        low, high = np.minimum(start, end), np.maximum(start, end)
        for bound, sign in ((low, 1), (high, -1)):
            np.add.at(across, (bound[:, 0], start[:, 1]), sign * traffic.data)
            np.add.at(up, (end[:, 0], bound[:, 1]), sign * traffic.data)
        return across.cumsum(axis=0)[:-1], up.cumsum(axis=1)[:, :-1]
