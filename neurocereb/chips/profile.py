"""A chip or a board as figures, each with its source. docs/chips.md describes the file."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomli

from neurocereb.chips.formats import DELAY_MAX
from neurocereb.errors import InputError, unknown
from neurocereb.files import PathLike, reading

PROFILE_VERSION = 1
PROFILES_PACKAGE = "neurocereb.hardware"
DEFAULT_CHIP = "loihi2"
MOST_CORES, MOST_BYTES, LARGEST = 2**18, 2**20, 2**40
STATUSES = ("published", "estimated")
SUPPORT = ("yes", "unconfirmed", "no")

_SIZES = "board.chips mesh.columns mesh.rows mesh.cores_per_tile core.cells"
_LIMITS = """
    core.input_axons core.output_axons core.memory_bytes core.decay_settings
    core.threshold_settings core.longest_delay core.accumulator_bits host.spikes_per_step
    learning.longest_epoch learning.terms learning.source_traces learning.target_traces
"""
_AMOUNTS = "bits.cell bits.sum bits.synapse bits.delay bits.tag bits.trace bits.axon learning.tags"
_FEATURES = """
    graded_spikes learning separate_teacher modulator several_teachers per_cell_settings currents
    adaptive_cells microcode
"""
EVENTS = (
    "access",
    "update",
    "spike",
    "send",
    "receive",
    "synapse",
    "hop_across",
    "hop_up",
    "plastic_update",
)
KEYS: dict[str, str] = {
    **dict.fromkeys((_SIZES + _LIMITS).split(), "count"),
    **dict.fromkeys(_AMOUNTS.split(), "amount"),
    **{f"features.{key}": "support" for key in _FEATURES.split()},
    **{f"{table}.{key}": "cost" for table in ("energy_pj", "time_ns") for key in EVENTS},
    "time_ns.barrier": "costs by tiles",
}
"""What kind of value each key takes."""


@dataclass(frozen=True)
class Figure:
    """`status` is "published" or "estimated", or "given" for a user's bare value."""

    value: Any
    status: str = "given"
    source: str = ""


@dataclass(frozen=True)
class Chip:
    """A figure that is absent sets no limit, takes no memory, and gives no cost."""

    name: str
    figures: Mapping[str, Figure]

    def __post_init__(self) -> None:
        for key, figure in self.figures.items():
            _check(key, figure.value)
        if missing := [key for key in _SIZES.split()[1:] if key not in self.figures]:
            raise InputError(f'{missing[0]} is missing. Give it, or based_on = "{DEFAULT_CHIP}".')
        if self.cores > MOST_CORES:
            raise InputError(f"{self.cores:,} cores are above the limit of {MOST_CORES:,}.")
        if self.get("core.longest_delay", 0) > DELAY_MAX:
            raise InputError(f"core.longest_delay is over {DELAY_MAX}, the most that Lava takes.")

    def get(self, key: str, default: Any = None) -> Any:
        assert key in KEYS, key
        return self.figures[key].value if key in self.figures else default

    def limit(self, key: str) -> int:
        return self.get(key, LARGEST)

    def bits(self, key: str) -> int:
        return self.get(f"bits.{key}", 0)

    def support(self, feature: str) -> str:
        return self.get(f"features.{feature}", "unconfirmed")

    @property
    def cores_per_chip(self) -> int:
        return math.prod(self.get(f"mesh.{key}") for key in ("columns", "rows", "cores_per_tile"))

    @property
    def cores(self) -> int:
        return self.cores_per_chip * self.get("board.chips", 1)

    def __repr__(self) -> str:
        return f"<Chip {self.name!r}: {self.cores:,} cores>"


def chip_names() -> list[str]:
    found = (each.name for each in files(PROFILES_PACKAGE).iterdir())
    return sorted(name.removesuffix(".toml") for name in found if name.endswith(".toml"))


def load_chip(chip: Chip | PathLike) -> Chip:
    """One of our profiles by its name, or a user's by the path of its .toml file."""
    if isinstance(chip, Chip):
        return chip
    if not str(chip).lower().endswith(".toml"):
        return _built_in(chip)
    with reading(f"Cannot read the chip profile {chip}"):
        if Path(chip).stat().st_size > MOST_BYTES:
            raise InputError(f"it is over {MOST_BYTES:,} bytes.")
        return _parse(Path(chip).read_text("utf-8-sig"), Path(chip).stem)


def _built_in(name: Any) -> Chip:
    if name not in chip_names():
        raise InputError(f"{unknown('chip', name, chip_names())} Your own is a .toml file.")
    return _parse((files(PROFILES_PACKAGE) / f"{name}.toml").read_text("utf-8"), name)


def _parse(text: str, name: str) -> Chip:
    content = tomli.loads(text)
    if (version := content.pop("version", PROFILE_VERSION)) != PROFILE_VERSION:
        raise InputError(f"it has version {version!r}, and this release reads {PROFILE_VERSION}.")
    name, sources = str(content.pop("name", name)), content.pop("sources", {})
    base = _built_in(content.pop("based_on")).figures if "based_on" in content else {}
    return Chip(name, {**base, **dict(_figures(content, sources))})


def _figures(content: Mapping[str, Any], sources: Any) -> Iterator[tuple[str, Figure]]:
    tables = {key.partition(".")[0] for key in KEYS}
    for table, entries in content.items():
        if not isinstance(entries, dict):
            raise _unknown_key(table, ["version", "name", "based_on", *KEYS])
        _require_known("table", [table], ["sources", *tables])
        for key, entry in entries.items():
            yield f"{table}.{key}", _figure(f"{table}.{key}", entry, sources)


def _figure(key: str, entry: Any, sources: Any) -> Figure:
    if not isinstance(entry, dict):
        return Figure(entry)
    _require_known(f"entry of {key}", entry, ["value", "status", "source"])
    _require_known(f"status of {key}", [entry.get("status", STATUSES[0])], STATUSES)
    if "value" not in entry:
        raise InputError(f"{key} has no value.")
    source = str(entry.get("source", ""))
    return Figure(entry["value"], entry.get("status", "given"), str(sources.get(source, source)))


def _require_known(kind: str, names: Iterable[Any], known: Iterable[str]) -> None:
    for name in names:
        if name not in list(known):
            raise unknown(kind, name, known)


def _unknown_key(key: str, known: Iterable[str]) -> InputError:
    """A key that is right but in the wrong table is nearer than any other spelling."""
    misplaced = [each for each in known if each.endswith(f".{key.rpartition('.')[2]}")]
    return unknown("key", key, misplaced or known)


def _check(key: str, value: Any) -> None:
    if key not in KEYS:
        raise _unknown_key(key, KEYS)
    whole = type(value) is int and value < LARGEST
    holds, wanted = {
        "count": (whole and value > 0, "a whole number above 0"),
        "amount": (whole and 0 <= value <= 2**16, "a whole number from 0 to 65,536"),
        "cost": (_is_cost(value), "a number, 0 or above"),
        "support": (value in SUPPORT, '"yes", "unconfirmed" or "no"'),
        "costs by tiles": (_is_cost(value) or _is_table(value), "a number, or [tiles, ns] pairs"),
    }[KEYS[key]]
    if not holds:
        raise InputError(f"{key} is {value!r}, but must be {wanted}.")


def _is_cost(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < LARGEST


def _is_table(value: Any) -> bool:
    pairs = value if isinstance(value, list) and value else [None]
    return all(isinstance(p, list) and len(p) == 2 and all(map(_is_cost, p)) for p in pairs)
