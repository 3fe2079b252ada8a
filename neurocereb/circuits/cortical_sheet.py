"""A sheet of cortex that finds a sparse code by relaxation, and its features by Hebbian learning."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neurocereb.authoring.cells import LIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.interface import RateDecoder, RateEncoder
from neurocereb.authoring.patterns import AllToAll
from neurocereb.authoring.randomness import Uniform
from neurocereb.authoring.rules import Oja
from neurocereb.authoring.units import Unit, require, to_count, to_si
from neurocereb.errors import InputError


@dataclass(frozen=True, eq=False)
class CorticalSheet:
    """`size` cells whose rates y explain `inputs` values x, each from 0 to 1.

    Given a `dictionary` W of size x inputs, the cells settle at the y >= 0 that minimises
    |x - W'y|^2 / 2 + `sparsity` * sum(y). Without one, Oja's rule learns W, and the inhibition
    among the cells too. A value of 1 is `rate` hertz.
    """

    inputs: int
    size: int
    sparsity: float = 0.3
    dictionary: Any = None
    rate: float = 50.0
    learning_rate: float = 0.002
    tau_mem: float = 0.5
    lat: float = 1.0

    def build(self, name: str = "cortex", seed: int = 0, period: float = 0.1) -> Circuit:
        circuit = Circuit(name, seed=seed)
        count = to_count(self.inputs, "CorticalSheet.inputs", least=1)
        senses = circuit.input("senses", count)
        cell = LIF(self.tau_mem, 10e-3, bias=1 / (2 * self.tau_mem) - self.sparsity * self.rate, v_init=Uniform(0, 1))
        cells = circuit.population("pyramidal", self.size, cell)
        others = AllToAll(autapses=False)
        if self.dictionary is None:
            rule = Oja(rate=self.learning_rate, w_max=1, tau=0.03, max_rate=4 * self.rate)
            weights = Uniform(0, 1.5 / count**0.5)
            circuit.connect(senses, cells, weights, plasticity=rule, name="features")
            rule = Oja(rate=self.learning_rate * self.lat, w_max=1, tau=0.03, max_rate=4 * self.rate)
            circuit.connect(cells, cells, -0.5, others, plasticity=rule, name="lateral")
        else:
            features = to_si(self.dictionary, Unit.NONE, "dictionary")
            if features.shape != (cells.size, count):
                raise InputError(f"dictionary has shape {features.shape}, not size x inputs.")
            lengths = np.linalg.norm(features, axis=1)
            require(np.isclose(lengths, 1), lengths, "The length of dictionary", "must be 1")
            circuit.connect(senses, cells, features, name="features")
            circuit.connect(cells, cells, -features @ features.T, others, name="lateral")
        values = RateEncoder(senses, np.zeros(count), 1, self.rate)
        circuit.expose([values], [RateDecoder(cells, 1 / self.rate, pools=cells.size)], period)
        circuit.output(cells)
        return circuit
