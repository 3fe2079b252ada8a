"""A granular layer: simulate it, look at its state, and check it on every backend."""

import neurocereb as nc

circuit = nc.Circuit("expansion", dt=1e-3, seed=0)
mossy = circuit.input("mossy", 64)
granule = circuit.population("granule", 1024, nc.LIF(tau_mem=10e-3, tau_syn=3e-3))
golgi = circuit.population("golgi", 16, nc.LIF(tau_mem=20e-3, tau_syn=5e-3))
circuit.connect(mossy, granule, weight=0.5, pattern=nc.FixedIndegree(4), delay=2e-3)
circuit.connect(granule, golgi, weight=nc.LogNormal(0.04, 0.3), pattern=nc.Probability(0.2))
circuit.connect(golgi, granule, weight=-0.2, pattern=nc.FixedIndegree(3))
circuit.output(granule)

# `neurocereb verify examples/expansion.py` picks up these two names.
inputs = {"mossy": nc.Poisson(lambda time: 60.0 if 0.2 <= time < 0.3 else 20.0)}
duration = 0.5

if __name__ == "__main__":
    result = nc.simulate(circuit, duration, inputs, record=["granule", "golgi.v"])
    print(f"granule cells fire at {result.spikes['granule'].rates.mean():.1f} Hz")
    print(f"the mean Golgi voltage is {result.state['golgi.v'].mean():.2f} of threshold")
    verdict = nc.verify(circuit, duration, inputs)
    print(verdict)
    raise SystemExit(not verdict)
