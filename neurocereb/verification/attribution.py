"""Why the integers depart from the authored circuit: one run, made coarser cause by cause."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.cells import LIF
from neurocereb.authoring.feed import Feed
from neurocereb.backends.floating.backend import FloatBackend, Stepper
from neurocereb.backends.injection import Injection
from neurocereb.backends.protocol import Backend, Drive, Probes, Recording
from neurocereb.backends.recorder import merged_inputs
from neurocereb.backends.registry import open_backend
from neurocereb.backends.replay import Intervention
from neurocereb.backends.simulator import unreported
from neurocereb.compiler.program import Program
from neurocereb.verification.scripts import Script

CAUSES = ("time step", "parameter rounding", "state rounding", "overflow")
REFINEMENT = 4
CELL_STEPS, FEWEST_STEPS, MOST_STEPS = 2_000_000, 100, 2000
NEGLIGIBLE = 0.002


@dataclass(frozen=True)
class Attribution:
    """For each population and cause, how far that cause alone moves it in the first `steps`.

    That is the share of spikes that its cells gain or lose or, for a readout, the error of v.
    """

    steps: int
    distances: Mapping[str, Mapping[str, float]]
    advice: str


def attribute(script: Script, program: Program) -> Attribution:
    """With learning off, and without interventions. `program` is the script's, unlowered."""
    total, inputs = next(each for each in script.actions() if not isinstance(each, Intervention))
    n_steps = min(
        total, int(np.clip(CELL_STEPS // sum(program.sizes.values()), FEWEST_STEPS, MOST_STEPS))
    )
    feed, steps = Feed(program.authored, inputs, range(total), script.seed), range(n_steps)
    spikes = merged_inputs(program, feed.spikes(steps))
    exact, rounded = (
        Drive(
            spikes,
            Injection(program, script.seed).biases(program, feed.currents(steps), n_steps, each),
        )
        for each in (False, True)
    )
    probes = Probes(
        list(program.populations), {(k, "v"): np.arange(program.sizes[k]) for k in program.readouts}
    )

    def run(engine: Backend, drive: Drive, factor: int = 1) -> Recording:
        for number in range(len(engine.program.plastic)):
            engine.switch(number, learning=False, transmitting=True)
        return engine.advance(0, n_steps * factor, drive, unreported)

    def in_integers(engine: Backend) -> Recording:
        found = run(engine, rounded)
        scales: Any = {name: program.populations[name].scale for name, _ in found.state}
        volts = {k: v * scales[k[0]].v_unit + scales[k[0]].v_zero for k, v in found.state.items()}
        return found._replace(state=volts)

    def idle(biases: Mapping[str, Array]) -> Program:
        """The kernel adds an injection to the cell's own bias, which an integer one includes."""
        zero = {"bias_mant": np.zeros((), np.int64)}
        cells = (
            replace(c, cell=replace(c.cell, **zero)) if c.name in biases else c
            for c in program.compartments
        )
        return replace(program, compartments=tuple(cells))

    authored = finer = run(FloatBackend(program, probes), exact)
    if fine := _refined(program):
        biases = {name: each.repeat(REFINEMENT, axis=0) for name, each in exact.biases.items()}
        drive = Drive(spikes._replace(steps=spikes.steps * REFINEMENT), biases)
        finer = run(FloatBackend(fine, probes), drive, REFINEMENT)
        finer = finer._replace(
            state={k: v[REFINEMENT - 1 :: REFINEMENT] for k, v in finer.state.items()}
        )
    native = in_integers(open_backend("native", program, probes))
    unbounded = (
        native
        if native.overflows is None
        else in_integers(Stepper(idle(rounded.biases), probes, whole=True))
    )
    chain = finer, authored, in_integers(Stepper(idle(rounded.biases), probes)), unbounded, native
    distances = {
        name: {cause: _distance(name, program, *chain[n : n + 2]) for n, cause in enumerate(CAUSES)}
        for name in program.populations
    }
    return Attribution(n_steps, distances, _advice(distances, program))


def _refined(program: Program) -> Program | None:
    """The circuit with a shorter step, unless some of it is defined by its steps."""
    circuit = program.authored
    in_time = all(isinstance(each.cell, LIF) for each in circuit.populations.values())
    if not in_time or (circuit.imported and circuit.imported.stepped):
        return None
    frozen = (replace(each, learning=None) for each in circuit.projections.values())
    return Program(circuit.with_members(frozen, circuit.dt / REFINEMENT), (), ())


def _distance(name: str, program: Program, one: Recording, other: Recording) -> float:
    if name in program.readouts:
        first, second = (each.state[name, "v"] for each in (one, other))
        return float(np.linalg.norm(first - second) / (np.linalg.norm(first - first[0]) or 1))
    counts = [
        np.bincount(each.spikes[name].cells, minlength=program.sizes[name]) for each in (one, other)
    ]
    return float(np.abs(counts[0] - counts[1]).sum() / max(np.maximum(*counts).sum(), 1))


def _advice(distances: Mapping[str, Mapping[str, float]], program: Program) -> str:
    size, name, cause = max(
        (d, name, cause) for name, own in distances.items() for cause, d in own.items()
    )
    if size < NEGLIGIBLE:
        return "No change would help."
    own = [
        name,
        *(key for key, each in program.authored.projections.items() if each.target == name),
    ]
    losses = [each for each in program.losses if each.parameter.rpartition(".")[0] in own]
    worst = max(losses, key=lambda each: each.error, default=None)
    slow = worst is not None and ".tau_" in worst.parameter
    rounding = "use a longer dt" if slow else "bring the weights onto it closer in size"
    remedies = (
        "use a shorter dt",
        f"{worst}, so {rounding}",
        "shorten its time constants or weaken its strongest input, which makes its integers finer",
        "weaken the input that it gets in one step, or give it fewer synapses",
    )
    return f"The largest is {cause} in {name}: {remedies[CAUSES.index(cause)]}."
