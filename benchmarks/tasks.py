"""Everything else that a user waits for, small and large, and our Lava graph beside one by hand."""

import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.sparse

import neurocereb as nc
from benchmarks.timing import apart, best, command, heading, row
from benchmarks.workloads import balanced, cerebellum
from neurocereb.arrays import spread
from neurocereb.verification.divergence import first_difference

SIZES = (4096, 131_072)
MOSSY = {"mossy": nc.Poisson(30.0)}


def physical(size):
    circuit = nc.Circuit()
    mossy = circuit.input("mossy", max(64, size // 128))
    granule = circuit.population("granule", size, nc.LIF(0.01, 3e-3, nc.Uniform(0.9, 1.1)))
    golgi = circuit.population("golgi", size // 256, nc.LIF(0.02, 5e-3))
    circuit.connect(mossy, granule, nc.Uniform(0.4, 0.6), nc.FixedIndegree(4))
    circuit.connect(golgi, granule, -0.2, nc.FixedIndegree(3), nc.Uniform(1e-3, 5e-3))
    circuit.connect(granule, golgi, 0.008, nc.FixedIndegree(1024))
    return circuit


def wire(size, pattern):
    circuit = nc.Circuit()
    places = np.random.default_rng(0).random((size, 2)) * size**0.5
    cells = circuit.population("cells", size, nc.LIF(0.01), positions=places)
    circuit.connect(cells, cells, nc.Normal(0.1, 0.01), pattern)


def waits(size, folder):
    circuit, file = physical(size), folder / "circuit.nir"
    program = nc.compile(circuit)
    results = {"one": nc.simulate(program, 1, MOSSY), "other": nc.simulate(program, 1, MOSSY)}
    calls = {
        "Wire 30 inputs a cell: `FixedIndegree`": lambda: wire(size, nc.FixedIndegree(30)),
        "`Probability`": lambda: wire(size, nc.Probability(30 / size)),
        "`WithinDistance`": lambda: wire(size, nc.WithinDistance((30 / np.pi) ** 0.5)),
        "Compile": lambda: nc.compile(circuit),
        "Save NIR": lambda: nc.save(program, file),
        "Load NIR": lambda: nc.load(file),
        "Simulate 1 s, recording nothing": lambda: nc.simulate(program, 1, MOSSY, record=[]),
        "recording every spike": lambda: nc.simulate(program, 1, MOSSY),
        "recording every granule `v`": lambda: nc.simulate(program, 1, MOSSY, record=["granule.v"]),
        "streaming spikes to disk": lambda: nc.Simulator(program).stream(
            1, MOSSY, folder / "spikes.h5"
        ),
        "Compare two such runs": lambda: first_difference(results),
    }
    seconds = {name: best(call) for name, call in calls.items()}
    for backend in ("brian2", "ideal", "lava"):
        began = time.perf_counter()
        with nc.Simulator(program, backend) as simulator:
            seconds[f"`{backend}`: set up"] = time.perf_counter() - began
            seconds[f"`{backend}`: run 0.2 s"] = best(lambda: simulator.run(0.2, MOSSY), 1)
    for label, arguments in {
        "`neurocereb run F.nir -o F.npz`": ("run", file, "-o", folder / "spikes.npz"),
        "`neurocereb run F.nir -o F.csv`": ("run", file, "-o", folder / "spikes.csv"),
        "`neurocereb export F.nir`": ("export", file, "-o", folder / "copy.nir"),
        "`neurocereb verify F.nir --duration 0.2`": ("verify", file, "--duration", 0.2),
    }.items():
        seconds[label] = command("-m", "neurocereb", *arguments, repeats=1)
    return seconds


def ours_on_lava(circuit, steps):
    with nc.Simulator(circuit, "lava") as simulator:
        inputs = dict.fromkeys(circuit.inputs, nc.Poisson(30.0))
        fired = sum(map(len, simulator.run(steps * 1e-3, inputs).spikes.values()))
        return best(lambda: simulator.run(steps * 1e-3, inputs)) / steps, fired


def by_hand_on_lava(size, steps):
    """A LIF and a sink for each population, and a Sparse for each projection."""
    from neurocereb.backends.lava import stock

    from lava.proc.io.sink import RingBuffer as Sink  # isort: skip

    circuit = cerebellum(size)
    spikes = nc.simulate(circuit, steps * 1e-3, MOSSY).inputs["mossy"].to_dense()
    senders, sinks = {"mossy": stock.RingBuffer(data=spikes.T)}, []
    for name, each in circuit.populations.items():
        cell = {key: int(getattr(each.cell, key)) for key in ("du", "dv", "vth")}
        senders[name] = stock.LIF(shape=(each.size,), **cell)
        sinks.append(Sink(shape=(each.size,), buffer=steps))
        senders[name].s_out.connect(sinks[-1].a_in)
    for each in circuit.projections.values():
        shape = circuit[each.target].size, circuit[each.source].size
        weights = scipy.sparse.csr_matrix(
            (spread(each.weights, each.size), (each.targets, each.sources)), shape
        )
        sparse = stock.Sparse(weights=weights)
        senders[each.source].s_out.connect(sparse.s_in)
        sparse.a_out.connect(senders[each.target].a_in)
    config = stock.Loihi2SimCfg(select_tag="fixed_pt")
    sinks[0].run(stock.RunSteps(steps), config)
    golgi = int(sinks[1].data.get().sum())
    seconds = best(lambda: sinks[0].run(stock.RunSteps(steps)))
    sinks[0].stop()
    assert golgi == len(nc.simulate(circuit, steps * 1e-3, MOSSY).spikes["golgi"])
    return seconds / steps


def main():
    with tempfile.TemporaryDirectory() as folder:
        for backend in ("native", "ideal"):  # Imports are timed by the commands.
            nc.simulate(physical(4096), 0.01, MOSSY, backend)
        columns = [waits(size, Path(folder)) for size in SIZES]
    heading("Seconds", *(f"{size:,} cells" for size in SIZES))
    for name in columns[0]:
        row(name, *(f"{each[name]:.3f}" for each in columns))

    heading("Lava, ms a step", "Ours", "Wired by hand")
    for size in SIZES:
        ours, theirs = ours_on_lava(cerebellum(size), 100)[0], apart(by_hand_on_lava, size, 100)[0]
        row(f"cerebellum {size:,}", f"{1e3 * ours:.2f}", f"{1e3 * theirs:.2f}")
    heading("Lava, balanced 4,000", "ms a step")
    for name, delay in {
        "No delays": None,
        "All 20 steps": 0.02,
        "Each from 1 to 64 steps": nc.Uniform(1e-3, 0.064),
    }.items():
        row(name, f"{1e3 * ours_on_lava(balanced(4000, delay=delay), 100)[0]:.2f}")


if __name__ == "__main__":
    main()
