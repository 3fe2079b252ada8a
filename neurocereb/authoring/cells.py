"""Cell models. A parameter is one value, one value per cell, or a distribution."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from neurocereb.arrays import Array, compact
from neurocereb.authoring.randomness import Distribution, stream
from neurocereb.authoring.units import Unit, per_cell, require, to_si
from neurocereb.errors import InputError, unknown

Parameter = Any
RESETS = ("zero", "subtract", "subtract-late")


@dataclass(frozen=True, eq=False)
class LIF:
    """A leaky integrate-and-fire cell, in seconds and volts.

        dv/dt = (v_leak - v) / tau_mem + i + bias
        di/dt = -i / tau_syn
        spike if v > v_threshold, then v = v_reset

    A weight is the voltage that one spike delivers in all, leak aside: it adds `weight / tau_syn`
    to i, or `weight` to v where `tau_syn` is 0. `tau_mem=inf` integrates without leak.
    v starts at `v_init`, which defaults to `v_reset`. With `v_threshold=inf` it is a readout,
    which never fires.

    After a spike v is held for `refractory` seconds. `reset="subtract"` lowers it by
    v_threshold - v_reset instead of setting it, and "subtract-late" does so after the next step's
    update. Each spike raises the threshold by `adaptation`, which fades with `tau_adapt`.
    """

    tau_mem: Parameter
    tau_syn: Parameter = 0.0
    v_threshold: Parameter = 1.0
    v_leak: Parameter = 0.0
    v_reset: Parameter = 0.0
    bias: Parameter = 0.0
    v_init: Parameter = None
    refractory: Parameter = 0.0
    reset: str = "zero"
    adaptation: Parameter = 0.0
    tau_adapt: Parameter = 0.1

    weight_unit: ClassVar[Unit] = Unit.VOLT

    def resolve(self, name: str, size: int, seed: int) -> "LIF":
        """This cell with checked arrays as parameters, for the population `name`."""
        read = _reader(self, name, size, seed)
        tau_mem = read("tau_mem", Unit.SECOND, allow_inf=True)
        tau_syn = read("tau_syn", Unit.SECOND)
        threshold, reset = (
            read("v_threshold", Unit.VOLT, allow_inf=True),
            read("v_reset", Unit.VOLT),
        )
        refractory, adaptation = read("refractory", Unit.SECOND), read("adaptation", Unit.VOLT)
        tau_adapt = read("tau_adapt", Unit.SECOND, allow_inf=True)
        if self.reset not in RESETS:
            raise unknown(f"reset for {name}", self.reset, RESETS)
        alone = "must be 0 with a late reset"
        require(self.reset != RESETS[2] or refractory == 0, refractory, f"{name}.refractory", alone)
        require(refractory >= 0, refractory, f"{name}.refractory", "must not be negative")
        require(adaptation >= 0, adaptation, f"{name}.adaptation", "must not be negative")
        require(tau_adapt > 0, tau_adapt, f"{name}.tau_adapt", "must be above zero")
        alike = np.isfinite(threshold) | (not threshold.ndim)
        require(alike, threshold, f"{name}.v_threshold", "must be inf for all cells or for none")
        require(tau_mem > 0, tau_mem, f"{name}.tau_mem", "must be above zero")
        require(tau_syn >= 0, tau_syn, f"{name}.tau_syn", "must not be negative")
        require(threshold > reset, threshold, f"{name}.v_threshold", "must be above v_reset")
        return LIF(
            tau_mem=tau_mem,
            tau_syn=tau_syn,
            v_threshold=threshold,
            v_leak=read("v_leak", Unit.VOLT),
            v_reset=reset,
            bias=read("bias", Unit.VOLT_PER_SECOND),
            v_init=reset if self.v_init is None else read("v_init", Unit.VOLT),
            refractory=refractory,
            reset=self.reset,
            adaptation=adaptation,
            tau_adapt=tau_adapt,
        )


@dataclass(frozen=True, eq=False)
class LoihiLIF:
    """Lava's fixed-point LIF, with Lava's integers. Weights onto it are integers too.

    With D(x, k) = x * k / 4096 rounded towards zero, and a the sum of the arriving weights:

        u = D(u, 4095 - du) + (a << 6)
        v = D(v, 4096 - dv) + u + (bias_mant << bias_exp)
        spike if v > vth << 6, then v = 0
    """

    du: Parameter
    dv: Parameter
    vth: Parameter
    bias_mant: Parameter = 0
    bias_exp: Parameter = 0
    u_init: Parameter = 0
    v_init: Parameter = 0

    weight_unit: ClassVar[Unit] = Unit.NONE

    def resolve(self, name: str, size: int, seed: int) -> "LoihiLIF":
        """This cell with checked arrays as parameters, for the population `name`."""
        return _in_integers(self, name, size, seed)


@dataclass(frozen=True, eq=False)
class ATRLIF:
    """Lava's fixed-point adaptive cell, with Lava's arguments. Weights onto it are integers.

    u = (1 - delta_i) * u + (a << 6)
    v = (1 - delta_v) * v + u + (bias_mant << bias_exp)
    theta decays to theta_0 << 6 by delta_theta, and r to 0 by delta_r
    spike if v - r >= theta, then r += 2 * theta and theta += theta_step << 6
    """

    delta_i: float = 0.4
    delta_v: float = 0.4
    delta_theta: float = 0.2
    delta_r: float = 0.2
    theta_0: float = 5
    theta_step: float = 3.75
    bias_mant: Parameter = 0
    bias_exp: Parameter = 0
    u_init: Parameter = 0
    v_init: Parameter = 0

    weight_unit: ClassVar[Unit] = Unit.NONE

    def resolve(self, name: str, size: int, seed: int) -> "ATRLIF":
        read = _reader(self, name, size, seed)
        values: dict[str, Any] = {key: read(key, Unit.NONE) for key in parameters(self)}
        for key, own in values.items():
            if key not in FRACTIONS:
                values[key] = to_integers(own, f"{name}.{key}")
            elif own.ndim:
                raise InputError(f"{name}.{key} must be one value for the whole population.")
        return ATRLIF(**values)


FRACTIONS = ("delta_i", "delta_v", "delta_theta", "delta_r", "theta_0", "theta_step")
"""The arguments that Lava takes as floats even in fixed point."""


@dataclass(frozen=True, eq=False)
class Graded:
    """Lava's GradedVec. It sends its summed input as a graded spike, if that is beyond ±`vth`.

    A graded spike multiplies the weights that it crosses. The cell has no memory.
    """

    vth: Parameter = 0

    weight_unit: ClassVar[Unit] = Unit.NONE

    def resolve(self, name: str, size: int, seed: int) -> "Graded":
        return _in_integers(self, name, size, seed)


@dataclass(frozen=True, eq=False)
class Product:
    """Lava's ProdNeuron. It sends `(a0 * a1) >> exp` as a graded spike, if that is beyond ±`vth`.

    a0 and a1 sum the projections that were connected with `factor=0` and `factor=1`.
    """

    vth: Parameter = 0
    exp: Parameter = 0

    weight_unit: ClassVar[Unit] = Unit.NONE

    def resolve(self, name: str, size: int, seed: int) -> "Product":
        return _in_integers(self, name, size, seed)


GradedCell = Graded | Product
BiasedCell = LIF | LoihiLIF | ATRLIF
Cell = BiasedCell | GradedCell


def is_readout(group: Any) -> bool:
    """Whether an authored population never fires, so that its v is what it has to give."""
    return isinstance(group.cell, LIF) and bool(np.isinf(group.cell.v_threshold).any())


def is_graded(group: Any) -> bool:
    """Whether the spikes of an input or population carry values."""
    return isinstance(group.cell, GradedCell) if hasattr(group, "cell") else bool(group.graded)


def _in_integers(cell: Any, name: str, size: int, seed: int) -> Any:
    read = _reader(cell, name, size, seed)
    values = {key: to_integers(read(key, Unit.NONE), f"{name}.{key}") for key in parameters(cell)}
    if isinstance(cell, GradedCell) and (varied := [k for k, v in values.items() if v.ndim]):
        raise InputError(f"{name}.{varied[0]} must be one value for the whole population.")
    return type(cell)(**values)


def parameters(cell: Cell) -> dict[str, Any]:
    return {field.name: getattr(cell, field.name) for field in fields(cell)}


def to_integers(values: Array, what: str) -> Array:
    whole = (values == np.rint(values)) & (np.abs(values) <= 2**53)
    require(whole, values, what, "must be a whole number, in Lava's units")
    return compact(values, np.int64)


def _reader(cell: Cell, name: str, size: int, seed: int) -> Callable[..., Array]:
    def read(key: str, unit: Unit, allow_inf: bool = False) -> Array:
        value, what = getattr(cell, key), f"{name}.{key}"
        if isinstance(value, Distribution):
            value = value.draw(stream(seed, what), size, unit, what)
        return compact(per_cell(to_si(value, unit, what, allow_inf=allow_inf), size, what))

    return read
