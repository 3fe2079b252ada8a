"""Limits, interrupts and failures, each tried in a process of its own."""

import contextlib
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support import EXACT, POISSON, TESTS, granular_layer, python

import neurocereb as nc

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and /dev/shm")

ENDLESS = """
import sys, neurocereb as nc
circuit = nc.Circuit()
cells = circuit.population("cells", 3000, nc.LIF(0.02, bias=60))
circuit.connect(cells, cells, -0.01, nc.FixedIndegree(10))
with nc.Simulator(circuit, sys.argv[1], record=[]) as simulator:
    simulator.run(0.002)
    print("running", flush=True)
    simulator.run(1e5)
"""


def files_at_most(count):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))


def leftovers(process):
    """A function that lists which of the process's children and segments are still there."""
    children = psutil.Process(process).children(recursive=True)
    maps = [
        line for each in children for line in Path(f"/proc/{each.pid}/maps").read_text().split()
    ]
    segments = {Path(word) for word in maps if word.startswith("/dev/shm/psm_")}

    def remaining():
        found = [path for path in segments if path.exists()]
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                # Exiting closes a process's files a moment before it becomes a zombie.
                if child.status() != psutil.STATUS_ZOMBIE and child.num_fds():
                    found.append(child)
        return found

    return remaining


@contextlib.contextmanager
def endless(backend):
    def default_interrupt():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    command = [sys.executable, "-c", ENDLESS, backend]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, preexec_fn=default_interrupt, **pipes) as process:
        try:
            assert process.stdout.readline() == "running\n"
            time.sleep(1)
            yield process
        finally:
            process.kill()


@linux_only
@pytest.mark.parametrize("backend", [*EXACT, "ideal"])
def test_ctrl_c_stops_the_run(backend):
    with endless(backend) as process:
        remaining = leftovers(process.pid)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=15)[1]
    assert not remaining()


@linux_only
def test_lava_ends_when_its_parent_is_killed():
    with endless("lava") as process:
        remaining = leftovers(process.pid)
        assert any(isinstance(each, Path) for each in remaining())
    deadline = time.monotonic() + 15
    while remaining() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not remaining()


@linux_only
@pytest.mark.parametrize(
    ("victim", "harm", "message"),
    [
        (0, signal.SIGKILL, "Lava failed"),
        (-2, signal.SIGKILL, "ended unexpectedly"),
        (-2, signal.SIGSTOP, "no progress"),
    ],
)
def test_a_dead_or_stuck_lava_process_is_an_error(monkeypatch, victim, harm, message):
    monkeypatch.setattr("neurocereb.backends.lava.backend.RUN_PATIENCE", 3)
    with nc.Simulator(granular_layer(), "lava") as simulator:
        worker = simulator._engine._worker._process.pid
        remaining = leftovers(worker)
        family = [psutil.Process(worker), *psutil.Process(worker).children()]
        family[victim].send_signal(harm)
        with pytest.raises(nc.BackendError, match=message):
            simulator.run(1.0, POISSON)
        assert not remaining()


def test_an_exception_in_a_lava_model_is_reported(tmp_path, monkeypatch):
    (tmp_path / "failing_worker.py").write_text(
        "import runpy\n"
        "from neurocereb.backends.lava import stock\n"
        "stock.PyLifModelBitAcc.spiking_activation = lambda self: 1 / 0\n"
        "runpy.run_module('neurocereb.backends.lava.worker', run_name='__main__')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("neurocereb.backends.lava.supervisor.WORKER", "failing_worker")
    with pytest.raises(nc.BackendError, match="ZeroDivisionError"):
        nc.simulate(granular_layer(), 0.1, POISSON, "lava")


CHAIN = """
import sys, neurocereb as nc, psutil
from support import *
circuit = nc.Circuit()
last = circuit.input("mossy", 4)
for index in range(int(sys.argv[1])):
    cells = circuit.population(f"p{index}", 4, nc.LIF(0.01, 1e-3))
    circuit.connect(last, cells, 2.0, nc.OneToOne(), delay=(1 + index % 2) * 1e-3)
    last = cells
circuit.connect(last, "p0", -0.3)
with nc.Simulator(circuit, "lava", everything(circuit)) as simulator:
    print(len(psutil.Process().children(recursive=True)))
    result = simulator.run(0.25, POISSON)
assert len(result.spikes[last.name])
assert_same(result, nc.simulate(circuit, 0.25, POISSON, "native", everything(circuit)))
"""


@pytest.mark.parametrize(
    ("populations", "limit", "hosted"),
    [(100, 1024, True), (28, 1024, False), (5, 1024, False), (5, 128, True)],
)
def test_separate_and_hosted_processes_give_the_same_spikes(populations, limit, hosted):
    environment = TESTS["env"] | {"NEUROCEREB_LAVA_PROCESSES": "256"}
    done = python("-c", CHAIN, populations, preexec_fn=files_at_most(limit), env=environment)
    assert done.returncode == 0, done.stderr
    assert (int(done.stdout) < 2 * populations) == hosted


BY_HAND = """
import numpy as np, neurocereb as nc
from support import *
circuit = granular_layer(size=60)
graph = nc.to_lava(circuit, 0.12, POISSON)
from lava.proc.io.sink import RingBuffer
assert all(type(each).__module__.startswith("lava.proc.") for each in graph.processes)
sinks = {name: RingBuffer(shape=(circuit[name].size,), buffer=120) for name in graph.populations}
for name, sink in sinks.items():
    graph.populations[name].s_out.connect(sink.a_in)
with graph:
    graph.run(120)
    spikes = {name: sink.data.get().T for name, sink in sinks.items()}
for name, expected in nc.simulate(circuit, 0.12, POISSON).spikes.items():
    assert len(expected)
    np.testing.assert_array_equal(spikes[name], expected.to_dense())
"""


def test_to_lava_gives_stock_processes_that_run_on_stock_models():
    done = python("-c", BY_HAND, **TESTS)
    assert done.returncode == 0, done.stderr
