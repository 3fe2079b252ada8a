"""HDF5 can point into other files, which reading a circuit or a recording must never follow."""

from collections.abc import Iterator
from contextlib import contextmanager

import h5py

from neurocereb.errors import InputError
from neurocereb.files import PathLike


@contextmanager
def opened(path: PathLike) -> Iterator[h5py.File]:
    with h5py.File(path, "r") as file:
        _refuse_outside_data(file)
        yield file


def _refuse_outside_data(group: h5py.Group) -> None:
    for key in group:
        item = group[key] if isinstance(group.get(key, getlink=True), h5py.HardLink) else None
        if isinstance(item, h5py.Group):
            _refuse_outside_data(item)
        elif item is None or item.external or item.is_virtual:
            raise InputError(f"{group.name}/{key} is a link to data elsewhere.")
