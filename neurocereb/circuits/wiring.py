"""Small pieces of wiring that several circuits share."""

from typing import Any

import numpy as np

from neurocereb.authoring.cells import LoihiLIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.patterns import Nearby


def gate(threshold: int = 0) -> LoihiLIF:
    """Fires if one step's input is above the threshold, and remembers next to nothing.

    The bias is half a weight, so that what it does remember cannot tip an input that is equal.
    """
    return LoihiLIF(du=4095, dv=4095, vth=threshold, bias_mant=-32)


def converge(
    circuit: Circuit, source: Any, target: Any, strength: float, count: Any, among: int
) -> None:
    """Share `strength` among each target's synapses from `count` nearby sources."""
    if strength:
        count = np.minimum(count, source.size).tolist()
        circuit.connect(source, target, strength / np.mean(count), Nearby(count, among))


def connect_pools(circuit: Circuit, source: Any, target: Any, mixing: Any, **options: Any) -> None:
    """Join equal pools of cells, with weights that add up to each entry of the matrix `mixing`."""
    rows, columns = np.shape(mixing)
    block = np.full((target.size // rows, source.size // columns), columns / source.size)
    circuit.connect(source, target, np.kron(mixing, block), **options)
