"""Cortex that finds a sparse code by relaxation, and its features by Hebbian learning."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neurocereb.authoring.cells import LIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.interface import RateDecoder, RateEncoder
from neurocereb.authoring.patterns import AllToAll
from neurocereb.authoring.randomness import Staggered, Uniform
from neurocereb.authoring.rules import Marr, Oja
from neurocereb.authoring.units import Unit, require, to_count, to_si
from neurocereb.errors import InputError

FIXED_RATE, FIXED_TAU = 15.0, 0.5
PLASTIC_RATE, PLASTIC_TAU = 50.0, 0.05
"""Hertz for a value of 1, and tau_mem. Exact answers take slow cells, and learning quick ones."""
WINDOW = 0.03
OTHERS = AllToAll(autapses=False)


@dataclass(frozen=True, eq=False)
class CorticalSheet:
    """`size` cells whose activities y explain `inputs` values x, each from 0 to 1.

    Given a `dictionary` W of size x inputs, with rows of length 1, the cells settle at the y >= 0
    that minimises |x - W'y|^2 / 2 + `sparsity` * sum(y). Without one, Oja's rule learns W. Cells
    that fire together then learn to inhibit each other, and each holds its mean y at `activity`.
    """

    inputs: int
    size: int
    dictionary: Any = None
    sparsity: float = 0.3
    activity: float = 0.14

    def build(self, name: str = "cortex", seed: int = 0, period: float = 0.15) -> Circuit:
        """It takes x, and gives the mean y of each period."""
        circuit, fixed = Circuit(name, seed=seed), self.dictionary is not None
        rate, tau = (FIXED_RATE, FIXED_TAU) if fixed else (PLASTIC_RATE, PLASTIC_TAU)
        senses = circuit.input("senses", to_count(self.inputs, "CorticalSheet.inputs", least=1))
        cell = LIF(tau, 10e-3, bias=1 / (2 * tau) - self.sparsity * rate, v_init=Uniform(0, 1))
        cells = circuit.population("pyramidal", self.size, cell)
        (self._given if fixed else self._learned)(circuit)
        values = RateEncoder(senses, np.zeros(senses.size), 1, rate)
        circuit.expose([values], [RateDecoder(cells, 1 / rate, pools=cells.size)], period)
        circuit.output(cells)
        return circuit

    def _given(self, circuit: Circuit) -> None:
        features = to_si(self.dictionary, Unit.NONE, "dictionary")
        if features.shape != (self.size, self.inputs):
            raise InputError(f"dictionary has shape {features.shape}, but must be size x inputs.")
        lengths = np.linalg.norm(features, axis=1)
        require(np.isclose(lengths, 1), lengths, "The length of dictionary", "must be 1")
        circuit.connect("senses", "pyramidal", features, name="features")
        circuit.connect("pyramidal", "pyramidal", -features @ features.T, OTHERS, name="lateral")

    def _learned(self, circuit: Circuit) -> None:
        """Inhibition must learn much faster than the features, or these stay mixed."""
        tonic = circuit.population("tonic", 4, LIF(np.inf, bias=50, v_init=Staggered(0, 1)))
        usual = self.activity * PLASTIC_RATE
        shape: dict[str, Any] = {"w_max": 2, "peak": 0, "tau": WINDOW, "max_rate": 200}
        oja = Oja(rate=3 / 4096, w_max=1, tau=WINDOW, max_rate=200)
        apart = Marr(rate=0.008, source_baseline=usual, **shape)
        steady = Marr(rate=0.004, baseline=usual, **shape)
        start = Uniform(0, min(1, 3 / self.inputs**0.5))
        circuit.connect("senses", "pyramidal", start, plasticity=oja, name="features")
        circuit.connect("pyramidal", "pyramidal", -0.055, OTHERS, plasticity=apart, name="lateral")
        circuit.connect(tonic, "pyramidal", -0.2, plasticity=steady, name="threshold")
