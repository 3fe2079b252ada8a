"""Mossy fibres, granule cells and Golgi cells, laid out along one line."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neurocereb.authoring.cells import LIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.interface import Encoder, PopulationEncoder
from neurocereb.authoring.randomness import Uniform, stream
from neurocereb.authoring.units import to_count
from neurocereb.circuits.wiring import converge

RESTING_MOSSY_RATE = 12.0
GRANULE_PER_MOSSY = GRANULE_PER_GOLGI = 256
FEWEST_MOSSY, FEWEST_GOLGI = 128, 256
GOLGI_PER_GRANULE, GOLGI_PER_GOLGI, GOLGI_REACH = 4, 4, 32
MOSSY_PER_GOLGI, FIBRES_PER_GOLGI, FIBRE_REACH = 8, 32, 2048

GRANULE = LIF(tau_mem=15e-3, tau_syn=10e-3, v_threshold=Uniform(0.9, 1.1))
GOLGI = LIF(tau_mem=50e-3, tau_syn=150e-3, bias=10, v_init=Uniform(0, 1))


@dataclass(frozen=True)
class GranularLayer:
    """Expands `mossy` fibres into a sparse code in `size` granule cells.

    Each granule cell has one of the counts in `dendrites` of the `reach` nearest mossy fibres.
    A strength is the sum of a cell's weights from that source. In-degrees do not depend on the
    size, so neither do rates. With `lateral` inhibition of 2 or more among the Golgi cells, the
    code goes on changing under a steady input, and so tells the time.
    """

    size: int = 4096
    mossy: int | None = None
    golgi: int | None = None
    dendrites: int | tuple[int, ...] = (4, 5)
    reach: int = 64
    excitation: float = 3.6
    inhibition: float = 4.0
    feedforward: float = 0.5
    feedback: float = 4.0
    lateral: float = 0.5
    granule_cell: LIF = GRANULE
    golgi_cell: LIF = GOLGI

    def add_to(self, circuit: Circuit) -> None:
        size = to_count(self.size, "GranularLayer.size", least=1)
        n_mossy = max(FEWEST_MOSSY, size // GRANULE_PER_MOSSY) if self.mossy is None else self.mossy
        n_golgi = max(FEWEST_GOLGI, size // GRANULE_PER_GOLGI) if self.golgi is None else self.golgi
        mossy = circuit.input("mossy", n_mossy)
        granule = circuit.population("granule", size, self.granule_cell)
        golgi = circuit.population("golgi", n_golgi, self.golgi_cell)
        converge(circuit, mossy, granule, self.excitation, self.dendrites, self.reach)
        converge(circuit, golgi, granule, -self.inhibition, GOLGI_PER_GRANULE, GOLGI_REACH)
        converge(circuit, mossy, golgi, self.feedforward, MOSSY_PER_GOLGI, self.reach)
        converge(circuit, granule, golgi, self.feedback, FIBRES_PER_GOLGI, FIBRE_REACH)
        converge(circuit, golgi, golgi, -self.lateral, GOLGI_PER_GOLGI, GOLGI_REACH)


def interleaved(circuit: Circuit) -> Any:
    """The mossy fibres in a random order, so that a granule cell's neighbours mix all senses."""
    mossy = circuit["mossy"]
    return mossy[stream(circuit.seed, "mossy.order").permutation(mossy.size)]


def tuned_senses(
    circuit: Circuit, low: Any, high: Any, width: float = 0.1, rate: float = 80.0
) -> Encoder:
    """Mossy fibres for each value, tuned `width` of its range wide and up to `rate` hertz."""
    fibres = interleaved(circuit)
    share = fibres.size // np.size(low)
    return PopulationEncoder(fibres[: share * np.size(low)], low, high, rate, width * (share - 1))
