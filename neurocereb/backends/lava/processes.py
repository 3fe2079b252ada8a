"""The arguments of Lava's stock processes, for a segment of cells or a tile of synapses.

Each function gives plain data, in which "kind" names the class.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from neurocereb.arrays import Array, pick, spread
from neurocereb.authoring.cells import ATRLIF, FRACTIONS, Graded, LoihiLIF, parameters
from neurocereb.authoring.loihi_rule import LoihiRule
from neurocereb.authoring.rule_language import TRACES, Factor, Term, write
from neurocereb.compiler.program import Block, Plastic
from neurocereb.compiler.segments import mask_tag
from neurocereb.peers.lava_graph import GRADED_BITS, Spec

SMALL_MATRIX = 2**16
"""Entries. Up to here Dense is faster than Sparse, however empty it is."""
SIGN_MODES = {1: "EXCITATORY", -1: "INHIBITORY", 0: "MIXED"}
LAVA_NAMES = {"w": "weights", "d": "tag_2", "t": "tag_1"}


@dataclass(frozen=True, eq=False)
class Tile:
    """The `members` of a block that join two segments. With a `sign`, it holds that sign only."""

    block: Block
    columns: range
    rows: range
    members: Array
    sign: int = 0

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def places(self) -> tuple[Array, Array]:
        rows, columns = self.block.targets[self.members], self.block.sources[self.members]
        return rows - self.rows.start, columns - self.columns.start

    def own(self, values: Array) -> Array:
        """This tile's share of values that are given for the whole block."""
        own = spread(pick(values, self.members), len(self.members))
        return own * (own * self.sign >= 0)

    def dense(self, own: Array, absent: int = 0) -> Array:
        matrix = np.full(self.shape, absent, np.int32)
        matrix[self.places] = own
        return matrix

    def sparse(self, own: Array, dtype: type = np.int32) -> csr_matrix:
        matrix = csr_matrix((own.astype(dtype), self.places), shape=self.shape)
        matrix.eliminate_zeros()
        return matrix


def cell_process(name: str, cell: Any, cells: range) -> Spec:
    def value(values: Array) -> Any:
        # Narrow NumPy integers would overflow in Lava's shifts.
        return values[cells.start : cells.stop].astype(np.int64) if values.ndim else int(values)

    size = len(cells)
    if isinstance(cell, LoihiLIF | ATRLIF):
        values = {k: float(v) if k in FRACTIONS else value(v) for k, v in parameters(cell).items()}
        values["i" if isinstance(cell, ATRLIF) else "u"] = values.pop("u_init")
        values["v"] = values.pop("v_init")
        kind = "LIF" if type(cell) is LoihiLIF else type(cell).__name__
        return {"kind": kind, "size": size, "name": name, **values}
    if isinstance(cell, Graded):
        return {"kind": "GradedVec", "size": size, "vth": int(cell.vth)}
    return {"kind": "ProdNeuron", "size": size, "vth": int(cell.vth), "exp": int(cell.exp)}


def static_process(tile: Tile, graded: bool, for_chip: bool) -> Spec:
    block, weights = tile.block, tile.own(tile.block.weights)
    options = _options(block, tile.sign or block.sign) | {"num_message_bits": GRADED_BITS * graded}
    # Lava counts a delay from the step after the spike.
    if (lags := spread(pick(block.delays, tile.members) - 1, len(weights))).any():
        return dict(
            kind="DelaySparse",
            weights=tile.sparse(weights),
            delays=tile.sparse(lags, int),
            **options,
        )
    # A chip would spend memory on the zeros of a Dense.
    most_entries = len(weights) if for_chip else max(SMALL_MATRIX, 2 * len(weights))
    if tile.shape[0] * tile.shape[1] <= most_entries:
        return dict(kind="Dense", weights=tile.dense(weights), **options)
    return dict(kind="Sparse", weights=tile.sparse(weights), **options)


def learning_process(tile: Tile, part: Plastic) -> Spec:
    rule = part.learner.rule
    assert rule
    terms = {key: list(own) for key, own in rule.terms.items()}
    matrices = {
        LAVA_NAMES[key]: tile.dense(tile.own(values)) for key, values in part.variables.items()
    }
    if (
        "w" in terms
        and len(tile.members) < tile.shape[0] * tile.shape[1]
        and (tag := mask_tag(part))
    ):
        matrices[LAVA_NAMES[tag]] = tile.dense(np.zeros(1), absent=1)
        terms["w"] += _erasers(terms["w"], tag, part.block.sign)
    zeros = {key: np.zeros(tile.shape, np.int32) for key in ("tag_1", "tag_2")}
    learning_rule = _lava_rule(rule, terms, modulated=bool(part.modulator))
    options = _options(part.block, part.block.sign)
    return dict(kind="LearningDense", learning_rule=learning_rule, **(zeros | matrices), **options)


def _erasers(terms: list[Term], tag: str, sign: int) -> list[Term]:
    """Terms that leave the sum of an absent synapse, whose `tag` is 1, at zero whatever it was.

    They add nothing to the other synapses. Multiplying each term by a mask would instead widen
    its product, and so change how they learn.
    """
    floor, ceiling = (-7, 8), (7, 8)
    # Twice down reaches -32769, the accumulator's floor. From there, 32767 and 2 more make 0.
    amounts = {1: [floor], -1: [ceiling, ceiling], 0: [floor, floor, ceiling, (1, -6)]}[sign]
    events = dict.fromkeys(term.event for term in terms)
    return [Term(event, *amount, (Factor(tag),)) for event in events for amount in amounts]


def _lava_rule(rule: LoihiRule, terms: dict[str, list[Term]], modulated: bool) -> Spec:
    """Lava is given the terms as we parsed them, and never the user's text."""
    values: dict[str, Any] = {f"d{key}": write(own) for key, own in terms.items()}
    for name in TRACES[: 2 if modulated else None]:
        values[f"{name}_impulse"], values[f"{name}_tau"] = rule.trace(name)
    kind = "Loihi3FLearningRule" if modulated else "Loihi2FLearningRule"
    return dict(kind=kind, t_epoch=rule.t_epoch, rng_seed=rule.rng_seed, **values)


def _options(block: Block, sign: int) -> dict[str, Any]:
    return {"name": block.projection, "weight_exp": block.weight_exp, "sign_mode": SIGN_MODES[sign]}
