import numpy as np
import pytest
from support import POISSON, granular_layer, one_synapse

import neurocereb as nc

ONE_SPIKE = {"pre": nc.SpikeTimes([0.0])}
ACCUMULATOR = nc.LoihiLIF(du=4095, dv=4095, vth=131071)


def loss(program, parameter):
    return next(each for each in program.losses if each.parameter == parameter)


@pytest.mark.parametrize("dt", [1e-4, 1e-3])
@pytest.mark.parametrize("tau_syn", [0, 0.5e-3, 5e-3, 0.1])
@pytest.mark.parametrize("weight", [0.5, -0.3])
def test_a_weight_is_the_voltage_that_a_spike_delivers(dt, tau_syn, weight):
    circuit = one_synapse(nc.LIF(np.inf, tau_syn), weight, dt=dt)
    v = nc.simulate(circuit, 1.5, ONE_SPIKE, record=["post.v"]).state["post.v"]
    assert v[-1, 0] == pytest.approx(weight, rel=0.01)


def test_truncation_is_corrected(monkeypatch):
    def delivered():
        circuit = one_synapse(nc.LIF(np.inf, 0.1), 0.05)
        return nc.simulate(circuit, 1.5, ONE_SPIKE, record=["post.v"]).state["post.v"][-1, 0]

    assert delivered() == pytest.approx(0.05, rel=0.01)
    monkeypatch.setattr("neurocereb.compiler.rounding.Jumps._truncated", lambda _, w: 0 * w)
    assert delivered() < 0.05 * 0.97


@pytest.mark.parametrize("volt", [1e-6, 1, 1e4])
def test_the_unit_of_voltage_does_not_matter(volt):
    def spikes(unit):
        cell = nc.LIF(0.02, 4e-3, -50 * unit, -65 * unit, -70 * unit, bias=300 * unit)
        return nc.simulate(one_synapse(cell, 4 * unit), 2, {"pre": nc.Poisson(150)}).spikes["post"]

    assert len(spikes(volt)) > 20
    assert spikes(volt) == spikes(1e-3)


def test_round_numbers_are_exact():
    program = nc.compile(one_synapse(nc.LIF(np.inf, v_threshold=1.3), 0.1))
    assert not any(each.error for each in program.losses)
    spikes = nc.simulate(program, 0.1, {"pre": nc.Regular(1000)}).spikes["post"]
    assert set(np.diff(spikes.steps)) == {14}


def test_different_thresholds_become_one_integer():
    cell = nc.compile(granular_layer()).populations["golgi"].cell
    assert cell.vth.ndim == 0
    assert cell.bias_mant.shape == (8,)


def test_a_tonic_cell_keeps_its_rate_when_its_leak_is_rounded():
    circuit = nc.Circuit()
    circuit.population("slow", 1, nc.LIF(0.9, v_leak=1.2))
    with pytest.warns(nc.NeurocerebWarning, match="slow.tau_mem is off by"):
        steps = nc.simulate(circuit, 10).spikes["slow"].steps
    assert np.diff(steps).mean() == pytest.approx(900 * np.log(6), rel=0.005)


def test_a_wide_fan_in_keeps_its_weights_and_does_not_overflow():
    circuit = nc.Circuit()
    purkinje = circuit.population("purkinje", 2, nc.LIF(0.02, 2e-3))
    circuit.connect(circuit.input("mossy", 50_000), purkinje, nc.Uniform(2e-4, 6e-4))
    program = nc.compile(circuit)
    assert loss(program, "mossy_to_purkinje.weight").error < 0.05
    assert nc.verify(program, 0.5, {"mossy": nc.Poisson(5)}, ["native"]).faithful


def test_every_integer_weight_is_realised_exactly():
    weights = np.array([-32768, -32767, -257, -256, -255, -1, 1, 3, 255, 256, 257, 12345, 32767])
    circuit = nc.Circuit()
    post = circuit.population("post", len(weights), ACCUMULATOR)
    circuit.connect(circuit.input("pre", 1), post, weights[:, None])
    for block in nc.compile(circuit).blocks:
        assert np.abs(block.weights).max() <= 255
        assert block.weight_exp <= 7
        assert (block.weights * block.sign >= 0).all()
    for backend in ("native", "lava"):
        u = nc.simulate(circuit, 2e-3, ONE_SPIKE, backend, ["post.u"]).state["post.u"]
        np.testing.assert_array_equal(u[1], weights * 64)


def test_losses_say_what_was_realised():
    program = nc.compile(one_synapse(nc.LIF(0.3), 0.5, delay=0.0102))
    tau, delay = loss(program, "post.tau_mem"), loss(program, "pre_to_post.delay")
    assert tau.realised == pytest.approx(-1e-3 / np.log(1 - 14 / 4096))
    assert tau.error == pytest.approx(1 - tau.realised / 0.3, rel=0.05)
    assert (delay.authored, delay.realised) == pytest.approx((0.0102, 0.010))


def test_a_synapse_that_rounds_to_zero_is_reported():
    circuit = nc.Circuit()
    post = circuit.population("post", 1, nc.LIF(0.01))
    circuit.connect(circuit.input("pre", 2), post, [[0.5, 1e-9]])
    with pytest.warns(nc.NeurocerebWarning, match="pre_to_post.weight.*1 rounded to zero"):
        nc.compile(circuit)


def test_every_violation_is_listed_with_its_line():
    circuit = nc.Circuit()
    pre = circuit.input("pre", 1)
    circuit.population("granule", 1, nc.LIF(8.0, tau_syn=5.0))
    chip = circuit.population("chip", 2, nc.LoihiLIF([1, 5000], 1, -1))
    cells = circuit.population("cells", 1, nc.LIF(0.01))
    circuit.connect(pre, chip, 40_000, delay=100.0)
    circuit.connect(pre, cells, 1e-12)
    with pytest.raises(nc.CompileError) as caught:
        nc.compile(circuit)
    expected = [
        "granule.tau_mem = 8 s is too slow for a 1 ms step: the chip's slowest leak is 4.096 s",
        "granule.tau_syn = 5 s",
        "chip.du[1] = 5000",
        "chip.vth = -1",
        "pre_to_chip.weight = 40000",
        "pre_to_chip.delay = 100 s",
        "pre_to_cells.weight = 1e-12 rounds to nothing",
    ]
    for violation, start in zip(caught.value.violations, expected, strict=True):
        assert violation.startswith(start)
        assert "test_compile.py, line" in violation


def test_a_program_is_not_changed_by_later_edits_or_by_writing_to_it():
    circuit = granular_layer()
    program = nc.compile(circuit)
    circuit.population("late", 1, nc.LIF(0.01))
    assert list(nc.simulate(program, 0.01, POISSON).spikes) == ["granule", "golgi"]
    with pytest.raises(ValueError, match="read-only"):
        program.blocks[0].sources[0] = 1
