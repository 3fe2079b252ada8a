"""One Purkinje cell learns to pause just before its climbing fibre fires."""

import numpy as np
from matplotlib.figure import Figure

import neurocereb as nc

TRIAL, CLIMBING_FIBRE, FIBRES = 1.0, 0.6, 400

circuit = nc.Circuit("pause")
parallel, olive = circuit.input("parallel", FIBRES), circuit.input("olive", 1)
purkinje = circuit.population("purkinje", 1, nc.LIF(tau_mem=10e-3, tau_syn=3e-3, bias=70))
rule = nc.Ito(rate=0.003, peak=0.05, baseline=1 / TRIAL, w_max=0.1)
circuit.connect(parallel, purkinje, 0.05, plasticity=rule, teacher=olive, name="learned")

# Each fibre is active at its own moment of the trial. This input stands in for a granular layer.
moments = np.linspace(0, TRIAL, FIBRES, endpoint=False)
times = np.arange(0, TRIAL, circuit.dt)[:, None]
rates = 100 * np.exp(-0.5 * (((times - moments + TRIAL / 2) % TRIAL - TRIAL / 2) / 0.02) ** 2)
inputs = {"parallel": nc.Poisson(rates), "olive": nc.Regular(1 / TRIAL, start=CLIMBING_FIBRE)}

with nc.Simulator(circuit) as simulator:
    trials = [simulator.run(TRIAL, inputs).spikes["purkinje"].times % TRIAL for _ in range(30)]
    nc.save(simulator.to_circuit(), "pause.nir")

first, last = (np.sum((each > 0.5) & (each < CLIMBING_FIBRE)) for each in (trials[0], trials[-1]))
print(f"spikes in the 100 ms before the climbing fibre: {first} at first, {last} after 30 trials")
assert last < first / 4
assert np.sum(trials[-1] < 0.2) > np.sum(trials[0] < 0.2) / 2

figure = Figure(figsize=(7, 3.5), layout="constrained")
axes = figure.subplots()
axes.eventplot(trials, color="black", linewidths=0.8)
axes.axvline(CLIMBING_FIBRE, color="C3", label="climbing fibre")
axes.set(xlabel="time in the trial (s)", ylabel="trial", ylim=(30, -4))
axes.legend(loc="upper right", frameon=False)
figure.savefig("purkinje_pause.png")
