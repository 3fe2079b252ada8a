"""Learning rules in seconds and volts. The compiler turns each into a LoihiRule.

A rule changes the size of a weight, between 0 and `w_max`, and never its sign. A source's spike
counts from one step before its target feels it, so the shortest causal interval is one step.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

import numpy as np

from neurocereb.authoring.units import Unit, require, to_scalar
from neurocereb.errors import InputError

SomeRule = TypeVar("SomeRule", bound="Rule")


@dataclass(frozen=True)
class Change:
    """At each `event`, add `amount` times the factors to `variable`.

    The events are x0 (the source fires), y0 (the teacher fires) and u (time passes), for which
    `amount` is per second. Each spike adds 1 to a trace.
    """

    variable: str
    event: str
    amount: float
    factors: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dynamics:
    """A rule's equations. `taus` holds each trace's time constant, and `peaks` its expected top."""

    changes: tuple[Change, ...]
    taus: dict[str, float]
    peaks: dict[str, float]


def _parameter(unit: str, default: Any = ..., zero: bool = False) -> Any:
    metadata = {"unit": unit, "zero": zero}
    return field(metadata=metadata) if default is ... else field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Rule(ABC):
    """`max_rate` is the highest rate, in hertz, that the chip's 7-bit traces have room for."""

    w_max: float = _parameter("weight")
    max_rate: float = _parameter("HERTZ", 100.0)

    @abstractmethod
    def dynamics(self) -> Dynamics: ...

    def resolve(self: SomeRule, name: str, unit: Unit, modulated: bool, seed: int) -> SomeRule:
        """This rule with checked floats, for the projection `name`."""
        if modulated != isinstance(self, Dopamine):
            raise InputError(f"{name}: Dopamine needs a modulator=, and no other rule takes one.")
        return _checked(self, name, unit)

    def scaled(self: SomeRule, factor: float) -> SomeRule:
        """The same rule for weights that are `factor` times as large."""
        amounts = (each.name for each in fields(self) if each.metadata["unit"] == "weight")
        return replace(self, **{key: factor * getattr(self, key) for key in amounts})

    def _traced(self, changes: list[Change], **taus: float) -> Dynamics:
        # One spike, on top of a Poisson train's mean trace and a standard deviation of it.
        means = {key: self.max_rate * tau for key, tau in taus.items()}
        peaks = {key: 1 + mean + (mean / 2) ** 0.5 for key, mean in means.items()}
        return Dynamics(tuple(each for each in changes if each.amount), taus, peaks)


@dataclass(frozen=True, kw_only=True)
class STDP(Rule):
    """For each pair of spikes, with s the time from the source's to the target's:

    the weight gains a_plus * exp(-s / tau_plus) if s >= 0, and loses a_minus * exp(s / tau_minus)
    if s <= 0.
    """

    a_plus: float = _parameter("weight", zero=True)
    a_minus: float = _parameter("weight", zero=True)
    tau_plus: float = _parameter("SECOND", 20e-3)
    tau_minus: float = _parameter("SECOND", 20e-3)

    def dynamics(self) -> Dynamics:
        changes = [
            Change("w", "y0", self.a_plus, ("x1",)),
            Change("w", "x0", -self.a_minus, ("y1",)),
        ]
        return self._traced(changes, x1=self.tau_plus, y1=self.tau_minus)


@dataclass(frozen=True, kw_only=True)
class Hebbian(Rule):
    """Each pair of spikes s apart, in either order, adds rate * exp(-s / tau).

    Spikes in the same step count in both orders. The weight decays with `tau_decay`.
    """

    rate: float = _parameter("weight")
    tau: float = _parameter("SECOND", 20e-3)
    tau_decay: float = _parameter("SECOND")

    def dynamics(self) -> Dynamics:
        changes = [Change("w", "y0", self.rate, ("x1",)), Change("w", "x0", self.rate, ("y1",))]
        changes.append(Change("w", "u", -1 / self.tau_decay, ("w",)))
        return self._traced(changes, x1=self.tau, y1=self.tau)


@dataclass(frozen=True, kw_only=True)
class Oja(Rule):
    """At each target spike the weight gains rate * (x - y * w / `unit`).

    x and y add exp(-s / tau) for each spike of the source and of the target, s before. So w settles
    at `unit` times the slope of the source's rate against the target's.
    """

    rate: float = _parameter("weight")
    tau: float = _parameter("SECOND", 20e-3)
    unit: float = _parameter("weight", 1.0)

    def dynamics(self) -> Dynamics:
        changes = [
            Change("w", "y0", self.rate, ("x1",)),
            Change("w", "y0", -self.rate / self.unit, ("y1", "w")),
        ]
        return self._traced(changes, x1=self.tau, y1=self.tau)


@dataclass(frozen=True, kw_only=True)
class _ClimbingFibre(Rule):
    """A source's spike leaves the eligibility e(s) after s seconds, which is at most 1.

    With a `peak`, e(s) = 4 * (2**(-s / peak) - 4**(-s / peak)).
    With `peak=0`, e(s) = exp(-s / tau).
    """

    rate: float = _parameter("weight")
    peak: float = _parameter("SECOND", 0.1, zero=True)
    tau: float = _parameter("SECOND", 20e-3)

    @property
    def _area(self) -> float:
        """The integral of e(s), in seconds."""
        return 2 * self.peak / np.log(2) if self.peak else self.tau

    def _on_teacher(self, amount: float, *others: Change) -> Dynamics:
        if not self.peak:
            return self._traced([Change("w", "y0", amount, ("x1",)), *others], x1=self.tau)
        slow = self.peak / np.log(2)
        changes = [Change("w", "y0", 4 * amount, ("x1",)), Change("w", "y0", -4 * amount, ("x2",))]
        return self._traced([*changes, *others], x1=slow, x2=slow / 2)


@dataclass(frozen=True, kw_only=True)
class Marr(_ClimbingFibre):
    """Each teacher spike strengthens the weight by `rate` times its eligibility.

    With a `baseline`, source spikes weaken it, enough to balance a teacher of so many hertz.
    With a `source_baseline`, teacher spikes do, enough to balance a source of so many hertz.
    """

    baseline: float = _parameter("HERTZ", 0.0, zero=True)
    source_baseline: float = _parameter("HERTZ", 0.0, zero=True)

    def dynamics(self) -> Dynamics:
        loss = -self.rate * self._area
        return self._on_teacher(
            self.rate,
            Change("w", "x0", loss * self.baseline),
            Change("w", "y0", loss * self.source_baseline),
        )


@dataclass(frozen=True, kw_only=True)
class Albus(_ClimbingFibre):
    """Each teacher spike weakens the weight by `rate` times its eligibility."""

    def dynamics(self) -> Dynamics:
        return self._on_teacher(-self.rate)


@dataclass(frozen=True, kw_only=True)
class Ito(_ClimbingFibre):
    """As Albus, but each source spike strengthens the weight too.

    The two balance when the teacher fires at `baseline` hertz, whatever the source does.
    """

    baseline: float = _parameter("HERTZ", 1.0)

    def dynamics(self) -> Dynamics:
        gain = self.rate * self.baseline * self._area
        return self._on_teacher(-self.rate, Change("w", "x0", gain))


@dataclass(frozen=True, kw_only=True)
class Dopamine(Rule):
    """A target spike s after a source spike adds exp(-s / tau) to an eligibility.

    That decays with `tau_eligibility`, and the chip holds it up to `max_eligibility`. A modulator
    spike of weight m, of either sign, changes the weight by rate * m * eligibility.
    """

    rate: float = _parameter("weight")
    tau: float = _parameter("SECOND", 20e-3)
    tau_eligibility: float = _parameter("SECOND", 1.0)
    max_eligibility: float = _parameter("NONE", 4.0)

    def dynamics(self) -> Dynamics:
        changes = [
            Change("t", "y0", 1, ("x1",)),
            Change("t", "u", -1 / self.tau_eligibility, ("t",)),
            Change("w", "u", self.rate, ("t", "y2")),
        ]
        own = self._traced(changes, x1=self.tau)
        return replace(own, peaks=own.peaks | {"t": self.max_eligibility})


@dataclass(frozen=True)
class FastSlow:
    """`rule` acts on the weight w, while w and a slow weight d pull on each other:

    dw/dt = (d - w) / tau_fast and dd/dt = (w - d) / tau_slow. d starts at w.
    """

    rule: Rule
    tau_fast: float = _parameter("SECOND")
    tau_slow: float = _parameter("SECOND")

    @property
    def w_max(self) -> float:
        return self.rule.w_max

    @property
    def max_rate(self) -> float:
        return self.rule.max_rate

    def scaled(self, factor: float) -> "FastSlow":
        return replace(self, rule=self.rule.scaled(factor))

    def dynamics(self) -> Dynamics:
        pulls = [
            Change(variable, "u", sign / tau, (factor,))
            for variable, other, tau in (("w", "d", self.tau_fast), ("d", "w", self.tau_slow))
            for factor, sign in ((other, 1), (variable, -1))
        ]
        own = self.rule.dynamics()
        return replace(own, changes=(*own.changes, *pulls))

    def resolve(self, name: str, unit: Unit, modulated: bool, seed: int) -> "FastSlow":
        if not isinstance(self.rule, Rule):
            raise InputError(f"{name}: FastSlow needs a rule in physical terms, such as nc.Ito.")
        return replace(
            _checked(self, name, unit), rule=self.rule.resolve(name, unit, modulated, seed)
        )


def _checked(rule: Any, name: str, weight_unit: Unit) -> Any:
    values = {}
    for each in fields(rule):
        if each.metadata:
            what, unit = f"{name}.{each.name}", Unit.__members__.get(each.metadata["unit"])
            values[each.name] = value = to_scalar(
                getattr(rule, each.name), unit or weight_unit, what
            )
            require(
                value > 0 or (value == 0 and each.metadata["zero"]),
                value,
                what,
                "must be above zero",
            )
    return replace(rule, **values)
