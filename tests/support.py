"""Circuits and checks that several test modules share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import neurocereb as nc
from neurocereb.authoring.cells import is_graded

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "tests" / "data"
EXACT = ("native", "brian2", "lava")
POISSON = {"mossy": nc.Poisson(40.0)}
TAUGHT = POISSON | {"olive": nc.Poisson(20.0)}
TESTS = {"env": os.environ | {"PYTHONPATH": str(ROOT / "tests")}}


def shared_file(relative):
    path = ROOT.parent / "shared" / "data" / relative
    if not path.exists():
        pytest.skip(f"the reference data {relative} is not in ../shared/data")
    return path


def granular_layer(seed=0, size=200):
    """Physical units, with feedback, both signs, and delays short and long."""
    circuit = nc.Circuit("layer", seed=seed)
    mossy = circuit.input("mossy", 32)
    granule = circuit.population("granule", size, nc.LIF(tau_mem=10e-3, tau_syn=3e-3))
    golgi = circuit.population("golgi", 8, nc.LIF(20e-3, bias=20, v_threshold=nc.Uniform(1, 1.3)))
    circuit.connect(mossy, granule, 0.55, nc.FixedIndegree(4), delay=2e-3)
    circuit.connect(
        granule, golgi, nc.Uniform(0.02, 0.06), nc.FixedIndegree(40), nc.Choice([1e-3, 4e-3, 0.07])
    )
    circuit.connect(golgi, granule, -0.2, nc.FixedIndegree(2))
    circuit.output(granule)
    return circuit


def taught_circuit(rule=None):
    circuit = granular_layer(size=60)
    purkinje = circuit.population("purkinje", 4, nc.LIF(0.02, 2e-3, bias=30))
    teacher = nc.Via(circuit.input("olive", 2), nc.FixedIndegree(1))
    rule = rule or nc.Ito(rate=0.01, w_max=0.1, baseline=10)
    circuit.connect(
        "granule",
        purkinje,
        0.05,
        delay=nc.Choice([1e-3, 2e-3]),
        plasticity=rule,
        teacher=teacher,
        name="parallel",
    )
    return circuit


def one_synapse(cell, weight, delay=None, dt=1e-3, **options):
    circuit = nc.Circuit("pair", dt)
    circuit.connect(
        circuit.input("pre", 1), circuit.population("post", 1, cell), weight, None, delay, **options
    )
    return circuit


def everything(circuit):
    stateful = [name for name, each in circuit.populations.items() if not is_graded(each)]
    return [*circuit.populations, *(f"{name}.{key}" for name in stateful for key in "uv")]


def assert_same(first, second):
    assert first.spikes == second.spikes
    for part in ("state", "weights", "tags"):
        np.testing.assert_equal(dict(getattr(first, part)), dict(getattr(second, part)), part)


def python(*arguments, timeout=300, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def json_of(done):
    assert "Traceback" not in done.stderr
    return json.loads(done.stdout)


def small_chip(folder, text, base="loihi2"):
    path = folder / "small.toml"
    path.write_text(f'based_on = "{base}"\n{text}')
    return path
