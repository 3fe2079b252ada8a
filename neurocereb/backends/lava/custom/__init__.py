"""Our own Lava process. Lava executes every file beside one, so it has this folder to itself."""
