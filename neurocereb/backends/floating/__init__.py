"""The `float` backend: the circuit stepped in floating point, with nothing rounded."""
