"""Our dataclasses as JSON text plus typed arrays, which is what NIR's metadata can hold.

Only the classes listed here can be built from a file, and none of them runs anything.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from neurocereb.arrays import Array, frozen
from neurocereb.authoring.cells import LIF, LoihiLIF
from neurocereb.authoring.groups import Input, Population
from neurocereb.authoring.projections import Projection
from neurocereb.compiler.program import Block, Compartments, Loss, Scale

CLASSES = {
    kind.__name__: kind
    for kind in (LIF, LoihiLIF, Input, Population, Projection, Block, Compartments, Loss, Scale)
}
UNSAVED_FIELDS = ("recipe", "origin")


def pack(content: Any) -> tuple[str, list[Array]]:
    """JSON text, and the arrays that it refers to by number. A shared array is stored once."""
    arrays: list[Array] = []
    numbers: dict[int, int] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.ndim:
            if id(value) not in numbers:
                numbers[id(value)] = len(arrays)
                arrays.append(value)
            return {"@array": numbers[id(value)]}
        if isinstance(value, np.ndarray | np.generic):
            return {"@shared": value.item()}
        saved = [each.name for each in fields(value) if each.name not in UNSAVED_FIELDS]
        return {"@class": type(value).__name__} | {key: getattr(value, key) for key in saved}

    return json.dumps(content, default=encode), arrays


def unpack(text: str, arrays: list[Array]) -> Any:
    views = [frozen(array) for array in arrays]

    def decode(entries: dict[str, Any]) -> Any:
        if "@array" in entries:
            return views[entries["@array"]]
        if "@shared" in entries:
            return frozen(entries["@shared"])
        if "@class" in entries:
            return CLASSES[entries.pop("@class")](**entries)
        return entries

    return json.loads(text, object_hook=decode)


def digest(parts: Iterable[Any]) -> str:
    """A checksum of texts and arrays that does not depend on the machine."""
    checksum = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            checksum.update(part.encode())
            continue
        array = np.asarray(part)
        array = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        checksum.update(f"{array.dtype.str}{array.shape}".encode())
        checksum.update(array.data)
    return checksum.hexdigest()


def digest_of_node(node: Any) -> str:
    """A checksum of a NIR node's type and standard fields."""
    skipped = ("metadata", "input_type", "output_type")
    values: Mapping[str, Any] = {
        each.name: getattr(node, each.name) for each in fields(node) if each.name not in skipped
    }
    return digest([type(node).__name__, *(values[key] for key in sorted(values))])
