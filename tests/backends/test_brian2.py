import brian2
import numpy as np
import pytest
from support import POISSON, granular_layer

import neurocereb as nc


@pytest.mark.parametrize("backend", ["brian2", "ideal"])
def test_to_brian2_gives_a_network_to_carry_on_with(monkeypatch, backend):
    monkeypatch.setitem(brian2.prefs, "codegen.target", "numpy")
    circuit = granular_layer()
    network = nc.to_brian2(circuit, 0.2, POISSON, ideal=backend == "ideal")
    monitor = brian2.SpikeMonitor(network.groups["golgi"])
    network.add(monitor)
    network.run(0.2 * brian2.second)
    expected = nc.simulate(circuit, 0.2, POISSON, backend).spikes["golgi"]
    assert len(expected) > 10
    np.testing.assert_array_equal(monitor.i[:], expected.neurons)
    np.testing.assert_allclose(monitor.t_[:], expected.times)


def test_the_users_device_and_preferences_are_neither_used_nor_changed(monkeypatch):
    monkeypatch.setitem(brian2.prefs, "core.default_float_dtype", np.float32)
    brian2.set_device("cpp_standalone", directory=None)
    try:
        result = nc.simulate(granular_layer(), 0.1, POISSON, "brian2")
        assert type(brian2.get_device()).__name__ == "CPPStandaloneDevice"
    finally:
        brian2.set_device("runtime")
    assert brian2.prefs["core.default_float_dtype"] == np.float32
    assert result.spikes == nc.simulate(granular_layer(), 0.1, POISSON).spikes


def test_ideal_keeps_the_decays_and_units_of_an_integer_cell():
    circuit = nc.Circuit()
    post = circuit.population("post", 1, nc.LoihiLIF(800, 200, 100_000, 500, 2, u_init=90_000))
    circuit.connect(circuit.input("mossy", 5), post, 1000)
    exact, ideal = (
        nc.simulate(circuit, 0.2, POISSON, backend, ["post.u", "post.v"]).state
        for backend in ("native", "ideal")
    )
    for key in exact:
        np.testing.assert_allclose(exact[key], ideal[key], atol=1e-3 * exact[key].max())
