"""Lava's stock process models, with inputs, outputs and interventions led through the window.

Every number is computed by the inherited code.
"""

from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.backends.lava import stock
from neurocereb.backends.lava.custom.process import CustomLif, CustomLifModel
from neurocereb.backends.lava.processes import LAVA_NAMES
from neurocereb.backends.lava.window import LOADS, MUTED, PAUSED, RESETS, WEIGHT_EXP


class _Tapped(stock.PyLoihiProcessModel):
    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.tap = proc_params["tap"]
        self.seen = [0, 0]

    def catch_up(self) -> None:
        """Apply the interventions made since the last step."""
        if (asked := self.tap.flags[:2].tolist()) != self.seen:
            if asked[RESETS] != self.seen[RESETS]:
                self.reset_activity()
            if asked[LOADS] != self.seen[LOADS]:
                self.load()
            self.seen = asked

    def reset_activity(self) -> None:
        for key, value in self.tap.initial.items():
            getattr(self, key)[:] = value

    def load(self) -> None:
        raise NotImplementedError

    def run_spk(self) -> None:
        self.catch_up()
        super().run_spk()


class WindowSource(stock.PySendModelFixed):
    def catch_up(self) -> None:
        self.data = self.proc_params["tap"].T

    def run_spk(self) -> None:
        self.catch_up()
        super().run_spk()


class _TappedCells(_Tapped):
    u: Array
    v: Array
    s_out_buff: Array

    def load(self) -> None:
        self.bias_mant[:], self.bias_exp[:] = self.tap.bias[
            (self.time_step - 1) % len(self.tap.bias)
        ]

    def scale_bias(self) -> None:
        if self.proc_params["driven"]:
            self.load()
        super().scale_bias()

    def subthr_dynamics(self, activation_in: Array) -> None:
        half_before = self.u / 2
        super().subthr_dynamics(activation_in)
        # Unless u wrapped, what is left of it besides the input lies between 0 and its old value.
        left = self.u - activation_in * 64.0
        self.tap.overflows[:] += (
            np.count_nonzero(activation_in != activation_in.astype(np.int16)),
            np.count_nonzero(np.abs(left - half_before) > np.abs(half_before)),
            np.count_nonzero(np.abs(self.v) == 2**23 - 1),
        )
        self.v[self.tap.silent] = 0

    def run_spk(self) -> None:
        super().run_spk()
        row = (self.time_step - 1) % len(self.tap.spikes)
        self.tap.spikes[row] = self.s_out_buff
        for key, (rows, cells) in self.tap.state.items():
            rows[row] = getattr(self, key)[cells]


class TappedLif(_TappedCells, stock.PyLifModelBitAcc):
    pass


class TappedCustomLif(_TappedCells, CustomLifModel):
    def run_spk(self) -> None:
        super().run_spk()
        self.tap.overflows[:2] += self.overflows


class TappedAtrlif(_TappedCells, stock.PyATRLIFModelFixed):
    u = property(lambda self: self.i)
    s_out_buff = property(lambda self: self.s)

    def reset_activity(self) -> None:
        super().reset_activity()
        self.theta[:] = self.theta_0


class _Watched:
    """Stands in for a port, and keeps what passed through. Silent cells send nothing."""

    def __init__(self, port: Any, silent: Array) -> None:
        self.port, self.silent = port, silent
        self.last: Array = np.zeros(0)

    def recv(self) -> Array:
        self.last = self.port.recv()
        return self.last

    def send(self, data: Array) -> None:
        self.last = data * ~self.silent
        self.port.send(self.last)


class _TappedGraded(_Tapped):
    """The graded models keep nothing after a step, so their ports are watched."""

    inlets: tuple[str, ...]

    def run_spk(self) -> None:
        if self.time_step == 1:
            for name in (*self.inlets, "s_out"):
                setattr(self, name, _Watched(getattr(self, name), self.tap.silent))
        super().run_spk()
        self.tap.spikes[(self.time_step - 1) % len(self.tap.spikes)] = self.s_out.last
        sums = np.array([getattr(self, name).last for name in self.inlets], np.int64)
        bound, product = min(2**23 << int(self.exp[0]), 2**31), sums.prod(axis=0)
        wide = (
            ((sums < -(2**23)) | (sums >= 2**23)).any(axis=0)
            | (product < -bound)
            | (product >= bound)
        )
        self.tap.overflows[0] += np.count_nonzero(wide)


class TappedGradedVec(_TappedGraded, stock.PyGradedVecModelFixed):
    inlets = ("a_in",)


class TappedProduct(_TappedGraded, stock.PyProdNeuronModelFixed):
    inlets = ("a_in1", "a_in2")


class _TappedSynapses(_Tapped):
    a_buff: Any
    weights: Any
    stacked: Any = None

    def reset_activity(self) -> None:
        self.a_buff = np.zeros_like(self.a_buff)

    def load(self) -> None:
        tile, dense = self.tap.tile, isinstance(self.weights, np.ndarray)
        self.weights = (tile.dense if dense else tile.sparse)(self.tap.values["w"])
        self.proc_params.overwrite("weight_exp", int(self.tap.flags[WEIGHT_EXP]))
        self.weights_set, self.stacked = True, None

    def run_spk(self) -> None:
        super().run_spk()
        if self.tap.flags[MUTED]:
            self.a_buff = np.zeros_like(self.a_buff)


class TappedDense(_TappedSynapses, stock.PyDenseModelBitAcc):
    pass


class TappedSparse(_TappedSynapses, stock.PySparseModelBitAcc):
    pass


class TappedDelaySparse(_TappedSynapses, stock.PyDelaySparseModelBitAcc):
    def get_delay_wgts_mat(self, weights: Any, delays: Any, max_delay: int) -> Any:
        """Lava rebuilds the same matrix in every step, which is nine tenths of its time."""
        if self.stacked is None:
            self.stacked = super().get_delay_wgts_mat(weights, delays, max_delay).tocsr()
        return self.stacked


class TappedLearningDense(_TappedSynapses, stock.PyLearningDenseModelBitApproximate):
    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.places = self.tap.tile.places

    def reset_activity(self) -> None:
        super().reset_activity()
        for key in ("x0", "tx", "x1", "x2", "y0", "ty", "y1", "y2", "y3"):
            setattr(self, key, np.zeros_like(getattr(self, key)))

    def _apply_learning_rules(self, *histories: Array) -> None:
        if not self.tap.flags[PAUSED]:
            super()._apply_learning_rules(*histories)
            for key, values in self.tap.values.items():
                values[:] = getattr(self, LAVA_NAMES[key])[self.places]


MODELS = {
    stock.RingBuffer: WindowSource,
    stock.LIF: TappedLif,
    CustomLif: TappedCustomLif,
    stock.ATRLIF: TappedAtrlif,
    stock.GradedVec: TappedGradedVec,
    stock.ProdNeuron: TappedProduct,
    stock.Dense: TappedDense,
    stock.Sparse: TappedSparse,
    stock.DelaySparse: TappedDelaySparse,
    stock.LearningDense: TappedLearningDense,
}
