"""The authored differential equations in Brian2, solved exactly between steps."""

from typing import Any

import numpy as np

from neurocereb.arrays import Array, pick, spread
from neurocereb.backends.brian2.network import CircuitNetwork
from neurocereb.backends.protocol import Layout
from neurocereb.compiler.discretise import Equations, equations_of

MODEL = """
dv/dt = (v_leak - v) / tau_mem + current + bias : volt
dcurrent/dt = -current / tau_syn : volt/second
u : volt/second
arrived : volt
tau_mem : second (constant)
tau_syn : second (constant)
instant : 1 (constant)
bias : volt/second (constant)
v_leak : volt (constant)
v_reset : volt (constant)
v_threshold : volt (constant)
"""
BEFORE_STEP = "current += (1 - instant) * arrived / tau_syn"
# Without a synaptic time constant, a spike acts just before the threshold is tested.
AFTER_STEP = """
v += instant * arrived
u = current + instant * arrived / dt
arrived = 0 * volt
"""

# Brian2's closed form overflows or divides by zero at the edges, so it is kept just inside them.
SHORTEST_TAU, LONGEST_TAU = 1 / 200, 1e9
DISTINCT_TAUS = 1e-6
TIE = 1e-6
"""Of the way from reset to threshold. A v that only equals its threshold must not fire by noise."""


def build(layout: Layout, code: Any = None) -> CircuitNetwork:
    circuit = layout.program.authored
    populations = circuit.populations.values()
    equations = {each.name: equations_of(each.cell, circuit.dt) for each in populations}
    network = CircuitNetwork(
        layout,
        sum(each.size for each in populations),
        code,
        model=MODEL,
        threshold="v > v_threshold",
        reset="v = v_reset",
        method="exact",
    )
    network.cells.run_regularly(BEFORE_STEP, when="before_groups", codeobj_class=code)
    network.cells.run_regularly(AFTER_STEP, when="after_groups", codeobj_class=code)
    values = [(_values(equations[each.name], circuit.dt), each.size) for each in populations]
    network.set(
        **{
            key: np.concatenate([spread(own[key], size) for own, size in values])
            for key in values[0][0]
        }
    )
    projections = list(circuit.projections.values())
    weights = [
        each.weights * pick(equations[each.target].gain, each.targets) for each in projections
    ]
    delays = [each.delay_steps(circuit.dt) for each in projections]
    network.wire(projections, delays, {"w": weights}, model="w : volt", on_pre="arrived_post += w")
    return network


def _values(equations: Equations, dt: float) -> dict[str, Array]:
    cell = equations.cell
    tau_mem, tau_syn = (
        np.clip(tau, SHORTEST_TAU * dt, LONGEST_TAU * dt) for tau in (cell.tau_mem, cell.tau_syn)
    )
    equal = np.abs(tau_syn / tau_mem - 1) < DISTINCT_TAUS
    return {
        "tau_mem": tau_mem,
        "tau_syn": np.where(equal, tau_mem * (1 + DISTINCT_TAUS), tau_syn),
        "instant": cell.tau_syn == 0,
        "bias": cell.bias * np.minimum(cell.tau_mem / tau_mem, 1),
        "v_leak": cell.v_leak,
        "v_reset": cell.v_reset,
        "v_threshold": cell.v_threshold + TIE * (cell.v_threshold - cell.v_reset),
        "v": cell.v_init,
        "current": equations.i_init,
    }
