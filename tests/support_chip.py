"""Lava's worker imports this, to run the chip's backend under the CPU configuration."""

from neurocereb.backends.lava.chip import ChipRuntime


class OnCpu(ChipRuntime):
    on_chip = False
