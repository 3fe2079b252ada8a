"""Any cell with a state as one recurrence in floating point, in the units of its own v."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurocereb.authoring.cells import ATRLIF, LIF, RESETS, GradedCell, LoihiLIF
from neurocereb.chips.formats import DECAY_UNIT, STATE_PER_WEIGHT
from neurocereb.compiler.discretise import (
    current_per_step_input,
    decay_share,
    first_step_gain,
    kept,
    nearest_lif,
    seconds_per_step,
)
from neurocereb.compiler.program import Compartments, CustomLIF

AFTER_SPIKE = ("pause", "keeps", "now", "late", "theta_jump", "keep_theta", "rebound", "keep_r")


@dataclass(frozen=True)
class Recurrence:
    """With `a` the weights that arrive at each current:

        u = keep_u * u + gain * a
        v = keep_v * v + sum(u) + drive + per_current * injected
        spike if v - r > threshold + theta

    Then v is `v_reset`, unless it `keeps` its value less `now`. For `pause` steps it is held or,
    if `late` is not zero, lowered by that. theta rises by `theta_jump`, and r by `rebound` times
    the raised threshold. `u_unit` turns the first current into what is recorded.
    """

    keep_u: tuple[Any, ...] = (0,)
    gain: tuple[Any, ...] = (1,)
    keep_v: Any = 0
    drive: Any = 0
    per_current: Any = 1
    threshold: Any = 0
    v_reset: Any = 0
    u_init: Any = 0
    v_init: Any = 0
    u_unit: Any = 1
    pause: Any = 0
    keeps: Any = 0
    now: Any = 0
    late: Any = 0
    theta_jump: Any = 0
    keep_theta: Any = 0
    rebound: Any = 0
    keep_r: Any = 0

    @property
    def rich(self) -> bool:
        """Whether it has anything that Lava's LIF lacks."""
        return len(self.gain) > 1 or any(map(np.any, (self.pause, self.keeps, self.theta_jump)))


def recurrence_of(cells: Compartments, dt: float) -> Recurrence:
    cell = cells.cell
    if isinstance(cell, GradedCell):
        return Recurrence(threshold=cell.vth)
    if isinstance(cell, LIF):
        return _physical(cell, [cell.tau_syn, *map(np.asarray, cells.taus)], dt)
    if not isinstance(cell, ATRLIF):
        return _in_integers(cell)
    return replace(
        _in_integers(nearest_lif(cell)),
        keeps=1,
        rebound=2,
        theta_jump=np.trunc(cell.theta_step * STATE_PER_WEIGHT),
        keep_theta=kept(cell.delta_theta) / DECAY_UNIT,
        keep_r=kept(cell.delta_r) / DECAY_UNIT,
    )


def _physical(cell: LIF, taus: list[Any], dt: float) -> Recurrence:
    leak, seconds = decay_share(cell.tau_mem, dt), seconds_per_step(cell.tau_mem, dt)
    span = np.where(np.isinf(cell.v_threshold), 0, cell.v_threshold - cell.v_reset)
    return Recurrence(
        keep_u=tuple(1 - decay_share(tau, dt) for tau in taus),
        gain=tuple(first_step_gain(cell.tau_mem, tau, dt) for tau in taus),
        keep_v=1 - leak,
        drive=leak * cell.v_leak + seconds * cell.bias,
        per_current=seconds,
        threshold=cell.v_threshold,
        v_reset=cell.v_reset,
        v_init=cell.v_init,
        u_unit=current_per_step_input(cell.tau_mem, cell.tau_syn, dt),
        theta_jump=cell.adaptation,
        keep_theta=1 - decay_share(cell.tau_adapt, dt),
        **_reset(RESETS.index(cell.reset), span, np.rint(cell.refractory / dt)),
    )


def _in_integers(cell: LoihiLIF) -> Recurrence:
    decays = cell.decays if isinstance(cell, CustomLIF) else [cell.du]
    plain = Recurrence(
        keep_u=tuple(1 - (du + 1) / DECAY_UNIT for du in decays),
        gain=(STATE_PER_WEIGHT,) * len(decays),
        keep_v=1 - cell.dv / DECAY_UNIT,
        drive=cell.bias_mant * 2.0**cell.bias_exp,
        threshold=cell.vth * float(STATE_PER_WEIGHT),
        u_init=cell.u_init,
        v_init=cell.v_init,
    )
    if not isinstance(cell, CustomLIF):
        return plain
    after = _reset(int(cell.reset), plain.threshold, cell.refractory)
    return replace(
        plain, theta_jump=cell.theta_jump, keep_theta=1 - cell.d_theta / DECAY_UNIT, **after
    )


def _reset(kind: int, span: Any, refractory: Any) -> dict[str, Any]:
    pause = 1 if kind == 2 else refractory
    return {
        "keeps": int(kind > 0),
        "now": span * (kind == 1),
        "late": span * (kind == 2),
        "pause": pause,
    }
