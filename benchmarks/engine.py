"""Run time of native beside Brian2's C++ standalone and Lava's CPU emulation.

All record every spike and get the same input, drawn beforehand. Building is left out for all.
"""

import argparse
import os
import time
from statistics import geometric_mean

import numpy as np

import neurocereb as nc
from benchmarks import brian2_peer
from benchmarks.workloads import HELD_OUT, TUNED
from neurocereb.authoring.feed import Feed

REPEATS = 3
SAME_WORK = 0.05


def drawn_inputs(workload, circuit, steps):
    return Feed(circuit, workload.inputs(circuit), range(steps)).spikes()


def timed_run(program, backend, inputs, steps):
    with nc.Simulator(program, backend) as simulator:
        began = time.perf_counter()
        result = simulator.run(steps * program.dt, inputs)
        return time.perf_counter() - began, result


def native(program, inputs, steps):
    """The best time, and the spike counts and mean plastic weights."""
    seconds = []
    for _ in range(REPEATS):
        result = None  # Frees the last recording first.
        elapsed, result = timed_run(program, "native", inputs, steps)
        seconds.append(elapsed)
    weights = {name: float(own["w"].mean()) for name, own in result.synapses.authored.items()}
    return min(seconds), {name: len(spikes) for name, spikes in result.spikes.items()} | weights


def measure(workload, peers):
    """Microseconds a step for each, once it is shown that they did the same work."""
    circuit, steps = workload.build(), workload.steps
    program, inputs = nc.compile(circuit), drawn_inputs(workload, circuit, workload.steps)
    seconds, work = native(program, inputs, steps)
    times = {"native": seconds / steps}
    if "brian2" in peers:
        runs = [
            brian2_peer.standalone(circuit, inputs, steps, threads, REPEATS) for threads in (1, 2)
        ]
        times["brian2"] = min(each for each, _ in runs) / steps
        for name, ours in work.items():
            theirs = runs[0][1][name]
            assert np.isclose(theirs, ours, rtol=SAME_WORK, atol=20 * isinstance(ours, int)), (
                name,
                ours,
                theirs,
            )
    if "lava" in peers:
        steps = workload.lava_steps
        inputs = drawn_inputs(workload, circuit, steps)
        (seconds, theirs), (_, ours) = (
            timed_run(program, each, inputs, steps) for each in ("lava", "native")
        )
        assert theirs.spikes == ours.spikes
        times["lava"] = seconds / steps
    return {name: 1e6 * each for name, each in times.items()}


def table(workloads, peers):
    print("\n| Workload | native, µs a step |" + "".join(f" {peer} | ratio |" for peer in peers))
    print("|---" * (2 + 2 * len(peers)) + "|")
    ratios = {peer: [] for peer in peers}
    for name, workload in workloads.items():
        times = measure(workload, peers)
        for peer in peers:
            ratios[peer].append(times[peer] / times["native"])
        cells = "".join(f" {times[peer]:,.1f} | {ratios[peer][-1]:,.1f}x |" for peer in peers)
        print(f"| {name} | {times['native']:,.2f} |{cells}", flush=True)
    print(
        "| Geometric mean | |"
        + "".join(f" | {geometric_mean(own):,.1f}x |" for own in ratios.values())
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="*", default=["brian2", "lava"])
    parser.add_argument("--only", nargs="*", default=[""], help="parts of workloads' names")
    parser.add_argument("--tuning", action="store_true", help="leave out the held-out workloads")
    options = parser.parse_args()
    os.environ["NEUROCEREB_LAVA_PROCESSES"] = "128"  # Lava as its users run it.
    for workloads in [TUNED] if options.tuning else [TUNED, HELD_OUT]:
        if chosen := {
            k: v for k, v in workloads.items() if any(part in k for part in options.only)
        }:
            table(chosen, options.peers)


if __name__ == "__main__":
    main()
