"""A plastic projection's weights, tags and rule, in the engine's integers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from neurocereb.arrays import Array, compact, pick, spread
from neurocereb.authoring.loihi_rule import (
    TAG_RANGES,
    WEIGHT_EXP_RANGE,
    WEIGHT_RANGES,
    LoihiRule,
    default_rule_seed,
)
from neurocereb.authoring.projections import Projection
from neurocereb.authoring.rules import FastSlow, Rule
from neurocereb.authoring.units import first_offender
from neurocereb.compiler.limits import within
from neurocereb.compiler.program import Learner, Loss, Scale, measure_loss
from neurocereb.compiler.rounding import weight_exponent
from neurocereb.compiler.rule_fitting import RuleFitter

WORST_RULE_ERROR = 0.25


@dataclass(frozen=True)
class Learned:
    """`values` holds w and the tags for each synapse, and `modulator` the modulator's weights."""

    learner: Learner
    sign: int
    weight_exp: int
    values: dict[str, Array]
    modulator: Array | None


def largest_weight(projection: Projection) -> float:
    assert projection.learning
    return projection.learning.rule.w_max or 2 * float(np.abs(projection.weights).max(initial=0))


def sign_of(weights: Array) -> int:
    return 1 if (weights >= 0).all() else -1 if (weights <= 0).all() else 0


def quantise_learning(
    projection: Projection, scale: Scale | None, dt: float, seed: int
) -> tuple[Learned, list[Loss], list[str]]:
    """The integers, what they lost, and the violations."""
    assert projection.learning
    name, rule, sign = projection.name, projection.learning.rule, sign_of(projection.weights)
    per_weight = scale.per_weight if scale else np.ones(())
    typical = float(np.median(pick(per_weight, projection.rows)))
    exact = isinstance(rule, LoihiRule) and scale is None
    if isinstance(rule, LoihiRule) and exact:
        exponent = rule.weight_exp
    else:
        exponent = int(weight_exponent(largest_weight(projection) * typical))
    units = {"w": compact(2.0**exponent / per_weight), "d": np.ones(()), "t": np.ones(())}
    losses: list[Loss] = []
    violations: list[str] = []
    if exponent > WEIGHT_EXP_RANGE[1]:
        violations.append(f"{name}.w_max is beyond the 16 bits that a cell can receive. Lower it.")
    if isinstance(rule, LoihiRule):
        modulator = projection.learning.modulator
        learner, signal = Learner(rule, units), modulator.weights if modulator else None
    else:
        learner, signal, losses = _fit(projection, rule, units, typical / 2.0**exponent, dt, seed)
        violations += _rule_violations(projection, sign, losses)

    values = {}
    for key, authored in initial_values(projection, learner).items():
        what, unit = (
            f"{name}.{'weight' if key == 'w' else key}",
            pick(learner.units[key], projection.targets),
        )
        grain = 2 if key == "w" and not sign else 1  # Lava drops the lowest bit of mixed weights.
        whole = np.rint(np.clip(authored / unit, -1e6, 1e6) / grain) * grain
        bounds = WEIGHT_RANGES[sign] if key == "w" else TAG_RANGES[key]
        must_be_exact = isinstance(rule, LoihiRule) and (exact or key != "w")
        violations += _value_violations(what, authored, whole, unit, bounds, grain * must_be_exact)
        values[key] = compact(whole, np.int32)
        losses.append(measure_loss(what, authored, whole * unit))
    return Learned(learner, sign, exponent, values, signal), losses, violations


def initial_values(projection: Projection, learner: Learner) -> dict[str, Array]:
    """The w and the tags that the rule uses, as authored. A slow weight starts at the fast one."""
    assert projection.learning
    assert learner.rule
    physical = not isinstance(projection.learning.rule, LoihiRule)
    tags = {"d": projection.weights if physical else np.zeros(()), "t": np.zeros(())}
    tags |= projection.learning.tags
    return {"w": projection.weights} | {k: v for k, v in tags.items() if k in learner.rule.names}


def _fit(
    projection: Projection,
    rule: Rule | FastSlow,
    units: dict[str, Array],
    size: float,
    dt: float,
    seed: int,
) -> tuple[Learner, Array | None, list[Loss]]:
    """`size` is the integers of w for one authored unit, at the typical target."""
    assert projection.learning
    name, modulator, sign = (
        projection.name,
        projection.learning.modulator,
        sign_of(projection.weights) or 1,
    )
    fitter = RuleFitter(name, rule.dynamics(), sign, rule.w_max, size, _reach(modulator), dt)
    fitted = fitter.fit(default_rule_seed(seed, name))
    units = units | {"d": np.asarray(sign * units["w"]), "t": np.asarray(1 / fitted.sizes["t"])}
    # All targets share one rule, so it is right only where the threshold is the typical one.
    spread_loss = measure_loss(
        f"{name}.rule", np.ones(()), size * pick(units["w"], projection.rows)
    )
    if not modulator:
        return Learner(fitted.rule, units), None, [*fitted.losses, spread_loss]
    signal = compact(np.rint(modulator.weights * fitted.sizes["y2"]), np.int64)
    signal_loss = measure_loss(
        f"{modulator.name}.weight", modulator.weights, signal / fitted.sizes["y2"]
    )
    learner = Learner(fitted.rule, units, window=fitted.rule.decimation)
    return learner, signal, [*fitted.losses, spread_loss, signal_loss]


def _value_violations(
    what: str, authored: Array, whole: Array, unit: Array, bounds: tuple[int, int], grain: int
) -> Iterator[str]:
    """With a `grain`, each value must be exactly that many units times a whole number."""
    if grain and not (same := whole * unit == authored).all():
        why = ": weights of mixed signs lose their lowest bit" if grain > 1 else ""
        yield f"{first_offender(same, authored, what)} must be a multiple of {grain * unit:g}{why}."
    if not (fits := within(whole, bounds)).all():
        yield (
            f"{first_offender(fits, authored, what)} is outside the engine's range, {bounds[0]} to "
            f"{bounds[1]} times {np.max(unit):g}. Raise the rule's weight_exp or w_max."
        )


def _reach(modulator: Projection | None) -> tuple[float, float]:
    if modulator is None:
        return 0.0, 0.0
    weights = spread(modulator.weights, modulator.size)
    if not weights.any():
        return 1.0, 1.0
    totals = (np.bincount(modulator.targets, np.maximum(way * weights, 0)).max() for way in (1, -1))
    return float(np.abs(weights).max()), float(max(totals))


def _rule_violations(projection: Projection, sign: int, losses: list[Loss]) -> list[str]:
    found = [
        f"{loss.parameter} = {loss.authored:.3g} is beyond the learning engine, whose nearest is "
        f"{loss.realised:.3g}. Change it, or w_max."
        for loss in losses
        if loss.error > WORST_RULE_ERROR
    ]
    if not sign:
        found.append(f"{projection.name} has weights of both signs. Connect each sign on its own.")
    if not (fits := np.abs(projection.weights) <= largest_weight(projection) * (1 + 1e-9)).all():
        offender = first_offender(fits, projection.weights, f"{projection.name}.weight")
        found.append(f"{offender} is beyond the rule's w_max.")
    return found
