"""The three exact backends agree in every spike and every state, on circuits nobody designed."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, everything

import neurocereb as nc

pytestmark = pytest.mark.filterwarnings("ignore::neurocereb.errors.NeurocerebWarning")


def random_cell(rng, size):
    def some(*values):
        return rng.choice(values, size if rng.random() < 0.5 else None)

    if rng.random() < 0.35:
        tau_mem, tau_syn = some(2e-4, 2e-3, 0.02, 4.0, np.inf), some(0, 1e-4, 5e-3, 0.05)
        return nc.LIF(tau_mem, tau_syn, some(0.5, 1), some(0, 1.2), some(-0.5, 0), some(0, 30))
    decays = (0, 1, 4094, 4095, *rng.integers(4096, size=4))
    thresholds = (0, 1, 131071, *rng.integers(3000, size=5))
    biases = (0, 0, -4096, 4095, *rng.integers(-300, 300, size=3))
    starts = (0, 1 - 2**23, 2**23 - 1, 999)
    values = (decays, decays, thresholds, biases, (0, 0, 3, 7), starts, starts)
    return nc.LoihiLIF(*(some(*each) for each in values))


def random_circuit(seed):
    rng = np.random.default_rng(seed)
    circuit = nc.Circuit("random", seed=seed)
    circuit.input("drive", 20)
    for index in range(rng.integers(1, 4)):
        size = int(rng.integers(1, 25))
        circuit.population(f"p{index}", size, random_cell(rng, size))
    targets = list(circuit.populations)
    for source in ["drive", *rng.choice(["drive", *targets], rng.integers(1, 4))]:
        target = circuit[rng.choice(targets)]
        shape = target.size, circuit[source].size
        largest = rng.choice([2, 255, 3000, 32767])
        weights = rng.integers(-largest * rng.integers(2), largest + 1, shape) * rng.choice(
            [1, 1, -1]
        )
        weights = weights * (rng.random(shape) < rng.uniform(0.2, 1))
        delays = rng.integers(1, rng.choice([2, 5, 65, 140]), shape) * circuit.dt
        scale = 1 / largest if isinstance(target.cell, nc.LIF) else 1
        circuit.connect(source, target, weights * scale, delay=delays)
    return circuit


def run(seed, backend):
    circuit = random_circuit(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", nc.NeurocerebWarning)
        inputs = {"drive": nc.Poisson(np.geomspace(5, 1000, 20))}
        return nc.simulate(circuit, 0.25, inputs, backend, everything(circuit))


@settings(max_examples=60)
@given(st.integers(0, 2**32))
def test_native_and_brian2(seed):
    native, brian2 = run(seed, "native"), run(seed, "brian2")
    assert_same(native, brian2)
    assert native.overflows == brian2.overflows


@settings(max_examples=15)
@given(st.integers(0, 2**32))
def test_native_and_lava(seed):
    assert_same(run(seed, "native"), run(seed, "lava"))


def test_the_random_circuits_fire_and_reach_every_limit():
    results = [run(seed, "native") for seed in range(30)]
    assert sum(any(map(len, result.spikes.values())) for result in results) >= 27
    assert {key[-1] for result in results for key in result.overflows} == {"a", "u", "v"}
