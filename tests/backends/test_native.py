"""What only the native engine has: threads, routes of several kinds, streaming, a Lava Process."""

import pytest
from support import (
    POISSON,
    TAUGHT,
    TESTS,
    assert_same,
    everything,
    granular_layer,
    python,
    taught_circuit,
)

import neurocereb as nc
from neurocereb.backends.native import records


def varied_circuit():
    circuit = taught_circuit()
    wide = circuit.population("wide", 3001, nc.LIF(nc.Uniform(0.01, 0.03), 2e-3, bias=45))
    graded = circuit.population("graded", 40, nc.Graded(2))
    circuit.connect("mossy", wide, nc.Normal(0.02, 0.05))
    circuit.connect(wide, wide, -0.02, nc.FixedIndegree(9), delay=3e-3)
    circuit.connect(wide, wide, nc.Uniform(0.01, 0.05), nc.FixedIndegree(9), name="weighted")
    circuit.connect(wide, graded, 1, nc.FixedIndegree(50), nc.Uniform(1e-3, 0.02))
    circuit.connect(graded, wide, -0.002, nc.FixedIndegree(1))
    circuit.noise(wide[100:2000], nc.WhiteNoise(1.0))
    return circuit


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_every_kind_of_route_on_any_number_of_threads(monkeypatch, threads):
    monkeypatch.setenv("NEUROCEREB_THREADS", str(threads))
    monkeypatch.setattr(
        "neurocereb.backends.native.threads.Pacer.plan", lambda _, most: (most, threads)
    )
    monkeypatch.setattr("neurocereb.backends.native.tapes.SPIKE_ROOM", 100)
    circuit = varied_circuit()
    simulator = nc.Simulator(circuit, record=everything(circuit))
    assert set(simulator.engine.routes.table["kind"]) == set(range(records.DENSE + 1))
    ours = simulator.run(0.2, TAUGHT)
    assert all(map(len, ours.spikes.values()))
    assert_same(ours, nc.simulate(circuit, 0.2, TAUGHT, "brian2", everything(circuit)))


def test_a_streamed_recording_reads_back_whole_or_in_part(tmp_path, monkeypatch):
    monkeypatch.setattr("neurocereb.backends.simulator.STEPS_PER_CHUNK", 70)
    record = ["granule", "golgi.v"]
    nc.Simulator(granular_layer(), record=record).stream(0.3, POISSON, tmp_path / "long.h5")
    simulator = nc.Simulator(granular_layer(), record=record)
    assert_same(nc.read_recording(tmp_path / "long.h5", stop=0.1), simulator.run(0.1, POISSON))
    assert_same(nc.read_recording(tmp_path / "long.h5", 0.1), simulator.run(0.2, POISSON))


EMBEDDED = """
import numpy as np, neurocereb as nc
from support import *
circuit = granular_layer(size=60)
expected = nc.simulate(circuit, 0.15, POISSON)
inner = nc.to_lava_process(circuit)
from lava.proc.io.sink import RingBuffer as Sink
from neurocereb.backends.lava import stock
dense, lif = stock.Dense(weights=np.eye(60, dtype=int)), stock.LIF(shape=(60,), du=4095, dv=4095, vth=0)
sink = Sink(shape=(60,), buffer=151)
stock.RingBuffer(data=expected.inputs["mossy"].to_dense().T).s_out.connect(inner.inputs["mossy"])
inner.outputs["granule"].connect(dense.s_in)
dense.a_out.connect(lif.a_in)
lif.s_out.connect(sink.a_in)
lif.run(stock.RunSteps(151), stock.Loihi2SimCfg(select_tag="fixed_pt"))
spikes = sink.data.get().T
lif.stop()
assert spikes.any()
np.testing.assert_array_equal(spikes[1:], expected.spikes["granule"].to_dense())
"""


def test_the_engine_runs_inside_a_lava_graph():
    done = python("-c", EMBEDDED, **TESTS)
    assert (done.returncode, done.stderr) == (0, "")
