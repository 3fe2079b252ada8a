"""A round trip, a closed loop beside Brian2's Cython target, and ten minutes of learning."""

import time

import brian2 as b2
import numpy as np
import psutil

import neurocereb as nc
from benchmarks import brian2_peer
from benchmarks.timing import best, heading, row
from benchmarks.workloads import cerebellum, climbing_fibres

FIBRES, MAX_RATE, PERIOD = 64, 60.0, 10


def exposed(circuit, output, period):
    encoders = [nc.RateEncoder("mossy", [-1, -1], 1, max_rate=MAX_RATE)]
    circuit.expose(encoders, [nc.RateDecoder(output, scale=0.01, offset=-0.5)], period * 1e-3)
    return circuit


def body(action, time):
    return np.sin(time), -action[0]


def round_trip(size):
    """Microseconds that a period of one step takes beyond that step itself."""
    circuit, count = exposed(cerebellum(size), "golgi", 1), 20_000
    controller, observation = nc.Controller(circuit), np.zeros(2)
    looped = best(lambda: [controller.step(observation) for _ in range(count)])
    loop = nc.Loop(circuit, lambda action, time: observation)
    simulator = nc.Simulator(circuit, record=["golgi"])
    inputs = dict(
        simulator.run(
            count * 1e-3, {"mossy": nc.Regular(MAX_RATE / 2, np.arange(FIBRES) / 2e3)}
        ).inputs
    )
    free = best(lambda: simulator.run(count * 1e-3, inputs))
    return [1e6 * (each - free) / count for each in (looped, best(lambda: loop.run(count * 1e-3)))]


def in_brian2(circuit, duration):
    """The same loop, with the encoder and the decoder as a Brian2 user would write them."""
    b2.prefs.codegen.target = "cython"
    fibres = b2.NeuronGroup(
        FIBRES, "phase : 1\npace : 1", threshold="phase >= 1", reset="phase -= 1"
    )
    fibres.run_regularly("phase += pace")
    fibres.phase = np.arange(FIBRES) * 0.618034 % 1
    network, monitors, _ = brian2_peer.build(circuit, {"mossy": fibres}, record=["golgi"])
    pace, total, seen = fibres.variables["pace"].get_value(), monitors["golgi"].variables["N"], [0]

    def exchange(t):
        fired = int(total.get_value()[0])
        rate = (fired - seen[0]) / circuit["golgi"].size / (PERIOD * 1e-3)
        senses, seen[0] = np.clip(body([0.01 * rate - 0.5], float(t[:])), -1, 1), fired
        pace[:] = np.repeat((senses + 1) / 2 * MAX_RATE * 1e-3, FIBRES // 2)

    network.add(b2.NetworkOperation(exchange, dt=PERIOD * b2.ms))
    network.run(duration * b2.second, namespace={})
    return b2.device._last_run_time, int(monitors["golgi"].num_spikes)


def ten_minutes():
    circuit = climbing_fibres()
    encoders = [nc.RateEncoder("mossy", [-1, -1], 1, max_rate=MAX_RATE)]
    circuit.expose(encoders, [nc.RateDecoder("purkinje")], 1e-3)
    controller = nc.Controller(circuit, inputs={"olive": nc.Poisson(1.0)})
    seconds, memory = np.ones(600_000), []
    for step in range(len(seconds)):
        observation = np.sin([step / 500, step / 700])
        began = time.perf_counter()
        controller.step(observation)
        seconds[step] = time.perf_counter() - began
        if step in (60_000, len(seconds) - 1):
            memory.append(psutil.Process().memory_info().rss / 1e6)
    return 1e6 * np.percentile(seconds, [50, 99.9, 100]), memory


def main():
    heading("Added by a round trip, 4,096 granule cells", "µs")
    for name, added in zip(("`Controller.step`", "`Loop.run`"), round_trip(4096), strict=True):
        row(name, f"{added:.1f}")

    circuit, duration = exposed(cerebellum(4096), "golgi", PERIOD), 20.0
    ours = best(lambda: nc.Loop(circuit, body).run(duration))
    fired = len(nc.Loop(circuit, body, record=["golgi"]).run(duration).result.spikes["golgi"])
    theirs, fired_too = in_brian2(circuit, duration)
    assert np.isclose(fired, fired_too, rtol=0.05), (fired, fired_too)
    heading("Closed loop, 10 ms period", "native, µs a step", "Brian2 Cython", "Ratio")
    row(
        "cerebellum 4,096",
        f"{1e3 * ours / duration:.1f}",
        f"{1e3 * theirs / duration:.1f}",
        f"{theirs / ours:.0f}x",
    )

    times, memory = ten_minutes()
    heading(
        "600,000 periods of 1 ms", "Median µs", "99.9%", "Worst", "MB after 1 minute", "After 10"
    )
    row("10,000 learning granule cells", *(f"{each:,.0f}" for each in (*times, *memory)))


if __name__ == "__main__":
    main()
