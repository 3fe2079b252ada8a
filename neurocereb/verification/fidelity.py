"""Whether the integers behave like the authored equations.

Rounding moves single spikes, and in a loop it soon moves them all, so the comparison is
statistical. docs/arithmetic.md gives the tolerances and the reasons for them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from neurocereb.arrays import Array
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.spikes import Spikes
from neurocereb.backends.result import Result

Decoder = Callable[[Result], Array]

RATE_TOLERANCE = 0.10
TIMING_TOLERANCE, TIMING_FLOOR_STEPS = 0.02, 2
OUTPUT_TOLERANCE, OUTPUT_WINDOW = 0.10, 0.1
DECODED_TOLERANCE = 0.02
FEEDFORWARD_NOISE, LOOP_NOISE = 1.0, 3.0
"""Allowance for chance, in square roots of the spike count."""


@dataclass(frozen=True)
class Check:
    """How far the integers are from `ideal` in one respect, and how far they may be."""

    subject: str
    measure: str
    error: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance


def compare_with_ideal(
    circuit: Circuit, integer: Result, ideal: Result, decode: Decoder | None
) -> Iterator[Check]:
    looped = _after_loops(circuit)
    for name in circuit.populations:
        ours, theirs = integer.spikes[name], ideal.spikes[name]
        if not (count := max(len(ours), len(theirs))):
            continue
        noise = LOOP_NOISE if name in looped else FEEDFORWARD_NOISE
        chance = noise / count**0.5
        yield Check(name, "rate", abs(len(ours) - len(theirs)) / count, max(RATE_TOLERANCE, chance))
        if len(ours) and len(theirs):
            allowed = TIMING_TOLERANCE + TIMING_FLOOR_STEPS / ours.n_steps + chance / 2
            yield Check(name, "timing", _displacement(ours, theirs), allowed)
        if name in circuit.outputs:
            yield _output_check(name, ours, theirs, noise)
    if decode:
        yield Check(
            "decoder", "output", _distance(decode(integer), decode(ideal)), DECODED_TOLERANCE
        )


def _activity(spikes: Spikes) -> Array:
    return np.bincount(spikes.steps - spikes.start, minlength=spikes.n_steps)


def _displacement(ours: Spikes, theirs: Spikes) -> float:
    """The mean shift, as a share of the run, that turns one set of spike times into the other."""
    first, second = (np.cumsum(_activity(each)) / len(each) for each in (ours, theirs))
    return float(np.abs(first - second).mean())


def _output_check(name: str, ours: Spikes, theirs: Spikes, noise: float) -> Check:
    """Compare the population's spike count in a sliding window, as a reader of it would."""
    width = max(1, round(OUTPUT_WINDOW / ours.dt))
    totals = (np.cumsum(np.pad(_activity(each), (width, 0))) for each in (ours, theirs))
    first, second = (total[width:] - total[:-width] for total in totals)
    size = max(_rms(first), _rms(second))
    chance = noise * np.sqrt(np.maximum(first, second).mean()) / size
    return Check(name, "output", _rms(first - second) / size, OUTPUT_TOLERANCE + float(chance))


def _distance(ours: Array, theirs: Array) -> float:
    """The RMS difference, as a share of the larger RMS. Outputs of two shapes are wholly apart."""
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    if ours.shape != theirs.shape or not np.isfinite(ours - theirs).all():
        return 1.0
    return _rms(ours - theirs) / max(_rms(ours), _rms(theirs), 1e-300)


def _rms(values: Array) -> float:
    return float(np.linalg.norm(values.ravel()) / max(values.size, 1) ** 0.5)


def _after_loops(circuit: Circuit) -> set[str]:
    """The populations that are in a loop or fed by one."""
    names = list(circuit.populations)
    place = {name: index for index, name in enumerate(names)}
    edges = np.zeros((len(names), len(names)), bool)
    for projection in circuit.projections.values():
        if projection.source in place:
            edges[place[projection.source], place[projection.target]] = True
    _, parts = connected_components(csr_matrix(edges), connection="strong")
    looped = (np.bincount(parts)[parts] > 1) | edges.diagonal()
    while (fed := edges[looped].any(axis=0) & ~looped).any():
        looped |= fed
    return {names[index] for index in np.flatnonzero(looped)}
