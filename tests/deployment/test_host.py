"""The way to a chip, as far as it can be taken on Lava's CPU configuration."""

import os
import subprocess
import venv
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from support import POISSON, assert_same, granular_layer, one_synapse

import neurocereb as nc
from neurocereb.backends.lava.chip import ChipBackend, ChipRuntime
from neurocereb.peers.lava import provide

INPUTS = {"pre": nc.Poisson(200.0)}
LAVA_NEEDS = ("numpy", "scipy", "asteval", "networkx")


def learner():
    circuit = one_synapse(
        nc.LIF(0.01),
        0.5,
        plasticity=nc.STDP(a_plus=0.02, a_minus=0.01, w_max=1, max_rate=400),
        name="learned",
    )
    circuit.connect("post", circuit.population("negated", 2, nc.Graded()), -300, delay=3e-3)
    return circuit


@pytest.fixture
def host_python(tmp_path):
    """A new environment with Lava and what that imports, and nothing of ours."""
    venv.create(tmp_path / "venv", symlinks=True)
    packages = next((tmp_path / "venv").glob("lib/*/site-packages"))
    for folder in [provide() / "lava", *(Path(find_spec(n).origin).parent for n in LAVA_NEEDS)]:
        for each in folder.parent.glob(f"{folder.name}*"):
            (packages / each.name).symlink_to(each)
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}

    def run(*arguments):
        command = [tmp_path / "venv/bin/python", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    assert "No module named" in run("-c", "import neurocereb").stderr
    return run


def test_the_folder_checks_itself_resumes_and_brings_back_results(tmp_path, host_python):
    folder = tmp_path / "host"
    nc.export_for_lava(learner(), folder, 0.1, INPUTS, seeds=[1, 2])
    done = host_python("host/run.py", "--cpu")
    assert (done.returncode, done.stdout.count("as expected")) == (0, 6), done.stdout + done.stderr

    expected, result = (
        nc.simulate(learner(), 0.1, INPUTS, seed=2),
        folder / "results/cpu/trial-2.npz",
    )
    assert nc.compare(expected, result).equivalent
    assert np.load(result)["log/weights/learned"] == expected.weights["learned"] != 0.5

    result.unlink()
    (folder / "expected/trial-2.npz").write_bytes((folder / "expected/trial-1.npz").read_bytes())
    done = host_python("host/run.py", "--cpu")
    assert (done.returncode, done.stdout.count("(kept)")) == (1, 5)
    assert "trial-2: DIFFERS first in step" in done.stdout

    done = host_python("host/run.py", "--partition", "oheogulch")
    assert done.returncode == 3
    assert "lava-loihi" in done.stderr
    with pytest.raises(nc.FileError, match="not an empty folder"):
        nc.export_for_lava(learner(), folder, 0.1, INPUTS)


def test_what_only_a_cpu_runs_is_not_sent_to_a_chip(tmp_path):
    circuit = one_synapse(nc.LIF(0.01), 0.5)
    circuit.population("varied", 2, nc.LIF([0.01, 0.02]))
    with pytest.raises(nc.CompileError, match="varied"):
        nc.export_for_lava(circuit, tmp_path / "host", 0.1, INPUTS)
    with pytest.raises(nc.CompileError, match="Vary the bias"):
        nc.simulate(circuit, 0.1, INPUTS, "loihi2")
    assert not list(tmp_path.iterdir())


def test_the_chip_backend_says_what_is_missing():
    with pytest.raises(nc.BackendError, match=r"lava-loihi.*export --for lava"):
        nc.simulate(granular_layer(), 0.1, POISSON, "loihi2")


def test_the_chip_backend_runs_under_the_cpu_configuration(monkeypatch):
    monkeypatch.setattr(ChipBackend, "check_host", lambda self: None)
    monkeypatch.setattr(ChipBackend, "runtime", "support_chip:OnCpu")
    assert ChipRuntime.on_chip
    runs = []
    for backend in ("native", "loihi2"):
        with nc.Simulator(learner(), backend) as simulator:
            runs.append(nc.Result.join([simulator.run(0.05, INPUTS) for _ in range(2)]))
    assert len(runs[0].spikes["negated"])
    assert_same(*runs)
