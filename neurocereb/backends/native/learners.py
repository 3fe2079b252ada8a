"""A plastic part in the kernel's memory: its synapses in two orders, its traces and its rule."""

from typing import Any

import numpy as np

from neurocereb.arrays import Array, pick
from neurocereb.authoring.loihi_rule import LoihiRule
from neurocereb.authoring.rule_language import TRACES, VARIABLES, WIDTHS, Factor, Term
from neurocereb.backends.native import records
from neurocereb.backends.native import terms as term_table
from neurocereb.backends.native.lanes import LANES
from neurocereb.backends.native.pieces import Pieces
from neurocereb.backends.native.records import Memory, padded
from neurocereb.backends.native.routes import sort_by
from neurocereb.compiler.program import Plastic, Program
from neurocereb.compiler.streams import COLUMNS, trace_constants

DRAWN_STEPS = 8192
EVENTS = {"x": records.ON_SOURCE, "y": records.ON_TEACHER, "u": records.ON_CLOCK}


class PlasticPart:
    """`row` and `sides` go into the tables. `activity` holds its traces and spike times."""

    def __init__(self, part: Plastic, program: Program, pieces: Pieces, memory: Memory) -> None:
        block, self.rule = part.block, part.learner.rule or LoihiRule()
        self.part = part
        self.activity: dict[str, dict[str, Array]] = {}
        n_sources, n_targets = program.sizes[block.source], program.sizes[block.target]
        # Sorted by target within each source, so that neighbours can be loaded as one vector.
        _, by_target = sort_by(block.targets, n_targets, block.sources, n_sources, 1)
        starts, order = sort_by(block.sources[by_target], n_sources, block.targets, n_targets, 1)
        self.order = by_target[order]
        sources, targets = (
            memory.copy(block.sources[self.order]),
            memory.copy(block.targets[self.order]),
        )
        target_starts, by_target = sort_by(targets, n_targets, sources, n_sources, 1)
        self.values = memory.zeros((len(VARIABLES), padded(block.size) + LANES))
        self.write(part.variables)
        self.draws = memory.zeros((DRAWN_STEPS, len(COLUMNS)), np.float64)
        used = [name for name in TRACES if name in self.rule.names and self._can_rise(name)]
        self._traces = {side: [name for name in used if name[0] == side] for side in "xy"}

        self.sides = [
            self._side("x", pieces.groups[block.source].pieces, n_sources, memory),
            self._side("y", pieces.groups[part.teacher].pieces, n_targets, memory),
        ]
        if part.taught is not None:
            pupils = np.flatnonzero(part.taught >= 0)
            self.sides[1]["cells"] = memory.copy(pupils[np.argsort(part.taught[pupils])])
        modulator = pieces.groups[part.modulator].pieces if part.modulator else range(0)
        self.row: dict[str, Any] = {
            "target": pieces.groups[block.target].pieces.start,
            "learning": 1,
            "sunk": 2,
            "row_length": starts[1]
            * (block.size == n_sources * np.count_nonzero(np.diff(target_starts))),
            "transmitting": 1,
            "weight_exp": block.weight_exp,
            "bounds": memory.copy(program.bounds(block.source)),
            "partial": memory.zeros(padded(n_targets)),
            "n_sources": n_sources,
            "n_targets": n_targets,
            "starts": memory.copy(starts),
            "sources": sources,
            "targets": targets,
            "variables": self.values,
            "n_padded": self.values.shape[1],
            "target_starts": memory.copy(target_starts),
            "by_target": memory.copy(by_target),
            "target_sources": memory.copy(sources[by_target]),
            "modulator": modulator.start,
            "modulator_stop": modulator.stop,
            "epoch": self.rule.t_epoch,
            "decimation": self.rule.decimation,
            "terms": memory.copy(self._terms()),
            "n_terms": sum(map(len, self.rule.terms.values())),
            "limits": memory.copy([part.ranges[key] for key in VARIABLES]),
            "table": memory.zeros(padded(max(n_sources, n_targets))),
            "movers": memory.zeros(n_sources),
            "irregular": memory.zeros(block.size),
            "results": memory.zeros(2 * len(VARIABLES) * LANES),
            "draws": self.draws,
            **self._reach(),
        }

    def read(self) -> dict[str, Array]:
        found = {key: np.empty(len(self.order), np.int32) for key in self.part.variables}
        for key, values in found.items():
            values[self.order] = self.values[VARIABLES.index(key), : len(values)]
        return found

    def write(self, variables: dict[str, Array]) -> None:
        for key, values in variables.items():
            self.values[VARIABLES.index(key), : len(self.order)] = pick(values, self.order)

    def _can_rise(self, trace: str) -> bool:
        return (
            trace == "y2"
            if self.part.modulator and trace[0] == "y"
            else self.rule.trace(trace)[0] > 0
        )

    def _side(self, side: str, pieces: range, size: int, memory: Memory) -> dict[str, Any]:
        names, width = self._traces[side], padded(size)
        constants = [trace_constants(self.rule, name, bool(self.part.modulator)) for name in names]
        arrays = {
            "history": memory.zeros((len(names), self.rule.t_epoch, width)),
            "when": memory.zeros(width),
            "live": memory.zeros(width // LANES, np.uint8),
            "spiked": memory.zeros(width),
        }
        self.activity[side] = arrays
        row = {
            "source": pieces.start,
            "source_stop": pieces.stop,
            "n_traces": len(names),
            "width": width,
        }
        return row | arrays | {"constants": memory.copy(constants, np.float64)}

    def _terms(self) -> list[int]:
        table = []
        for key, terms in self.rule.terms.items():
            for place, term in enumerate(terms, 1):
                table += [VARIABLES.index(key), EVENTS[term.event[0]], term.mantissa, term.shift]
                table += [term.exponent + 7, place == len(terms), len(term.factors)]
                for factor in term.factors:
                    table += [
                        *self._operand(factor),
                        factor.offset,
                        factor.sign_only,
                        1 << WIDTHS[factor.name],
                    ]
        return table

    def _operand(self, factor: Factor) -> tuple[int, int]:
        name, side = factor.name, factor.name[0]
        if name in VARIABLES:
            return term_table.SYNAPSE, VARIABLES.index(name)
        if name in ("x0", "y0"):
            return term_table.SOURCE_SPIKE if side == "x" else term_table.TEACHER_SPIKE, 0
        if name not in self._traces[side]:
            return term_table.NOTHING, 0
        kind = term_table.SOURCE_TRACE if side == "x" else term_table.TARGET_TRACE
        return kind, self._traces[side].index(name)

    def _reach(self) -> dict[str, int]:
        """Which synapses an epoch must visit. A u term is zero wherever one of its traces is."""
        terms = [term for own in self.rule.terms.values() for term in own]
        gates = [
            next(
                (
                    side
                    for side in "yx"
                    if any(f.name in self._traces[side] and not f.offset for f in term.factors)
                ),
                "all",
            )
            for term in terms
            if term.event[0] == "u"
        ]
        return {
            "on_source": any(term.event == "x0" for term in terms),
            "on_teacher": any(term.event == "y0" for term in terms),
            **dict(zip(("tabled_sources", "source_gap"), self._tabled("x0", "y"), strict=True)),
            **dict(zip(("tabled_teachers", "teacher_gap"), self._tabled("y0", "x"), strict=True)),
            "clock_everywhere": "all" in gates,
            "clock_sources": "x" in gates,
            "clock_targets": "y" in gates,
        }

    def _tabled(self, event: str, far: str) -> tuple[int, int]:
        """How many terms of the event to tabulate, and the gap that follows them.

        They must change only w, and read only the far traces. A last pair that adds a gap and
        takes it off again only stops the weight short of its limit.
        """
        found = {k: [t for t in terms if t.event == event] for k, terms in self.rule.terms.items()}
        terms = found.pop("w", [])
        reads = {factor.name for term in terms for factor in term.factors}
        if any(found.values()) or reads - set(self._traces[far]) or self.rule.t_epoch > 1:
            return 0, 0
        if len(terms) > 2 and terms[-1] == Term(event, -terms[-2].mantissa, terms[-2].exponent):
            gap = terms[-2].mantissa << (terms[-2].exponent + 7)
            if not terms[-2].factors and abs(gap) <= term_table.SUM_MAX:
                return len(terms) - 2, gap
        return len(terms), 0
