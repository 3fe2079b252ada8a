"""Graded spikes, products, currents and noise."""

import numpy as np
import pytest
from support import EXACT, assert_same, everything

import neurocereb as nc

every_backend = pytest.mark.parametrize("backend", [*EXACT, "ideal", "float"])


@every_backend
def test_graded_spikes_and_products(backend):
    values = np.random.default_rng(0).integers(-50, 50, (60, 2))
    circuit = nc.Circuit()
    signal = circuit.input("signal", 2, graded=True)
    summed = circuit.population("summed", 1, nc.Graded(vth=900))
    product = circuit.population("product", 1, nc.Product(exp=2))
    total = circuit.population("total", 1, nc.LoihiLIF(4095, 0, 131071))
    circuit.connect(signal, summed, [[301, -2]], delay=[[1e-3, 4e-3]])
    circuit.connect(signal[0], product, 4, factor=0)
    circuit.connect(signal[1], product, -3, factor=1)
    circuit.connect(product, total, 1)
    result = nc.simulate(
        circuit, 0.06, {"signal": values}, backend, ["summed", "product", "total.v"]
    )

    def later(column, steps):
        return np.pad(values[:, column], (steps, 0))[:60]

    expected = 301 * later(0, 1) - 2 * later(1, 4)
    np.testing.assert_array_equal(
        result.spikes["summed"].to_dense()[:, 0], expected * (abs(expected) > 900)
    )
    np.testing.assert_array_equal(
        result.spikes["product"].to_dense()[:, 0], -3 * later(0, 1) * later(1, 1)
    )
    np.testing.assert_allclose(
        result.state["total.v"][:, 0], np.cumsum(-192 * later(0, 2) * later(1, 2)), rtol=1e-5
    )


@pytest.mark.parametrize("backend", EXACT)
def test_a_product_floors_and_counts_its_overflows(backend):
    circuit = nc.Circuit()
    signal, product = (
        circuit.input("signal", 2, graded=True),
        circuit.population("product", 1, nc.Product(exp=3)),
    )
    for factor in (0, 1):
        circuit.connect(signal[factor], product, 1, factor=factor)
    with pytest.warns(nc.NeurocerebWarning, match="In product"):
        result = nc.simulate(
            circuit, 4e-3, {"signal": [[-3, 3], [3, 3], [70_000, 70_000], [0, 0]]}, backend
        )
    assert result.spikes["product"].values.tolist() == [-2, 1, (70_000**2 - 2**32) >> 3]
    assert result.overflows == {"product.a": 1}


@every_backend
def test_a_current_as_an_array_or_a_function(backend):
    circuit = nc.Circuit()
    cells = circuit.population("cells", 3, nc.LIF(0.02, v_threshold=5, bias=10))
    circuit.current("ramp", cells[1:], limit=100)
    circuit.current("step", cells[2], limit=100)
    step = np.repeat([[0], [-60]], 150, axis=0)
    v = nc.simulate(
        circuit, 0.3, {"ramp": lambda t: 300 * t, "step": step}, backend, ["cells.v"]
    ).state["cells.v"]
    np.testing.assert_allclose(v[-1], 0.02 * (10 + np.array([0, 84, 24])), atol=0.01)


def noisy_circuit():
    circuit = nc.Circuit()
    cells = circuit.population("cells", 40, nc.LIF(0.02, 3e-3, bias=30))
    chip = circuit.population("chip", 5, nc.LoihiLIF(0, 300, 100))
    circuit.noise(cells, nc.WhiteNoise(2.0))
    circuit.noise(cells[:10], nc.OUNoise(30.0, 0.02))
    circuit.noise(chip, nc.OUNoise(600, 0.01))
    return circuit


@pytest.mark.parametrize("backend", EXACT)
def test_noise_is_the_same_on_every_backend_however_the_run_is_cut(backend):
    circuit = noisy_circuit()
    with nc.Simulator(circuit, backend, everything(circuit), seed=4) as simulator:
        simulator.run(0.037)
        ours = simulator.run(0.2)
    with nc.Simulator(circuit, "native", everything(circuit), seed=4) as simulator:
        for _ in range(37):
            simulator.run(1e-3)
        assert_same(ours, simulator.run(0.2))
    assert all(len(spikes) > 5 for spikes in ours.spikes.values())


def test_noise_follows_the_seed_and_is_faithful():
    assert (
        nc.simulate(noisy_circuit(), 0.2, seed=1).spikes
        != nc.simulate(noisy_circuit(), 0.2, seed=2).spikes
    )
    assert nc.verify(noisy_circuit(), 1, backends=["native"]).faithful


@pytest.mark.parametrize("dt", [1e-3, 2e-4])
def test_noise_has_its_stated_size(dt):
    circuit = nc.Circuit(dt=dt)
    circuit.noise(circuit.population("white", 400, nc.LIF(0.02, v_threshold=5)), nc.WhiteNoise(3.0))
    circuit.noise(
        circuit.population("slow", 400, nc.LIF(1e-3, v_threshold=5)), nc.OUNoise(200.0, 0.05)
    )
    state = nc.simulate(circuit, 1.2, record=["white.v", "slow.v"]).state
    white, slow = (state[key][round(0.2 / dt) :] for key in ("white.v", "slow.v"))
    lag = round(0.05 / dt)
    assert white.std() == pytest.approx(3.0 * (0.02 / 2) ** 0.5, rel=0.03)
    assert slow.std() == pytest.approx(200 * 1e-3, rel=0.04)
    assert (slow[lag:] * slow[:-lag]).mean() / slow.var() == pytest.approx(np.exp(-1), abs=0.04)


def test_a_current_beyond_its_limit_is_refused():
    circuit = nc.Circuit()
    circuit.current("stimulus", circuit.population("cells", 1, nc.LIF(0.02)), limit=10)
    with pytest.raises(nc.InputError, match="stimulus = 11 is beyond the limit of 10"):
        nc.simulate(circuit, 0.1, {"stimulus": 11})
