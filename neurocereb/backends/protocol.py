"""What a backend is given and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.spikes import Events
from neurocereb.compiler.program import Program

OVERFLOW_KINDS = ("a", "u", "v")
"""The sum of arriving weights was too wide; u wrapped round; v reached its limit."""


class Probes(NamedTuple):
    """The populations whose spikes are recorded, and for a population's u or v, which cells."""

    spikes: Sequence[str]
    state: Mapping[tuple[str, str], Array]


class Drive(NamedTuple):
    """What comes from outside. `spikes` numbers the fibres through all inputs, in their order.

    `biases` holds steps x size for each population that takes a current: the whole integer bias,
    or for `ideal` the current alone.
    """

    spikes: Events
    biases: Mapping[str, Array]


class Recording(NamedTuple):
    """`state` is steps x probed cells. `overflows` is compartments x OVERFLOW_KINDS, or None."""

    spikes: Mapping[str, Events]
    state: Mapping[tuple[str, str], Array]
    overflows: Array | None

    @classmethod
    def join(cls, parts: Sequence["Recording"]) -> "Recording":
        if len(parts) == 1:
            return parts[0]
        spikes = {key: Events.join([each.spikes[key] for each in parts]) for key in parts[0].spikes}
        state = {key: np.concatenate([each.state[key] for each in parts]) for key in parts[0].state}
        counts = [each.overflows for each in parts if each.overflows is not None]
        return cls(spikes, state, np.sum(counts, axis=0) if counts else None)


Report = Callable[[int], None]
"""Called now and then with the number of steps done in this run. It may raise to stop the run."""


class Backend(ABC):
    """Holds a loaded Program and its state. It is constructed from a Program and Probes.

    Every intervention takes effect from the next step. A spike that is already on its way keeps
    the weight that it left with.
    """

    program: Program

    @abstractmethod
    def advance(self, start: int, n_steps: int, drive: Drive, report: Report) -> Recording:
        """Run `n_steps` more steps, of which the first has the number `start`."""

    @abstractmethod
    def variables(self) -> list[dict[str, Array]]:
        """The w and the tags of each plastic part's synapses."""

    @abstractmethod
    def reset(self) -> None:
        """Return cells to their initial state, and clear traces and spikes in flight."""

    @abstractmethod
    def load_bias(self, program: Program, population: str) -> None:
        """Take one population's bias from a Program of the same structure."""

    @abstractmethod
    def load_weights(self, program: Program, projection: str) -> None:
        """Take one projection's weights from a Program of the same structure."""

    @abstractmethod
    def silence(self, population: str, silent: Array) -> None:
        """Hold the v of these cells at its reset, and release the others."""

    @abstractmethod
    def switch(self, part: int, learning: bool, transmitting: bool) -> None:
        """Set whether a plastic part changes its synapses, and whether they pass spikes on."""

    def close(self) -> None:  # noqa: B027 - most backends hold nothing but memory
        """Release whatever the backend holds. It may be called more than once."""


def spans(sizes: Mapping[str, int]) -> dict[str, range]:
    """Consecutive numbers for the members of some groups."""
    stops = np.cumsum(list(sizes.values())).tolist()
    return {
        name: range(stop - size, stop)
        for (name, size), stop in zip(sizes.items(), stops, strict=True)
    }


def fibre_spans(program: Program) -> dict[str, range]:
    return spans({name: each.size for name, each in program.inputs.items()})
