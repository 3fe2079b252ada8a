"""Finding and importing Lava and Brian2."""
