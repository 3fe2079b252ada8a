"""From a rule in seconds and volts to a LoihiRule.

The engine's coefficients are coarse, but the size of each trace, of the eligibility and of the
modulator is free, and so is the interval of the u event. These are tuned together.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from neurocereb.authoring.loihi_rule import TRACE_MAX, LoihiRule
from neurocereb.authoring.rule_language import EXPONENT_RANGE, VARIABLES, Term, write
from neurocereb.authoring.rules import Change, Dynamics
from neurocereb.chips.formats import MANTISSA_MAX
from neurocereb.compiler.coefficients import express, nearest, value
from neurocereb.compiler.program import Loss

COARSENESS_COST = 0.1
"""Divided by a quantity's integer size, this is counted as error: small traces are noisy."""
LATENESS_COST, FREE_LATENESS, MOST_LATENESS = 0.1, 1 / 32, 1 / 4
"""The u event's interval, as a share of the fastest decay. Longer ones cost less to run."""
FULL_RANGE = 253


@dataclass(frozen=True)
class Fitted:
    """`sizes` holds the integers for one unit of each variable, trace and the modulator (y2)."""

    rule: LoihiRule
    sizes: dict[str, float]
    losses: list[Loss]


def per_event(change: Change, interval: float) -> float:
    """What one event adds, if the u event comes every `interval` seconds."""
    if change.event != "u" or "y2" in change.factors:
        return change.amount
    return math.copysign(-math.expm1(-abs(change.amount) * interval), change.amount)


@dataclass(frozen=True)
class RuleFitter:
    """`modulator` is its largest weight, and the largest sum of one sign onto a target."""

    name: str
    dynamics: Dynamics
    sign: int
    w_max: float
    per_weight: float
    modulator: tuple[float, float]
    dt: float

    def fit(self, seed: int) -> Fitted:
        options = self._options()
        choice = {key: values[0] for key, values in options.items()}
        for key in 3 * list(options):
            choice[key] = min(options[key], key=lambda each: self._cost(choice | {key: each}))
        sizes = self._sizes(choice)
        terms: dict[str, list[Term]] = {key: [] for key in VARIABLES}
        losses = []
        # What shrinks a variable comes first, so that the sum cannot hit its ceiling on the way.
        for change in sorted(self.dynamics.changes, key=lambda each: each.amount > 0):
            own, kept, error = self._express(change, choice["u"], sizes)
            terms[change.variable] += own
            label = f"{self.name}.d{change.variable}[{'*'.join((change.event, *change.factors))}]"
            losses.append(Loss(label, round(error, 12), change.amount, change.amount * kept))
        for own in terms.values():
            if len(padded := [term for term in own if term.shift and term.factors[-1].offset]) == 2:
                own.append(Term(padded[0].event, 1, EXPONENT_RANGE[0]))  # What the floors took.
        losses.append(self._bound(terms["w"]))
        settings: dict[str, Any] = {f"d{key}": write(own) for key, own in terms.items()}
        for trace, tau in self.dynamics.taus.items():
            settings |= {f"{trace}_impulse": sizes[trace], f"{trace}_tau": tau / self.dt}
        return Fitted(LoihiRule(rng_seed=seed, **settings), sizes, losses)

    @property
    def _fastest(self) -> float:
        """The shortest time constant of the u terms, in steps."""
        decays = [
            c.amount for c in self.dynamics.changes if c.event == "u" and "y2" not in c.factors
        ]
        return 1 / max(map(abs, decays)) / self.dt if decays else 0.0

    def _options(self) -> dict[str, Sequence[int]]:
        """For each free size, its values from the best down. x2 shares x1's, to cancel it."""
        tops = {key: TRACE_MAX / peak for key, peak in self.dynamics.peaks.items() if key != "x2"}
        if "t" in tops:
            tops["t"] *= 2
        largest, total = self.modulator
        if largest:
            tops["y2"] = TRACE_MAX * largest / total / 2
        options: dict[str, Sequence[int]] = {
            key: range(min(max(1, int(top)), MANTISSA_MAX), 0, -1) for key, top in tops.items()
        }
        longest = self._fastest * MOST_LATENESS / (4 if largest else 1)
        return options | {"u": [k for k in range(9, -1, -1) if not k or 2**k <= longest]}

    def _sizes(self, choice: Mapping[str, int]) -> dict[str, float]:
        sizes: dict[str, float] = {"x2": choice["x1"], "t": 1, **choice}
        if "y2" in choice:
            sizes["y2"] = choice["y2"] / self.modulator[0]
        return sizes | {"w": self.sign * self.per_weight, "d": self.per_weight}

    def _express(
        self, change: Change, k: int, sizes: Mapping[str, float]
    ) -> tuple[list[Term], float, float]:
        amount = per_event(change, 2**k * self.dt) * sizes[change.variable]
        amount /= math.prod(sizes[factor] for factor in change.factors)
        event = f"u{k}" if change.event == "u" else change.event
        terms, realised, error = express(event, amount, change.factors)
        if "y2" in change.factors:
            signal = abs(terms[0].mantissa) * sizes["t"] * sizes["y2"] * self.modulator[0]
            error += 2 ** (terms[0].shift - 1) / signal
        return terms, realised / amount, error

    def _cost(self, choice: Mapping[str, int]) -> float:
        sizes, k = self._sizes(choice), choice["u"]
        errors = sum(self._express(change, k, sizes)[2] for change in self.dynamics.changes)
        coarseness = sum(COARSENESS_COST / size for key, size in choice.items() if key != "u")
        lateness = max(0, 2**k / self._fastest - FREE_LATENESS) if self._fastest else 0
        return errors + coarseness + LATENESS_COST * lateness

    def _bound(self, terms: list[Term]) -> Loss:
        """Stop w short of 255: add the gap, which the full accumulator clips, and take it off."""
        top = self.w_max * self.per_weight
        reached = MANTISSA_MAX
        if top < FULL_RANGE:
            ((mantissa, exponent),) = gap = nearest(MANTISSA_MAX + 1 - top, single=True)
            reached = round(MANTISSA_MAX + 1 - value(gap))
            for event in dict.fromkeys([term.event for term in terms]):
                terms += [Term(event, way * self.sign * mantissa, exponent) for way in (1, -1)]
        error = round(abs(reached / top - 1), 12)
        return Loss(f"{self.name}.w_max", error, self.w_max, reached / self.per_weight)
