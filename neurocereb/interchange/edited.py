"""Reading back the standard nodes that another tool has changed since we wrote them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import nir
import numpy as np

from neurocereb.arrays import Array, compact, pick
from neurocereb.authoring.cells import LIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.groups import Population
from neurocereb.authoring.projections import Projection, Recipe, draw_projection
from neurocereb.authoring.units import Unit, per_cell, require, to_si
from neurocereb.compiler.discretise import equations_of
from neurocereb.errors import InputError
from neurocereb.interchange.standard_nodes import NO_LEAK_TAU


def with_edits(
    stored: Circuit,
    nodes: Mapping[str, nir.NIRNode],
    branches: Mapping[str, Sequence[Sequence[str]]],
    edited: Collection[str],
) -> Circuit:
    """The circuit `stored`, with the `edited` nodes as they are now."""
    readable = {*stored.populations, *(n for each in branches.values() for c in each for n in c)}
    if unreadable := sorted(set(edited) - readable):
        raise InputError(f"The node {unreadable[0]!r} is no longer an Input or an Output.")
    circuit = Circuit(stored.name, stored.dt, stored.seed)
    for fibres in stored.inputs.values():
        circuit.add(fibres)
    old_gains, new_gains = {}, {}
    for name, population in stored.populations.items():
        old_gains[name] = equations_of(population.cell, stored.dt).gain
        new_gains[name] = 1 / old_gains[name]
        if name in edited:
            cell, new_gains[name] = _read_cell(nodes[name], population, stored.dt)
            population = replace(population, cell=cell)
        circuit.add(population)
    for name, projection in stored.projections.items():
        target = projection.target
        if any(node in edited for chain in branches[name] for node in chain):
            for chain in branches[name]:
                circuit.add(_read_chain(chain, nodes, projection, new_gains[target], circuit))
        elif target in edited:
            gain = pick(old_gains[target] * new_gains[target], projection.targets)
            circuit.add(replace(projection, weights=compact(projection.weights * gain)))
        else:
            circuit.add(projection)
    circuit.output(*stored.outputs)
    return circuit


def _read_cell(node: Any, old: Population, dt: float) -> tuple[LIF, Array]:
    """The cell in a node, and what the weights onto it are multiplied by."""

    def read(key: str) -> Array:
        what = f"{old.name}.{key}"
        return per_cell(to_si(getattr(node, key), Unit.NONE, what), old.size, what)

    if isinstance(node, nir.IF):
        cell, gain = LIF(tau_mem=np.inf), read("r")
    elif isinstance(node, nir.LIF | nir.CubaLIF):
        has_current = isinstance(node, nir.CubaLIF)
        tau = read("tau_mem" if has_current else "tau")
        require(tau > 0, tau, f"{old.name}.tau_mem", "must be above zero")
        leaky = tau < NO_LEAK_TAU / 2
        cell = LIF(
            tau_mem=np.where(leaky, tau, np.inf),
            tau_syn=read("tau_syn") if has_current else 0,
            v_leak=np.where(leaky, read("v_leak"), 0),
            bias=np.where(leaky, 0, read("v_leak") / tau),
        )
        gain = read("r") / tau * (read("w_in") if has_current else 1)
    else:
        raise InputError(f"{old.name} is now a {type(node).__name__}, not a LIF, CubaLIF or IF.")
    before = equations_of(old.cell, dt).cell
    v_init = None if np.all(before.v_init == before.v_reset) else before.v_init
    cell = replace(cell, v_threshold=read("v_threshold"), v_reset=read("v_reset"), v_init=v_init)
    return cell.resolve(old.name, old.size, 0), gain


def _read_chain(
    chain: Sequence[str],
    nodes: Mapping[str, nir.NIRNode],
    old: Projection,
    gain: Array,
    circuit: Circuit,
) -> Projection:
    latency, linear = (nodes[name] for name in chain)
    if not (isinstance(latency, nir.Delay) and isinstance(linear, nir.Linear)):
        raise InputError(
            f"{old.name} is not a Delay and a Linear node. It was given another type of node, or "
            "it is a placeholder for a sparse matrix, which cannot be edited."
        )
    source, target = circuit[old.source], circuit[old.target]
    if linear.weight.shape != (target.size, source.size):
        raise InputError(f"{chain[1]} must keep its shape, {(target.size, source.size)}.")
    weight = linear.weight * np.reshape(gain, (-1, 1))
    if isinstance(target, Population) and not isinstance(target.cell, LIF):
        weight = np.where(np.isclose(weight, np.rint(weight), rtol=1e-6), np.rint(weight), weight)
    delays = per_cell(np.asarray(latency.delay), source.size, chain[0])
    recipe = Recipe(source[:], target[:], weight, np.broadcast_to(delays, weight.shape), None)
    return draw_projection(chain[1].replace(":", "_"), recipe, circuit.dt, circuit.seed, "")
