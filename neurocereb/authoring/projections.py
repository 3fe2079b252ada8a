"""Projections: what a user asked for, and the synapses drawn from it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from neurocereb.arrays import Array, compact, frozen, spread
from neurocereb.authoring.cells import LoihiLIF, to_integers
from neurocereb.authoring.groups import Population, Slice
from neurocereb.authoring.matrices import entries, is_sparse, nonzero_pairs, to_matrix
from neurocereb.authoring.patterns import AllToAll, Pairs, Pattern
from neurocereb.authoring.randomness import Distribution, stream
from neurocereb.authoring.units import MAX_STEPS, STEP_SLACK, Unit, require, to_si
from neurocereb.errors import InputError


@dataclass(frozen=True, eq=False)
class Recipe:
    """The arguments of `Circuit.connect`, kept so that each instance can draw its own wiring."""

    source: Slice
    target: Slice
    weight: Any
    delay: Any
    pattern: Pattern | None


@dataclass(frozen=True, eq=False)
class Projection:
    """Synapses from the group `source` to the population `target`.

    `sources` and `targets` count cells within the whole groups, and no pair occurs twice.
    `weights` and `delays` (in seconds) are 0-d where all synapses share them.
    """

    name: str
    source: str
    target: str
    sources: Array = field(repr=False)
    targets: Array = field(repr=False)
    weights: Array = field(repr=False)
    delays: Array = field(repr=False)
    recipe: Recipe | None = field(default=None, repr=False)
    origin: str = field(default="", repr=False)

    @property
    def size(self) -> int:
        return len(self.sources)

    def delay_steps(self, dt: float) -> Array:
        return compact(np.rint(np.minimum(self.delays / dt, MAX_STEPS)), np.int64)

    def synapses(self) -> tuple[Array, Array, Array, Array]:
        """Source, target, weight and delay, with one entry for each synapse."""
        weights, delays = spread(self.weights, self.size), spread(self.delays, self.size)
        return self.sources, self.targets, weights, delays


def draw_projection(name: str, recipe: Recipe, dt: float, seed: int, origin: str) -> Projection:
    source, target = recipe.source, recipe.target
    if not isinstance(target.group, Population):
        raise InputError(f"{name}: {target.group.name} is an input, so it cannot be a target.")
    cell, shape = target.group.cell, (target.size, source.size)
    weight = _checked(recipe.weight, shape, cell.weight_unit, f"{name}.weight")
    delay = _checked(recipe.delay, shape, Unit.SECOND, f"{name}.delay")
    pairs = _pairs(name, recipe, weight, seed)
    weights = _per_synapse(weight, pairs, cell.weight_unit, seed, f"{name}.weight")
    delays = _per_synapse(delay, pairs, Unit.SECOND, seed, f"{name}.delay")
    too_short = f"s is under one step: a spike takes at least dt = {dt:g} s to arrive"
    require(delays >= dt * (1 - STEP_SLACK), delays, f"{name}.delay", too_short)
    return Projection(
        name=name,
        source=source.group.name,
        target=target.group.name,
        sources=frozen(source.indices[pairs[1]]),
        targets=frozen(target.indices[pairs[0]]),
        weights=to_integers(weights, f"{name}.weight") if isinstance(cell, LoihiLIF) else weights,
        delays=delays,
        recipe=Recipe(source, target, weight, delay, recipe.pattern),
        origin=origin,
    )


def _checked(value: Any, shape: tuple[int, int], unit: Unit, what: str) -> Any:
    """A distribution, a 0-d array, or a private copy of a matrix."""
    if isinstance(value, Distribution):
        return value
    if not is_sparse(value):
        value = to_si(value, unit, what)
    return to_matrix(value, shape, unit, what) if value.shape else value


def _pairs(name: str, recipe: Recipe, weight: Any, seed: int) -> Pairs:
    if recipe.pattern is None and not isinstance(weight, Distribution) and weight.shape:
        return nonzero_pairs(weight)
    pattern = AllToAll() if recipe.pattern is None else recipe.pattern
    if not isinstance(pattern, Pattern):
        raise InputError(f"{name}.pattern must be a pattern, such as nc.OneToOne().")
    return pattern.draw(recipe.source, recipe.target, stream(seed, f"{name}.pattern"), name)


def _per_synapse(value: Any, pairs: Pairs, unit: Unit, seed: int, what: str) -> Array:
    if isinstance(value, Distribution):
        return compact(to_si(value.draw(stream(seed, what), len(pairs[0]), unit, what), unit, what))
    return compact(entries(value, *pairs) if value.shape else value)
