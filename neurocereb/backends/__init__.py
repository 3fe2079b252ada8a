"""Simulation, behind one protocol."""
