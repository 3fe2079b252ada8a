"""The basal ganglia as a selector, with the weights of Gurney, Prescott and Redgrave 2001."""

from dataclasses import dataclass

import numpy as np

from neurocereb.authoring.cells import LIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.interface import RateDecoder, RateEncoder
from neurocereb.authoring.randomness import Staggered, Uniform
from neurocereb.authoring.units import Unit, require, to_count, to_scalar
from neurocereb.circuits.wiring import connect_pools

FULL_RATE = 200.0
"""Hertz, for an activity or a salience of 1."""
STN_WEIGHT, GPE_TO_GPI, USUAL_CHANNELS = 0.9, 0.3, 6
RELEASE_PER_SALIENCE = 0.23
BIAS_SPREAD = 6.0


def _cell(threshold: float, tau_syn: float, tau_mem: float = 0.05) -> LIF:
    """Fires at about FULL_RATE times its input less `threshold`. Its leak costs 1 / 2 tau_mem."""
    bias = 1 / (2 * tau_mem) - threshold * FULL_RATE
    spread = Staggered(bias - BIAS_SPREAD, bias + BIAS_SPREAD)
    return LIF(tau_mem, tau_syn, bias=spread, v_init=Uniform(0, 1))


CELLS = {
    "d1": _cell(0.2, 2e-3),
    "d2": _cell(0.2, 2e-3),
    "stn": _cell(-0.25, 2e-3),
    "gpe": _cell(-0.2, 5e-3),  # Slow, or its loop with the STN would ring.
}


@dataclass(frozen=True)
class BasalGanglia:
    """Releases the thalamus of the most salient of `channels`, each `size` cells in a nucleus.

    Tonic `dopamine` strengthens the direct pathway (D1, GPi) and weakens the indirect one (D2, GPe,
    STN). The hyperdirect pathway (STN, GPi) holds all channels back. A channel's thalamus fires
    `gain` times as far as its GPi is below `release`, which its salience raises, and inhibits the
    other channels by `rivalry`. `restraint` raises both the GPi and that level, so that the GPi
    never falls silent and can tell strong saliences apart.
    """

    channels: int = 6
    size: int = 16
    dopamine: float = 0.2
    release: float = 0.05
    gain: float = 6.0
    rivalry: float = 0.7
    restraint: float = 0.0

    def build(self, name: str = "basal_ganglia", seed: int = 0, period: float = 0.005) -> Circuit:
        """It takes each channel's salience, from 0 to 1, and gives thalamus and GPi rates."""
        circuit = Circuit(name, seed=seed)
        self.add_to(circuit)
        cortex = circuit.input("cortex", self.channels * self.size)
        for target, gain in self.gains.items():
            connect_pools(circuit, cortex, circuit[target], gain * np.eye(self.channels))
        saliences = RateEncoder(cortex, np.zeros(self.channels), 1, FULL_RATE)
        rates = [RateDecoder(each, pools=self.channels) for each in ("thalamus", "gpi")]
        circuit.expose([saliences], rates, period)
        return circuit

    @property
    def gains(self) -> dict[str, float]:
        """How strongly a salience drives each nucleus that the cortex reaches."""
        level = to_scalar(self.dopamine, Unit.NONE, "BasalGanglia.dopamine")
        require(abs(level) < 1, level, "BasalGanglia.dopamine", "must lie between -1 and 1")
        return {
            "d1": 1 + level,
            "d2": 1 - level,
            "stn": 1,
            "thalamus": self.gain * RELEASE_PER_SALIENCE,
        }

    def add_to(self, circuit: Circuit) -> None:
        """All but the input from the cortex."""
        count = to_count(self.channels, "BasalGanglia.channels", least=2)
        size = to_count(self.size, "BasalGanglia.size", least=1)
        gpi = _cell(-0.2 - self.restraint, 3e-3)
        thalamus = _cell(-(self.release + self.restraint) * self.gain, 3e-3, 10e-3)
        for name, cell in (CELLS | {"gpi": gpi, "thalamus": thalamus}).items():
            circuit.population(name, count * size, cell)
        own = np.eye(count)
        diffuse = np.full((count, count), STN_WEIGHT * min(1, USUAL_CHANNELS / count))
        for source, target, mixing in (
            ("d1", "gpi", -own),
            ("d2", "gpe", -own),
            ("gpe", "stn", -own),
            ("gpe", "gpi", -GPE_TO_GPI * own),
            ("stn", "gpe", diffuse),
            ("stn", "gpi", diffuse),
            ("gpi", "thalamus", -self.gain * own),
            ("thalamus", "thalamus", self.rivalry * (own - 1)),
        ):
            connect_pools(circuit, circuit[source], circuit[target], mixing)
        circuit.output("thalamus")
