import json
from collections import defaultdict

import numpy as np
import pytest
from support import TAUGHT, granular_layer, one_synapse, small_chip, taught_circuit

import neurocereb as nc
from benchmarks.deployment import layers, sheet
from neurocereb.compiler.footprint import bundles


def rules(findings):
    return {each.rule for each in findings}


@pytest.mark.parametrize(("build", "size"), [(layers, 3000), (sheet, 150)])
def test_placement_halves_the_hops_with_no_more_cores(tmp_path, build, size):
    report = nc.fit(
        build(size), small_chip(tmp_path, "[core]\ncells = 256", "loihi1"), duration=0.2
    )
    assert report.fits
    assert report.cores <= report.placement.cores_in_order
    assert 0 < report.placement.hops < report.placement.hops_in_order / 2


def test_use_and_hops_are_what_a_plain_count_gives(tmp_path):
    chip = small_chip(
        tmp_path, "[core]\ncells = 16\ninput_axons = 130\noutput_axons = 60", "loihi1"
    )
    report = nc.fit(taught_circuit(), chip, inputs=TAUGHT)
    cores, places = report.placement.cores, report.placement.mesh.places
    routes = {
        (each.source, source, cores[each.target][target])
        for each in bundles(report.program)
        for source, target in zip(each.sources, each.targets, strict=True)
    }
    counted = defaultdict(lambda: np.zeros(len(report.use["cells"]), int))
    for name, source, core in routes:
        counted["input_axons"][core] += 1
        if name in cores:
            counted["output_axons"][cores[name][source]] += 1
    np.add.at(counted["output_axons"], cores["granule"], 1)
    np.add.at(counted["cells"], np.concatenate(list(cores.values())), 1)
    assert report.fits
    for key, use in counted.items():
        np.testing.assert_array_equal(report.use[key], use)
        assert use.max() <= report.chip.get(f"core.{key}")
    across, up = report.placement.mesh.link_loads(report.placement.traffic)
    assert across.sum() + up.sum() == pytest.approx(report.placement.hops)
    spikes = nc.simulate(report.program, 1, TAUGHT).spikes
    of_users_cells = sum(
        spikes[name].counts[source] * np.abs(places[cores[name][source]] - places[core]).sum()
        for name, source, core in routes
        if name in spikes
    )
    assert 0 < of_users_cells / 1000 <= report.placement.hops


def test_a_core_holds_only_so_many_thresholds():
    circuit = nc.Circuit("settings")
    for number in range(20):
        circuit.population(f"cells{number}", 2, nc.LoihiLIF(0, 0, 10 + number, bias_mant=100))
    assert [nc.fit(circuit, chip).cores for chip in ("loihi1", "loihi2")] == [3, 1]


def test_every_violation_is_listed_with_a_remedy(tmp_path):
    circuit = taught_circuit(
        nc.LoihiRule("x0 - y0*x1", x1_impulse=8, x1_tau=4, t_epoch=9, w_max=0.1)
    )
    varied = circuit.population("varied", 300, nc.LoihiLIF(0, np.arange(300), 10))
    circuit.connect(circuit.input("flood", 500), varied[0], 30_000)
    circuit.connect("granule", circuit.population("sum", 1, nc.Graded()), 1)
    circuit.noise("golgi", nc.WhiteNoise(0.1))
    circuit.output(varied)
    limits = """
        mesh = { columns = 1, rows = 1 }
        core = { input_axons = 400, memory_bytes = 1000, output_axons = 2 }
        learning = { longest_epoch = 8 }
        host = { spikes_per_step = 1 }
    """
    report = nc.fit(circuit, small_chip(tmp_path, limits, "loihi1"), duration=0.1)
    expected = """cores input-axons output-axons memory accumulator-overflow learning-engine
        currents graded-spikes per-cell-settings host-input host-output"""
    assert rules(report.violations) == set(expected.split())
    assert {"separate-teacher", "approximate-learning"} <= rules(report.cautions)
    assert all(each.remedy for each in report.violations)
    assert not report
    assert "DOES NOT FIT" in str(report)
    assert json.loads(json.dumps(report.to_dict()))["fits"] is False


def test_an_overflow_that_is_only_possible_is_a_caution():
    circuit = nc.Circuit("wide")
    circuit.connect(
        circuit.input("fibres", 200), circuit.population("cell", 1, nc.LoihiLIF(4095, 0, 9)), 255
    )
    report = nc.fit(circuit, duration=0.1)
    assert report.fits
    assert "accumulator-overflow" in rules(report.cautions)


def test_what_cannot_be_compiled_does_not_fit():
    report = nc.fit(one_synapse(nc.LIF(tau_mem=8.0), 0.5))
    assert (report.fits, report.cores, rules(report.violations)) == (False, 0, {"number-formats"})
    assert "tau_mem=inf" in report.violations[0].remedy


def test_no_cost_is_invented_for_loihi_2():
    report = nc.fit(granular_layer())
    assert (report.cost.seconds_per_step, report.cost.joules_per_step) == (None, None)
    assert report.cost.events["spike"] > 0
    assert "no published figures for loihi2" in str(report)


@pytest.mark.parametrize(
    ("build", "sizes"), [("balanced", (2500, 32, 60)), ("converging", (2400, 100, 40))]
)
def test_cost_agrees_with_sanafe(build, sizes):
    pytest.importorskip("sanafe")
    from benchmarks import sanafe_peer

    report = nc.fit(getattr(sanafe_peer, build)(*sizes), "loihi1", duration=0.05)
    spikes, joules, seconds = sanafe_peer.simulate(report)
    assert report.cost.events["spike"] == pytest.approx(spikes)
    assert report.cost.joules_per_step == pytest.approx(joules, rel=0.05)
    assert report.cost.seconds_per_step == pytest.approx(seconds, rel=0.25)
    assert report.cost.real_time_factor == pytest.approx(1e-3 / report.cost.seconds_per_step)
