"""A circuit as Brian2's or Lava's own objects, for users to carry on with."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.feed import Feed
from neurocereb.authoring.spikes import Spikes
from neurocereb.authoring.units import to_steps
from neurocereb.compiler.pipeline import compile
from neurocereb.compiler.program import Program
from neurocereb.errors import InputError

if TYPE_CHECKING:
    from neurocereb.backends.brian2.network import CircuitNetwork
    from neurocereb.backends.embedded.process import CircuitProcess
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

    Its `groups` holds each population and input by name. `duration` seconds of `inputs` are
    played into the inputs. Without, set a fibre's `drive` for a step to make it fire.
    """
    from neurocereb.backends.brian2.ideal import IdealNetwork
    from neurocereb.backends.brian2.integer import IntegerNetwork
    from neurocereb.compiler.unrounded import unrounded

    program = compile(circuit)
    stimulus = _stimulus(program, duration, inputs, seed)
    if graded := sorted(program.graded & stimulus.keys()):
        raise InputError(f"A SpikeGeneratorGroup cannot play the graded input {graded[0]!r}.")
    network = IdealNetwork(unrounded(program)) if ideal else IntegerNetwork(program)
    for name, spikes in stimulus.items():
        network.play(name, spikes)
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
    stimulus = _stimulus(program, duration, inputs, seed)
    graph = LavaGraph(program)
    for name, spikes in stimulus.items():
        graph.play(name, spikes.to_dense().T)
    return graph


def to_lava_process(circuit: Circuit | Program, *, seed: int | None = None) -> "CircuitProcess":
    """The whole circuit as one Lava Process that runs the native engine, for a larger Lava graph.

    Its `inputs` and `outputs` are ports by name, which carry spikes as those of Lava's cells do.
    """
    program = compile(circuit)
    if fed := [name for name, each in program.authored.currents.items() if not each.noise]:
        raise InputError(f"A Lava port carries spikes, so it cannot feed the current {fed[0]!r}.")
    from neurocereb.backends.embedded.process import make_process

    return make_process(program, seed)


def _stimulus(
    program: Program, duration: float | None, inputs: Mapping[str, Any] | None, seed: int | None
) -> dict[str, Spikes]:
    if currents := list(program.authored.currents):
        raise InputError(
            f"The Simulator writes {currents[0]!r} into the biases at each step, so it cannot be "
            f"handed over. Use circuit.without({currents[0]!r})."
        )
    if duration is not None:
        return Feed(program.authored, inputs, range(to_steps(duration, program.dt)), seed).spikes()
    if inputs:
        raise InputError("To load inputs, give their duration too.")
    return {}
