"""Start-up, the million-cell cerebellum, threads, and growth with cells and steps."""

import time

import neurocereb as nc
from benchmarks.timing import apart, best, command, heading, row
from benchmarks.workloads import TUNED, cerebellum

MOSSY = {"mossy": nc.Poisson(30.0)}
FIRST_RESULT = (
    "import neurocereb as nc; c = nc.Circuit();"
    "g = c.population('granule', 4096, nc.LIF(10e-3, 3e-3));"
    "c.connect(c.input('mossy', 64), g, 0.5, nc.FixedIndegree(4));"
    "nc.simulate(c, 1.0, {'mossy': nc.Poisson(30.0)})"
)


def whole_job(size, steps):
    """Seconds to build, compile and load, and to run, with input drawn and every spike recorded."""
    nc.simulate(cerebellum(4096), 0.01, MOSSY)
    began = time.perf_counter()
    simulator = nc.Simulator(cerebellum(size))
    return time.perf_counter() - began, best(lambda: simulator.run(steps * 1e-3, MOSSY))


def step_time(name):
    workload = TUNED[name]
    circuit = workload.build()
    simulator, inputs = nc.Simulator(circuit), workload.inputs(circuit)
    fired = sum(map(len, simulator.run(0.3, inputs).spikes.values()))
    return best(lambda: simulator.run(workload.steps * 1e-3, inputs)) / workload.steps, fired


def verified(duration):
    return bool(nc.verify(cerebellum(4096), duration, MOSSY, ["native", "brian2"]))


def main():
    heading("Start-up", "Seconds")
    row("`import neurocereb`", f"{command('-c', 'import neurocereb'):.2f}")
    row("`neurocereb --help`", f"{command('-m', 'neurocereb', '--help'):.2f}")
    row("Script start to first result, 4,096 cells", f"{command('-c', FIRST_RESULT):.2f}")

    heading("Granule cells", "Steps", "Build, compile and load (s)", "Run (s)", "Peak memory (MB)")
    for size, steps in ((10_496, 1000), (104_960, 1000), (104_960, 10_000), (1_048_576, 1000)):
        (built, ran), memory = apart(whole_job, size, steps)
        row(f"{size:,}", f"{steps:,}", f"{built:.3f}", f"{ran:.3f}", f"{memory:.0f}")

    heading("Workload", "One thread, µs a step", "Default", "Ratio")
    for name in (
        "oscillator",
        "cerebellum 4,096",
        "balanced 40,000",
        "cerebellum 131,072",
        "cerebellum 1,048,576",
    ):
        (one, fired), _ = apart(step_time, name, NEUROCEREB_THREADS="1")
        (default, fired_too), _ = apart(step_time, name)
        assert fired == fired_too
        row(name, f"{1e6 * one:,.1f}", f"{1e6 * default:,.1f}", f"{one / default:.2f}x")

    heading("`verify` on native and brian2, 4,096 cells", "Peak memory (MB)")
    for duration in (10, 100):
        holds, memory = apart(verified, duration)
        assert holds
        row(f"{duration} s", f"{memory:.0f}")


if __name__ == "__main__":
    main()
