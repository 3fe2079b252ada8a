"""Rounding values that are already in the chip's units."""

from dataclasses import dataclass

import numpy as np

from neurocereb.arrays import Array, pick
from neurocereb.authoring.loihi_rule import WEIGHT_EXP_RANGE
from neurocereb.chips.formats import CELL_RANGES, MANTISSA_MAX, STATE_PER_WEIGHT

SHORT_WEIGHT_ERROR = 2.0**-8
ASSUMED_RATE = 10.0
"""Hertz for each source, in judging how often the currents of two spikes overlap."""


def round_weights(exact: Array) -> Array:
    """Whole weights for one projection, along the last axis.

    They get one 8-bit mantissa each where that costs none of them more than 0.4%. Otherwise,
    and where they are whole already, they keep every bit and a later pass splits them.
    """
    whole = np.rint(exact)
    step = mantissa_step(whole)
    short = np.rint(exact / step) * step
    cheap = (np.abs(short - exact) <= SHORT_WEIGHT_ERROR * np.abs(exact)).all(-1, keepdims=True)
    lossless = (np.abs(whole - exact) < 1e-6).all(-1, keepdims=True)
    return np.where(cheap & ~lossless, short, whole)


def mantissa_step(weights: Array) -> Array:
    """The power of two that brings the largest weight on the last axis into 8 bits."""
    largest = np.abs(weights).max(axis=-1, keepdims=True, initial=MANTISSA_MAX)
    return np.asarray(2.0 ** np.ceil(np.log2(largest / MANTISSA_MAX)))


def weight_exponent(top: Array | float) -> Array:
    """The smallest exponent at which a plastic weight can grow to `top`."""
    return np.maximum(np.ceil(np.log2(top / MANTISSA_MAX) - 1e-9), WEIGHT_EXP_RANGE[0])


def round_bias(exact: Array) -> tuple[Array, Array]:
    """The mantissa and exponent nearest to `exact`. Too large a bias overflows the mantissa."""
    mantissa_max, exponent_max = CELL_RANGES["bias_mant"][1], CELL_RANGES["bias_exp"][1]
    needed = np.ceil(np.log2(np.maximum(np.abs(exact) / mantissa_max, 1)))
    exponent = np.minimum(needed, exponent_max)
    return np.rint(exact / 2**exponent), exponent


@dataclass(frozen=True)
class Jumps:
    """What each spike of one projection should add to u, in thresholds, and where it lands."""

    sizes: Array
    current_decay: Array
    fan_in: Array
    dt: float

    def sample(self, count: int) -> "Jumps":
        chosen = np.arange(0, self.sizes.size, max(1, self.sizes.size // count))
        sizes, decay, fan_in = (
            pick(a, chosen) for a in (self.sizes, self.current_decay, self.fan_in)
        )
        return Jumps(np.atleast_1d(sizes), decay, fan_in, self.dt)

    def at_scale(self, scale: Array | int) -> tuple[Array, Array]:
        """Whole weights that make up for truncation, and how much of each it will take."""
        exact = raised = self.sizes * scale
        for _ in range(4 if (self.current_decay < 1).any() else 0):
            raised = exact + self._truncated(raised)
        whole = round_weights(np.atleast_1d(raised)).reshape(np.shape(raised))
        return whole, self._truncated(whole)

    def _truncated(self, weights: Array) -> Array:
        """u is rounded towards zero, so it loses half an integer in each step that it lasts.

        While it falls by n a step it lasts 1 / (n * decay) steps: a harmonic series. Spikes whose
        currents overlap share the loss.
        """
        fall, part = np.divmod(np.abs(weights) * STATE_PER_WEIGHT * self.current_decay, 1)
        harmonic = np.maximum(np.log(fall + 0.5) + np.euler_gamma, 0)
        lifetime = (harmonic + part * (2 - part) / (fall + 1)) / self.current_decay
        overlap = 1 + np.maximum(self.fan_in - 1, 0) * ASSUMED_RATE * lifetime * self.dt
        loss = np.sign(weights) * lifetime / 2 / overlap / STATE_PER_WEIGHT
        return np.where(self.current_decay < 1, loss, 0)
