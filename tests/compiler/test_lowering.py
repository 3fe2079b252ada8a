import numpy as np
import pytest
from support import POISSON, assert_same, granular_layer, small_chip

import neurocereb as nc

FEW_AXONS = "[core]\ninput_axons = 64"
FIBRES = {"fibres": nc.Poisson(20.0)}


def purkinje(fibres=300, weight=None, **options):
    circuit = nc.Circuit("purkinje")
    cells = circuit.population("purkinje", 3, nc.LIF(0.02, 3e-3, bias=30))
    weight = nc.Uniform(0, 6 / fibres) if weight is None else weight
    circuit.connect(circuit.input("fibres", fibres), cells, weight, name="parallel", **options)
    circuit.output(cells)
    return circuit


def test_fibres_with_a_step_to_spare_are_split_exactly(tmp_path):
    circuit = purkinje(weight=nc.Normal(0.01, 0.05), delay=nc.Choice([2e-3, 5e-3, 0.07]))
    program = nc.compile(circuit, small_chip(tmp_path, FEW_AXONS))
    assert {(each.name, each.exact) for each in program.lowerings} == {("split-dendrites", True)}
    assert nc.fit(program).fits
    runs = []
    for each in (circuit, program):
        with nc.Simulator(each, record=["purkinje", "purkinje.v"]) as simulator:
            first = simulator.run(0.2, FIBRES)
            simulator.silence("parallel")
            second = simulator.run(0.1, FIBRES)
            simulator.unsilence("parallel")
            runs.append(nc.Result.join([first, second, simulator.run(0.2, FIBRES)]))
    assert len(runs[0].spikes["purkinje"]) > 20
    assert_same(*runs)


def test_a_shorter_longest_delay_is_relayed_exactly(tmp_path):
    chip = small_chip(tmp_path, "[core]\nlongest_delay = 3")
    program = nc.compile(granular_layer(), chip)
    assert max(block.delays.max() for block in program.blocks) == 3
    verdict = nc.verify(program, 0.3, POISSON, ["native", "brian2"])
    assert (verdict.equivalent, verdict.changed_spikes) == (True, 0)
    assert {each.name for each in verdict.lowerings} == {"relay-delays"}


def test_an_inexact_pass_waits_to_be_allowed():
    circuit = purkinje(6000, 0.001)
    report = nc.fit(circuit, "loihi1", duration=0.05)
    assert not report.lowerings
    assert [each.rule for each in report.violations] == ["input-axons"]
    assert "--allow split-dendrites" in report.violations[0].remedy
    assert nc.fit(circuit, "loihi1", ["split-dendrites"], duration=0.05).fits
    with pytest.raises(nc.InputError, match="Did you mean 'split-dendrites'"):
        nc.compile(circuit, "loihi1", ["split_dendrite"])


@pytest.mark.parametrize("base", ["loihi1", "loihi2"])
@pytest.mark.parametrize("weight", [0.01, -0.002])
def test_verify_measures_what_a_split_changed(tmp_path, base, weight):
    circuit, chip = purkinje(weight=weight), small_chip(tmp_path, FEW_AXONS, base)
    circuit.connect(circuit.input("drive", 1), "purkinje", 0.2)
    inputs = FIBRES | {"drive": nc.Regular(200.0)}
    verdict = nc.verify(circuit, 1, inputs, ["native", "brian2"], chip=chip, allow="all")
    assert verdict.equivalent
    assert verdict.changed_spikes > 0
    assert next(each.error for each in verdict.changes if each.measure == "rate") < 0.03
    assert "not shared with the unlowered circuit" in str(verdict)


@pytest.mark.parametrize("base", ["loihi1", "loihi2"])
def test_a_split_cell_learns_the_same_weights_on_every_backend(tmp_path, base):
    circuit = nc.Circuit("taught")
    cells = circuit.population("purkinje", 2, nc.LIF(0.02, 3e-3, bias=30))
    learning = {
        "plasticity": nc.Ito(rate=0.0005, w_max=0.04, baseline=10),
        "teacher": circuit.input("olive", 2),
    }
    circuit.connect(circuit.input("fibres", 100), cells, 0.02, name="parallel", **learning)
    inputs = FIBRES | {"olive": nc.Poisson(10.0)}
    program = nc.compile(circuit, small_chip(tmp_path, FEW_AXONS, base), "split-dendrites")
    assert len(program.plastic) == 4
    whole, split = (nc.simulate(each, 2, inputs) for each in (circuit, program))
    assert np.ptp(whole.weights["parallel"]) > 0.005
    np.testing.assert_array_equal(split.weights["parallel"], whole.weights["parallel"])
    assert nc.verify(program, 0.3, inputs, must_learn=True).equivalent


def test_the_program_that_was_placed_is_the_one_in_the_file(tmp_path):
    report = nc.fit(purkinje(), small_chip(tmp_path, FEW_AXONS), "split-dendrites", duration=0.05)
    nc.save(report.program, tmp_path / "split.nir")
    (tmp_path / "small.toml").unlink()
    loaded = nc.load(tmp_path / "split.nir")
    program = nc.compile(loaded)
    assert (program.chip, program.allow) == (report.chip, ("split-dendrites",))
    assert nc.fit(loaded, duration=0.05).to_dict() == report.to_dict()
    assert_same(nc.simulate(loaded, 0.2, FIBRES), nc.simulate(report.program, 0.2, FIBRES))
    assert not nc.compile(loaded, "loihi1").lowerings
