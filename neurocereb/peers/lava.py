"""Finding, fetching and importing Lava, whose last release declares Python 3.10 only."""

import dataclasses
import hashlib
import importlib
import importlib.util
import multiprocessing
import os
import shlex
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any
from unittest import mock

import platformdirs

from neurocereb.errors import BackendError

VERSION = "0.10.0"
WHEEL = f"lava_nc-{VERSION}-py3-none-any.whl"
WHEEL_SHA256 = "d646723e888a72868dac77d31beee3eef1f540366a8c1a8578a2dc3302470926"


def cache_folder() -> Path:
    chosen = os.environ.get("NEUROCEREB_CACHE")
    return Path(chosen).resolve() if chosen else platformdirs.user_cache_path("neurocereb")


def find() -> Path | None:
    """The folder that holds the `lava` package. An installed Lava wins over the cached one."""
    top = importlib.util.find_spec("lava")
    installed = [Path(each).parent for each in (top and top.submodule_search_locations) or ()]
    places = [*installed, cache_folder() / f"lava-{VERSION}"]
    return next((place for place in places if (place / "lava/magma/core").is_dir()), None)


def provide() -> Path:
    """Like `find`, but first fetches Lava into the cache if there is none."""
    if os.name != "posix":
        raise BackendError("The lava backend needs Linux or macOS. On Windows, use WSL.")
    if place := find():
        return place
    cache = cache_folder()
    print(f"Putting lava-nc {VERSION} into {cache}. This happens once.", file=sys.stderr)
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            wheel = cache / WHEEL if (cache / WHEEL).exists() else _download(Path(scratch))
            _extract(wheel, Path(scratch, "unpacked")).rename(cache / f"lava-{VERSION}")
    except OSError as error:
        if not find():  # Another process may have got there first.
            raise BackendError(
                f"Cannot put Lava into {cache}: {error}. Set NEUROCEREB_CACHE to another folder."
            ) from error
    return cache / f"lava-{VERSION}"


def import_lava() -> None:
    """Make `import lava...` work on any supported Python."""
    if "lava.magma.runtime.runtime" in sys.modules:
        return
    if (place := str(provide())) not in sys.path:
        sys.path.append(place)
    # Lava sets the start method to fork on import, which raises if one has been set.
    multiprocessing.set_start_method(None, force=True)
    importlib.import_module("scipy.sparse")  # It must not see the patch below.
    original = dataclasses.dataclass

    def dataclass(cls: Any = None, /, **options: Any) -> Any:
        # Python 3.11 refuses an unhashable default, and Lava uses this class as one.
        if getattr(cls, "__name__", "") == "ByteEncoder":
            options["unsafe_hash"] = True
        return original(cls, **options)

    with mock.patch.object(dataclasses, "dataclass", dataclass):
        importlib.import_module("lava.magma.compiler.var_model")
    importlib.import_module("lava.magma.runtime.runtime")


def _download_command(folder: Path) -> list[str]:
    options = [
        "--no-deps",
        "--only-binary=:all:",
        "--ignore-requires-python",
        "--dest",
        str(folder),
    ]
    return [sys.executable, "-m", "pip", "download", *options, f"lava-nc=={VERSION}"]


def _download(folder: Path) -> Path:
    command = [*_download_command(folder), "--quiet", "--retries=1", "--timeout=20"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2]
        raise BackendError(
            f"Lava is not installed, and fetching it failed ({reason}). Run this when online, or "
            f"run it elsewhere and copy the wheel to the same folder:\n"
            f"  {shlex.join(_download_command(cache_folder()))}"
        )
    return folder / WHEEL


def _extract(wheel: Path, folder: Path) -> Path:
    if hashlib.sha256(wheel.read_bytes()).hexdigest() != WHEEL_SHA256:
        raise BackendError(f"{wheel} is not the published lava-nc {VERSION}: its SHA-256 differs.")
    with zipfile.ZipFile(wheel) as archive:
        # The wheel also has a top-level `tests`, which would shadow the user's own.
        archive.extractall(folder, [each for each in archive.namelist() if each.startswith("lava")])
    return folder
