"""What an importer has to say about the circuit that it made."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Imported:
    """`latencies` holds the steps by which each population runs behind the original.

    A `stepped` network was defined by its steps, and not by equations in time. `changes` says
    what is no longer as it was, and `rates` holds hertz as (original, ours) where that was fitted.
    """

    source: str
    stepped: bool = False
    latencies: Mapping[str, int] = field(default_factory=dict)
    changes: Sequence[str] = ()
    rates: Mapping[str, Sequence[float]] = field(default_factory=dict)

    def __str__(self) -> str:
        late = ", ".join(f"{name} {steps}" for name, steps in self.latencies.items() if steps)
        rates = (f"{k}: {a:.3g} Hz there, {b:.3g} Hz here." for k, (a, b) in self.rates.items())
        lines = [f"Steps behind the original: {late}."] if late else []
        return "\n".join([f"Imported from {self.source}.", *lines, *self.changes, *rates])


def to_name(text: str, taken: Collection[str]) -> str:
    """A free name for a member, as near to another tool's as an identifier can be."""
    name = re.sub(r"\W", "_", text, flags=re.ASCII)
    name = name if name.isidentifier() and name not in ("u", "v") else f"n{name}"
    while name in taken:
        name += "_"
    return name
