import os
import sys

import pytest
from support import python

import neurocereb as nc
from neurocereb.peers import lava

not_installed = pytest.mark.skipif(sys.version_info < (3, 11), reason="pip installs Lava here")


@not_installed
def test_offline_the_error_gives_the_command_and_nothing_counts_as_agreeing(tmp_path):
    offline = {
        "NEUROCEREB_CACHE": str(tmp_path),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(tmp_path),
    }
    arguments = ["-m", "neurocereb", "verify", "oscillator", "--duration", "0.05"]
    done = python(*arguments, env=os.environ | offline)
    assert done.returncode == 3
    assert "pip download --no-deps" in done.stdout
    assert "NOT EQUIVALENT: lava did not run" in done.stdout


def test_a_wheel_with_another_hash_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUROCEREB_CACHE", str(tmp_path))
    monkeypatch.setattr(lava, "find", lambda: None)
    (tmp_path / lava.WHEEL).write_bytes(b"something else")
    with pytest.raises(nc.BackendError, match="SHA-256 differs"):
        lava.provide()
    assert [path.name for path in tmp_path.iterdir()] == [lava.WHEEL]


def test_an_installed_lava_wins(tmp_path):
    (tmp_path / "lava/magma/core").mkdir(parents=True)
    script = "from neurocereb.peers import lava; print(lava.find())"
    assert python(
        "-c", script, env=os.environ | {"PYTHONPATH": str(tmp_path)}
    ).stdout.strip() == str(tmp_path)


def test_importing_neurocereb_loads_no_heavy_package():
    script = "import sys, neurocereb.cli.main; print(*sorted(sys.modules))"
    assert not {"lava", "brian2", "numba", "numpy"} & set(python("-c", script).stdout.split())
