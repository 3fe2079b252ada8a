"""Finding, fetching and importing Lava, whose last release declares Python 3.10 only."""

import hashlib
import importlib.util
import os
import shlex
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import platformdirs

from neurocereb.errors import BackendError
from neurocereb.peers.lava_graph import import_on_any_python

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


def has_chip_extension() -> bool:
    """This is the module that Lava's own `is_installed` looks for."""
    top = importlib.util.find_spec("lava")
    folders = (top and top.submodule_search_locations) or ()
    return any(any(Path(each).glob("utils/loihi2_profiler*")) for each in folders)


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
    import_on_any_python()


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
