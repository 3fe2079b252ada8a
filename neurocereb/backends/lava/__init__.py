"""Lava's own processes and runtime, in a supervised subprocess."""
