import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from support import (
    DATA,
    EXACT,
    TAUGHT,
    TESTS,
    assert_same,
    everything,
    one_synapse,
    python,
    taught_circuit,
)

import neurocereb as nc

every_backend = pytest.mark.parametrize("backend", [*EXACT, "ideal", "float"])
QUIET = dict.fromkeys(TAUGHT, nc.Poisson(0))


def experiment(simulator):
    """Every intervention, each with spikes in flight. Returns the run after each."""
    calls = [
        lambda: simulator.set_learning(False),
        lambda: simulator.set_weights("mossy_to_granule", nc.Uniform(0.3, 0.8)),
        lambda: simulator.set_weights("granule_to_golgi", 0.05),
        lambda: simulator.set_learning(True, "parallel"),
        lambda: simulator.set_bias("purkinje", [10, 60, 30, 0]),
        lambda: simulator.silence("granule", slice(0, 30)),
        lambda: simulator.silence("parallel"),
        lambda: simulator.silence("granule_to_golgi"),
        simulator.reset,
        lambda: simulator.unsilence("parallel"),
        lambda: simulator.set_weights("parallel", 0.03),
        lambda: simulator.unsilence("granule_to_golgi"),
        lambda: simulator.unsilence("granule"),
    ]
    results = [simulator.run(0.09, TAUGHT)]
    for call in calls:
        call()
        results.append(simulator.run(0.023, TAUGHT))
    return results


@pytest.mark.parametrize("backend", ["brian2", "lava"])
def test_interventions_give_the_same_spikes_state_and_weights(backend):
    circuit = taught_circuit()
    with nc.Simulator(circuit, backend, everything(circuit)) as other:
        ours = experiment(nc.Simulator(circuit, "native", everything(circuit)))
        for one, another in zip(ours, experiment(other), strict=True):
            assert_same(one, another)


def test_interventions_reach_hosted_lava_models():
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))\n"
        "from backends.test_interventions import *\n"
        "test_interventions_give_the_same_spikes_state_and_weights('lava')"
    )
    done = python("-c", script, **TESTS)
    assert done.returncode == 0, done.stderr


@every_backend
def test_each_intervention_does_what_it_says(backend):
    circuit = taught_circuit()
    with nc.Simulator(circuit, backend, everything(circuit)) as simulator:
        runs = experiment(simulator)
        weights = [each.weights["parallel"] for each in runs]
        np.testing.assert_array_equal(weights[0], weights[3])
        assert (weights[3] != weights[6]).any()
        assert (
            runs[6].spikes["granule"].neurons.min() >= 30 > runs[13].spikes["granule"].neurons.min()
        )
        assert not runs[9].state["purkinje.u"].any()
        assert runs[10].state["purkinje.u"].any()
        assert np.median(weights[11]) == pytest.approx(0.03, abs=3e-4)

        simulator.set_bias("purkinje", 0)
        simulator.set_bias("golgi", 0)
        simulator.reset()
        after = simulator.run(0.1, QUIET)
        assert not any(np.abs(values).max() > 1e-9 for values in after.state.values())
        np.testing.assert_array_equal(after.weights["parallel"], weights[-1])


@every_backend
def test_a_spike_in_flight_keeps_its_weight(backend):
    with nc.Simulator(
        one_synapse(nc.LoihiLIF(4095, 0, 9999), 10, 0.02), backend, ["post.v"]
    ) as simulator:
        for weight in (20, 40):
            simulator.run(0.005, {"pre": nc.Regular(200)})
            simulator.set_weights("pre_to_post", weight)
        v = simulator.run(0.03, {"pre": nc.SpikeTimes(0.01)}).state["post.v"]
    np.testing.assert_allclose(v[[10, 15, 20], 0] / 64, [10, 30, 70], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.set_weights("mossy_to_granule", -0.5), "needs a synapse of that sign"),
        (lambda s: s.set_weights("mossy_to_granule", 1e4), "beyond the compiled scale"),
        (
            lambda s: s.set_weights("mossy_to_granule", np.ones((60, 32))),
            "where there is no synapse",
        ),
        (lambda s: s.set_weights("parallel", 1.0), "beyond the largest weight"),
        (lambda s: s.set_bias("granule", 1e9), "beyond what the compiled scale holds"),
        (lambda s: s.set_learning(False, "mossy_to_granule"), "no plastic projection"),
        (lambda s: s.silence("olive"), "no population or projection"),
    ],
)
def test_a_refused_intervention_changes_nothing(call, message):
    simulator = nc.Simulator(taught_circuit())
    with pytest.raises(nc.InputError, match=message):
        call(simulator)
    assert_same(simulator.run(0.2, TAUGHT), nc.simulate(taught_circuit(), 0.2, TAUGHT))


@every_backend
def test_a_trained_circuit_exports_frozen_or_plastic(backend, tmp_path):
    with nc.Simulator(taught_circuit(), backend) as simulator:
        inputs = dict(simulator.run(0.3, TAUGHT).inputs)
        simulator.set_bias("purkinje", 25)
        for name, plastic in {"frozen": False, "plastic": True}.items():
            nc.save(simulator.to_circuit(plastic), tmp_path / f"{name}.nir")
        trained = simulator.weights["parallel"]
        simulator.set_learning(False)
        simulator.reset()
        expected = simulator.run(0.3, inputs).spikes["purkinje"].to_dense()
    frozen = nc.simulate(nc.load(tmp_path / "frozen.nir"), 0.3, inputs, backend)
    assert not frozen.weights
    if backend in EXACT:
        np.testing.assert_array_equal(frozen.spikes["purkinje"].to_dense(), expected)
    resumed = nc.Simulator(nc.load(tmp_path / "plastic.nir"))
    np.testing.assert_allclose(
        resumed.weights["parallel"], trained, atol=0 if backend in EXACT else 3e-4
    )
    assert (
        resumed.run(0.3, TAUGHT | {"olive": nc.Poisson(60)}).weights["parallel"] != trained
    ).any()


def test_a_checkpoint_resumes_with_the_same_spikes(tmp_path, monkeypatch):
    circuit = taught_circuit(
        nc.LoihiRule(
            "2^-2*x0 - 2^-4*y0*x1", dt="x0 - 2^-3*u1*t", x1_impulse=30.5, x1_tau=20, t_epoch=7
        )
    )
    circuit.noise("golgi", nc.OUNoise(20.0, 0.02))
    simulator = nc.Simulator(circuit, record=everything(circuit), seed=5)
    experiment(simulator)
    simulator.silence("granule", [1, 5])
    simulator.silence("golgi_to_granule")
    simulator.save_checkpoint(tmp_path / "state")
    monkeypatch.setenv("NEUROCEREB_THREADS", "2")
    assert_same(
        nc.Simulator.resume(tmp_path / "state").run(0.5, TAUGHT), simulator.run(0.5, TAUGHT)
    )


def test_a_version_1_checkpoint_resumes():
    result = nc.Simulator.resume(DATA / "checkpoint1.npz").run(0.1, TAUGHT)
    assert result.spikes == nc.read_recording(DATA / "stream1.h5").spikes


def test_a_damaged_checkpoint_is_named(tmp_path):
    (tmp_path / "state").write_bytes((DATA / "checkpoint1.npz").read_bytes()[:5000])
    with pytest.raises(nc.FileError, match=r"Cannot resume from .*state"):
        nc.Simulator.resume(tmp_path / "state")


def test_a_killed_run_leaves_its_last_checkpoint(tmp_path):
    script = (
        "import sys; from support import *\n"
        "simulator = nc.Simulator(taught_circuit())\n"
        "while True: simulator.run(0.01, TAUGHT); simulator.save_checkpoint(sys.argv[1])"
    )
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "state"], **TESTS) as process:
        while process.poll() is None and not (tmp_path / "state").exists():
            time.sleep(0.1)
        time.sleep(0.3)
        os.kill(process.pid, signal.SIGKILL)
    resumed, fresh = nc.Simulator.resume(tmp_path / "state"), nc.Simulator(taught_circuit())
    fresh.run(resumed.time, TAUGHT)
    assert_same(resumed.run(0.1, TAUGHT), fresh.run(0.1, TAUGHT))
