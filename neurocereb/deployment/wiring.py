"""A Program as one graph, in which cells are numbered through all compartments and then inputs."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from neurocereb.arrays import Array, joined, spread
from neurocereb.backends.protocol import spans
from neurocereb.compiler.footprint import bundles
from neurocereb.compiler.program import Program


class Wiring:
    """`incoming` is cells x senders, and counts the synapses between them."""

    def __init__(self, program: Program) -> None:
        self.program, self.spans = program, spans(program.sizes)
        self.n_cells = sum(each.size for each in program.compartments)
        self.n_senders = sum(program.sizes.values())
        found = list(bundles(program))
        rows = joined((each.targets + self.spans[each.target].start for each in found), np.int32)
        columns = joined((each.sources + self.spans[each.source].start for each in found), np.int32)
        self.incoming = csr_array(
            (np.ones(len(rows), np.int32), (rows, columns)), (self.n_cells, self.n_senders)
        )

    def per_cell(self, values: Mapping[str, Array]) -> Array:
        """One array for all cells, from a value or an array for each compartment."""
        cells = self.program.compartments
        return joined((spread(values[each.name], each.size) for each in cells), np.int64)

    def by_name(self, values: Array) -> dict[str, Array]:
        names = (each.name for each in self.program.compartments)
        return {name: values[self.spans[name].start : self.spans[name].stop] for name in names}

    def axons(self, cores: Array) -> csr_array:
        """cores x senders: the synapses that one message from that sender to that core serves."""
        return csr_array(membership(cores).T) @ self.incoming


def membership(groups: Array, values: Array | None = None) -> csr_array:
    """members x groups, with each member's value, or 1, in the column of its group."""
    values = np.ones(len(groups), np.int32) if values is None else values
    return csr_array((values, groups, np.arange(len(groups) + 1)), (len(groups), groups.max() + 1))
