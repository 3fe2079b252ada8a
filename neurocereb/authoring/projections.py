"""Projections: what a user asked for, and the synapses drawn from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from neurocereb.arrays import Array, compact, frozen
from neurocereb.authoring.cells import LIF, Product, is_graded, to_integers
from neurocereb.authoring.groups import Population, Slice
from neurocereb.authoring.learning import Learning, Plasticity, Via
from neurocereb.authoring.loihi_rule import TAG_RANGES, LoihiRule
from neurocereb.authoring.matrices import entries, is_sparse, nonzero_pairs, to_matrix
from neurocereb.authoring.patterns import AllToAll, Pairs, Pattern
from neurocereb.authoring.randomness import Distribution, stream
from neurocereb.authoring.units import MAX_STEPS, STEP_SLACK, Unit, require, to_scalar, to_si
from neurocereb.errors import InputError

DENSE_RESULT_ENTRIES = 2**26


@dataclass(frozen=True, eq=False)
class Recipe:
    """The arguments of `Circuit.connect`, kept so that each instance can draw its own wiring."""

    source: Slice
    target: Slice
    weight: Any
    delay: Any
    pattern: Pattern | None
    factor: int | None = None
    plasticity: Plasticity | None = None
    teacher: Slice | Via | None = None
    modulator: Via | None = None
    tags: Mapping[str, Any] | None = None
    tau_syn: Any = None

    def with_ends(self, convert: Callable[[Any], Slice]) -> "Recipe":
        """The same, with `convert` applied to every group that it names."""

        def end(given: Any) -> Any:
            if isinstance(given, Via):
                return replace(given, source=convert(given.source))
            return None if given is None else convert(given)

        ends = {key: end(getattr(self, key)) for key in ("teacher", "modulator")}
        return replace(self, source=convert(self.source), target=convert(self.target), **ends)


@dataclass(frozen=True, eq=False)
class Projection:
    """Synapses from the group `source` to the population `target`.

    `sources` and `targets` count cells within the whole groups, and no pair occurs twice.
    `weights` and `delays` (in seconds) are 0-d where all synapses share them. `columns` and `rows`
    are the cells of the two slices, and `factor` is the input of a Product that is fed.
    `tau_syn` is None where it is the target's own.
    """

    name: str
    source: str
    target: str
    sources: Array = field(repr=False)
    targets: Array = field(repr=False)
    weights: Array = field(repr=False)
    delays: Array = field(repr=False)
    columns: Array = field(repr=False)
    rows: Array = field(repr=False)
    factor: int = 0
    learning: Learning | None = None
    tau_syn: float | None = None
    recipe: Recipe | None = field(default=None, repr=False)
    origin: str = field(default="", repr=False)

    @property
    def size(self) -> int:
        return len(self.sources)

    @property
    def groups(self) -> set[str]:
        """The names of all the groups that it involves."""
        extras = (self.learning.teacher, self.learning.modulator) if self.learning else ()
        names = (each.source if isinstance(each, Projection) else each for each in extras)
        return {self.source, self.target, *filter(None, names)}

    def delay_steps(self, dt: float) -> Array:
        return compact(np.rint(np.minimum(self.delays / dt, MAX_STEPS)), np.int64)

    def pairs(self) -> Pairs:
        """Each synapse's row and column, counted within the slices."""

        def places(cells: Array, chosen: Array) -> Array:
            place = np.zeros(cells.max() + 1, np.int32)
            place[cells] = np.arange(len(cells))
            return place[chosen]

        return places(self.rows, self.targets), places(self.columns, self.sources)

    def matrix(self, values: Array) -> Any:
        """A value for each synapse as targets x sources: dense, or SciPy sparse if very large."""
        shape = len(self.rows), len(self.columns)
        if shape[0] * shape[1] > DENSE_RESULT_ENTRIES:
            from scipy.sparse import csr_array

            return csr_array((np.broadcast_to(values, self.size), self.pairs()), shape)
        matrix = np.zeros(shape, values.dtype)
        matrix[self.pairs()] = values
        return matrix

    def values(self, given: Any, unit: Unit, seed: int, what: str) -> Array:
        """A number, distribution or matrix as a value for each synapse."""
        checked = _checked(given, (len(self.rows), len(self.columns)), unit, what)
        values = _per_synapse(checked, self.pairs(), unit, seed, what)
        if _is_matrix(checked) and len(nonzero_pairs(checked)[0]) > np.count_nonzero(
            np.broadcast_to(values, self.size)
        ):
            raise InputError(f"{what} is not zero where there is no synapse.")
        return values


def draw_projection(name: str, recipe: Recipe, dt: float, seed: int, origin: str) -> Projection:
    group = recipe.target.group
    if not isinstance(group, Population):
        raise InputError(f"{name}: {group.name} is an input, so it cannot be a target.")
    if recipe.factor not in ((0, 1) if isinstance(group.cell, Product) else (None,)):
        raise InputError(f"{name}: give factor=0 or factor=1 for a Product, and none otherwise.")
    made = _draw_synapses(name, recipe, group.cell.weight_unit, dt, seed)
    made = replace(made, factor=int(recipe.factor or 0), origin=origin)
    if recipe.tau_syn is not None:
        made = replace(made, tau_syn=_own_tau(name, recipe, group))
    if recipe.plasticity is not None:
        return replace(made, learning=_learning(made, recipe, group, dt, seed))
    if any(each is not None for each in (recipe.teacher, recipe.modulator, recipe.tags)):
        raise InputError(f"{name}: teacher=, modulator= and tags= need a plasticity= rule.")
    if isinstance(group.cell, LIF):
        return made
    return replace(made, weights=to_integers(made.weights, f"{name}.weight"))


def _own_tau(name: str, recipe: Recipe, target: Population) -> float | None:
    tau = to_scalar(recipe.tau_syn, Unit.SECOND, f"{name}.tau_syn")
    require(tau >= 0, tau, f"{name}.tau_syn", "must not be negative")
    if not isinstance(target.cell, LIF):
        raise InputError(f"{name}.tau_syn needs a target of nc.LIF cells.")
    if np.allclose(tau, target.cell.tau_syn, rtol=1e-9, atol=0):
        return None
    if recipe.plasticity is not None:
        raise InputError(f"{name} learns, so it must have the tau_syn of {target.name} itself.")
    return tau


def _draw_synapses(name: str, recipe: Recipe, unit: Unit, dt: float, seed: int) -> Projection:
    source, target = recipe.source, recipe.target
    shape = target.size, source.size
    weight = _checked(recipe.weight, shape, unit, f"{name}.weight")
    delay = _checked(
        dt if recipe.delay is None else recipe.delay, shape, Unit.SECOND, f"{name}.delay"
    )
    pairs = _pairs(name, recipe, weight, seed)
    delays = _per_synapse(delay, pairs, Unit.SECOND, seed, f"{name}.delay")
    too_short = f"s is under one step: a spike takes at least dt = {dt:g} s to arrive"
    require(delays >= dt * (1 - STEP_SLACK), delays, f"{name}.delay", too_short)
    return Projection(
        name=name,
        source=source.group.name,
        target=target.group.name,
        sources=frozen(source.indices[pairs[1]]),
        targets=frozen(target.indices[pairs[0]]),
        weights=_per_synapse(weight, pairs, unit, seed, f"{name}.weight"),
        delays=delays,
        columns=source.indices,
        rows=target.indices,
        recipe=replace(recipe, weight=weight, delay=delay),
    )


def _learning(
    made: Projection, recipe: Recipe, target: Population, dt: float, seed: int
) -> Learning:
    name, unit = made.name, target.cell.weight_unit
    if not isinstance(recipe.plasticity, Plasticity):
        raise InputError(f"{name}.plasticity must be a rule, such as nc.STDP or nc.LoihiRule.")
    if is_graded(recipe.source.group) or is_graded(target):
        raise InputError(f"{name}: learning needs binary spikes at both ends, not graded ones.")
    rule = recipe.plasticity.resolve(name, unit, recipe.modulator is not None, seed)
    teacher: str | Projection | None = None
    if isinstance(given := recipe.teacher, Via):
        teacher = _draw_via(f"{name}.teacher", given, recipe.target, dt, seed, weighted=False)
    elif given is not None:
        teacher = given.group.name
        whole = np.array_equal(given.indices, np.arange(given.group.size))
        if not whole or given.size != recipe.target.size or is_graded(given.group):
            raise InputError(
                f"{name}.teacher must be a whole binary group of the target's size "
                f"({recipe.target.size}). For any other wiring, use nc.Via."
            )
    modulator = None
    if recipe.modulator is not None:
        what = f"{name}.modulator"
        modulator = _draw_via(what, recipe.modulator, recipe.target, dt, seed, weighted=True)
        if isinstance(rule, LoihiRule):
            modulator = replace(modulator, weights=to_integers(modulator.weights, f"{what}.weight"))
    tags = recipe.tags or {}
    if not isinstance(tags, Mapping) or tags.keys() - TAG_RANGES:
        raise InputError(f"{name}.tags must be a dictionary with the keys 'd', 't' or both.")
    values = {k: made.values(each, Unit.NONE, seed, f"{name}.{k}") for k, each in tags.items()}
    return Learning(rule, teacher, modulator, values)


def _draw_via(
    name: str, via: Any, target: Slice, dt: float, seed: int, weighted: bool
) -> Projection:
    if not isinstance(via, Via) or (via.weight is not None) != weighted:
        raise InputError(f"{name} must be a nc.Via {'with' if weighted else 'without'} a weight.")
    if not weighted and is_graded(via.source.group):
        raise InputError(f"{name} must have binary spikes, not graded ones.")
    recipe = Recipe(via.source, target, via.weight if weighted else 1, via.delay, via.pattern)
    return replace(_draw_synapses(name, recipe, Unit.NONE, dt, seed), recipe=None)


def _checked(value: Any, shape: tuple[int, int], unit: Unit, what: str) -> Any:
    """A distribution, a 0-d array, or a private copy of a matrix."""
    if isinstance(value, Distribution):
        return value
    if not is_sparse(value):
        value = to_si(value, unit, what)
    return to_matrix(value, shape, unit, what) if value.shape else value


def _is_matrix(checked: Any) -> bool:
    return not isinstance(checked, Distribution) and bool(checked.shape)


def _pairs(name: str, recipe: Recipe, weight: Any, seed: int) -> Pairs:
    if recipe.pattern is None and _is_matrix(weight):
        if recipe.plasticity is not None and not abs(weight).max():
            raise InputError(f"{name}.weight is all zeros, so nothing connects. Give a pattern.")
        return nonzero_pairs(weight)
    pattern = AllToAll() if recipe.pattern is None else recipe.pattern
    if not isinstance(pattern, Pattern):
        raise InputError(f"{name}.pattern must be a pattern, such as nc.OneToOne().")
    return pattern.draw(recipe.source, recipe.target, stream(seed, f"{name}.pattern"), name)


def _per_synapse(value: Any, pairs: Pairs, unit: Unit, seed: int, what: str) -> Array:
    if isinstance(value, Distribution):
        return compact(to_si(value.draw(stream(seed, what), len(pairs[0]), unit, what), unit, what))
    return compact(entries(value, *pairs) if value.shape else value)
