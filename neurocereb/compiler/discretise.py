"""The link between the continuous equations and the chip's two decays, in both directions."""

from dataclasses import dataclass

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.cells import LIF, Cell
from neurocereb.chips.formats import DECAY_UNIT, STATE_PER_WEIGHT


def decay_share(tau: Array, dt: float) -> Array:
    """The share of a value that one step removes."""
    with np.errstate(divide="ignore"):
        return np.asarray(-np.expm1(-np.divide(dt, tau)))


def time_constant(share: Array, dt: float) -> Array:
    """The inverse of `decay_share`."""
    with np.errstate(divide="ignore"):
        return np.asarray(dt / np.abs(np.log1p(-share)))


def first_step_gain(tau_mem: Array, tau_syn: Array, dt: float) -> Array:
    """The share of a weight that is in v at the end of the step in which it arrives.

    With this much added to u, the chip's recurrence is the exact solution of the equations.
    """
    instant = tau_syn == 0
    membrane, synapse = dt / tau_mem, dt / np.where(instant, dt, tau_syn)
    gap = np.maximum(np.abs(synapse - membrane), 1e-300)
    gain = synapse * np.exp(-np.minimum(membrane, synapse)) * -np.expm1(-gap) / gap
    return np.where(instant, 1.0, gain)


def current_per_step_input(tau_mem: Array, tau_syn: Array, dt: float) -> Array:
    """The current i at the end of a step, for each volt that u gave to v during it."""
    instant = tau_syn == 0
    remaining = 1 - decay_share(tau_syn, dt)
    charge = np.maximum(tau_syn * first_step_gain(tau_mem, tau_syn, dt), 1e-300)
    return np.where(instant, 1 / dt, remaining / charge)


@dataclass(frozen=True, eq=False)
class Equations:
    """A cell as a continuous LIF. Weights onto it are multiplied by `gain`.

    i starts at `i_init`, and is reported in units of `u_unit`.
    """

    cell: LIF
    gain: Array
    i_init: Array
    u_unit: Array


def equations_of(cell: Cell, dt: float) -> Equations:
    """The equations that a resolved cell stands for. A LoihiLIF's are in the units of its v."""
    if isinstance(cell, LIF):
        return Equations(cell, gain=np.ones(()), i_init=np.zeros(()), u_unit=np.ones(()))
    leak = cell.dv / DECAY_UNIT
    tau_mem, tau_syn = time_constant(leak, dt), time_constant((cell.du + 1) / DECAY_UNIT, dt)
    seconds_of_bias = np.where(leak > 0, leak * np.where(leak > 0, tau_mem, 0), dt)
    zero = np.zeros(())
    continuous = LIF(
        tau_mem=tau_mem,
        tau_syn=tau_syn,
        v_threshold=np.asarray(cell.vth * float(STATE_PER_WEIGHT)),
        v_leak=zero,
        v_reset=zero,
        bias=np.asarray(cell.bias_mant * 2.0**cell.bias_exp / seconds_of_bias),
        v_init=cell.v_init.astype(float),
    )
    u_unit = current_per_step_input(tau_mem, tau_syn, dt)
    gain = STATE_PER_WEIGHT / first_step_gain(tau_mem, tau_syn, dt)
    return Equations(continuous, gain, np.where(tau_syn > 0, cell.u_init * u_unit, 0), u_unit)
