"""Reading back the standard nodes that another tool has changed since we wrote them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import nir
import numpy as np

from neurocereb.arrays import Array, compact, pick, spread
from neurocereb.authoring.cells import ATRLIF, LIF, GradedCell, Product, is_readout
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.groups import Population
from neurocereb.authoring.matrices import to_matrix
from neurocereb.authoring.projections import Projection, Recipe, draw_projection
from neurocereb.authoring.units import STEP_SLACK, Unit, per_cell, require, to_si
from neurocereb.compiler.discretise import equations_of
from neurocereb.errors import InputError
from neurocereb.interchange.standard_nodes import NO_LEAK_TAU, weight_gain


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
        old_gains[name] = weight_gain(population, stored.dt)
        new_gains[name] = 1 / old_gains[name]
        if name in edited:
            cell, new_gains[name] = _read_cell(nodes[name], population, stored.dt)
            population = replace(population, cell=cell)
        circuit.add(population)
    for name, projection in stored.projections.items():
        chains, target = branches[name], projection.target
        changed = any(node in edited for chain in chains for node in chain)
        gains = old_gains[target], new_gains[target]
        for each in _edited_projection(
            projection, chains if changed else None, nodes, gains, circuit
        ):
            circuit.add(each)
    for current in stored.currents.values():
        circuit.add(current)
    circuit.output(*stored.outputs)
    circuit.interface, circuit.imported = stored.interface, stored.imported
    return circuit


def _edited_projection(
    old: Projection,
    chains: Sequence[Sequence[str]] | None,
    nodes: Mapping[str, Any],
    gains: tuple[Array, Array],
    circuit: Circuit,
) -> list[Projection]:
    """`chains` is None if its own nodes are unchanged. `gains` lead into the file and out."""
    same_gain = np.allclose(gains[0] * gains[1], 1, rtol=1e-12)
    if old.learning and not same_gain:
        raise InputError(
            f"The gain of {old.target} changed, and the rule of {old.name} cannot follow."
        )
    if chains is None:
        weights = compact(old.weights * pick(gains[0] * gains[1], old.targets))
        return [old if same_gain else replace(old, weights=weights)]
    if old.learning:
        return [_read_plastic(chains, nodes, old, gains[1], circuit)]
    return [_read_chain(chain, nodes, old, gains[1], circuit) for chain in chains]


def _read_cell(node: Any, old: Population, dt: float) -> tuple[LIF, Array]:
    """The cell in a node, and what the weights onto it are multiplied by."""

    def read(key: str) -> Array:
        what = f"{old.name}.{key}"
        return per_cell(to_si(getattr(node, key), Unit.NONE, what), old.size, what)

    if isinstance(old.cell, GradedCell | ATRLIF) or is_readout(old):
        raise InputError(f"{old.name} is graded, adaptive or a readout, and cannot be edited.")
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
    lacking = ("refractory", "reset", "adaptation", "tau_adapt")
    cell = replace(cell, **{key: getattr(before, key) for key in lacking})
    return cell.resolve(old.name, old.size, 0), gain


def _read_plastic(
    chains: Sequence[Sequence[str]],
    nodes: Mapping[str, Any],
    old: Projection,
    gain: Array,
    circuit: Circuit,
) -> Projection:
    """A plastic projection keeps its synapses and its rule, and takes the edited values."""
    weights, delays = np.zeros(old.size), np.zeros(old.size)
    steps = spread(old.delay_steps(circuit.dt), old.size)
    for chain, step in zip(chains, np.unique(steps), strict=True):
        latency, linear = _delay_and_linear(chain, nodes, old, circuit)
        own = steps == step
        weights[own] = linear[old.targets[own], old.sources[own]] * pick(gain, old.targets[own])
        delays[own] = pick(latency, old.sources[own])
        if np.count_nonzero(linear) > np.count_nonzero(weights[own]):
            raise InputError(f"{chain[1]} was given a weight where {old.name} has no synapse.")
    require(
        delays >= circuit.dt * (1 - STEP_SLACK), delays, f"{old.name}.delay", "s is under one step"
    )
    return replace(old, weights=compact(_snapped(weights, old, circuit)), delays=compact(delays))


def _snapped(weights: Array, old: Projection, circuit: Circuit) -> Array:
    """Integer weights were stored times a gain, which leaves them a rounding error off."""
    if isinstance(circuit.populations[old.target].cell, LIF):
        return weights
    fine = np.rint(weights * 256) / 256
    return np.where(np.isclose(weights, fine, rtol=1e-6), fine, weights)


def _delay_and_linear(
    chain: Sequence[str], nodes: Mapping[str, Any], old: Projection, circuit: Circuit
) -> tuple[Array, Array]:
    latency, linear = (nodes[name] for name in chain)
    if not (isinstance(latency, nir.Delay) and isinstance(linear, nir.Linear)):
        raise InputError(
            f"{old.name} is not a Delay and a Linear node. It was given another type of node, or "
            "it is a placeholder for a sparse matrix, which cannot be edited."
        )
    shape = circuit[old.target].size, circuit[old.source].size
    delays = per_cell(to_si(latency.delay, Unit.SECOND, chain[0]), shape[1], chain[0])
    return delays, to_matrix(linear.weight, shape, Unit.NONE, chain[1])


def _read_chain(
    chain: Sequence[str],
    nodes: Mapping[str, nir.NIRNode],
    old: Projection,
    gain: Array,
    circuit: Circuit,
) -> Projection:
    delays, matrix = _delay_and_linear(chain, nodes, old, circuit)
    source, target = circuit[old.source], circuit[old.target]
    weight = _snapped(matrix * np.reshape(gain, (-1, 1)), old, circuit)
    recipe = Recipe(source[:], target[:], weight, np.broadcast_to(delays, weight.shape), None)
    recipe = replace(recipe, tau_syn=old.tau_syn)
    if isinstance(getattr(target, "cell", None), Product):
        recipe = replace(recipe, factor=old.factor)
    return draw_projection(chain[1].replace(":", "_"), recipe, circuit.dt, circuit.seed, "")
