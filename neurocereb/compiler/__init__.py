"""From a Circuit in physical units to a Program in the chip's integers."""
