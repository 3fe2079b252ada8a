"""Connection patterns: which sources reach which targets."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from neurocereb.arrays import Array, joined
from neurocereb.authoring.groups import Slice
from neurocereb.authoring.matrices import nonzero_pairs, to_matrix
from neurocereb.authoring.units import Unit, require, to_count, to_positive, to_scalar
from neurocereb.errors import InputError

MAX_SYNAPSES = 500_000_000

# Targets and sources, counted within the two slices.
Pairs = tuple[Array, Array]


@dataclass(frozen=True, eq=False)
class Pattern(ABC):
    """A rule for wiring. With `autapses=False`, no cell connects to itself."""

    autapses: bool = field(default=True, kw_only=True)

    def draw(self, source: Slice, target: Slice, rng: np.random.Generator, what: str) -> Pairs:
        targets, sources = self.pairs(source, target, rng, what)
        if self.autapses or source.group is not target.group:
            return targets, sources
        others = target.indices[targets] != source.indices[sources]
        return targets[others], sources[others]

    @abstractmethod
    def pairs(self, source: Slice, target: Slice, rng: np.random.Generator, what: str) -> Pairs:
        """Every connected pair, once."""


@dataclass(frozen=True)
class AllToAll(Pattern):
    """Every source reaches every target."""

    def pairs(self, source: Slice, target: Slice, rng: np.random.Generator, what: str) -> Pairs:
        _check_count(target.size * source.size, what)
        targets, sources = np.indices((target.size, source.size), np.int32)
        return targets.ravel(), sources.ravel()


@dataclass(frozen=True)
class OneToOne(Pattern):
    """The nth source reaches the nth target."""

    def pairs(self, source: Slice, target: Slice, rng: np.random.Generator, what: str) -> Pairs:
        if source.size != target.size:
            raise InputError(
                f"{what}: OneToOne needs equal sizes, but there are {source.size} sources "
                f"and {target.size} targets."
            )
        return np.arange(target.size), np.arange(source.size)


@dataclass(frozen=True)
class FixedIndegree(Pattern):
    """Each target has `count` different sources, chosen at random."""

    count: int

    def pairs(self, source: Slice, target: Slice, rng: np.random.Generator, what: str) -> Pairs:
        count = to_count(self.count, f"{what}: the in-degree")
        _check_count(count * target.size, what)
        own_place = np.full(target.size, -1)
        if not self.autapses and source.group is target.group:
            _, in_source, in_target = np.intersect1d(
                source.indices, target.indices, assume_unique=True, return_indices=True
            )
            own_place[in_target] = in_source
        is_source = own_place >= 0
        available = source.size - int(is_source.any())
        if count > available:
            raise InputError(f"{what}: an in-degree of {count} exceeds the {available} sources.")
        sources = np.empty((target.size, count), np.int32)
        sources[~is_source] = _subsets(rng, int((~is_source).sum()), count, source.size)
        others = _subsets(rng, int(is_source.sum()), count, available)
        sources[is_source] = others + (others >= own_place[is_source, None])
        return np.arange(target.size, dtype=np.int32).repeat(count), sources.ravel()


@dataclass(frozen=True)
class Nearby(Pattern):
    """Each target has `count` different sources, at random from the `among` that are nearest.

    Both groups lie evenly along one line, in the order of their cells. Given a list of counts,
    each target takes one of them.
    """

    count: Any
    among: int

    def pairs(self, source: Slice, target: Slice, rng: np.random.Generator, what: str) -> Pairs:
        among = min(to_count(self.among, f"{what}: among", least=1), source.size)
        counts = [to_count(each, f"{what}: the in-degree") for each in np.ravel(self.count)]
        if not counts or max(counts) > among:
            raise InputError(f"{what}: needs an in-degree, of at most the {among} nearby sources.")
        _check_count(max(counts) * target.size, what)
        middles = (np.arange(target.size) + 0.5) * source.size / target.size
        firsts = np.rint(middles - among / 2).clip(0, source.size - among).astype(np.int32)
        chosen, targets, sources = rng.integers(len(counts), size=target.size), [], []
        for index, count in enumerate(counts):
            own = np.flatnonzero(chosen == index)
            targets.append(own.repeat(count))
            sources.append((firsts[own, None] + _subsets(rng, len(own), count, among)).ravel())
        return joined(targets, np.int32), joined(sources, np.int32)


@dataclass(frozen=True)
class Probability(Pattern):
    """Each pair connects with probability `p`."""

    p: float

    def pairs(self, source: Slice, target: Slice, rng: np.random.Generator, what: str) -> Pairs:
        p, total = _probability(self.p, what), target.size * source.size
        _check_count(p * total, what)
        # Drawing the gaps between synapses costs what the synapses do, not what the pairs do.
        batches, last = [], -1
        while p > 0 and last < total:
            # Unsigned, because NumPy 1.24 wraps a gap that is too long for 63 bits.
            gaps = rng.geometric(p, int(p * (total - last)) + 100).astype(np.uint64)
            places = last + np.cumsum(np.minimum(gaps, total + 1), dtype=np.int64)
            batches.append(places[places < total])
            last = int(places[-1])
        targets, sources = np.divmod(joined(batches, np.int64), source.size)
        return targets, sources


@dataclass(frozen=True)
class WithinDistance(Pattern):
    """Pairs at most `radius` apart connect, with probability `p`. Both ends need `positions`."""

    radius: float
    p: float = 1.0

    def pairs(self, source: Slice, target: Slice, rng: np.random.Generator, what: str) -> Pairs:
        from scipy.spatial import KDTree

        # Neighbours on a grid must not fall in or out by the rounding of their coordinates.
        radius = to_positive(self.radius, Unit.METRE, f"{what}: radius") * (1 + 1e-9)
        targets, sources = (KDTree(_positions(end, what)) for end in (target, source))
        if targets.m != sources.m:
            raise InputError(
                f"{what}: the sources' positions have {sources.m} dimensions, "
                f"and the targets' {targets.m}."
            )
        sample = targets.data[:: -(-target.size // 1000)]
        _check_count(
            sources.query_ball_point(sample, radius, return_length=True).mean() * target.size, what
        )
        near = targets.sparse_distance_matrix(sources, radius, output_type="ndarray")
        # Sorted, so that the draw does not depend on how SciPy walks its trees.
        places = np.sort(near["i"] * source.size + near["j"])
        rows, columns = np.divmod(
            places[rng.random(len(places)) < _probability(self.p, what)], source.size
        )
        return rows, columns


@dataclass(frozen=True, eq=False)
class Explicit(Pattern):
    """The non-zero entries of a targets x sources matrix, dense or sparse."""

    matrix: Any

    def pairs(self, source: Slice, target: Slice, rng: np.random.Generator, what: str) -> Pairs:
        shape = (target.size, source.size)
        return nonzero_pairs(to_matrix(self.matrix, shape, Unit.NONE, f"{what}.pattern"))


def _subsets(rng: np.random.Generator, rows: int, count: int, size: int) -> Array:
    """`rows` sorted sets, each of `count` different numbers below `size`."""
    if 8 * count > size:
        everything = np.tile(np.arange(size, dtype=np.int32), (rows, 1))
        return np.sort(rng.permuted(everything, axis=1)[:, :count], axis=1)
    chosen = rng.integers(size, size=(rows, count), dtype=np.int32)
    pending = np.arange(rows)
    while pending.size:
        block = np.sort(chosen[pending], axis=1)
        repeated = block[:, 1:] == block[:, :-1]
        block[:, 1:][repeated] = rng.integers(size, size=int(repeated.sum()))
        chosen[pending] = block
        pending = pending[repeated.any(axis=1)]
    return chosen


def _probability(value: float, what: str) -> float:
    p = to_scalar(value, Unit.NONE, f"{what}: p")
    require(0 <= p <= 1, p, f"{what}: p", "must lie between 0 and 1")
    return p


def _positions(end: Slice, what: str) -> Array:
    if end.group.positions is None:
        raise InputError(f"{what}: WithinDistance needs positions= on {end.group.name}.")
    return np.asarray(end.group.positions[end.indices])


def _check_count(synapses: float, what: str) -> None:
    if synapses > MAX_SYNAPSES:
        raise InputError(
            f"{what} would have {synapses:,.0f} synapses; the limit is {MAX_SYNAPSES:,}. "
            "Use a sparser pattern."
        )
