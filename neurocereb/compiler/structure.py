"""Laying projections out as blocks, with the helper cells that learning needs.

Nothing here rounds, so it serves for the integers and for `ideal` alike.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from neurocereb.arrays import Array, compact, frozen, spread
from neurocereb.authoring.cells import is_graded
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.projections import Projection
from neurocereb.compiler import passes
from neurocereb.compiler.discretise import own_taus
from neurocereb.compiler.learners import Learned
from neurocereb.compiler.program import Block, Compartments, Plastic


@dataclass
class Structure:
    circuit: Circuit
    helpers: list[Compartments] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    plastic: list[Plastic] = field(default_factory=list)

    def add_static(self, projection: Projection, weights: Array, target: str | None = None) -> None:
        block = self._block(projection, weights, target or projection.target)
        self.blocks += block.where(np.asarray(True))

    def add_plastic(self, projection: Projection, learned: Learned) -> None:
        block = self._block(projection, learned.values["w"], projection.target)
        block = replace(block, weight_exp=learned.weight_exp, sign=learned.sign)
        if not block.size:
            return
        teacher, taught = self._teacher(projection)
        modulator = self._modulator(projection, learned)
        delayed = map(self._delayed, block.where(block.delays > 1))
        for part in [*block.where(block.delays == 1), *delayed]:
            tags = {key: compact(part.own(v)) for key, v in learned.values.items() if key != "w"}
            self.plastic.append(Plastic(part, learned.learner, tags, teacher, taught, modulator))

    def relay(self, only_graded: bool = False) -> None:
        groups: list[Any] = [
            *self.circuit.inputs.values(),
            *self.circuit.populations.values(),
            *self.helpers,
        ]
        sizes = {each.name: each.size for each in groups}
        graded = {each.name for each in groups if is_graded(each)}
        kept = [each for each in self.blocks if only_graded and each.source not in graded]
        rest = [each for each in self.blocks if not only_graded or each.source in graded]
        relays, relayed = passes.relay_long_delays(rest, sizes, graded)
        self.helpers += relays
        self.blocks = kept + relayed

    def taus(self, name: str) -> list[float]:
        return own_taus(each for each in self.circuit.projections.values() if each.target == name)

    def _block(self, projection: Projection, weights: Array, target: str) -> Block:
        ends = projection.source, target, projection.sources, projection.targets
        delays = projection.delay_steps(self.circuit.dt)
        factor = projection.factor
        if projection.tau_syn is not None:
            factor = 1 + self.taus(projection.target).index(projection.tau_syn)
        return Block(projection.name, *ends, weights, delays, factor=factor)

    def _helper(self, name: str, size: int, graded: bool = False) -> str:
        self.helpers.append(
            Compartments(name, size, passes.GRADED_RELAY if graded else passes.RELAY)
        )
        return name

    def _delayed(self, block: Block) -> Block:
        """The engine has no delays, so a relay cell for each source and delay takes them up."""
        size = self.circuit[block.source].size
        keys, relays = np.unique(
            spread(block.delays, block.size) * size + block.sources, return_inverse=True
        )
        name = self._helper(f"{block.projection}:delay", len(keys))
        self.blocks += passes.link(
            block.source, name, keys % size, np.arange(len(keys)), keys // size - 1
        )
        return replace(block, source=name, sources=frozen(relays, np.int32), delays=frozen(1))

    def _teacher(self, projection: Projection) -> tuple[str, Array | None]:
        assert projection.learning
        teacher, size = projection.learning.teacher, self.circuit[projection.target].size
        if isinstance(teacher, Projection):
            name = self._helper(f"{projection.name}:teacher", size)
            self.add_static(teacher, frozen(1), name)
            return name, None
        if teacher is None or np.array_equal(projection.rows, np.arange(size)):
            return teacher or projection.target, None
        taught = np.full(size, -1, np.int32)
        taught[projection.rows] = np.arange(len(projection.rows))
        return teacher, frozen(taught)

    def _modulator(self, projection: Projection, learned: Learned) -> str | None:
        assert projection.learning
        if not (modulator := projection.learning.modulator) or learned.modulator is None:
            return None
        size, window = self.circuit[projection.target].size, learned.learner.window
        name = self._helper(f"{projection.name}:modulator", size, graded=True)
        arriving = self._block(modulator, learned.modulator, name).where(np.asarray(True))
        self.blocks += arriving
        if window > 1:
            # The cell feeds itself, and each spike is taken out again after the window. A rule
            # that looks once in each window then sees every spike exactly once.
            self.blocks += passes.link(name, name, np.arange(size), np.arange(size), 1)
            self.blocks += [
                replace(
                    each,
                    projection=f"{name}:end",
                    weights=frozen(-each.weights),
                    delays=frozen(each.delays + window),
                )
                for each in arriving
            ]
        return name
