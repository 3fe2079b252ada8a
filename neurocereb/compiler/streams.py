"""The random numbers of Lava's learning engine, as a function of the seed and the step."""

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.loihi_rule import LoihiRule

X_DECAY, X_IMPULSE, Y_DECAY, Y_IMPULSE, Y_REPEAT, ROUNDING = COLUMNS = range(6)
ROUNDING_SEED = 2
MODULATOR_TAU = 65535
"""Lava decays the modulator within an epoch as if it were a trace with this tau."""


def draws(rule: LoihiRule, start: int, n_steps: int) -> Array:
    """steps x COLUMNS. Y_REPEAT is for a second spike within an epoch.

    Each trace stream is drawn from once at the start and twice in each step. The rounding stream
    is drawn from once at the start and once in each epoch.
    """
    assert rule.rng_seed is not None
    table = np.empty((n_steps, len(COLUMNS)))
    for offset, decay, impulse in ((0, X_DECAY, X_IMPULSE), (2, Y_DECAY, Y_IMPULSE)):
        table[:, decay] = _skipping(rule.rng_seed + offset, 2 * start + 1).random(2 * n_steps)[1::2]
        # Two small integers come from each 64-bit word.
        integers = _skipping(rule.rng_seed + offset + 1, start).integers(128, size=2 * n_steps + 1)
        table[:, impulse], table[:, Y_REPEAT] = integers[2::2], integers[1::2]
    epochs = (start + 1 + np.arange(n_steps)) // rule.t_epoch
    rounding = _skipping(ROUNDING_SEED, int(epochs[0])).random(epochs[-1] - epochs[0] + 1)
    table[:, ROUNDING] = rounding[epochs - epochs[0]]
    return table


def trace_constants(rule: LoihiRule, name: str, modulated: bool) -> tuple[float, int, int]:
    """The share that a step keeps, the impulse's whole part, and its fraction in 256ths."""
    impulse, tau = (0, MODULATOR_TAU) if modulated and name[0] == "y" else rule.trace(name)
    return float(np.exp(-1 / tau)) if tau else 0.0, int(impulse), round(impulse % 1 * 256)


def _skipping(seed: int, words: int) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(seed).advance(words))
