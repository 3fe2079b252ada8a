import nir
import numpy as np
import pytest
from support import POISSON, granular_layer, shared_file

import neurocereb as nc
from neurocereb.interchange.nir_data import to_nir_data
from neurocereb.interchange.spike_files import load_spikes, save_spikes


@pytest.fixture(scope="module")
def result():
    return nc.simulate(granular_layer(), 0.3, POISSON)


def changed(spikes, shift=0, drop=()):
    kept = np.delete(np.flatnonzero(spikes.steps + shift < spikes.n_steps), drop)
    return nc.Spikes(spikes.steps[kept] + shift, spikes.neurons[kept], spikes.size, spikes.n_steps)


def write_times(path, spikes):
    rows = [
        f"{k};{t * 1e3:.1f};{n}"
        for k, s in spikes.items()
        for t, n in zip(s.times, s.neurons, strict=True)
    ]
    path.write_text("\n".join(["Population;Time (ms);Cell", *reversed(rows)]).replace(".", ","))


WRITERS = {
    "ours.npz": lambda path, spikes: save_spikes(path, spikes, {}),
    "ours.csv": lambda path, spikes: save_spikes(path, spikes, {}),
    "times.csv": write_times,
    "dense.npz": lambda path, spikes: np.savez(
        path, **{k: s.to_dense() for k, s in spikes.items()}
    ),
    "events.h5": lambda path, spikes: nir.write_data(path, to_nir_data(spikes)),
    "gridded.nir": lambda path, spikes: nir.write_data(
        path,
        nir.NIRGraphData(
            {
                name: nir.NIRNodeData({"z": nir.TimeGriddedData(own.to_dense()[None], own.dt)})
                for name, own in spikes.items()
            }
        ),
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_verdict(tmp_path, result, name):
    granule = result.spikes["granule"]
    WRITERS[name](tmp_path / name, result.spikes)
    assert nc.compare(tmp_path / name, result).equivalent
    WRITERS[name](tmp_path / name, {**result.spikes, "granule": changed(granule, drop=[100])})
    for found in (
        nc.compare(result, tmp_path / name),
        nc.verify(granular_layer(), 0.3, POISSON, ["native"], recording=tmp_path / name),
    ):
        first = found.first_divergence
        assert not found.equivalent
        assert (first.step, first.population, first.neuron) == (
            granule.steps[100],
            "granule",
            granule.neurons[100],
        )


@pytest.mark.parametrize("shift", [1, 3, 40])
def test_a_constant_latency_is_pointed_out(result, shift):
    late = {name: changed(each, shift) for name, each in result.spikes.items()}
    found = nc.compare(result, late)
    assert (found.equivalent, found.latency, found.first_divergence) == (False, shift, None)
    assert f"{shift} step" in str(found)
    assert nc.compare(late, result).latency == -shift
    assert nc.compare(result, late, latency=shift).equivalent


def test_a_wrong_spike_is_found_behind_a_latency(result):
    granule = result.spikes["granule"]
    found = nc.compare(granule, changed(granule, 2, drop=[50]))
    assert (found.latency, found.first_divergence.step) == (2, granule.steps[50])


def test_a_missing_first_spike_of_a_regular_cell_is_no_latency():
    regular = nc.Spikes(range(5, 200, 10), [0] * 20, 1, 200)
    found = nc.compare(regular, changed(regular, drop=[0]))
    assert (found.latency, found.first_divergence.step) == (0, 5)


def test_what_is_missing_is_not_called_equal(result):
    granule = result.spikes["granule"]
    assert "golgi is only in the first" in nc.compare(result, {"granule": granule}).objections
    assert nc.compare(result, granule, populations=["granule"]).equivalent
    assert not nc.compare(granule, granule.until(200))
    assert not nc.compare(granule.until(1), granule.until(1))
    verdict = nc.verify(
        granular_layer(), 0.3, POISSON, ["native"], recording={"golgi": result.spikes["golgi"]}
    )
    assert verdict.objections == ["against the recording, granule is only in native"]


def test_the_trace_from_a_real_loihi_2():
    exact, chip = (
        shared_file(f"nir_paper/lif_{name}.csv") for name in ("exact", "lava_loihi_fixed")
    )
    found = nc.compare(exact, chip)
    assert (found.latency, found.first_divergence) == (1, None)
    circuit = nc.Circuit("paper", dt=1e-4)
    cell = circuit.population("cell", 1, nc.LoihiLIF(du=4095, dv=163, vth=25))
    circuit.connect(circuit.input("input", 1), cell, 10)
    inputs = {"input": load_spikes(chip, "input", 1, 1e-4)}
    verdict = nc.verify(circuit, 0.1, inputs, ["native"], recording=chip)
    assert (verdict.equivalent, verdict.recording.groups["cell"].spikes) == (True, (4, 4))
