"""A plastic part in floating point. A RealRule changes it, and any other leaves it as it is."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from neurocereb.arrays import Array, pick
from neurocereb.authoring.rule_language import Factor
from neurocereb.compiler.program import Plastic
from neurocereb.compiler.unrounded import RealRule


class RealPart:
    """`spans` numbers all senders, and `gain` is what a weight of 1 adds to each target's sum."""

    def __init__(self, part: Plastic, spans: Mapping[str, range], gain: Array) -> None:
        self.part, self.block, self.spans = part, part.block, spans
        rule: Any = part.learner.rule
        self.rule = rule if isinstance(rule, RealRule) else RealRule((), {}, {})
        self.gains = np.broadcast_to(pick(gain, part.block.targets), part.block.size)
        self.values = {k: np.full(part.block.size, v, float) for k, v in part.variables.items()}
        self.learning = self.transmitting = True
        self.reset()

    def reset(self) -> None:
        sizes = {"x": len(self.spans[self.block.source]), "y": len(self.spans[self.block.target])}
        self.traces = {name: np.zeros(sizes[name[0]]) for name in self.rule.traces}

    def step(self, step: int, sent: Array, sums: Array) -> None:
        """Add this step's spikes to the next step's `sums`, and then learn from them."""
        part, block = self.part, self.block
        spikes = {"x": self._of(block.source, sent), "y": self._of(part.teacher, sent)}
        if part.taught is not None:
            spikes["y"] = spikes["y"][part.taught]
        active = spikes["x"].astype(bool)[block.sources]
        if self.transmitting:
            amounts = self.values["w"][active] * self.gains[active]
            np.add.at(self._of(block.target, sums), block.targets[active], amounts)
        for name, (impulse, keep, ceiling) in self.rule.traces.items():
            self.traces[name] = np.minimum(
                self.traces[name] * keep + impulse * spikes[name[0]], ceiling
            )
        if not (self.learning and self.rule.terms):
            return
        ticking = (step + 1) % self.rule.interval == 0
        known = {**self.traces, "x0": spikes["x"], "y0": spikes["y"]}
        if part.modulator:
            known["y2"] = self._of(part.modulator, sent)
        everywhere = ticking and any(term.event[0] == "u" for term in self.rule.terms)
        reached = active | spikes["y"].astype(bool)[block.targets] | everywhere
        if reached.any():
            self._learn(np.flatnonzero(reached), known, ticking)

    def _of(self, name: str, values: Array) -> Array:
        return values[self.spans[name].start : self.spans[name].stop]

    def _learn(self, chosen: Array, known: Mapping[str, Array], ticking: bool) -> None:
        ends = {"x": self.block.sources[chosen], "y": self.block.targets[chosen]}

        def value(factor: Factor) -> Any:
            name, own = factor.name, np.zeros(())
            if name in self.values:
                own = self.values[name][chosen]
            elif name in known:
                own = known[name][ends[name[0]]]
            return np.sign(own + factor.offset) if factor.sign_only else own + factor.offset

        changes: dict[str, Any] = {}
        for term in self.rule.terms:
            change = term.amount * (ticking if term.event[0] == "u" else value(Factor(term.event)))
            for factor in term.factors:
                change = change * value(factor)
            changes[term.variable] = changes.get(term.variable, 0) + change
        for key, change in changes.items():
            bounds = self.rule.bounds.get(key, (-np.inf, np.inf))
            self.values[key][chosen] = np.clip(self.values[key][chosen] + change, *bounds)
