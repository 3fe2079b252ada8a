"""Reusable anatomy."""

from neurocereb.circuits.granular_layer import GranularLayer, interleaved, tuned_senses
from neurocereb.circuits.integrator import Integrator, Solution
from neurocereb.circuits.microzone import Microzone, Nucleus, Olive
from neurocereb.circuits.pathways import Pathways
from neurocereb.circuits.polynomial_integrator import PolynomialIntegrator
from neurocereb.circuits.purkinje_layer import PurkinjeLayer

__all__ = [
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
