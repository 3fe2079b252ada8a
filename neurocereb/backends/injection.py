"""Currents and noise, turned into each step's biases before a backend sees them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.cells import LIF
from neurocereb.authoring.currents import Current, OUNoise, deviation
from neurocereb.authoring.randomness import stream
from neurocereb.compiler.program import Program
from neurocereb.compiler.rounding import round_bias

VALUES_PER_PART = 2**21


class Injection:
    """Noise is drawn step after step, so it does not depend on where runs begin and end."""

    def __init__(self, program: Program, seed: int) -> None:
        self.currents = program.authored.currents
        noisy = {name: each for name, each in self.currents.items() if each.noise}
        self._streams = {name: stream(seed, f"{name}.noise") for name in noisy}
        self._levels = {
            name: self._streams[name].standard_normal(each.size)
            for name, each in noisy.items()
            if isinstance(each.noise, OUNoise)
        }
        width = sum(program.sizes[each.target] for each in self.currents.values())
        self.most_steps = max(1, VALUES_PER_PART // width) if width else 2**62

    def biases(
        self, program: Program, given: Mapping[str, Array], n_steps: int, rounded: bool
    ) -> dict[str, Array]:
        """The whole integer bias if `rounded`, and otherwise the sum of the currents."""
        totals: dict[str, Array] = {}
        for name, current in self.currents.items():
            total = totals.setdefault(
                current.target, np.zeros((n_steps, program.sizes[current.target]))
            )
            total[:, current.cells] += (
                self._noise(program, current, n_steps) if current.noise else given[name]
            )
        if rounded:
            for name, total in totals.items():
                cells = program.populations[name]
                exact = total * (cells.scale.per_current if cells.scale else 1)
                mantissa, exponent = round_bias(
                    exact + (cells.cell.bias_mant << cells.cell.bias_exp)
                )
                totals[name] = mantissa.astype(np.int32) << exponent.astype(np.int32)
        return totals

    def state(self) -> dict[str, Any]:
        streams = {name: each.bit_generator.state for name, each in self._streams.items()}
        return {"streams": streams, "levels": dict(self._levels)}

    def restore(self, state: Mapping[str, Any]) -> None:
        for name, each in self._streams.items():
            each.bit_generator.state = state["streams"][name]
        self._levels = {
            name: state["levels"][name].reshape(own.shape) for name, own in self._levels.items()
        }

    def _noise(self, program: Program, current: Current, n_steps: int) -> Array:
        assert current.noise
        values = self._streams[current.name].standard_normal((n_steps, current.size))
        if isinstance(current.noise, OUNoise):
            keep, level = np.exp(-program.dt / current.noise.tau), self._levels[current.name]
            values *= np.sqrt(1 - keep**2)
            for row in values:
                row += keep * level
                level = row
            self._levels[current.name] = level.copy()
        per_step = not isinstance(program.authored.populations[current.target].cell, LIF)
        return (values * deviation(current.noise, program.dt, per_step)).clip(
            -current.limit, current.limit
        )
