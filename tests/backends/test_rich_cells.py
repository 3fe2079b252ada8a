"""Cells with more than Lava's LIF has."""

import numpy as np
import pytest
from support import EXACT, assert_same, everything, one_synapse

import neurocereb as nc

INPUTS = {"fibres": nc.Poisson(60.0)}
KINDS = {
    "refractory": nc.LIF(0.02, 3e-3, refractory=nc.Choice([0, 2e-3, 5e-3])),
    "subtracting": nc.LIF(0.02, 3e-3, reset="subtract", refractory=1e-3),
    "late": nc.LIF(0.02, reset="subtract-late", v_threshold=nc.Uniform(0.8, 1.2)),
    "adapting": nc.LIF(0.02, 3e-3, adaptation=0.3, tau_adapt=0.05),
    "currents": nc.LIF(0.02, 2e-3, v_leak=-0.07, v_reset=-0.07, v_threshold=0.9),
    "readout": nc.LIF(0.02, 3e-3, v_threshold=np.inf, bias=3),
    "plain": nc.LIF(0.02, 3e-3),
}


def zoo():
    circuit = nc.Circuit("zoo")
    fibres = circuit.input("fibres", 40)
    for name, cell in KINDS.items():
        circuit.connect(fibres, circuit.population(name, 20, cell), 0.3, nc.FixedIndegree(8))
    for weight, tau in ((0.2, 0), (0.3, 0.03), (-0.4, 8e-3)):
        circuit.connect(fibres, "currents", weight, nc.FixedIndegree(4), 2e-3, tau_syn=tau)
    adaptive = circuit.population(
        "adaptive", 20, nc.ATRLIF(theta_0=60, bias_mant=nc.Choice([0, 99]))
    )
    circuit.connect(fibres, adaptive, nc.Choice([-30, 45, 70]), nc.FixedIndegree(8))
    return circuit


def run(backend):
    circuit = zoo()
    with nc.Simulator(circuit, backend, everything(circuit)) as simulator:
        parts = [simulator.run(0.15, INPUTS)]
        simulator.reset()
        simulator.silence("refractory", [0, 1])
        simulator.silence("adaptive", [0, 1])
        simulator.set_bias("late", 5)
        simulator.set_weights("fibres_to_currents_3", 0.25)
        return nc.Result.join([*parts, simulator.run(0.1, INPUTS)])


@pytest.mark.parametrize("backend", EXACT[1:])
def test_the_exact_backends_agree_in_every_state(backend):
    native = run("native")
    assert [name for name, spikes in native.spikes.items() if len(spikes) < 50] == ["readout"]
    assert_same(run(backend), native)


def test_float_is_ideal_and_the_integers_are_near_both():
    floating, ideal, native = map(run, ("float", "ideal", "native"))
    for name in KINDS:
        assert floating.spikes[name] == ideal.spikes[name]
        np.testing.assert_allclose(floating.state[f"{name}.v"], ideal.state[f"{name}.v"], atol=1e-6)
    for name, spikes in floating.spikes.items():
        assert len(native.spikes[name]) == pytest.approx(len(spikes), rel=0.02)
        assert len(ideal.spikes[name]) == pytest.approx(len(spikes), rel=0.01)
    np.testing.assert_allclose(native.state["readout.v"], floating.state["readout.v"], atol=0.02)


@pytest.mark.parametrize("backend", ["native", "float"])
@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({}, [2, 5, 8, 11]),
        ({"refractory": 2e-3}, [2, 7]),
        ({"reset": "subtract"}, [2, 4, 7, 9]),
        ({"reset": "subtract-late"}, [2, 4, 7, 9]),
        ({"adaptation": 0.5, "tau_adapt": np.inf}, [2, 6, 11]),
    ],
)
def test_what_follows_a_spike(backend, options, steps):
    circuit = nc.Circuit("tonic")
    circuit.population("cell", 1, nc.LIF(np.inf, bias=410, **options))
    assert nc.simulate(circuit, 0.012, backend=backend).spikes["cell"].steps.tolist() == steps


def test_a_projection_has_its_own_time_constant():
    first = {"pre": nc.SpikeTimes([0])}
    own = one_synapse(nc.LIF(0.02, 1e-3, v_threshold=np.inf), 0.5, tau_syn=9e-3)
    shared = one_synapse(nc.LIF(0.02, 9e-3, v_threshold=np.inf), 0.5)
    ours, expected = (nc.simulate(each, 0.05, first).state["post.v"] for each in (own, shared))
    np.testing.assert_allclose(ours, expected, atol=5e-4)


def test_they_survive_a_checkpoint_and_the_handover_to_lava(tmp_path):
    circuit = zoo()
    with nc.Simulator(circuit) as simulator:
        simulator.run(0.05, INPUTS)
        simulator.save_checkpoint(tmp_path / "zoo.npz")
        assert_same(
            nc.Simulator.resume(tmp_path / "zoo.npz").run(0.05, INPUTS), simulator.run(0.05, INPUTS)
        )
    circuit, inputs = one_synapse(KINDS["subtracting"], 0.7), {"pre": nc.Poisson(300.0)}
    with nc.to_lava(circuit, 0.05, inputs) as graph:
        graph.run(50)
        scale = nc.compile(circuit).populations["post"].scale
        v = graph.populations["post"].v.get() * scale.v_unit
    assert v == nc.simulate(circuit, 0.05, inputs, record="post.v").state["post.v"][-1]


def test_fit_asks_for_microcode_and_allow_does_without():
    circuit = nc.Circuit("two")
    cells = circuit.population("cells", 50, nc.LIF(0.02, 3e-3, bias=45, refractory=3e-3))
    fibres = circuit.input("fibres", 40)
    circuit.connect(fibres, cells, 0.1, nc.FixedIndegree(8))
    circuit.connect(fibres, cells, -0.1, nc.FixedIndegree(4), tau_syn=6e-3)
    (violation,) = nc.fit(circuit).violations
    assert "custom microcode" in violation.message
    assert not nc.fit(circuit, allow=["merge-currents"]).fits
    report = nc.fit(circuit, allow=["merge-currents", "inhibit-refractory"])
    assert report.fits
    verdict = nc.verify(report.program, 1, INPUTS, ["native", "brian2"])
    assert verdict.equivalent
    assert 0 < next(each.error for each in verdict.changes if each.measure == "rate") < 0.1
    flooded = nc.simulate(report.program, 0.2, {"fibres": nc.Poisson(900.0)}).spikes["cells"]
    assert np.diff(flooded.steps[flooded.neurons == 0]).min() > 3


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (nc.LIF(0.01, reset="substract"), "Did you mean 'subtract'"),
        (nc.LIF(0.01, reset="subtract-late", refractory=1e-3), "must be 0 with a late reset"),
        (nc.LIF(0.01, refractory=100.0), "refractory = 100 is too large"),
        (nc.LIF(0.01, adaptation=1, tau_adapt=10), "tau_adapt = 10 s is too slow"),
        (nc.ATRLIF(delta_v=400), "delta_v = 400 is outside"),
    ],
)
def test_bad_cells_are_refused(cell, message):
    with pytest.raises(nc.NeurocerebError, match=message):
        nc.compile(one_synapse(cell, 1))
