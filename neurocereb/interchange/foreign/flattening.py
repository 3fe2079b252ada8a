"""A graph with graphs inside it as one list of nodes and edges."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import nir

from neurocereb.errors import InputError

DEEPEST = 32
WIRE = None
"""Stands for the Input or Output of an inner graph, which only passes its signal on."""


@dataclass
class Flat:
    nodes: dict[str, Any] = field(default_factory=dict)
    edges: list[tuple[str, str]] = field(default_factory=list)


def check_stored(graph: Mapping[str, Any], prefix: str = "") -> None:
    """Name what NIR's reader would stumble over, in a graph that is still a dictionary."""
    for name, node in graph["nodes"].items():
        if not isinstance(getattr(nir, node["type"], None), type):
            raise InputError(f"the node {prefix + name!r} is a {node['type']}, which NIR lacks.")
        if node["type"] == "NIRGraph":
            check_stored(node, f"{prefix}{name}.")
    edges = [[end.decode() for end in edge] for edge in graph["edges"]]
    _check_edges(edges, _names(graph["nodes"], lambda node: node.get("nodes", {})), prefix)


def flatten(graph: nir.NIRGraph, prefix: str = "", flat: Flat | None = None) -> Flat:
    flat = flat or Flat()
    if prefix.count(".") > DEEPEST:
        raise InputError(f"its graphs are nested more than {DEEPEST} deep.")
    _check_edges(graph.edges, _names(graph.nodes, lambda node: getattr(node, "nodes", {})), prefix)
    for name, node in graph.nodes.items():
        if isinstance(node, nir.NIRGraph):
            flatten(node, f"{prefix}{name}.", flat)
        else:
            passes = prefix and isinstance(node, nir.Input | nir.Output)
            flat.nodes[prefix + name] = WIRE if passes else node
    for source, target in graph.edges:
        ends = _end(graph, source, nir.Output), _end(graph, target, nir.Input)
        flat.edges.append((prefix + ends[0], prefix + ends[1]))
    return flat


def _names(nodes: Mapping[str, Any], inner: Any) -> set[str]:
    return {
        *nodes,
        *(f"{k}.{each}" for k, node in nodes.items() for each in _names(inner(node), inner)),
    }


def _check_edges(edges: Iterable[Any], known: Collection[str], prefix: str) -> None:
    for source, target in edges:
        if missing := [end for end in (source, target) if end not in known]:
            where = f" in {prefix[:-1]!r}" if prefix else ""
            raise InputError(
                f"the edge {source} -> {target}{where} names {missing[0]!r}, but the nodes there "
                f"are {', '.join(sorted(known)[:12])}."
            )


def _end(graph: nir.NIRGraph, name: str, kind: type) -> str:
    """An edge to a whole inner graph goes to its only Input, or comes from its only Output."""
    if not isinstance(inner := graph.nodes.get(name), nir.NIRGraph):
        return name
    ends = [key for key, node in inner.nodes.items() if isinstance(node, kind)]
    if len(ends) != 1:
        raise InputError(f"an edge names {name!r}, which has {len(ends)} {kind.__name__} nodes.")
    return f"{name}.{ends[0]}"
