"""What makes a projection plastic: its rule, its teacher and its modulator."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from neurocereb.arrays import Array
from neurocereb.authoring.loihi_rule import LoihiRule
from neurocereb.authoring.patterns import Pattern
from neurocereb.authoring.rules import FastSlow, Rule

if TYPE_CHECKING:
    from neurocereb.authoring.projections import Projection

Plasticity = LoihiRule | Rule | FastSlow


@dataclass(frozen=True, eq=False)
class Via:
    """A teacher or modulator that reaches the targets through synapses, at least a step later.

    A target is taught when any spike arrives. A modulator's y2 is the sum of the `weight`s that do.
    """

    source: Any
    pattern: Pattern | None = None
    delay: Any = None
    weight: Any = None


@dataclass(frozen=True, eq=False)
class Learning:
    """`teacher` is a group whose nth cell teaches the nth target, synapses, or None for the target.

    `tags` holds the initial d and t of each synapse, where they are not the default.
    """

    rule: Plasticity
    teacher: "str | Projection | None" = None
    modulator: "Projection | None" = None
    tags: dict[str, Array] = field(default_factory=dict)
