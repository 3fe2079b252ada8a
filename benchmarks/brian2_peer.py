"""A circuit as a Brian2 user would write it for speed: single precision, and no integer arithmetic.

Shared parameters, weights and delays are literals, traces belong to cells and not to synapses, and
input goes straight into u. The spikes are then not ours exactly, so their counts are compared.
"""

import tempfile

import brian2 as b2
import numpy as np

import neurocereb as nc
from neurocereb.arrays import spread


def build(circuit, inputs, record=None):
    """The network, each population's SpikeMonitor, and each plastic projection's Synapses."""
    b2.prefs.core.default_float_dtype = np.float32
    b2.defaultclock.dt = circuit.dt * b2.second
    program = nc.compile(circuit)
    groups = {name: _cells(name, program) for name in circuit.populations}
    monitors = {name: b2.SpikeMonitor(groups[name]) for name in record or groups}
    for name, spikes in inputs.items():
        groups[name] = spikes  # A closed loop brings its own group.
        if isinstance(spikes, nc.Spikes):
            times = spikes.times * b2.second
            groups[name] = b2.SpikeGeneratorGroup(spikes.size, spikes.neurons, times, sorted=True)
    network, plastic = b2.Network(*groups.values(), *monitors.values()), {}
    for name, projection in circuit.projections.items():
        network.add(synapses := _synapses(projection, program, groups))
        if projection.learning:
            plastic[name] = synapses
        if projection.learning and (teacher := projection.learning.teacher):
            network.add(
                link := b2.Synapses(
                    groups[teacher], groups[projection.target], on_pre="taught = True"
                )
            )
            link.connect(j="i")
    return network, monitors, plastic


def standalone(circuit, inputs, steps, threads, repeats):
    """The best time of the simulation loop alone, and the spike counts and mean weights."""
    with tempfile.TemporaryDirectory() as folder:
        b2.BrianLogger.log_level_error()
        b2.set_device("cpp_standalone", directory=folder, build_on_run=False)
        b2.device.reinit()
        b2.device.activate(directory=folder, build_on_run=False)
        b2.prefs.devices.cpp_standalone.openmp_threads = threads if threads > 1 else 0
        b2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j2"]
        network, monitors, plastic = build(circuit, inputs)
        network.run(steps * b2.defaultclock.dt, namespace={})
        b2.device.build(directory=folder, run=False)
        seconds = []
        for _ in range(repeats):
            b2.device.run(with_output=False)
            seconds.append(b2.device._last_run_time)
        work = {name: int(monitor.num_spikes) for name, monitor in monitors.items()}
        return min(seconds), work | {
            name: float(np.mean(each.w[:])) for name, each in plastic.items()
        }


def _cells(name, program):
    """u is kept already decayed, so that synapses can add to it."""
    cells, projections = program.populations[name], program.authored.projections.values()
    cell, traces, taught = cells.cell, {}, False
    for each in filter(lambda each: each.learning, projections):
        own = {"x": each.source == name, "y": each.target == name}
        traces |= {
            key: tau for key, tau in each.learning.rule.dynamics().taus.items() if own[key[0]]
        }
        taught |= bool(own["y"] and each.learning.teacher)
    model = "\n".join([f"{key} : 1" for key in ("u", "v", *traces)] + ["taught : boolean"] * taught)
    reset = "\n".join(["v = 0", *(f"{key} += 1" for key in traces)])
    events = {"teach": "taught"} if taught else {}
    group = b2.NeuronGroup(
        cells.size, model, threshold=f"v > {int(cell.vth)}.0", reset=reset, events=events
    )
    step = [f"v = v * {1 - int(cell.dv) / 4096} + u", f"u *= {(4095 - int(cell.du)) / 4096}"]
    if int(cell.dv) == 4095:
        step[0] = "v = u"
    step += [f"{key} *= {np.exp(-program.dt / tau)}" for key, tau in traces.items()]
    group.run_regularly("\n".join(step), when="groups")
    group.resetter["spike"].when = "after_thresholds"
    if taught:
        group.run_on_event("teach", "taught = False", when="after_thresholds")
    if np.any(cell.v_init):
        group.v = cell.v_init / 64
    return group


def _synapses(projection, program, groups):
    scale, dt = program.populations[projection.target].scale, program.dt
    weights = np.rint(projection.weights * scale.per_weight) if scale else projection.weights
    lags = (projection.delay_steps(dt) - 1) * dt * b2.second
    options = {"delay": lags} if not lags.ndim and lags > 0 else {}
    own_weights = bool(weights.ndim or projection.learning)
    code = {"x0": [f"u_post += {'w' if own_weights else float(weights)}"], "y0": []}
    if learning := projection.learning:
        for event, lines in code.items():
            terms = [
                "*".join(
                    [
                        str(each.amount),
                        *(f"{k}_{'pre' if k[0] == 'x' else 'post'}" for k in each.factors),
                    ]
                )
                for each in learning.rule.dynamics().changes
                if each.event == event
            ]
            lines.append(f"w = clip(w + {' + '.join(terms)}, 0, {learning.rule.w_max})")
        options["on_post"] = "\n".join(code["y0"])
        options["on_event"] = {"pre": "spike", "post": "teach" if learning.teacher else "spike"}
    ends = groups[projection.source], groups[projection.target]
    synapses = b2.Synapses(*ends, "w : 1" * own_weights, on_pre="\n".join(code["x0"]), **options)
    order = np.argsort(projection.sources, kind="stable")
    synapses.connect(i=projection.sources[order], j=projection.targets[order])
    if own_weights:
        synapses.w = spread(weights, projection.size)[order]
    if lags.ndim:
        synapses.delay = lags[order]
    return synapses
