"""What one run gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from neurocereb.arrays import Array
from neurocereb.authoring.spikes import Spikes
from neurocereb.errors import InputError

Value = TypeVar("Value")

OVERFLOW_MEANINGS = {
    "a": "the weights arriving in one step summed to more than 16 bits, where a chip would differ",
    "u": "the current wrapped round its 24 bits",
    "v": "the voltage was held at its 24-bit limit",
}


class NotRecordedError(InputError, KeyError):
    __str__ = InputError.__str__


class Recorded(dict[str, Value]):
    """A dictionary that says how to get what it lacks."""

    def __missing__(self, name: str) -> Value:
        raise NotRecordedError(
            f"{name!r} was not recorded; add it to record=. Here are: {', '.join(self) or 'none'}."
        )


@dataclass(frozen=True, eq=False)
class Result:
    """One run, of `n_steps` steps from step `start`.

    `state["name.v"]` and `state["name.u"]` are steps x size, in the units that were authored.
    `overflows` counts cells x steps under "name.a", "name.u" and "name.v", and is empty if all
    values fitted.
    """

    backend: str
    dt: float
    start: int
    n_steps: int
    spikes: Mapping[str, Spikes]
    state: Mapping[str, Array] = field(repr=False)
    inputs: Mapping[str, Spikes] = field(repr=False)
    overflows: Mapping[str, int]

    @property
    def duration(self) -> float:
        return self.n_steps * self.dt


def describe_overflows(overflows: Mapping[str, int]) -> list[str]:
    return [
        f"In {key[:-2]}, {OVERFLOW_MEANINGS[key[-1]]} ({count:,} times)."
        for key, count in overflows.items()
    ]
