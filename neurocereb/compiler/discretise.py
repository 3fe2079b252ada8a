"""The link between the continuous equations and the chip's two decays, in both directions."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.cells import ATRLIF, LIF, BiasedCell, LoihiLIF
from neurocereb.authoring.projections import Projection
from neurocereb.chips.formats import DECAY_UNIT, STATE_PER_WEIGHT


def decay_share(tau: Array, dt: float) -> Array:
    """The share of a value that one step removes."""
    with np.errstate(divide="ignore"):
        return np.asarray(-np.expm1(-np.divide(dt, tau)))


def time_constant(share: Array, dt: float) -> Array:
    """The inverse of `decay_share`."""
    with np.errstate(divide="ignore"):
        return np.asarray(dt / np.abs(np.log1p(-share)))


def seconds_per_step(tau_mem: Array, dt: float) -> Array:
    """The volts that one step adds for each volt per second of bias: dt, less what leaks."""
    leaky = np.isfinite(tau_mem)
    return np.where(leaky, decay_share(tau_mem, dt) * np.where(leaky, tau_mem, 0), dt)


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


def own_taus(incoming: Iterable[Projection]) -> list[float]:
    """The time constants that projections bring to a population, each once."""
    return sorted({each.tau_syn for each in incoming if each.tau_syn is not None})


def nearest_lif(cell: ATRLIF) -> LoihiLIF:
    """The same cell below its resting threshold. Half an integer less makes >= of the >."""
    du = np.minimum(cell.delta_i * DECAY_UNIT, DECAY_UNIT - 1)
    dv = np.minimum(DECAY_UNIT - kept(cell.delta_v), DECAY_UNIT - 1e-9)
    vth = (np.trunc(cell.theta_0 * STATE_PER_WEIGHT) - 0.5) / STATE_PER_WEIGHT
    return LoihiLIF(du, dv, vth, cell.bias_mant, cell.bias_exp, cell.u_init, cell.v_init)


def kept(delta: float) -> Array:
    """The 4096ths that Lava's ATRLIF keeps of v, theta or r."""
    return np.asarray(DECAY_UNIT - delta * DECAY_UNIT, np.int64)


@dataclass(frozen=True, eq=False)
class Equations:
    """A cell as a continuous LIF. Weights onto it are multiplied by `gain`.

    i starts at `i_init`, and is reported in units of `u_unit`. An injected current is multiplied
    by `current_gain`.
    """

    cell: LIF
    gain: Array
    i_init: Array
    u_unit: Array
    current_gain: Array


def equations_of(cell: BiasedCell, dt: float) -> Equations:
    """The equations that a resolved cell stands for. A LoihiLIF's are in the units of its v."""
    if isinstance(cell, LIF):
        return Equations(cell, np.ones(()), np.zeros(()), np.ones(()), np.ones(()))
    if isinstance(cell, ATRLIF):
        cell = nearest_lif(cell)
    leak = cell.dv / DECAY_UNIT
    tau_mem, tau_syn = time_constant(leak, dt), time_constant((cell.du + 1) / DECAY_UNIT, dt)
    current_gain = 1 / seconds_per_step(tau_mem, dt)
    zero = np.zeros(())
    continuous = LIF(
        tau_mem=tau_mem,
        tau_syn=tau_syn,
        v_threshold=np.asarray(cell.vth * float(STATE_PER_WEIGHT)),
        v_leak=zero,
        v_reset=zero,
        bias=np.asarray(cell.bias_mant * 2.0**cell.bias_exp * current_gain),
        v_init=cell.v_init.astype(float),
    )
    u_unit = current_per_step_input(tau_mem, tau_syn, dt)
    gain = STATE_PER_WEIGHT / first_step_gain(tau_mem, tau_syn, dt)
    i_init = np.where(tau_syn > 0, cell.u_init * u_unit, 0)
    return Equations(continuous, gain, i_init, u_unit, current_gain)
