"""Design rules, placement, cost, and the folder for a chip's host."""
