import json
from dataclasses import replace

import numpy as np
import pytest
from support import POISSON, TAUGHT, granular_layer, one_synapse, taught_circuit

import neurocereb as nc
from neurocereb.arrays import spread
from neurocereb.backends.registry import BACKENDS, resolve_name
from neurocereb.compiler import quantise

TWO = ["native", "brian2"]


def sensitive_circuit():
    circuit = nc.Circuit("sensitive")
    mossy = circuit.input("mossy", 6)
    first = circuit.population("first", 4, nc.LoihiLIF(4095, 0, 20))
    second = circuit.population("second", 3, nc.LoihiLIF(1000, 300, 40))
    circuit.connect(mossy, first, nc.Choice([2, 4, 5]), delay=nc.Choice([2e-3, 3e-3]))
    circuit.connect(first, second, nc.Choice([5, 7, 9]), delay=nc.Choice([2e-3, 0.07]))
    return circuit


def plant(monkeypatch, backend, alter):
    """Give one backend a Program that `alter` has changed."""
    original = resolve_name(BACKENDS[backend])

    def faulty(program, probes):
        return original(alter(program), probes)

    monkeypatch.setattr(BACKENDS[backend].replace(":", "."), faulty)


def change_synapse(program, block, index, field, change):
    values = spread(getattr(block, field), block.size).copy()
    values[index] = change(values[index])
    changed = replace(block, **{field: values})
    blocks = [
        changed.where(changed.weights != 0)[0] if each is block else each for each in program.blocks
    ]
    return replace(program, blocks=tuple(blocks))


@pytest.mark.parametrize(
    ("backend", "source", "field", "change", "kind", "wording"),
    [
        ("lava", "mossy", "weights", lambda w: w + 1, "weight", "1 too strong"),
        ("native", "mossy", "weights", lambda w: w - 1, "weight", "1 too weak"),
        ("brian2", "mossy", "delays", lambda d: d + 1, "delay", "one step late"),
        ("native", "first", "delays", lambda d: d - 1, "delay", "one step early"),
        ("lava", "first", "weights", lambda w: 0, "dropped synapse", "is dropped"),
        ("brian2", "first:relay", "weights", lambda w: 0, "dropped synapse", "from first["),
    ],
)
def test_a_planted_synaptic_fault_is_located(
    monkeypatch, backend, source, field, change, kind, wording
):
    program = nc.compile(sensitive_circuit())
    block = next(
        b for b in program.blocks if b.source == source and b.target in program.populations
    )
    broken = change_synapse(program, block, 2, field, change)
    healthy, faulty = (
        nc.simulate(each, 0.6, POISSON).spikes[block.target] for each in (program, broken)
    )
    step, neuron = np.argwhere(healthy.to_dense() != faulty.to_dense())[0]

    plant(monkeypatch, backend, lambda _: broken)
    verdict = nc.verify(program, 0.6, POISSON, None if backend == "lava" else TWO)
    found = verdict.first_divergence
    assert not verdict.equivalent
    assert (found.step, found.population, found.neuron) == (step, block.target, neuron)
    assert (found.suspect, found.kind) == (backend, kind)
    assert wording in found.cause
    assert ":relay" in source or f"{source}[{block.sources[2]}]" in found.cause
    assert {side.fired for side in found.sides.values()} == {True, False}
    assert f"step {step}, {block.target}[{neuron}]" in str(verdict)
    assert json.loads(json.dumps(verdict.to_dict()))["first_divergence"]["step"] == step


def test_a_planted_greater_or_equal_is_located(monkeypatch):
    monkeypatch.setattr("neurocereb.backends.brian2.integer.THRESHOLD", "v >= vth * 64")
    circuit = one_synapse(nc.LoihiLIF(4095, 0, 20), 10)
    found = nc.verify(circuit, 0.05, {"pre": nc.Regular(100)}, TWO).first_divergence
    assert (found.step, found.suspect, found.kind) == (11, "brian2", "threshold")
    assert ">= in place of >" in found.cause
    assert (found.sides["native"].v, found.sides["brian2"].v) == (1280, 0)
    assert [(each.source, each.weight) for each in found.sides["native"].incoming] == [("pre", 10)]


@pytest.mark.parametrize(("parameter", "kind"), [("du", "decay"), ("dv", "leak")])
def test_a_planted_decay_is_named(monkeypatch, parameter, kind):
    def alter(program):
        first, second, relay = program.compartments
        cell = replace(second.cell, **{parameter: getattr(second.cell, parameter) + np.array(37)})
        return replace(program, compartments=(first, replace(second, cell=cell), relay))

    plant(monkeypatch, "native", alter)
    found = nc.verify(sensitive_circuit(), 1, POISSON, TWO).first_divergence
    assert (found.population, found.suspect, found.kind) == ("second", "native", kind)


RULE = nc.LoihiRule("2^-3*x0 - 2^-5*y0*x1", dt="2^-2*x0", x1_impulse=30, x1_tau=20, rng_seed=1)


@pytest.mark.parametrize(
    ("backend", "change", "variable"),
    [
        ("native", {"dw": "2^-3*x0 - 2^-4*y0*x1"}, "w"),
        ("brian2", {"rng_seed": 2}, "w"),
        ("lava", {"x1_tau": 21}, "w"),
        ("native", {"dt": "2^-1*x0"}, "t"),
    ],
)
def test_a_planted_fault_in_learning_is_located(monkeypatch, backend, change, variable):
    program = nc.compile(taught_circuit(RULE))
    parts = [
        replace(p, learner=replace(p.learner, rule=replace(p.learner.rule, **change)))
        for p in program.plastic
    ]
    broken = replace(program, plastic=tuple(parts))
    healthy, faulty = nc.Simulator(program), nc.Simulator(broken)
    while True:
        one, other = (each.run(1e-3, TAUGHT) for each in (healthy, faulty))
        one, other = (
            (each.tags["parallel"] | {"w": each.weights["parallel"]})[variable]
            for each in (one, other)
        )
        if (one != other).any():
            break

    plant(monkeypatch, backend, lambda _: broken)
    verdict = nc.verify(program, 0.3, TAUGHT)
    found = verdict.first_divergence
    assert (verdict.equivalent, found.kind, found.suspect) == (False, "learning", backend)
    assert (found.step, found.population, found.synapse.variable) == (
        healthy.step - 1,
        "purkinje",
        variable,
    )
    assert (one != other)[found.neuron, found.synapse.source_neuron]


def test_a_static_fault_is_located_beside_noise_and_across_chunks(monkeypatch):
    monkeypatch.setattr("neurocereb.backends.simulator.STEPS_PER_CHUNK", 11)
    circuit = sensitive_circuit()
    circuit.noise("first", nc.WhiteNoise(300))
    program = nc.compile(circuit)
    plant(
        monkeypatch,
        "brian2",
        lambda p: change_synapse(p, p.blocks[0], 2, "weights", lambda w: w + 1),
    )
    found = nc.verify(program, 0.6, POISSON).first_divergence
    assert (found.suspect, found.kind, found.population) == ("brian2", "weight", "first")
    assert found.step > 11


def test_a_model_that_must_learn_fails_if_no_weight_moves():
    circuit = taught_circuit(nc.Albus(rate=0.01, w_max=0.1))
    verdict = nc.verify(circuit, 0.1, TAUGHT | {"olive": nc.Poisson(0)}, TWO, must_learn=True)
    assert verdict.objections == ["no weight of parallel moved"]


def test_a_sound_circuit_is_equivalent_and_faithful():
    circuit = granular_layer()
    circuit.population("idle", 2, nc.LIF(0.01))
    verdict = nc.verify(circuit, 0.5, POISSON)
    assert (verdict.equivalent, verdict.faithful, verdict.first_divergence) == (True, True, None)
    assert verdict.backends == ["native", "brian2", "lava"]
    assert verdict.silent == ["idle"]
    assert "Silent, and so not tested: idle" in str(verdict)


def test_an_integer_circuit_has_no_ideal():
    verdict = nc.verify(sensitive_circuit(), 0.2, POISSON, TWO)
    assert (verdict.equivalent, verdict.faithful) == (True, None)


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_twofold_error_of_scale_is_equivalent_but_not_faithful(monkeypatch, factor):
    honest = quantise.first_step_gain
    monkeypatch.setattr(quantise, "first_step_gain", lambda *given: factor * honest(*given))
    verdict = nc.verify(granular_layer(), 0.5, POISSON, TWO)
    assert (verdict.equivalent, verdict.faithful, bool(verdict)) == (True, False, False)
    assert "NOT FAITHFUL" in str(verdict)


def test_late_spikes_at_the_right_rate_are_not_faithful():
    circuit = nc.Circuit()
    circuit.connect(circuit.input("pre", 1), circuit.population("post", 200, nc.LIF(0.01)), 2.0)
    program = nc.compile(circuit)
    late = replace(program, blocks=(replace(program.blocks[0], delays=np.array(60)),))
    checks = nc.verify(late, 0.3, {"pre": nc.SpikeTimes([0.05, 0.1])}, ["native"]).checks
    assert {each.measure: each.passed for each in checks} == {"rate": True, "timing": False}


def test_a_decoder_is_held_to_ideal():
    verdict = nc.verify(
        granular_layer(), 0.2, POISSON, ["native"], decode=lambda r: [len(r.backend)]
    )
    assert [each.subject for each in verdict.checks if not each.passed] == ["decoder"]


@pytest.mark.parametrize("seed", range(3))
def test_a_chaotic_network_is_faithful_although_its_spikes_move(seed):
    circuit = nc.Circuit(seed=seed)
    cells = circuit.population(
        "cells", 500, nc.LIF(0.02, 5e-3, v_leak=1.3, v_init=nc.Uniform(0, 1))
    )
    circuit.connect(cells[:400], cells, 0.06, nc.Probability(0.1))
    circuit.connect(cells[400:], cells, -0.35, nc.Probability(0.1))
    circuit.output(cells)
    verdict = nc.verify(circuit, 1.0, backends=["native"])
    exact, ideal = (
        nc.simulate(circuit, 1.0, backend=b).spikes["cells"].to_dense() for b in ("native", "ideal")
    )
    assert (exact & ideal).sum() < 0.5 * exact.sum()
    assert verdict.faithful


def test_silence_or_a_single_backend_proves_nothing():
    silent = nc.verify(granular_layer(), 0.05, {"mossy": nc.Poisson(0)}, TWO)
    assert silent.objections == ["nothing fired, so nothing was compared"]
    assert not nc.verify(granular_layer(), 0.1, POISSON, ["native", "native"]).equivalent


def test_an_overflowing_sum_fails_although_the_backends_agree():
    circuit = nc.Circuit()
    post = circuit.population("post", 1, nc.LoihiLIF(4095, 4095, 1))
    circuit.connect(circuit.input("pre", 2), post, 20_000)
    verdict = nc.verify(circuit, 0.01, {"pre": nc.Regular(500)}, TWO)
    assert (verdict.equivalent, verdict.first_divergence) == (False, None)
    assert verdict.overflows == {"post.a": 5}
