import json
import sys

import numpy as np
import pytest
from matplotlib.image import imread
from support import ROOT, json_of, python, small_chip
from typer.testing import CliRunner

import neurocereb as nc
from neurocereb.cli.main import app

CIRCUIT = """
import neurocereb as nc
print("building")

def build(weight=0.6, seed=0):
    circuit = nc.Circuit("[red]mine", seed=seed)
    granule = circuit.population("granule", 50, nc.LIF(0.01, 0.003))
    circuit.connect(circuit.input("mossy", 8), granule, weight, nc.FixedIndegree(4))
    return circuit

circuit = build()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "mine.py").write_text(CIRCUIT)
    return tmp_path


def command(line, status=0):
    done = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return json.loads(done.stdout) if "--json" in line else done


def test_verify_oscillator():
    done = python("-m", "neurocereb", "verify", "oscillator", "--json")
    verdict = json_of(done)
    assert done.returncode == 0
    assert (verdict["equivalent"], verdict["faithful"], verdict["first_divergence"]) == (
        True,
        True,
        None,
    )
    assert (verdict["backends"], verdict["steps"]) == (["native", "brian2", "lava"], 2500)
    assert verdict["spikes"] > 30_000


def test_run_oscillator_reports_draws_and_saves():
    report = command("run oscillator --seed 3 --plot figure.png -o run.npz --json")
    assert report["passed"]
    assert report["metrics"]["amplitude_error"]["mark"] == 2
    assert imread("figure.png").std() > 0.1
    saved = np.load("run.npz")
    steps, neurons = saved["spikes/main.purkinje/steps"], saved["spikes/main.purkinje/neurons"]
    error = np.abs(np.bincount(steps[neurons < 40] // 20) - 3 * saved["log/exact_x"] - 20).max()
    assert 0.1 < error <= report["metrics"]["leg_error"]["value"] + 1e-9


def test_a_missed_mark_is_status_1():
    assert "MISSED" in command("run oscillator --set amplitude=9 --duration 2", 1).stdout


def test_list_and_doctor():
    assert "oscillator" in [model["name"] for model in command("list --json")["models"]]
    assert set(command("doctor --json")["backends"].values()) == {"ok"}


def test_a_users_file_is_probed_exported_and_verified():
    done = command("run mine.py --plot raster.png")
    assert "Poisson probe" in done.stderr
    assert done.stdout.startswith("[red]mine: 1,000 steps")
    command("export mine.py -o mine.nir")
    from_script = command("run mine.py --duration 0.3 --seed 4 --json")["spikes"]
    verdict = command("verify mine.nir --duration 0.3 --seed 4 --json")
    assert verdict["spikes"] == from_script["granule"] > 0


def test_a_stimulus_travels_with_the_file(folder):
    (folder / "mine.py").write_text(
        f"{CIRCUIT}\ninputs = {{'mossy': nc.Regular(90)}}\nduration = 0.2"
    )
    command("export mine.py -o mine.nir")
    assert command("run mine.nir --json") == command("run mine.py --json")
    assert "ends before" in command("run mine.nir --duration 0.1").stderr


def test_a_run_streams_to_disk():
    command("run mine.py -o long.h5")
    assert (
        len(nc.read_recording("long.h5").spikes["granule"])
        == command("run mine.py --json")["spikes"]["granule"]
    )


def test_a_closed_loop_is_verified_by_replay():
    verdict = command(f"verify {ROOT}/examples/cart_pole.py --duration 0.6 --json")
    assert (verdict["equivalent"], verdict["steps"]) == (True, 600)


def test_saved_spikes_replay_as_input():
    first = command("run mine.py --seed 9 -o out.csv --json")
    assert command("run mine.py --input mossy=out.csv --json")["spikes"] == first["spikes"]


def test_set_reaches_a_function_and_silence_is_status_1():
    verdict = command("verify mine.py:build --set weight=0.01 --backend native,brian2 --json", 1)
    assert (verdict["equivalent"], verdict["silent"]) == (False, ["granule"])


@pytest.mark.parametrize(
    ("line", "source", "message"),
    [
        ("run oscilator", "", "Did you mean 'oscillator'"),
        ("run oscillator --set frequncy=2", "", "Did you mean 'frequency'"),
        ("run oscillator --set frequency=fast", "", "must be a float"),
        ("run oscillator --set frequency=nan", "", "frequency must be above zero"),
        ("run missing.py", "", "missing.py: No such file"),
        ("verify missing.nir", "", "missing.nir: there is no such file"),
        ("run mine.py:other", "", "named 'other'"),
        ("run mine.py --set weight=1", "", "finished circuit"),
        ("run mine.py --duration nan", "", "duration = nan"),
        ("run mine.py --backend loihi", "", "no backend named 'loihi'"),
        ("run mine.py --input olive=x.csv", "", "no input named 'olive'"),
        ("run mine.py --input mossy=x.csv", "", "x.csv: No such file"),
        ("run mine.py --plot figure.docx", "", "end its name in .png"),
        ("export mine.py -o nowhere/x.nir", "", "no folder nowhere"),
        ("export mine.py -o mine.py", "", "end its name in .nir"),
        ("run bad.py", "x = (", "not valid Python"),
        ("run bad.py", "x = 1", "has no circuit"),
        ("run bad.py", "\n1 / 0", "ZeroDivisionError: division by zero   (bad.py, line 2)"),
        ("run bad.py", CIRCUIT.replace("0.01", "float('nan')"), "granule.tau_mem = nan"),
        ("verify bad.py", CIRCUIT.replace("0.01", "8"), "granule.tau_mem = 8 s is too slow"),
    ],
)
def test_bad_input_is_status_2_with_a_message(folder, line, source, message):
    (folder / "bad.py").write_text(source)
    assert message in command(line, 2).stderr
    assert message in command(f"{line} --json", 2)["error"]


def test_fit_reports_draws_and_fails(folder):
    report = command("fit mine.py --chip loihi1 --plot mesh.png --json")
    assert (report["fits"], report["cores"], report["violations"]) == (True, 1, [])
    assert report["cost"]["joules_per_step"] > 0
    assert imread("mesh.png").std() > 0.05
    small_chip(folder, "[core]\ncells = 1\ninput_axons = 3")
    assert "--allow split-dendrites" in command("fit mine.py --chip small.toml", 1).stdout
    assert command("fit bandit --json")["fits"]


def test_a_recording_is_compared_and_verified():
    command("run mine.py --duration 0.2 --seed 5 -o a.npz")
    command("run mine.py --duration 0.2 --seed 5 -o a.csv")
    command("run mine.py --duration 0.2 --seed 6 -o b.h5")
    assert command("compare a.npz a.csv --json")["equivalent"]
    assert command("compare a.csv b.h5 --json", 1)["first_divergence"]["step"] < 20
    verdict = command("verify mine.py --backend native --recording a.npz --json")
    assert (verdict["steps"], verdict["recording"]["equivalent"]) == (200, True)
    command("verify mine.py:build --set weight=0.7 --backend native --recording a.csv", 1)


def test_export_for_lava_writes_a_batch(folder):
    command("export mine.py --for lava -o host --trials 2 --seed 3 --duration 0.1")
    assert (folder / "host/run.py").exists()
    command("run host/circuit.nir --duration 0.1 --seed 4 -o again.npz")
    command("compare again.npz host/expected/trial-4.npz")
    assert "lava-loihi" in command("run mine.py --backend loihi2 --json", 3)["error"]
