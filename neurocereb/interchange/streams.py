"""The spikes of a streamed recording, read a stretch at a time."""

from bisect import bisect_left
from typing import Any

import h5py
import numpy as np

from neurocereb.authoring.spikes import Spikes
from neurocereb.authoring.units import step_of
from neurocereb.errors import InputError

STREAM_VERSION = 1


def streamed_spikes(
    file: h5py.File, times: Any = (0, np.inf)
) -> tuple[range, dict[str, Spikes], dict[str, Spikes]]:
    """The steps between two times, and in them the spikes of populations and of inputs."""
    if file.attrs.get("version") != STREAM_VERSION:
        raise InputError(f"it is not a neurocereb recording of version {STREAM_VERSION}.")
    dt, ends = float(file.attrs["dt"]), (file.attrs["start"], file.attrs["stop"])
    steps = range(*step_of(np.asarray(times), dt).clip(*ends).tolist())
    spikes, inputs = (
        {name: _spikes(group, steps, dt) for name, group in file[kind].items()}
        for kind in ("spikes", "inputs")
    )
    return steps, spikes, inputs


def _spikes(group: Any, steps: range, dt: float) -> Spikes:
    own = slice(*(bisect_left(group["steps"], end) for end in (steps.start, steps.stop)))
    events = group["steps"][own], group["cells"][own]
    values = group["values"][own] if "values" in group else None
    return Spikes(*events, group.attrs["size"], len(steps), dt, steps.start, values)
