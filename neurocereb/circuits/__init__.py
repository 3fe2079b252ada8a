"""Reusable anatomy."""

from neurocereb.circuits.actor_critic import ActorCritic, on_the_clock
from neurocereb.circuits.basal_ganglia import BasalGanglia
from neurocereb.circuits.cortical_sheet import CorticalSheet
from neurocereb.circuits.critic import Critic
from neurocereb.circuits.granular_layer import GranularLayer, interleaved, tuned_senses
from neurocereb.circuits.integrator import Integrator, Solution
from neurocereb.circuits.microzone import Microzone, Nucleus, Olive
from neurocereb.circuits.pathways import Pathways
from neurocereb.circuits.player import Player
from neurocereb.circuits.polynomial_integrator import PolynomialIntegrator
from neurocereb.circuits.purkinje_layer import PurkinjeLayer
from neurocereb.circuits.receptive_fields import ReceptiveFields

__all__ = [
    "ActorCritic",
    "BasalGanglia",
    "CorticalSheet",
    "Critic",
    "GranularLayer",
    "Integrator",
    "Microzone",
    "Nucleus",
    "Olive",
    "Pathways",
    "Player",
    "PolynomialIntegrator",
    "PurkinjeLayer",
    "ReceptiveFields",
    "Solution",
    "interleaved",
    "on_the_clock",
    "tuned_senses",
]
