"""Running a circuit on every backend, with the same input, and comparing all its spikes."""

import time
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.stimuli import draw_inputs
from neurocereb.authoring.units import to_steps
from neurocereb.backends.registry import EXACT, IDEAL, check_name
from neurocereb.backends.simulator import OverflowWarning, Progress, simulate
from neurocereb.compiler.pipeline import compile
from neurocereb.compiler.program import Program
from neurocereb.errors import BackendError
from neurocereb.verification.divergence import diagnose, first_difference
from neurocereb.verification.fidelity import Check, Decoder, compare_with_ideal
from neurocereb.verification.verdict import Verdict


def verify(
    circuit: Circuit | Program,
    duration: float,
    inputs: Mapping[str, Any] | None = None,
    backends: Iterable[str] | None = None,
    seed: int | None = None,
    *,
    decode: Decoder | None = None,
    progress: Progress | None = None,
) -> Verdict:
    """Compare the exact `backends` spike by spike, and the first of them with `ideal`.

    `decode` turns a Result into the numbers that matter, which must then agree with `ideal` too.
    """
    program = compile(circuit)
    asked = [backends] if isinstance(backends, str) else EXACT if backends is None else backends
    exact = [name for name in dict.fromkeys(map(check_name, asked)) if name != IDEAL]
    physical = any(each.scale for each in program.compartments)
    n_steps = to_steps(duration, program.dt)
    spikes = draw_inputs(program.authored, inputs, n_steps, seed)

    results, seconds, failures = {}, {}, {}
    for name in [*exact, IDEAL] if physical else exact:
        began = time.perf_counter()
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", OverflowWarning)  # The Verdict reports them.
                results[name] = simulate(program, duration, spikes, name, progress=progress)
            seconds[name] = time.perf_counter() - began
        except BackendError as error:
            failures[name] = str(error)

    ran = {name: results[name] for name in exact if name in results}
    place = first_difference(ran) if ran else None
    checks: tuple[Check, ...] | None = () if physical else None
    if ran and IDEAL in results:
        first = next(iter(ran.values()))
        checks = tuple(compare_with_ideal(program.authored, first, results[IDEAL], decode))
    return Verdict(
        circuit=program.name,
        steps=n_steps,
        dt=program.dt,
        results=results,
        seconds=seconds,
        failures=failures,
        first_divergence=diagnose(program, ran, *place) if place else None,
        checks=checks,
        losses=program.losses,
    )
