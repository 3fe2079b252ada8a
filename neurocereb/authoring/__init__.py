"""Circuits as inert data: cells, wiring and stimuli, in SI units."""
