"""Our own engine, compiled with Numba."""
