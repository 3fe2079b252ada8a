"""A Program, with its circuit, as the content of a file."""

from collections.abc import Mapping
from typing import Any

from neurocereb.authoring.circuit import Circuit
from neurocereb.compiler.program import Program
from neurocereb.errors import InputError
from neurocereb.interchange.integrity import defects

PARTS = ("compartments", "blocks", "losses", "plastic", "allow", "lowerings")


def describe(program: Program) -> dict[str, Any]:
    circuit = program.authored
    return {
        "circuit": {"name": circuit.name, "dt": circuit.dt, "seed": circuit.seed},
        "members": circuit.members(),
        "outputs": list(circuit.outputs),
        "interface": circuit.interface,
        "imported": circuit.imported,
        "cuts": dict(program.cuts),
        "chip": program.chip,
        **{key: getattr(program, key) for key in PARTS},
    }


def rebuild(content: Mapping[str, Any]) -> Program:
    circuit = Circuit(**content["circuit"])
    for member in content["members"]:
        circuit.add(member)
    circuit.output(*content["outputs"])
    circuit.interface, circuit.imported = content["interface"], content.get("imported")
    parts = {key: tuple(content[key]) for key in PARTS if key in content}
    program = Program(circuit, cuts=content["cuts"], chip=content.get("chip"), **parts)
    if defect := next(defects(program), None):
        raise InputError(f"{defect}.")
    return program
