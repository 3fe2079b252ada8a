"""Reusable anatomy."""

from neurocereb.circuits.actor_critic import ActorCritic, Player, on_the_clock
from neurocereb.circuits.basal_ganglia import BasalGanglia
from neurocereb.circuits.cortical_sheet import CorticalSheet
from neurocereb.circuits.critic import Critic
from neurocereb.circuits.receptive_fields import ReceptiveFields
from neurocereb.circuits.granular_layer import GranularLayer, interleaved, tuned_senses
from neurocereb.circuits.integrator import Integrator, Solution
from neurocereb.circuits.microzone import Microzone, Nucleus, Olive
from neurocereb.circuits.pathways import Pathways
from neurocereb.circuits.polynomial_integrator import PolynomialIntegrator
from neurocereb.circuits.purkinje_layer import PurkinjeLayer

__all__ = [
    "ActorCritic", "Player", "on_the_clock", "BasalGanglia", "CorticalSheet", "Critic", "ReceptiveFields",
    "GranularLayer",
    "Integrator",
    "Microzone",
    "Nucleus",
    "Olive",
    "Pathways",
    "PolynomialIntegrator",
    "PurkinjeLayer",
    "Solution",
    "interleaved",
    "tuned_senses",
]
