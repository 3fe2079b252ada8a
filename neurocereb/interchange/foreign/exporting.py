"""A circuit as the plain graph of Affine and CubaLIF nodes that snnTorch and Norse run alike."""

from collections.abc import Iterator
from itertools import pairwise

import nir
import numpy as np

from neurocereb.arrays import Array, pick, spread
from neurocereb.authoring.cells import ATRLIF, is_graded, is_readout
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.projections import Projection
from neurocereb.compiler.program import Compartments
from neurocereb.compiler.recurrence import Recurrence, recurrence_of
from neurocereb.errors import InputError
from neurocereb.interchange.foreign.conventions import SNNTORCH_STEP
from neurocereb.interchange.standard_nodes import DENSE_BUDGET

THRESHOLD = 1 + 1e-6
"""They compute in 32 bits, and a v that only equals its threshold must not fire by that noise."""
LEAST_LEAK = 1e-12


def export_graph(circuit: Circuit, framework: str) -> tuple[nir.NIRGraph, int]:
    """The graph, and the steps by which its output comes earlier than ours."""
    cells = {
        name: recurrence_of(Compartments(name, each.size, each.cell), circuit.dt)
        for name, each in circuit.populations.items()
    }
    targets = {each.target for each in circuit.projections.values()}
    clocks = {name for name, own in cells.items() if name not in targets and _always_fires(own)}
    cells = {name: own for name, own in cells.items() if name not in clocks}
    lags = _lags(circuit, clocks)
    problems = list(dict.fromkeys(_problems(circuit, cells, lags)))
    for name in cells if framework == "norse" else ():
        sources = {each.source for each in circuit.projections.values() if each.target == name}
        if len(sources - clocks - {name}) > 1:
            problems.append(
                f"Two paths meet in {name}, and Norse would run one of them a step late."
            )
    if problems:
        raise InputError("\n- ".join([f"{framework} cannot express this circuit:", *problems]))
    (fibres,), (output,) = circuit.inputs.values(), circuit.outputs.values()
    nodes = {
        "input": nir.Input(np.array([fibres.size])),
        "output": nir.Output(np.array([output.size])),
    }
    # Neither framework can take a dot in a name, and snnTorch has words of its own.
    names = {name: f"lif{n}_{name.replace('.', '_')}" for n, name in enumerate(cells)}
    names[fibres.name] = "input"
    # Norse returns what the last node in its order gives, so the way to the output comes last.
    loops: list[tuple[str, str]] = []
    onward: list[tuple[str, str]] = []
    for name, own in cells.items():
        nodes[names[name]], (weights, bias) = (
            _node(own, circuit[name].size),
            _inputs(circuit, name, own, clocks),
        )
        for number, (source, matrix) in enumerate(weights.items()):
            key = f"w{number}_{names[name]}"
            nodes[key] = nir.Affine(matrix, bias * (number == 0))
            path = [names[source], key, names[name]]
            if source == name:
                # snnTorch rebuilds a loop of two nodes with the input passing through its weights.
                path.insert(2, f"{key}_again")
                nodes[path[2]] = nir.Affine(np.eye(len(matrix)), 0 * bias)
            (loops if source == name else onward).extend(pairwise(path))
    return nir.NIRGraph(nodes, [*loops, *onward, (names[output.name], "output")]), lags[output.name]


def _leading_to(name: str, circuit: Circuit) -> set[str]:
    found = {name}
    for _ in circuit.populations:
        found |= {each.source for each in circuit.projections.values() if each.target in found}
    return found


def _always_fires(cell: Recurrence) -> bool:
    lowest = np.minimum(cell.v_init, cell.v_reset)
    return not cell.rich and bool(np.all(cell.keep_v * lowest + cell.drive > cell.threshold))


def _lags(circuit: Circuit, clocks: set[str]) -> dict[str, int]:
    """The steps from the input to each group, along the first path that reaches it."""
    lags = dict.fromkeys(circuit.inputs, 0)
    for _ in circuit.populations:
        for each in circuit.projections.values():
            if each.source in lags and each.size:
                lags.setdefault(
                    each.target, lags[each.source] + int(each.delay_steps(circuit.dt).min())
                )
    return lags | dict.fromkeys(clocks, 0)


def _problems(
    circuit: Circuit, cells: dict[str, Recurrence], lags: dict[str, int]
) -> Iterator[str]:
    if (
        len(circuit.inputs) != 1
        or len(circuit.outputs) != 1
        or not circuit.outputs.keys() <= cells.keys()
    ):
        yield "It must have one input, and one population that it drives as its output."
    yield from (f"{name} is a current or noise." for name in circuit.currents)
    yield from (f"{name} is graded." for name, each in circuit.inputs.items() if each.graded)
    for name, own in cells.items():
        population = circuit.populations[name]
        if is_graded(population) or is_readout(population) or isinstance(population.cell, ATRLIF):
            yield f"{name} is graded, adaptive or a readout."
        elif own.rich:
            yield f"{name} has a refractory period, a subtracting reset or adaptation."
        elif np.any(own.v_init != own.v_reset) or np.any(own.u_init) or not _rests_at_reset(own):
            yield f"{name} has a bias, or does not start and rest at its reset."
        elif np.any(own.threshold <= own.v_reset):
            yield f"{name} has a threshold of 0."
        if name not in lags or not all(name in _leading_to(k, circuit) for k in circuit.outputs):
            yield f"{name} is not on the way from the input to the output."
    for each in circuit.projections.values():
        yield from _synapse_problems(each, circuit, lags)


def _rests_at_reset(cell: Recurrence) -> bool:
    drift = cell.drive - (1 - cell.keep_v) * cell.v_reset
    return bool(np.all(np.abs(drift) <= 1e-12 * (cell.threshold - cell.v_reset)))


def _synapse_problems(each: Projection, circuit: Circuit, lags: dict[str, int]) -> Iterator[str]:
    if each.learning:
        yield f"{each.name} learns. Export Simulator.to_circuit(), which is frozen."
    if each.tau_syn is not None:
        yield f"{each.name} has a tau_syn of its own."
    if circuit[each.source].size * circuit[each.target].size > DENSE_BUDGET:
        yield f"{each.name} is too large for a dense matrix."
    if each.size and each.source in lags and each.target in lags:
        due = 1 if each.source == each.target else lags[each.target] - lags[each.source]
        if (each.delay_steps(circuit.dt) != due).any():
            yield (
                f"{each.name} has a delay that does not cancel out. They have none on forward "
                "edges, so all paths to a population must be equally long, and a loop must be one "
                "step from a population to itself."
            )


def _node(cell: Recurrence, size: int) -> nir.CubaLIF:
    """The Euler step of 0.1 ms that is the same recurrence, whatever our own dt."""
    steps_mem, steps_syn = (
        np.array(spread(1 / np.maximum(1 - keep, LEAST_LEAK), size))
        for keep in (cell.keep_v, cell.keep_u[0])
    )
    return nir.CubaLIF(
        tau_syn=steps_syn * SNNTORCH_STEP,
        tau_mem=steps_mem * SNNTORCH_STEP,
        r=steps_mem,
        w_in=steps_syn,
        v_leak=np.zeros(size),
        v_threshold=np.full(size, THRESHOLD),
    )


def _inputs(
    circuit: Circuit, name: str, cell: Recurrence, clocks: set[str]
) -> tuple[dict[str, Array], Array]:
    """A matrix for each source, in thresholds, and the bias that cells which always fire give."""
    size, weights = circuit[name].size, dict[str, Array]()
    gain = cell.gain[0] / (cell.threshold - cell.v_reset)
    for each in circuit.projections.values():
        if each.target == name:
            matrix = weights.setdefault(each.source, np.zeros((size, circuit[each.source].size)))
            matrix[each.targets, each.sources] += each.weights * pick(gain, each.targets)
    bias = sum((weights.pop(each).sum(axis=1) for each in clocks & weights.keys()), np.zeros(size))
    return weights, bias
