"""The Program: a circuit in the chip's integers, which every exact backend runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from neurocereb.arrays import Array, compact, frozen, pick
from neurocereb.authoring.cells import LoihiLIF, Product, is_graded, is_readout
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.groups import Input, Population
from neurocereb.authoring.loihi_rule import TAG_RANGES, WEIGHT_RANGES, LoihiRule
from neurocereb.chips.profile import Chip


@dataclass(frozen=True, eq=False)
class Scale:
    """What one integer of state is worth: `v_zero + v * v_unit` volts, `u * u_unit` volts/s.

    A volt of weight is `per_weight` integers, and a volt per second of current is `per_current`.
    """

    v_zero: Array
    v_unit: Array
    u_unit: Array
    per_weight: Array
    per_current: Array


@dataclass(frozen=True, eq=False)
class CustomLIF(LoihiLIF):
    """A LoihiLIF with more than Lava's has.

    It has so many `currents`, of which those after u decay by `du1` to `du3`. `refractory` is in
    steps, `reset` a place in RESETS, and `theta_jump` in the units of v.
    """

    currents: Any = 1
    du1: Any = 0
    du2: Any = 0
    du3: Any = 0
    refractory: Any = 0
    reset: Any = 0
    theta_jump: Any = 0
    d_theta: Any = 0

    @property
    def decays(self) -> list[Array]:
        return [self.du, self.du1, self.du2, self.du3][: int(self.currents)]


def inlets_of(cell: Any) -> int:
    """How many sums a cell keeps apart. A Block's `factor` says which of them it adds to."""
    return 2 if isinstance(cell, Product) else int(getattr(cell, "currents", 1))


@dataclass(frozen=True, eq=False)
class Compartments:
    """A population on the chip. `cell` is a LoihiLIF, CustomLIF, ATRLIF, Graded or Product.

    `scale` is None where it was authored in integers. `taus` are the time constants that
    projections bring, in the order of the currents after the cell's own.
    """

    name: str
    size: int
    cell: Any
    scale: Scale | None = None
    taus: Sequence[float] = ()


@dataclass(frozen=True, eq=False)
class Block:
    """Synapses that become one Lava process. Each adds `weights << weight_exp` to its target.

    In a finished Program the weights of a static block have 8 bits and its `sign`, the delays are
    from 1 to 64 steps, and no pair of cells occurs twice. `synapses` says which of `projection`'s
    these are, or is None for all. The two parts of a split weight are in consecutive blocks.
    """

    projection: str
    source: str
    target: str
    sources: Array = field(repr=False)
    targets: Array = field(repr=False)
    weights: Array = field(repr=False)
    delays: Array = field(repr=False)
    weight_exp: int = 0
    sign: int = 1
    factor: int = 0
    synapses: Array | None = field(default=None, repr=False)

    @property
    def size(self) -> int:
        return len(self.sources)

    def where(self, keep: Array) -> list["Block"]:
        """The synapses for which `keep` is true, as one block or none."""
        if not self.size or not keep.any():
            return []
        if keep.all():
            return [self]
        return [
            replace(
                self,
                sources=frozen(self.sources[keep]),
                targets=frozen(self.targets[keep]),
                weights=compact(pick(self.weights, keep)),
                delays=compact(pick(self.delays, keep)),
                synapses=frozen(
                    np.flatnonzero(keep) if self.synapses is None else self.synapses[keep], np.int32
                ),
            )
        ]

    def own(self, values: Array) -> Array:
        """This block's share of values that are given for the whole projection."""
        return values if self.synapses is None else pick(values, self.synapses)


@dataclass(frozen=True, eq=False)
class Learner:
    """How a plastic projection learns. `rule` is None once it has been frozen.

    `units` holds what one integer of w, d and t is worth as authored, for each target cell.
    The modulator's spikes are summed over `window` steps.
    """

    rule: LoihiRule | None
    units: dict[str, Array]
    window: int = 1


@dataclass(frozen=True, eq=False)
class Plastic:
    """A block whose weights learn. Its delay is one step, and its `sign` is 0 if they are mixed.

    Target cell n is taught by cell `taught[n]` of `teacher`, or by cell n if `taught` is None.
    `modulator` is a Graded population of the target's size. If `weight_exp` is negative, what a
    target receives is floored once for each segment of the source (see `Program.cuts`).
    """

    block: Block
    learner: Learner
    tags: dict[str, Array]
    teacher: str
    taught: Array | None = None
    modulator: str | None = None

    @property
    def variables(self) -> dict[str, Array]:
        return {"w": self.block.weights, **self.tags}

    @property
    def ranges(self) -> dict[str, tuple[int, int]]:
        return {"w": WEIGHT_RANGES[self.block.sign], **TAG_RANGES}


@dataclass(frozen=True)
class Loss:
    """What rounding cost one parameter.

    `error` is relative, over all its cells or synapses; `authored` and `realised` are the value
    that moved most; `dropped` counts values that became zero.
    """

    parameter: str
    error: float
    authored: float
    realised: float
    dropped: int = 0

    def __str__(self) -> str:
        dropped = f"; {self.dropped:,} rounded to zero" if self.dropped else ""
        return (
            f"{self.parameter} is off by {self.error:.2%} "
            f"({self.authored:.6g} became {self.realised:.6g}{dropped})"
        )


@dataclass(frozen=True)
class Lowering:
    """What a pass did so that a chip can hold the circuit. An `exact` one keeps every spike."""

    name: str
    description: str
    exact: bool

    def __str__(self) -> str:
        return f"{self.name} ({'exact' if self.exact else 'inexact'}): {self.description}"


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """A compiled circuit. `compartments` also holds helper cells, which results never show.

    `cuts` holds the bounds of the segments into which learning divides a group, if it does.
    `lowerings` were made for the `chip`, and the inexact ones among them because of `allow`.
    """

    authored: Circuit
    compartments: tuple[Compartments, ...]
    blocks: tuple[Block, ...]
    losses: tuple[Loss, ...] = ()
    plastic: tuple[Plastic, ...] = ()
    cuts: Mapping[str, Array] = field(default_factory=dict)
    chip: Chip | None = None
    allow: tuple[str, ...] = ()
    lowerings: tuple[Lowering, ...] = ()

    @property
    def name(self) -> str:
        return self.authored.name

    @property
    def dt(self) -> float:
        return self.authored.dt

    @property
    def inputs(self) -> Mapping[str, Input]:
        return self.authored.inputs

    @property
    def outputs(self) -> Mapping[str, Population]:
        return self.authored.outputs

    @cached_property
    def populations(self) -> Mapping[str, Compartments]:
        """The user's populations, in integers."""
        own = self.authored.populations
        return {each.name: each for each in self.compartments if each.name in own}

    @cached_property
    def graded(self) -> frozenset[str]:
        """The names of the groups whose spikes carry values."""
        groups: list[Compartments | Input] = [*self.compartments, *self.inputs.values()]
        return frozenset(group.name for group in groups if is_graded(group))

    @cached_property
    def readouts(self) -> list[str]:
        """The names of the populations that never fire."""
        return [name for name, each in self.authored.populations.items() if is_readout(each)]

    @property
    def learning(self) -> list[str]:
        """The names of the projections that learn."""
        return list(dict.fromkeys(p.block.projection for p in self.plastic if p.learner.rule))

    def bounds(self, name: str) -> Array:
        return self.cuts.get(name, np.array([0, self.sizes[name]]))

    @cached_property
    def sizes(self) -> Mapping[str, int]:
        """The size of everything that spikes: all compartments, and then the inputs."""
        groups: list[Compartments | Input] = [*self.compartments, *self.inputs.values()]
        return {group.name: group.size for group in groups}

    def __repr__(self) -> str:
        cells = sum(each.size for each in self.compartments)
        synapses = sum(block.size for block in (*self.blocks, *(p.block for p in self.plastic)))
        return f"<Program {self.name!r}: {cells:,} cells, {synapses:,} synapses>"


def measure_loss(parameter: str, authored: Array, realised: Array) -> Loss:
    """The root-mean-square error of `realised`, relative to the size of `authored`."""
    authored, realised = (each.ravel() for each in np.broadcast_arrays(authored, realised))
    if not authored.any():
        return Loss(parameter, 0.0, 0.0, 0.0)
    peak = np.abs(authored).max()  # Dividing by it keeps the squares in range.
    miss = np.abs(realised - authored) / peak
    error, worst = np.linalg.norm(miss) / np.linalg.norm(authored / peak), np.argmax(miss)
    return Loss(parameter, round(float(error), 12), float(authored[worst]), float(realised[worst]))
