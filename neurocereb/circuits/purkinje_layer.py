"""Purkinje cells, and the basket and stellate cells that inhibit them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neurocereb.authoring.cells import LIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.learning import Via
from neurocereb.authoring.patterns import Explicit, Nearby
from neurocereb.authoring.randomness import Staggered, Uniform
from neurocereb.authoring.rules import FastSlow, Ito, Marr, Rule
from neurocereb.circuits.wiring import connect_pools

MOST_PLASTIC_FIBRES, MOST_FIXED_FIBRES = 8192, 1024
INTERNEURON_GAIN = 6.0
"""Hertz of an interneuron for each hertz of its parallel fibres."""

# Cells with the same bias and the same input would fall into step.
PURKINJE = LIF(tau_mem=0.1, tau_syn=5e-3, bias=Staggered(62, 72), v_init=Uniform(0, 1))
INTERNEURON = LIF(tau_mem=0.5, tau_syn=2e-3, bias=Staggered(-2, 4), v_init=Uniform(0, 1))
PURKINJE_RULE = Ito(rate=0.002, w_max=1, max_rate=150)
STELLATE_RULE = Marr(rate=0.002, w_max=1, baseline=1, max_rate=150)


@dataclass(frozen=True)
class PurkinjeLayer:
    """`size` Purkinje cells and `stellate` cells in each zone, and `basket` cells for all zones.

    Parallel fibres start at half their greatest weight, and add up to `strength`. The
    interneurons take as much away again, so learning can move a Purkinje cell either way from
    its own tonic rate. A rule's amounts are shares of the greatest weight, and None fixes it.
    """

    size: int = 16
    basket: int = 32
    stellate: int = 16
    strength: float = 20.0
    rule: Rule | FastSlow | None = PURKINJE_RULE
    stellate_rule: Rule | FastSlow | None = STELLATE_RULE
    cell: LIF = PURKINJE
    interneuron: LIF = INTERNEURON

    def add_to(self, circuit: Circuit, zones: int = 1, olive: Any = None) -> None:
        """`olive` has a cell for each Purkinje cell. Without it, each is its own teacher."""
        purkinje = circuit.population("purkinje", zones * self.size, self.cell)
        basket = circuit.population("basket", self.basket, self.interneuron)
        stellate = circuit.population("stellate", zones * self.stellate, self.interneuron)
        spillover = Via(
            olive or purkinje,
            Explicit(np.eye(purkinje.size)[np.arange(stellate.size) * self.size // self.stellate]),
        )
        _fibres(circuit, purkinje, self.strength, self.rule, olive)
        _fibres(circuit, basket, INTERNEURON_GAIN)
        _fibres(circuit, stellate, INTERNEURON_GAIN, self.stellate_rule, spillover)
        inhibition = -self.strength / INTERNEURON_GAIN / 2
        circuit.connect(basket, purkinje, inhibition / self.basket)
        connect_pools(circuit, stellate, purkinje, inhibition * np.eye(zones))


def _fibres(
    circuit: Circuit,
    target: Any,
    strength: float,
    rule: Rule | FastSlow | None = None,
    teacher: Any = None,
) -> None:
    granule = circuit["granule"]
    count = min(granule.size, MOST_PLASTIC_FIBRES if rule else MOST_FIXED_FIBRES)
    weight, pattern = strength / count, Nearby(count, MOST_PLASTIC_FIBRES)
    if rule is None:
        circuit.connect(granule, target, weight, pattern)
    else:
        learning = rule.scaled(2 * weight / rule.w_max)
        circuit.connect(granule, target, weight, pattern, plasticity=learning, teacher=teacher)
