"""The part of a NIR graph that any reader understands: the authored circuit in NIR's own nodes.

A spike is a Dirac pulse, as in NIR's equations, so `r = tau` makes a weight the voltage that one
spike delivers. A projection is source -> Delay -> Linear -> target, once for each delay in it.
"""

from dataclasses import dataclass, field
from itertools import pairwise

import nir
import numpy as np

from neurocereb.arrays import Array, pick, spread
from neurocereb.authoring.cells import Graded, GradedCell, is_readout
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.groups import Population
from neurocereb.authoring.projections import Projection
from neurocereb.compiler.discretise import equations_of

DENSE_BUDGET = 2**25
"""Zeros that a file may spend on real matrices. Sparse projections past it get a placeholder."""
NO_LEAK_TAU = 1e9
"""Seconds. Only NIR's IF has no leak, and it has neither a current nor a bias."""


@dataclass
class StandardGraph:
    nodes: dict[str, nir.NIRNode] = field(default_factory=dict)
    edges: list[tuple[str, str]] = field(default_factory=list)
    branches: dict[str, list[list[str]]] = field(default_factory=dict)
    """For each projection, the chains of nodes between its source and its target."""


def standard_graph(circuit: Circuit) -> StandardGraph:
    graph = StandardGraph()
    for name, fibres in circuit.inputs.items():
        graph.nodes[name] = nir.Input(np.array([fibres.size]))
    for name, population in circuit.populations.items():
        graph.nodes[name] = _cell_node(population, circuit.dt)
    dense = _affordable(circuit)
    for name, projection in circuit.projections.items():
        gain = weight_gain(circuit.populations[projection.target], circuit.dt)
        chains = _chains(projection, circuit, gain, name in dense)
        graph.branches[name] = [list(chain) for chain in chains]
        for chain in chains:
            graph.nodes.update(chain)
            path = [projection.source, *chain, projection.target]
            graph.edges += pairwise(path)
    _add_ends(graph, circuit)
    return graph


def weight_gain(population: Population, dt: float) -> Array:
    """What the standard nodes multiply the authored weights onto a population by."""
    cell = population.cell
    return np.ones(()) if isinstance(cell, GradedCell) else equations_of(cell, dt).gain


def _cell_node(population: Population, dt: float) -> nir.NIRNode:
    def each(values: Array) -> Array:
        return np.array(spread(values, population.size), float)

    if isinstance(population.cell, GradedCell):
        if isinstance(population.cell, Graded) and not population.cell.vth:
            return nir.Scale(np.ones(population.size))
        # NIR has no product and no dead zone. NaN shows any other reader that it cannot run this.
        return nir.Scale(np.full(population.size, np.nan))
    cell = equations_of(population.cell, dt).cell
    firing = {"v_threshold": each(cell.v_threshold), "v_reset": each(cell.v_reset)}
    integrator, leaky_node, current_node = nir.IF, nir.LIF, nir.CubaLIF
    if is_readout(population):
        integrator, leaky_node, current_node, firing = nir.I, nir.LI, nir.CubaLI, {}
    leaky = np.isfinite(cell.tau_mem)
    if not (leaky.any() or cell.tau_syn.any() or cell.bias.any()):
        return integrator(r=np.ones(population.size), **firing)
    tau = each(np.where(leaky, cell.tau_mem, NO_LEAK_TAU))
    membrane = {"r": tau, "v_leak": cell.v_leak + cell.bias * tau, **firing}
    if not cell.tau_syn.any():
        return leaky_node(tau=tau, **membrane)
    # CubaLIF divides by tau_syn. One step is the nearest that it has to none.
    tau_syn = each(np.where(cell.tau_syn > 0, cell.tau_syn, dt))
    return current_node(tau_syn=tau_syn, tau_mem=tau, **membrane)


def _affordable(circuit: Circuit) -> set[str]:
    """The projections that get real matrices: all that are dense anyway, then the cheapest."""
    chosen, wasted = set(), {}
    for name, projection in circuit.projections.items():
        delays = np.unique(projection.delay_steps(circuit.dt)).size
        entries = delays * circuit[projection.target].size * circuit[projection.source].size
        if entries <= 4 * projection.size:
            chosen.add(name)
        else:
            wasted[name] = entries
    budget = DENSE_BUDGET
    for name in sorted(wasted, key=wasted.__getitem__):
        budget -= wasted[name]
        if budget >= 0:
            chosen.add(name)
    return chosen


def _chains(
    projection: Projection, circuit: Circuit, gain: Array, dense: bool
) -> list[dict[str, nir.NIRNode]]:
    name = projection.name
    shape = circuit[projection.target].size, circuit[projection.source].size
    if not dense:
        # The shapes fit, so the file opens. The empty bias stops any framework from running it.
        spread_out = nir.Affine(np.zeros((shape[0], 1)), np.zeros(0))
        return [{f"{name}:sparse": nir.Linear(np.zeros((1, shape[1]))), f"{name}:out": spread_out}]
    weights = spread(projection.weights * pick(gain, projection.targets), projection.size)
    delays = spread(projection.delay_steps(circuit.dt), projection.size)
    distinct = np.unique(delays) if projection.size else [1]
    chains = []
    for steps in distinct:
        matrix, chosen = np.zeros(shape), delays == steps
        matrix[projection.targets[chosen], projection.sources[chosen]] = weights[chosen]
        stem = name if len(distinct) == 1 else f"{name}:{steps}"
        latency = nir.Delay(np.full(shape[1], steps * circuit.dt))
        chains.append({f"{stem}:delay": latency, stem: nir.Linear(matrix)})
    return chains


def _add_ends(graph: StandardGraph, circuit: Circuit) -> None:
    """Add the outputs, and the Inputs and Outputs that `nir.read` would demand or invent."""
    projections = circuit.projections.values()
    sources, targets = {each.source for each in projections}, {each.target for each in projections}
    undriven = [name for name in circuit.populations if name not in targets]
    first = next(iter(circuit.populations))
    for name in undriven or ([] if circuit.inputs else [first]):
        graph.nodes[f"{name}:input"] = nir.Input(np.array([circuit[name].size]))
        graph.edges.append((f"{name}:input", name))
    unread = [name for name in (*circuit.inputs, *circuit.populations) if name not in sources]
    for name in dict.fromkeys([*circuit.outputs, *unread]) or [first]:
        graph.nodes[f"{name}:output"] = nir.Output(np.array([circuit[name].size]))
        graph.edges.append((name, f"{name}:output"))
