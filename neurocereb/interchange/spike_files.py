"""Spikes in files: tables (.csv), arrays (.npy), and recordings (.npz)."""

import csv
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.spikes import Spikes
from neurocereb.errors import FileError, InputError
from neurocereb.files import PathLike, replacing
from neurocereb.interchange.spike_tables import read_table, write_table

RECORDING_VERSION = 1
FIELDS = ("steps", "neurons", "size", "n_steps", "dt", "start")


def check_spike_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".npz", ".csv"):
        raise InputError(f"Cannot save spikes to {path}: end its name in .npz or .csv.")


def save_spikes(path: PathLike, spikes: Mapping[str, Spikes], log: Mapping[str, Array]) -> None:
    """Write a recording, or a table, which has no room for the log."""
    check_spike_path(path)
    with replacing(path) as scratch:
        if Path(path).suffix.lower() == ".csv":
            if graded := [name for name, own in spikes.items() if own.values is not None]:
                raise InputError(f"A table has no room for the values of {graded[0]}. Use .npz.")
            write_table(scratch, spikes)
            return
        arrays = {f"log/{name}": array for name, array in log.items()}
        for name, own in spikes.items():
            arrays |= {f"spikes/{name}/{key}": getattr(own, key) for key in FIELDS}
            if own.values is not None:
                arrays[f"spikes/{name}/values"] = own.values
        with scratch.open("wb") as file:
            np.savez_compressed(file, version=RECORDING_VERSION, **arrays)  # type: ignore[arg-type, unused-ignore]


def load_spikes(path: PathLike, name: str, size: int, dt: float, graded: bool = False) -> Spikes:
    """The spikes for the input `name`, of `size` fibres."""
    path = Path(path)
    try:
        if path.suffix.lower() == ".npy":
            return Spikes.from_dense(np.load(path, mmap_mode="r"), dt, graded=graded)
        if path.suffix.lower() == ".npz":
            return _from_recording(path, name)
        return read_table(path, name, size, dt)
    except UnicodeDecodeError:
        raise FileError(f"Cannot read {path}: it is not UTF-8 text. Save it as that.") from None
    except (OSError, ValueError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error) as error:
        raise FileError(f"Cannot read {path}: {getattr(error, 'strerror', error)}") from None


def _from_recording(path: Path, name: str) -> Spikes:
    with zipfile.ZipFile(path), np.load(path) as file:
        if not np.array_equal(file.get("version"), RECORDING_VERSION):
            raise InputError(f"it is not a neurocereb recording of version {RECORDING_VERSION}.")
        keys = [f"spikes/{name}/{key}" for key in FIELDS]
        if not all(key in file for key in keys):
            raise InputError(f"it has no spikes of {name!r}.")
        return Spikes(*[*(file[key][()] for key in keys), file.get(f"spikes/{name}/values")])
