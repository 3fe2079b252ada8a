"""Each circuit here is wrong for one reason, which `verify` must name."""

import warnings

import numpy as np
import pytest

import neurocereb as nc

STIMULI = {"flood": nc.Poisson(900.0), "fibres": nc.SpikeTimes([0.01]), "unused": nc.Poisson(0)}


def coarse_step(circuit):
    circuit.population("cells", 50, nc.LIF(0.02, bias=nc.Uniform(350, 480)))


def slow_leak(circuit):
    cells = circuit.population("cells", 50, nc.LIF(2.9, v_threshold=np.inf, v_init=1))
    circuit.connect(circuit.input("fibres", 1), cells, 1e-3)


def faint_input(circuit):
    cells = circuit.population("cells", 20, nc.LIF(2.0475, v_threshold=np.inf))
    circuit.connect(circuit.input("fibres", 1), cells, 1)
    circuit.connect(circuit.input("unused", 100), cells, 1)


def flooded(circuit):
    cells = circuit.population("cells", 5, nc.LIF(0.05, 0.5, v_threshold=np.inf))
    circuit.connect(circuit.input("flood", 4000), cells, nc.Uniform(0, 1e-3))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (coarse_step, "time step"),
        (slow_leak, "parameter rounding"),
        (faint_input, "state rounding"),
        (flooded, "overflow"),
    ],
)
def test_the_largest_cause_is_named(build, cause):
    build(circuit := nc.Circuit("flawed"))
    inputs = {name: STIMULI[name] for name in circuit.inputs}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", nc.NeurocerebWarning)
        verdict = nc.verify(circuit, 0.5, inputs, ["native"])
    distances = verdict.to_dict()["attribution"]["distances"]["cells"]
    assert max(distances, key=distances.get) == cause, distances
    assert f"The largest is {cause} in cells" in str(verdict).replace("\n", " ")
