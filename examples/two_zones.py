"""One sub-circuit used twice, saved as NIR, and run from the file in Lava."""

import numpy as np

import neurocereb as nc

zone = nc.Circuit("zone")
fibres = zone.input("fibres", 20, positions=np.linspace(0, 1e-3, 20))
cell = nc.LIF(tau_mem=20e-3, v_threshold=-50e-3, v_leak=-65e-3, v_reset=-70e-3)
cells = zone.population("cells", 50, cell, positions=np.linspace(0, 1e-3, 50))
zone.connect(fibres, cells, nc.Uniform(2e-3, 6e-3), nc.WithinDistance(150e-6))

circuit = nc.Circuit("pair")
left, right = circuit.include("left", zone), circuit.include("right", zone)
circuit.connect(left["cells"], right["cells"][:25], -1e-3, nc.FixedIndegree(10), delay=0.1)

nc.save(circuit, "pair.nir")
inputs = {"left.fibres": nc.Poisson(40.0), "right.fibres": nc.Poisson(40.0)}
ours = nc.simulate(circuit, 0.3, inputs)
lavas = nc.simulate(nc.load("pair.nir"), 0.3, inputs, backend="lava")
print(dict(lavas.spikes))
raise SystemExit(ours.spikes != lavas.spikes)
