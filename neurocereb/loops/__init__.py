"""Coupling a circuit to a body."""
