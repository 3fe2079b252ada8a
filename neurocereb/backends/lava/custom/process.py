"""A CustomLIF as a Lava process, built on Lava's bit-accurate LIF. It has a model for CPUs only."""

from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.backends.lava import stock

OTHER_CURRENTS, LIMIT = 3, 2**23
SETTINGS = ("currents", "du1", "du2", "du3", "refractory", "reset", "theta_jump", "d_theta")
ZERO, SUBTRACT, SUBTRACT_LATE = range(3)


class CustomLif(stock.AbstractProcess):
    """Like Lava's LIF, with the ports `a_in1` to `a_in3` for the currents after u."""

    def __init__(self, *, shape: tuple[int], name: str, **values: Any) -> None:
        settings = {key: values.pop(key) for key in SETTINGS}
        super().__init__(shape=shape, name=name, **settings)
        for number in range(1 + OTHER_CURRENTS):
            setattr(self, f"a_in{number or ''}", stock.InPort(shape=shape))
        self.s_out = stock.OutPort(shape=shape)
        for key, value in (values | {"resting": 0, "theta": 0}).items():
            own = (1,) if key in ("du", "dv", "vth") else shape
            setattr(self, key, stock.Var(shape=own, init=value))
        self.others = stock.Var(shape=(OTHER_CURRENTS, *shape), init=0)


class _Variables:
    a_in1: Any = stock.LavaPyType(stock.PyInPort.VEC_DENSE, np.int16, precision=16)
    a_in2: Any = stock.LavaPyType(stock.PyInPort.VEC_DENSE, np.int16, precision=16)
    a_in3: Any = stock.LavaPyType(stock.PyInPort.VEC_DENSE, np.int16, precision=16)
    others: Any = stock.LavaPyType(np.ndarray, np.int32, precision=24)
    resting: Any = stock.LavaPyType(np.ndarray, np.int32, precision=16)
    theta: Any = stock.LavaPyType(np.ndarray, np.int32, precision=24)


@stock.implements(proc=CustomLif, protocol=stock.LoihiProtocol)
@stock.requires(stock.CPU)
@stock.tag("fixed_pt")
class CustomLifModel(_Variables, stock.AbstractPyLifModelFixed):
    """`overflows` counts the last step's sums that were too wide, and currents that wrapped."""

    s_out: Any = stock.LavaPyType(stock.PyOutPort.VEC_DENSE, np.int32, precision=24)
    vth: Any = stock.LavaPyType(int, np.int32, precision=17)
    effective_bias: Any

    def scale_threshold(self) -> None:
        self.level, self.isthrscaled = np.left_shift(self.vth, self.vth_shift), True

    def subthr_dynamics(self, activation_in: Array) -> None:
        settings, self.overflows = self.proc_params, np.zeros(2, np.int64)
        for number, current in enumerate(self.others[: settings["currents"] - 1], 1):
            arrived = getattr(self, f"a_in{number}").recv()
            total = _decayed(current, settings[f"du{number}"] + 1) + (arrived.astype(np.int32) << 6)
            turns = (total > LIMIT).astype(np.int32) - (total <= -LIMIT)
            current[:] = total - 2 * LIMIT * turns
            self.overflows += [(arrived != arrived.astype(np.int16)).sum(), np.abs(turns).sum()]
        late, before = settings["reset"] == SUBTRACT_LATE, self.v.copy()
        # The inherited update adds the bias to v, so all else goes in with that.
        others = self.others.sum(axis=0) - late * self.resting * self.level
        self.effective_bias = self.effective_bias + others.astype(np.int32)
        super().subthr_dynamics(activation_in)
        self.held = (self.resting > 0) & (not late)
        self.v[self.held] = before[self.held]
        self.resting[self.resting > 0] -= 1
        self.theta[:] = _decayed(self.theta, settings["d_theta"])

    def spiking_activation(self) -> Array:
        return (self.v > self.level + self.theta) & ~self.held

    def reset_voltage(self, spike_vector: Array) -> None:
        settings = self.proc_params
        if settings["reset"] == ZERO:
            super().reset_voltage(spike_vector)
        elif settings["reset"] == SUBTRACT:
            self.v[:] = self.v - spike_vector * self.level
        pause = 1 if settings["reset"] == SUBTRACT_LATE else settings["refractory"]
        self.resting[:] = np.where(spike_vector, pause, self.resting)
        self.theta[:] = self.theta + spike_vector * settings["theta_jump"]


def _decayed(values: Array, loss: Any) -> Array:
    product = values.astype(np.int64) * (4096 - loss)
    return (np.sign(product) * (np.abs(product) >> 12)).astype(np.int32)
