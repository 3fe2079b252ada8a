"""The networks that are timed. Those in HELD_OUT were not looked at while tuning the engine."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from neurocereb.models.oscillator import Oscillator

import neurocereb as nc

GRANULE, GOLGI, PURKINJE = (
    nc.LoihiLIF(1365, 400, 230),
    nc.LoihiLIF(800, 200, 2500),
    nc.LoihiLIF(800, 200, 6000),
)
CORTICAL = nc.LoihiLIF(700, 200, 2000)


@dataclass(frozen=True)
class Workload:
    build: Callable[[], nc.Circuit]
    steps: int
    lava_steps: int
    rate: float = 30.0

    def inputs(self, circuit):
        stimuli = {"olive": nc.Poisson(1.0), "clock": nc.Regular(50.0)}
        return {name: stimuli.get(name, nc.Poisson(self.rate)) for name in circuit.inputs}


def granular_layer(size):
    circuit = nc.Circuit("cerebellum")
    mossy = circuit.input("mossy", max(64, size // 128))
    granule = circuit.population("granule", size, GRANULE)
    golgi = circuit.population("golgi", size // 256, GOLGI)
    circuit.connect(mossy, granule, 40, nc.FixedIndegree(4))
    circuit.connect(golgi, granule, -20, nc.FixedIndegree(3))
    circuit.connect(granule, golgi, 6, nc.FixedIndegree(1024))
    circuit.connect(mossy, golgi, 30, nc.FixedIndegree(16))
    return circuit


def cerebellum(size):
    circuit = granular_layer(size)
    purkinje = circuit.population("purkinje", 32, PURKINJE)
    circuit.connect("granule", purkinje, 2, nc.FixedIndegree(size // 16))
    return circuit


def balanced(size, excitation=16, inhibition=-90, delay=None, indegree=64, plasticity=None):
    circuit = nc.Circuit("balanced")
    cells, split = circuit.population("cells", size, CORTICAL), size * 4 // 5
    circuit.connect(
        cells[:split], cells, excitation, nc.FixedIndegree(indegree), delay, plasticity=plasticity
    )
    circuit.connect(cells[split:], cells, inhibition, nc.FixedIndegree(indegree // 4), delay)
    circuit.connect(circuit.input("drive", 256), cells, 36, nc.FixedIndegree(20))
    return circuit


def own_weights_and_delays():
    delays = nc.Choice([step * 1e-3 for step in range(1, 21)])
    return balanced(4000, nc.Choice(range(1, 32)), nc.Choice(range(-170, -9)), delays)


def dense_layers():
    circuit = nc.Circuit("dense")
    last = circuit.input("pixels", 784)
    for name, size in (("first", 1000), ("second", 1000), ("readout", 10)):
        layer = circuit.population(name, size, CORTICAL)
        circuit.connect(last, layer, nc.Choice(range(-40, 43)))
        last = layer
    return circuit


def stdp():
    circuit = granular_layer(1024)
    cells = circuit.population("cells", 200, nc.LoihiLIF(700, 200, 30_000))
    circuit.connect(
        "granule",
        cells,
        nc.Choice(range(40, 120)),
        plasticity=nc.STDP(a_plus=1, a_minus=1.05, w_max=255),
    )
    return circuit


def sparse_stdp():
    circuit = balanced(1500)
    layer = circuit.population("layer", 2500, nc.LoihiLIF(700, 200, 2500))
    rule = nc.STDP(a_plus=0.1, a_minus=0.11, w_max=31.875)
    circuit.connect("cells", layer, nc.Choice(range(5, 25)), nc.FixedIndegree(150), plasticity=rule)
    return circuit


def climbing_fibres():
    circuit = granular_layer(10_000)
    purkinje = circuit.population("purkinje", 32, nc.LoihiLIF(800, 200, 20_000))
    rule = nc.Ito(rate=0.25, w_max=255 / 16)
    circuit.connect("granule", purkinje, 8, plasticity=rule, teacher=circuit.input("olive", 32))
    return circuit


def oscillator():
    circuit = nc.Circuit("oscillator")
    circuit.include("zone", Oscillator().integrator.circuit, {"mossy": circuit.input("clock", 1)})
    return circuit


def chain(length, size):
    circuit = nc.Circuit("chain")
    last = drive = circuit.input("drive", 256)
    for number in range(length):
        layer = circuit.population(f"layer{number}", size, CORTICAL)
        circuit.connect(drive, layer, 36, nc.FixedIndegree(16))
        circuit.connect(last, layer, nc.Choice(range(-30, 40)), nc.Probability(0.1), delay=5e-3)
        last = layer
    return circuit


TUNED = {
    "cerebellum 4,096": Workload(partial(cerebellum, 4096), 50_000, 500),
    "cerebellum 131,072": Workload(partial(cerebellum, 131_072), 3000, 200),
    "cerebellum 1,048,576": Workload(partial(cerebellum, 1_048_576), 1000, 40),
    "balanced 4,000": Workload(partial(balanced, 4000), 20_000, 500),
    "balanced 40,000": Workload(partial(balanced, 40_000), 3000, 200),
    "own weights and delays": Workload(own_weights_and_delays, 20_000, 300),
    "dense layers": Workload(dense_layers, 5000, 300),
    "STDP": Workload(stdp, 20_000, 200),
    "recurrent STDP": Workload(
        partial(balanced, 1000, plasticity=nc.STDP(a_plus=0.2, a_minus=0.21, w_max=31.875)),
        20_000,
        50,
    ),
    "climbing fibres": Workload(climbing_fibres, 10_000, 100),
    "oscillator": Workload(oscillator, 50_000, 500),
}
HELD_OUT = {
    "cerebellum 24,000 at 80 Hz": Workload(partial(cerebellum, 24_000), 5000, 200, rate=80),
    "balanced 12,000, 400 inputs": Workload(
        partial(balanced, 12_000, 3, -18, None, 320), 3000, 100
    ),
    "chain of 12 layers": Workload(partial(chain, 12, 300), 20_000, 200),
    "sparse STDP between layers": Workload(sparse_stdp, 10_000, 30),
}
