"""Reusable anatomy."""

from neurocereb.circuits.integrator import Integrator, Solution

__all__ = ["Integrator", "Solution"]
