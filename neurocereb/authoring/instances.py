"""Copying a sub-circuit's members, under a prefix and with their own random values."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from neurocereb.arrays import frozen
from neurocereb.authoring.currents import Current
from neurocereb.authoring.groups import Group, Population, Slice
from neurocereb.authoring.projections import Projection, draw_projection
from neurocereb.errors import InputError

Member = Group | Projection | Current


def instantiate(
    prefix: str, members: list[Member], groups: dict[str, Any], dt: float, seed: int
) -> Iterator[Member]:
    """`groups` starts with the slices that feed the part's inputs, and gains its other groups."""
    for member in members:
        name = f"{prefix}.{member.name}"
        if isinstance(member, Projection):
            yield _rewired(member, name, groups, dt, seed)
        elif isinstance(member, Current):
            yield replace(member, name=name, target=groups[member.target].name)
        elif member.name not in groups:
            copy = replace(member, name=name)
            if isinstance(copy, Population) and copy.recipe:
                copy = replace(copy, cell=copy.recipe.resolve(name, copy.size, seed))
            groups[member.name] = copy
            yield copy


def _rewired(
    old: Projection, name: str, groups: Mapping[str, Any], dt: float, seed: int
) -> Projection:
    if old.recipe is None:
        return _renamed(old, name, groups)

    def convert(end: Slice) -> Slice:
        return groups[end.group.name][end.indices]

    return draw_projection(name, old.recipe.with_ends(convert), dt, seed, old.origin)


def _renamed(old: Any, name: str, groups: Mapping[str, Any]) -> Any:
    """A projection from a file has no recipe, so it keeps its synapses."""
    if old is None:
        return None
    if isinstance(old, str):
        teacher = groups[old][:]
        if teacher.size != teacher.group.size:
            raise InputError(f"{name} must be fed by a whole group, not by a slice.")
        return teacher.group.name
    source, learning = groups[old.source][:], old.learning
    if learning:
        extras = {
            k: _renamed(getattr(learning, k), f"{name}.{k}", groups)
            for k in ("teacher", "modulator")
        }
        learning = replace(learning, **extras)
    return replace(
        old,
        name=name,
        source=source.group.name,
        target=groups[old.target].name,
        sources=frozen(source.indices[old.sources]),
        columns=frozen(source.indices[old.columns]),
        learning=learning,
    )
