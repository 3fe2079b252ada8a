"""The widths of the chip's numbers, and the profiles of chips and boards."""
