"""Saving and loading circuits as NIR. docs/file-format.md describes the file."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nir
import numpy as np

from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.feed import Feed
from neurocereb.authoring.spikes import Spikes
from neurocereb.authoring.units import to_steps
from neurocereb.compiler.pipeline import compile
from neurocereb.compiler.program import Program
from neurocereb.errors import FileError, InputError, NeurocerebWarning
from neurocereb.files import PathLike, reading, replacing
from neurocereb.interchange import records
from neurocereb.interchange.edited import with_edits
from neurocereb.interchange.hdf5 import opened
from neurocereb.interchange.programs import describe, rebuild
from neurocereb.interchange.standard_nodes import standard_graph

FORMAT_VERSION = 1
KEY = "neurocereb"


@dataclass(frozen=True)
class Contents:
    """A file's circuit, and the stimulus that was saved with it, if any."""

    circuit: Circuit
    inputs: dict[str, Any] = field(default_factory=dict)
    duration: float | None = None


def to_nir(
    circuit: Circuit | Program,
    *,
    duration: float | None = None,
    inputs: Mapping[str, Any] | None = None,
    seed: int | None = None,
) -> nir.NIRGraph:
    """The circuit as a NIR graph, with the chip's integers in its metadata.

    Given a `duration`, the graph also carries the spikes of `inputs`, for the commands to use.
    """
    program = compile(circuit)
    authored, standard = program.authored, standard_graph(program.authored)
    if inputs and duration is None:
        raise InputError("To save inputs with a circuit, give their duration too.")
    n_steps = None if duration is None else to_steps(duration, program.dt)
    stimulus: dict[str, Any] = {}
    if n_steps:
        feed = Feed(authored, inputs, range(n_steps), seed)
        stimulus = {name: list(each.events) for name, each in feed.spikes().items()}
        stimulus |= {name: np.ascontiguousarray(each) for name, each in feed.currents().items()}
    content = describe(program) | {
        "n_steps": n_steps,
        "stimulus": stimulus,
        "nodes": {name: records.digest_of_node(node) for name, node in standard.nodes.items()},
        "edges": standard.edges,
        "branches": standard.branches,
    }
    stored = records.seal(content, FORMAT_VERSION)
    return nir.NIRGraph(standard.nodes, standard.edges, {KEY: stored}, type_check=False)


def from_nir(graph: nir.NIRGraph) -> Circuit:
    """The circuit in a graph made by `to_nir`. It keeps its integers until it is changed."""
    if not isinstance(graph, nir.NIRGraph):
        raise InputError(f"Expected a nir.NIRGraph, not {type(graph).__name__}.")
    return _contents(graph, "The graph").circuit


def save(
    circuit: Circuit | Program,
    path: PathLike,
    *,
    duration: float | None = None,
    inputs: Mapping[str, Any] | None = None,
    seed: int | None = None,
) -> None:
    """Write `to_nir`'s graph to a file, whole or not at all."""
    graph = to_nir(circuit, duration=duration, inputs=inputs, seed=seed)
    with replacing(path) as scratch:
        nir.write(scratch, graph, compression="gzip", compression_opts=1)


def load(path: PathLike) -> Circuit:
    """The circuit in a file made by `save`. It keeps its integers until it is changed."""
    return read(path).circuit


def read(path: PathLike) -> Contents:
    if not Path(path).is_file():
        raise FileError(f"Cannot read {path}: there is no such file.")
    with reading(f"{path} is not a whole NIR file"), opened(path):
        graph = nir.read(path, type_check=False)
    return _contents(graph, str(path))


def _contents(graph: nir.NIRGraph, label: str) -> Contents:
    if KEY not in graph.metadata:
        raise FileError(
            f"{label} has no neurocereb metadata, so its time step and conventions are unknown. "
            "Only circuits saved by neurocereb can be loaded."
        )
    with reading(f"{label} cannot be loaded"):
        content = records.unseal(graph.metadata[KEY], FORMAT_VERSION)
        program = rebuild(content)
        circuit = program.authored.copy()
        circuit.stored_program = program
        if edited := _edited_nodes(graph, content):
            circuit = with_edits(circuit, graph.nodes, content["branches"], edited)
            warnings.warn(
                f"{label} was edited after it was saved ({', '.join(edited[:5])}"
                f"{', ...' if len(edited) > 5 else ''}), so its integers are stale. "
                "The circuit is compiled again from the edited values.",
                NeurocerebWarning,
                stacklevel=4,
            )
        if (n_steps := content["n_steps"]) is None:
            return Contents(circuit)
        inputs = dict(content["stimulus"])
        for name, fibres in circuit.inputs.items():
            steps, neurons, values = inputs[name]
            inputs[name] = Spikes(steps, neurons, fibres.size, n_steps, circuit.dt, 0, values)
        return Contents(circuit, inputs, n_steps * circuit.dt)


def _edited_nodes(graph: nir.NIRGraph, content: Mapping[str, Any]) -> list[str]:
    changes = sorted(graph.nodes.keys() ^ content["nodes"].keys()) or sorted(
        " -> ".join(edge) for edge in {*map(tuple, graph.edges)} ^ {*map(tuple, content["edges"])}
    )
    if changes:
        raise InputError(
            f"{changes[0]} was added or removed after it was saved. Edited values can be "
            "compiled again, but not an edited structure."
        )
    saved = content["nodes"].items()
    return [name for name, digest in saved if records.digest_of_node(graph.nodes[name]) != digest]
