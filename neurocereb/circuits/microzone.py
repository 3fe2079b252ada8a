"""A cerebellar microzone, or several side by side on one granular layer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from neurocereb.authoring.cells import LIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.interface import (
    Decoder,
    DifferenceDecoder,
    Encoder,
    RateDecoder,
    RateEncoder,
)
from neurocereb.authoring.learning import Via
from neurocereb.authoring.patterns import Explicit, Nearby
from neurocereb.authoring.randomness import Staggered, Uniform
from neurocereb.authoring.rules import Marr, Rule
from neurocereb.authoring.stimuli import Poisson
from neurocereb.authoring.units import Unit, to_count, to_positive
from neurocereb.circuits.granular_layer import RESTING_MOSSY_RATE, GranularLayer
from neurocereb.circuits.purkinje_layer import PurkinjeLayer
from neurocereb.circuits.wiring import connect_pools, converge

RESTING_NUCLEUS_RATE = 30.0
ERROR_FIBRES, FULL_ERROR_RATE = 8, 200.0
"""Each zone's fibres to the olive, and their rate at the largest error."""
MOSSY_PER_NUCLEUS = 256

NUCLEUS = LIF(tau_mem=0.1, tau_syn=5e-3, bias=Staggered(90, 100), v_init=Uniform(0, 1))
REBOUND = LIF(tau_mem=0.16, tau_syn=5e-3, v_threshold=5, bias=60, v_init=Uniform(0, 2))
NUCLEUS_RULE = Marr(rate=0.000125, w_max=1, peak=0, tau=0.05, source_baseline=15, max_rate=200)


@dataclass(frozen=True)
class Nucleus:
    """`size` pairs of cells in each zone: one gives the output, and one inhibits the olive.

    Mossy fibres start weak, and can grow to add up to `strength`. Their `rule` is taught by a
    rebound cell, which fires only while the Purkinje cells pause, so what the cortex has
    learned passes on to the nucleus. Without a rule there is neither.
    """

    size: int = 8
    strength: float = 6.0
    rule: Rule | None = NUCLEUS_RULE
    cell: LIF = NUCLEUS
    rebound: LIF = REBOUND

    def add_to(self, circuit: Circuit, zones: int) -> None:
        purkinje, mossy, size = circuit["purkinje"], circuit["mossy"], zones * self.size
        if self.rule:
            rebound = circuit.population("rebound", zones, self.rebound)
            connect_pools(circuit, purkinje, rebound, -np.eye(zones))
            teacher = Via(rebound, Explicit(np.eye(zones).repeat(self.size, axis=0)))
        for name in ("nucleus", "nucleo_olivary"):
            cells = circuit.population(name, size, self.cell)
            connect_pools(circuit, purkinje, cells, -np.eye(zones))
            if self.rule:
                count = min(mossy.size, MOSSY_PER_NUCLEUS)
                rule = self.rule.scaled(self.strength / count / self.rule.w_max)
                pattern = Nearby(count, count)
                circuit.connect(mossy, cells, 0, pattern, plasticity=rule, teacher=teacher)
        circuit.output("nucleus")


@dataclass(frozen=True)
class Olive:
    """A climbing fibre for each Purkinje cell, which fires at `rate` hertz at rest.

    The largest error adds `gain` hertz, and each hertz of the nucleus above its resting rate
    takes `inhibition` away. The cells add these up slowly, so their few spikes carry little noise.
    """

    rate: float = 1.0
    gain: float = 2.0
    inhibition: float = 0.02
    tau: float = 2.0

    @property
    def cell(self) -> LIF:
        rate = to_positive(self.rate, Unit.HERTZ, "Olive.rate")
        tau = to_positive(self.tau, Unit.SECOND, "Olive.tau")
        tonic = 1 / (tau * -np.expm1(-1 / (rate * tau)))
        bias = tonic + self.inhibition * RESTING_NUCLEUS_RATE
        apart = 0.015 * rate  # Enough that the cells do not fall into step.
        return LIF(tau, 5e-3, bias=Staggered(bias - apart, bias + apart), v_init=Uniform(0, 1))


@dataclass(frozen=True)
class Microzone:
    """Mossy fibres in, the nucleus out, and learning from the input `error`.

    There is a zone for each of `outputs`. With `push_pull` there are two, of which the first
    pushes and the second pulls. `feedback` is the strength from the nucleus to the granule cells.
    """

    granular: GranularLayer | int = 4096
    purkinje: PurkinjeLayer = field(default_factory=PurkinjeLayer)
    nucleus: Nucleus = Nucleus()
    olive: Olive = Olive()
    outputs: int = 1
    push_pull: bool = False
    feedback: float = 0.0

    @property
    def zones(self) -> int:
        return to_count(self.outputs, "Microzone.outputs", least=1) * (2 if self.push_pull else 1)

    @property
    def rest(self) -> dict[str, Poisson]:
        """The inputs at rest."""
        return {"mossy": Poisson(RESTING_MOSSY_RATE), "error": Poisson(0.0)}

    def build(self, name: str = "microzone", seed: int = 0) -> Circuit:
        circuit, zones, layer = Circuit(name, seed=seed), self.zones, self.granular
        (layer if isinstance(layer, GranularLayer) else GranularLayer(layer)).add_to(circuit)
        error = circuit.input("error", zones * ERROR_FIBRES)
        cells = to_count(self.purkinje.size, "PurkinjeLayer.size", least=1)
        olive = circuit.population("olive", zones * cells, self.olive.cell)
        self.purkinje.add_to(circuit, zones, olive)
        self.nucleus.add_to(circuit, zones)
        converge(circuit, circuit["nucleus"], circuit["granule"], self.feedback, 1, 1)
        # An error excites one olive of a pair and inhibits the other. Both nuclei inhibit both
        # olives, which holds the pair's sum at rest and leaves their difference to the error.
        opposed, pooled = ([[1, -1], [-1, 1]], np.full((2, 2), 0.5)) if self.push_pull else (1, 1)
        for source, mixing, strength in (
            (error, opposed, self.olive.gain / FULL_ERROR_RATE),
            (circuit["nucleo_olivary"], pooled, -self.olive.inhibition),
        ):
            connect_pools(circuit, source, olive, strength * np.kron(np.eye(self.outputs), mixing))
        return circuit

    def expose(
        self,
        circuit: Circuit,
        senses: Sequence[Encoder],
        largest_error: Any,
        scale: Any,
        period: float = 0.01,
        **options: Any,
    ) -> None:
        """Take the `senses` and then an error for each output, and give `scale` per hertz.

        A positive error raises its output. `options` go to the decoder.
        """
        circuit.expose(senses, [], period)
        assert circuit.interface
        first = circuit.interface.n_senses
        signs = [1, -1] if self.push_pull else [1]
        ends = np.outer(np.resize(largest_error, self.outputs), signs).ravel()
        channels = first + np.arange(self.outputs).repeat(len(signs))
        errors = RateEncoder("error", 0, ends, FULL_ERROR_RATE, channels=channels)
        decoder: Decoder
        if self.push_pull:
            cells = np.arange(circuit["nucleus"].size).reshape(self.outputs, 2, -1)
            push, pull = (circuit["nucleus"][cells[:, side].ravel()] for side in (0, 1))
            decoder = DifferenceDecoder(push, pull, scale, 0, self.outputs, **options)
        else:
            resting = -np.multiply(scale, RESTING_NUCLEUS_RATE)
            decoder = RateDecoder("nucleus", scale, resting, self.outputs, **options)
        circuit.expose([*senses, errors], [decoder], period)
