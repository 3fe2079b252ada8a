"""Reading one cell's trace for the first thing that the Program does not account for."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from neurocereb.arrays import Array, joined
from neurocereb.chips.formats import DECAY_UNIT, STATE_LIMIT, STATE_PER_WEIGHT
from neurocereb.verification.afferents import Synapse

MOST_SUSPECTS = 500


@dataclass(frozen=True)
class Trace:
    """One cell on one backend. `u` and `v` start with the initial state, before step 0."""

    u: Array
    v: Array
    sent: Array
    arrivals: list[Array]

    @property
    def fired(self) -> Array:
        return self.sent != 0

    def until(self, stop: int) -> "Trace":
        return Trace(self.u[: stop + 1], self.v[: stop + 1], self.sent[:stop], self.arrivals)


@dataclass(frozen=True)
class Fault:
    step: int
    kind: str
    explanation: str


def find_fault(
    trace: Trace, cell: dict[str, int], synapses: list[Synapse], witness: Trace | None = None
) -> Fault | None:
    """Compare the trace with what the Program prescribes or, if there is one, with a `witness`."""

    def received(own: Trace) -> Array:
        return own.u[1:] - _kept(own.u[:-1], DECAY_UNIT - 1 - cell["du"])

    threshold = cell["vth"] * STATE_PER_WEIGHT
    if witness:
        due, reached = received(witness), np.where(witness.fired, threshold + 1, witness.v[1:])
    else:
        due = _delivered(trace, synapses, list(range(len(synapses))))[:-1] * STATE_PER_WEIGHT
        reached = _kept(trace.v[:-1], DECAY_UNIT - cell["dv"]) + trace.u[1:]
        reached += cell["bias_mant"] << cell["bias_exp"]
        reached = reached.clip(1 - STATE_LIMIT, STATE_LIMIT - 1)
    excess = (received(trace) - due + STATE_LIMIT) % (2 * STATE_LIMIT) - STATE_LIMIT
    wrong_spike = trace.fired != (reached > threshold)
    wrong_v = trace.v[1:] != np.where(trace.fired, 0, reached)
    if not (steps := np.flatnonzero((excess != 0) | wrong_spike | wrong_v)).size:
        return None
    step = int(steps[0])
    if excess[step] % STATE_PER_WEIGHT:
        return Fault(step, "decay", f"u is off by {excess[step]:+}, so it decays differently (du)")
    if excess[step]:
        return _synaptic_fault(step, excess // STATE_PER_WEIGHT, trace, synapses)
    if wrong_spike[step] and reached[step] == threshold:
        return Fault(
            step, "threshold", f"it fired at v = threshold = {threshold}: >= in place of >"
        )
    if wrong_spike[step]:
        did = "fired" if trace.fired[step] else "did not fire"
        side = "below" if trace.fired[step] else "above"
        why = f"it {did} with v due {side} {threshold}, so its threshold, bias or leak differs"
        return Fault(step, "threshold", why)
    if trace.fired[step]:
        return Fault(step, "reset", f"v was reset to {trace.v[step + 1]}, not to 0")
    off = trace.v[step + 1] - reached[step]
    return Fault(step, "leak", f"v is off by {off:+}, so its leak (dv), bias or start differs")


def _synaptic_fault(step: int, excess: Array, trace: Trace, synapses: list[Synapse]) -> Fault:
    """Find the mistake that would give exactly this `excess` of input in every step."""
    n_steps = len(excess)
    for label, members in _suspects(step, trace, synapses):
        due = _delivered(trace, synapses, members)
        signs = _delivered(trace, synapses, members, signs_only=True)[:n_steps]
        mistakes = [
            ("delay", "delivers one step late", np.pad(due, (1, 0))[:n_steps] - due[:n_steps]),
            ("delay", "delivers one step early", due[1:] - due[:n_steps]),
            ("dropped synapse", "is dropped: its spikes never arrive", -due[:n_steps]),
        ]
        if signs[step]:
            off = excess[step] // signs[step]
            size = "strong" if off > 0 else "weak"
            mistakes.append(("weight", f"has a weight that is {abs(off)} too {size}", off * signs))
        for kind, wording, predicted in mistakes:
            if np.array_equal(predicted, excess):
                return Fault(step, kind, f"{label} {wording}")
    why = f"its input is off by {excess[step]:+}, so several weights, delays or synapses differ"
    return Fault(step, "input", why)


def _suspects(step: int, trace: Trace, synapses: list[Synapse]) -> Iterator[tuple[str, list[int]]]:
    """Single synapses that were due about then, and then whole projections."""
    near = [i for i, steps in enumerate(trace.arrivals) if step in steps or step + 1 in steps]
    for index in near[:MOST_SUSPECTS]:
        each = synapses[index]
        yield f"the synapse from {each.source}[{each.neuron}] in {each.projection}", [index]
    for name in dict.fromkeys(synapses[index].projection for index in near):
        members = [index for index, each in enumerate(synapses) if each.projection == name]
        yield f"each synapse of {name}", members


def _delivered(
    trace: Trace, synapses: list[Synapse], members: list[int], signs_only: bool = False
) -> Array:
    """The summed weights of these synapses in each step of the trace, and in the one after."""
    length = len(trace.fired) + 1
    weights = np.array([synapses[index].weight for index in members], np.int64)
    counts = [len(trace.arrivals[index]) for index in members]
    steps = joined((trace.arrivals[index] for index in members), np.int64)
    amounts = np.repeat(np.sign(weights) if signs_only else weights, counts)
    return np.bincount(steps, amounts, length)[:length].astype(np.int64)


def _kept(values: Array, keep: int) -> Array:
    return np.asarray(np.trunc(values * keep / DECAY_UNIT), np.int64)
