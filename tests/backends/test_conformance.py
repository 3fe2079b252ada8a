"""What every backend must do."""

import numpy as np
import pytest
from support import (
    EXACT,
    POISSON,
    assert_same,
    everything,
    granular_layer,
    one_synapse,
    shared_file,
)

import neurocereb as nc

every_backend = pytest.mark.parametrize("backend", [*EXACT, "ideal", "float"])
exact_backends = pytest.mark.parametrize("backend", EXACT)


@every_backend
def test_a_delay_is_the_whole_latency(backend):
    delays = np.array([1, 2, 63, 64, 65, 128, 129, 200])
    circuit = nc.Circuit()
    first = circuit.population("first", len(delays), nc.LIF(0.01))
    second = circuit.population("second", len(delays), nc.LIF(0.01))
    circuit.connect(circuit.input("pre", 1), first, 1.05, delay=delays[:, None] * 1e-3)
    circuit.connect(first, second, 1.05, nc.OneToOne(), np.diag(delays) * 1e-3)
    result = nc.simulate(circuit, 0.41, {"pre": nc.SpikeTimes([0.003])}, backend)
    assert list(result.spikes) == ["first", "second"]
    np.testing.assert_array_equal(result.spikes["first"].steps, 3 + delays)
    np.testing.assert_array_equal(result.spikes["second"].steps, 3 + 2 * delays)


@every_backend
def test_state_follows_the_equations_in_authored_units(backend):
    tau_mem, tau_syn = np.array([0.02, 0.005, np.inf, 0.02]), np.array([0.005, 0.005, 0.005, 0])
    circuit = nc.Circuit()
    cell = nc.LIF(tau_mem, tau_syn, -0.05, v_leak=-0.065, v_reset=-0.07, v_init=-0.065)
    circuit.connect(circuit.input("pre", 1), circuit.population("post", 4, cell), 0.01)
    state = nc.simulate(
        circuit, 0.06, {"pre": nc.SpikeTimes(0)}, backend, everything(circuit)
    ).state
    time = np.arange(60) * 1e-3
    fast, slow = np.exp(-time / 0.005), np.exp(-time / 0.02)
    shapes = [(slow - fast) / 0.75, time / 0.005 * fast, 1 - fast, np.append(0, slow[:-1])]
    np.testing.assert_allclose(state["post.v"].T, -0.065 + 0.01 * np.array(shapes), atol=5e-5)
    np.testing.assert_allclose(state["post.u"][1:, :3].T, [0.01 / 0.005 * fast[1:]] * 3, atol=0.01)


@every_backend
def test_runs_continue_with_spikes_in_flight(backend):
    circuit = granular_layer()
    record = ["granule", "golgi", "golgi.v", "granule.u"]
    whole = nc.simulate(circuit, 0.2, POISSON, backend, record)
    with nc.Simulator(circuit, backend, record) as simulator:
        parts = [simulator.run(duration, POISSON) for duration in (0.001, 0.083, 0.116)]
    assert [part.start for part in parts] == [0, 1, 84]
    for name, spikes in whole.spikes.items():
        assert len(spikes) > 10
        np.testing.assert_array_equal(
            np.hstack([p.spikes[name].steps for p in parts]), spikes.steps
        )
    for key, values in whole.state.items():
        np.testing.assert_array_equal(np.vstack([part.state[key] for part in parts]), values)
    with pytest.raises(nc.NeurocerebError, match="closed"):
        simulator.run(0.1, POISSON)


@every_backend
def test_unconnected_parts_all_run(backend):
    circuit = nc.Circuit()
    circuit.input("unused", 2)
    circuit.population("fast", 1, nc.LIF(np.inf, bias=300))
    slow = circuit.population("slow", 1, nc.LIF(np.inf, bias=100, v_init=0.55))
    circuit.connect(slow, slow, 1, nc.Probability(0))
    spikes = nc.simulate(circuit, 0.03, {"unused": nc.Poisson(500)}, backend).spikes
    assert spikes["fast"].steps.tolist() == list(range(3, 30, 4))
    assert spikes["slow"].steps.tolist() == [4, 15, 26]  # Equalling the threshold is not enough.


@exact_backends
def test_the_loihi_2_recording_is_reproduced(backend):
    given, voltage, fired = np.loadtxt(
        shared_file("nir_paper/lif_lava_loihi_fixed.csv"), delimiter=",", unpack=True
    )
    circuit = one_synapse(nc.LoihiLIF(du=4095, dv=163, vth=25), 10, dt=1e-4)
    result = nc.simulate(circuit, 0.1, {"pre": given[:, None]}, backend, ["post", "post.v"])
    assert result.spikes["post"].steps.tolist() == [461, 511, 711, 761]
    np.testing.assert_array_equal(result.spikes["post"].to_dense()[:, 0], fired)
    # In the step of a spike the chip reports 128, and carries on from 0.
    np.testing.assert_array_equal(result.state["post.v"][:, 0], np.where(fired, 0, voltage))


@exact_backends
def test_overflows_are_counted(backend):
    circuit = nc.Circuit()
    pre = circuit.input("pre", 2)
    circuit.connect(pre, circuit.population("sum", 1, nc.LoihiLIF(4095, 4095, 1)), 20_000)
    circuit.connect(pre, circuit.population("wrap", 1, nc.LoihiLIF(0, 4095, 1)), 15_000)
    circuit.connect(pre, circuit.population("floor", 1, nc.LoihiLIF(4095, 0, 1)), -15_000)
    with pytest.warns(nc.NeurocerebWarning, match="In sum, the weights arriving"):
        result = nc.simulate(circuit, 0.011, {"pre": nc.Regular(1000)}, backend)
    assert result.overflows == {"sum.a": 10, "wrap.u": 1, "floor.v": 6}


@pytest.mark.parametrize("backend", ["brian2", "lava"])
def test_a_physical_circuit_is_the_same_on_each_exact_backend(backend):
    circuit = granular_layer(seed=3)
    first, second = (
        nc.simulate(circuit, 0.3, POISSON, b, everything(circuit)) for b in ("native", backend)
    )
    assert_same(first, second)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": {}}, "input 'mossy' is missing"),
        ({"inputs": POISSON | {"olive": nc.Poisson(1)}}, "no input named 'olive'"),
        ({"record": ["granule.w"]}, "named 'granule.w'"),
        ({"backend": "brain2"}, "Did you mean 'brian2'"),
        ({"duration": 1e-5}, "at least one step"),
        ({"duration": np.nan}, "duration = nan"),
        ({"duration": 1e5, "record": ["granule.v"]}, "the limit is"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(nc.InputError, match=message):
        nc.simulate(granular_layer(), **({"duration": 0.1, "inputs": POISSON} | options))
