"""Models: a circuit, a protocol, and the marks that it must reach."""

from neurocereb.experiments.model import Metric, Model, Outcome, Trial

__all__ = ["Metric", "Model", "Outcome", "Trial"]
