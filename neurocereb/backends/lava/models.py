"""Lava's stock process models, with their inputs and outputs led through the window.

Every number is computed by the inherited code.
"""

from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.backends.lava import stock
from neurocereb.backends.lava.window import Tap


class WindowSource(stock.PySendModelFixed):
    def run_spk(self) -> None:
        self.data = self.proc_params["spikes"].T
        super().run_spk()


class TappedLif(stock.PyLifModelBitAcc):
    def subthr_dynamics(self, activation_in: Array) -> None:
        half_before = self.u / 2
        super().subthr_dynamics(activation_in)
        # Unless u wrapped, what is left of it besides the input lies between 0 and its old value.
        left = self.u - activation_in * 64.0
        self.proc_params["tap"].overflows[:] += (
            np.count_nonzero(activation_in != activation_in.astype(np.int16)),
            np.count_nonzero(np.abs(left - half_before) > np.abs(half_before)),
            np.count_nonzero(np.abs(self.v) == self.max_uv_val - 1),
        )

    def run_spk(self) -> None:
        super().run_spk()
        tap: Tap = self.proc_params["tap"]
        row = (self.time_step - 1) % len(tap.spikes)
        tap.spikes[row] = self.s_out_buff
        tap.u[row], tap.v[row] = self.u[tap.u_cells], self.v[tap.v_cells]


class RememberingDelaySparse(stock.PyDelaySparseModelBitAcc):
    """Lava rebuilds the same matrix in every step, which is nine tenths of its time."""

    stacked: Any = None

    def get_delay_wgts_mat(self, weights: Any, delays: Any, max_delay: int) -> Any:
        if self.stacked is None:
            self.stacked = super().get_delay_wgts_mat(weights, delays, max_delay)
        return self.stacked


MODELS = {
    stock.RingBuffer: WindowSource,
    stock.LIF: TappedLif,
    stock.Dense: stock.PyDenseModelBitAcc,
    stock.Sparse: stock.PySparseModelBitAcc,
    stock.DelaySparse: RememberingDelaySparse,
}
