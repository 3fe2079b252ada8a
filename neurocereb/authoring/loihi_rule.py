"""A learning rule in the engine's own terms."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from neurocereb.authoring.randomness import stream
from neurocereb.authoring.rule_language import TRACES, VARIABLES, Term, parse
from neurocereb.authoring.units import Unit, require, to_count, to_positive, to_scalar
from neurocereb.errors import InputError

LONGEST_EPOCH = 63
TRACE_MAX = 127
WEIGHT_EXP_RANGE = (-8, 7)
TAG_RANGES = {"d": (0, 255), "t": (-257, 255)}
WEIGHT_RANGES = {1: (0, 255), -1: (-255, 0), 0: (-256, 255)}
"""By the sign of the initial weights, which is 0 where they are mixed."""


@dataclass(frozen=True)
class LoihiRule:
    """Lava's learning rule, with Lava's argument names. Taus are in steps.

    `dw`, `dd` and `dt` change the weight and the tags d and t, once in every `t_epoch` steps.
    Onto a LoihiLIF, a weight is its 8-bit w times `2**weight_exp`. Onto a LIF, w = 255 is about
    `w_max` volts, which defaults to twice the largest initial weight.
    """

    dw: str | None = None
    dd: str | None = None
    dt: str | None = None
    x1_impulse: float = 0
    x1_tau: float = 0
    x2_impulse: float = 0
    x2_tau: float = 0
    y1_impulse: float = 0
    y1_tau: float = 0
    y2_impulse: float = 0
    y2_tau: float = 0
    y3_impulse: float = 0
    y3_tau: float = 0
    t_epoch: int = 1
    rng_seed: int | None = None
    weight_exp: int = 0
    w_max: float | None = None

    @cached_property
    def terms(self) -> dict[str, tuple[Term, ...]]:
        """For each of w, d and t that the rule changes, its terms in order."""
        parsed = {key: parse(getattr(self, f"d{key}"), f"d{key}") for key in VARIABLES}
        return {key: terms for key, terms in parsed.items() if terms}

    @cached_property
    def names(self) -> frozenset[str]:
        """Every event, trace and variable that the rule reads or changes."""
        terms = [term for each in self.terms.values() for term in each]
        factors = [factor.name for term in terms for factor in term.factors]
        return frozenset([*self.terms, *factors, *(term.event for term in terms)])

    @property
    def decimation(self) -> int:
        """The epochs from one u event to the next."""
        return max((2 ** int(name[1]) for name in self.names if name[0] == "u"), default=1)

    def trace(self, name: str) -> tuple[float, float]:
        """The impulse and tau of a trace."""
        return getattr(self, f"{name}_impulse"), getattr(self, f"{name}_tau")

    def resolve(self, name: str, unit: Unit, modulated: bool, seed: int) -> "LoihiRule":
        """This rule, checked and with its seed, for the projection `name`."""
        try:
            self._check_terms(modulated)
        except InputError as error:
            raise InputError(f"{name}.plasticity: {error}") from None
        values: dict[str, Any] = {}
        for key in (f"{trace}_{part}" for trace in TRACES for part in ("impulse", "tau")):
            values[key] = value = to_scalar(getattr(self, key), Unit.NONE, f"{name}.{key}")
            limit = TRACE_MAX if key.endswith("impulse") else 2**32
            require(0 <= value <= limit, value, f"{name}.{key}", f"must be from 0 to {limit}")
            rule = "cannot be set with a modulator, which supplies y2 itself"
            require(not (modulated and key[0] == "y" and value), value, f"{name}.{key}", rule)
        values["t_epoch"] = epoch = to_count(self.t_epoch, f"{name}.t_epoch", least=1)
        require(epoch <= LONGEST_EPOCH, epoch, f"{name}.t_epoch", f"is over {LONGEST_EPOCH}")
        values["weight_exp"] = shift = to_count(self.weight_exp, f"{name}.weight_exp", least=-8)
        require(shift <= WEIGHT_EXP_RANGE[1], shift, f"{name}.weight_exp", "is over 7")
        if (self.weight_exp if unit is Unit.VOLT else self.w_max) not in (0, None):
            raise InputError(f"{name}: give w_max for a LIF target, and weight_exp for a LoihiLIF.")
        if self.w_max is not None:
            values["w_max"] = to_positive(self.w_max, unit, f"{name}.w_max")
        given = default_rule_seed(seed, name) if self.rng_seed is None else self.rng_seed
        return replace(self, rng_seed=to_count(given, f"{name}.rng_seed"), **values)

    def _check_terms(self, modulated: bool) -> None:
        if not self.terms:
            raise InputError("give at least one of dw, dd and dt.")
        if len(clocks := sorted(name for name in self.names if name[0] == "u")) > 1:
            raise InputError(f"the engine has one u event, but the terms use {', '.join(clocks)}.")
        if modulated and (unfed := sorted(self.names & {"y1", "y3"})):
            raise InputError(f"with a modulator there is only y2, so {unfed[0]} would stay 0.")


def default_rule_seed(seed: int, name: str) -> int:
    return int(stream(seed, f"{name}.plasticity").integers(2**31))
