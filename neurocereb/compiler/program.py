"""The Program: a circuit in the chip's integers, which every exact backend runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType

import numpy as np

from neurocereb.arrays import Array, compact, frozen, pick
from neurocereb.authoring.cells import LoihiLIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.groups import Input, Population


@dataclass(frozen=True, eq=False)
class Scale:
    """What one integer of state is worth: `v_zero + v * v_unit` volts, `u * u_unit` volts/s."""

    v_zero: Array
    v_unit: Array
    u_unit: Array


@dataclass(frozen=True, eq=False)
class Compartments:
    """A population on the chip. `scale` is None where it was authored in integers."""

    name: str
    size: int
    cell: LoihiLIF
    scale: Scale | None = None


@dataclass(frozen=True, eq=False)
class Block:
    """Synapses that become one Lava process. Each adds `weights << weight_exp` to its target.

    In a finished Program the weights of a block have one sign and 8 bits, the delays are from 1
    to 64 steps, and no pair of cells occurs twice. `projection` names what it came from.
    """

    projection: str
    source: str
    target: str
    sources: Array = field(repr=False)
    targets: Array = field(repr=False)
    weights: Array = field(repr=False)
    delays: Array = field(repr=False)
    weight_exp: int = 0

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
            )
        ]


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


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """A compiled circuit. `compartments` also holds helper cells, which results never show."""

    authored: Circuit
    compartments: tuple[Compartments, ...]
    blocks: tuple[Block, ...]
    losses: tuple[Loss, ...]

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

    @property
    def populations(self) -> Mapping[str, Compartments]:
        """The user's populations, in integers."""
        own = self.authored.populations
        return MappingProxyType({each.name: each for each in self.compartments if each.name in own})

    @property
    def sizes(self) -> dict[str, int]:
        """The size of everything that spikes: all compartments, and then the inputs."""
        groups: list[Compartments | Input] = [*self.compartments, *self.inputs.values()]
        return {group.name: group.size for group in groups}

    def __repr__(self) -> str:
        cells = sum(each.size for each in self.compartments)
        synapses = sum(block.size for block in self.blocks)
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
