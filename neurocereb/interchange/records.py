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
from neurocereb.authoring import cells, currents, groups, interface, learning, loihi_rule, rules
from neurocereb.authoring.imported import Imported
from neurocereb.authoring.projections import Projection
from neurocereb.chips import profile
from neurocereb.compiler import program
from neurocereb.errors import InputError

CLASSES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(cells.LIF, cells.LoihiLIF, cells.Graded, cells.Product, groups.Input, groups.Population),
        *(cells.ATRLIF, program.CustomLIF, Imported),
        *(Projection, learning.Learning, loihi_rule.LoihiRule),
        *(each for each in vars(rules).values() if hasattr(each, "dynamics")),
        *(currents.Current, currents.WhiteNoise, currents.OUNoise),
        *(interface.Interface, interface.Encoding, interface.Decoding, interface.Reading),
        *(program.Compartments, program.Scale, program.Block, program.Loss),
        *(program.Plastic, program.Learner, program.Lowering, profile.Chip, profile.Figure),
    )
}
UNSAVED_FIELDS = ("recipe", "origin")


def seal(content: Any, version: int) -> dict[str, Any]:
    """`content` as a version, JSON text, arrays by number, and a checksum of the last two."""
    text, arrays = _pack(content)
    numbered = {str(number): array for number, array in enumerate(arrays)}
    return {
        "version": version,
        "json": text,
        "arrays": numbered,
        "checksum": digest([text, *arrays]),
    }


def unseal(sealed: Mapping[str, Any], version: int) -> Any:
    if sealed["version"] != version:
        raise InputError(
            f"it has format version {sealed['version']}, and this release reads {version}. "
            "Upgrade neurocereb."
        )
    arrays = [sealed["arrays"][str(number)] for number in range(len(sealed["arrays"]))]
    if digest([sealed["json"], *arrays]) != sealed["checksum"]:
        raise InputError("its metadata is damaged, or was edited.")
    return _unpack(sealed["json"], arrays)


def _pack(content: Any) -> tuple[str, list[Array]]:
    """JSON text, and the arrays that it refers to by number. A shared array is stored once."""
    arrays: list[Array] = []
    numbers: dict[int, int] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.ndim:
            if id(value) not in numbers:
                numbers[id(value)] = len(arrays)
                arrays.append(value)
            return {"@array": numbers[id(value)]}
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            return {"@shared": value.item()}
        if type(value) not in CLASSES.values():
            raise InputError(
                f"A {type(value).__name__} cannot be saved: only neurocereb's own can."
            )
        saved = [each.name for each in fields(value) if each.name not in UNSAVED_FIELDS]
        return {"@class": type(value).__name__} | {key: getattr(value, key) for key in saved}

    return json.dumps(content, default=encode), arrays


def _unpack(text: str, arrays: list[Array]) -> Any:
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
        checksum.update(array.reshape(-1).view(np.uint8).data)
    return checksum.hexdigest()


def digest_of_node(node: Any) -> str:
    """A checksum of a NIR node's type and standard fields."""
    skipped = ("metadata", "input_type", "output_type")
    values: Mapping[str, Any] = {
        each.name: getattr(node, each.name) for each in fields(node) if each.name not in skipped
    }
    return digest([type(node).__name__, *(values[key] for key in sorted(values))])
