"""The backends by name. Each is imported when it is first used."""

from collections.abc import Callable
from pkgutil import resolve_name

from neurocereb.backends.protocol import Backend, Probes
from neurocereb.compiler.program import Program
from neurocereb.errors import unknown

EXACT = ("native", "brian2", "lava")
IDEAL, FLOAT, CHIP = "ideal", "float", "loihi2"
UNROUNDED = (IDEAL, FLOAT)

BACKENDS = {
    "native": "neurocereb.backends.native.backend:NativeBackend",
    "brian2": "neurocereb.backends.brian2.backend:IntegerBackend",
    "lava": "neurocereb.backends.lava.backend:LavaBackend",
    "ideal": "neurocereb.backends.brian2.backend:IdealBackend",
    "float": "neurocereb.backends.floating.backend:FloatBackend",
    "loihi2": "neurocereb.backends.lava.chip:ChipBackend",
}


def check_name(name: str) -> str:
    if not isinstance(name, str) or name not in BACKENDS:
        raise unknown("backend", name, BACKENDS)
    return name


def open_backend(name: str, program: Program, probes: Probes) -> Backend:
    factory: Callable[[Program, Probes], Backend] = resolve_name(BACKENDS[check_name(name)])
    return factory(program, probes)
