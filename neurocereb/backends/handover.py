"""A circuit as Brian2's or Lava's own objects, for users to carry on with."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.spikes import Spikes
from neurocereb.authoring.stimuli import draw_inputs
from neurocereb.authoring.units import to_steps
from neurocereb.backends.protocol import Layout
from neurocereb.backends.recorder import input_events
from neurocereb.compiler.pipeline import compile
from neurocereb.compiler.program import Program
from neurocereb.errors import InputError

if TYPE_CHECKING:
    from neurocereb.backends.brian2.network import CircuitNetwork
    from neurocereb.backends.lava.graph import LavaGraph


def to_brian2(
    circuit: Circuit | Program,
    duration: float | None = None,
    inputs: Mapping[str, Any] | None = None,
    *,
    ideal: bool = False,
    seed: int | None = None,
) -> "CircuitNetwork":
    """A `brian2.Network` of the integer equations or, if `ideal`, of the authored ones.

    Its `groups` holds each population by name. `duration` seconds of `inputs` are
    loaded into the inputs, which are otherwise silent.
    """
    from neurocereb.backends.brian2 import ideal as ideal_equations
    from neurocereb.backends.brian2 import integer

    layout = Layout(compile(circuit))
    network = (ideal_equations if ideal else integer).build(layout)
    network.play(input_events(layout, _stimulus(layout.program, duration, inputs, seed)))
    return network


def to_lava(
    circuit: Circuit | Program,
    duration: float | None = None,
    inputs: Mapping[str, Any] | None = None,
    *,
    seed: int | None = None,
) -> "LavaGraph":
    """The chip's graph: a stock Lava process for each population and each block of synapses.

    With a `duration`, Lava's RingBuffers play `inputs`. Without, connect your own sources.
    """
    from neurocereb.backends.lava.graph import LavaGraph

    program = compile(circuit)
    graph = LavaGraph(program)
    for name, spikes in _stimulus(program, duration, inputs, seed).items():
        graph.play(name, spikes.to_dense().T)
    return graph


def _stimulus(
    program: Program, duration: float | None, inputs: Mapping[str, Any] | None, seed: int | None
) -> dict[str, Spikes]:
    if duration is not None:
        return draw_inputs(program.authored, inputs, to_steps(duration, program.dt), seed)
    if inputs:
        raise InputError("To load inputs, give their duration too.")
    return {}
