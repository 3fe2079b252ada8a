"""Giving every edge a delay of at least one step, by letting each population run late."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

Edge = tuple[str, str]


class Timing(NamedTuple):
    """A population runs `lags` behind. `extra` holds the steps that were added to an edge."""

    lags: dict[str, int]
    closing: set[Edge]
    extra: dict[Edge, int]

    def delay(self, edge: Edge, steps: int) -> int:
        """The whole latency of an edge that had so many steps of delay."""
        own = max(steps, edge in self.closing) + self.extra.get(edge, 0)
        return own + self.lags[edge[1]] - self.lags[edge[0]]


def retime(names: Iterable[str], delays: Mapping[Edge, int]) -> Timing:
    """`names` starts with the inputs, and `delays` holds each edge's shortest.

    An edge that closes a loop carries the spikes of the step before, as in the frameworks.
    """
    names = list(names)
    closing = _closing_edges(names, delays)
    needs = {edge: 1 - max(steps, edge in closing) for edge, steps in delays.items()}
    if (lags := _least_lags(names, needs)) is not None:
        return Timing(lags, closing, {})
    lags = _least_lags(names, {edge: need for edge, need in needs.items() if edge not in closing})
    assert lags is not None
    short = {edge: needs[edge] + lags[edge[0]] - lags[edge[1]] for edge in closing}
    return Timing(lags, closing, {edge: steps for edge, steps in short.items() if steps > 0})


def _least_lags(names: list[str], needs: Mapping[Edge, int]) -> dict[str, int] | None:
    """None if a loop has more populations than steps of delay."""
    lags = dict.fromkeys(names, 0)
    for _ in range(len(names) + 1):
        before = dict(lags)
        for (source, target), need in needs.items():
            lags[target] = max(lags[target], lags[source] + need)
        if lags == before:
            return lags
    return None


def _closing_edges(names: list[str], edges: Iterable[Edge]) -> set[Edge]:
    targets: dict[str, list[str]] = {name: [] for name in names}
    for source, target in sorted(edges):
        targets[source].append(target)
    closing, seen = set(), set()
    for root in names:
        path = [] if root in seen else [root]
        seen.add(root)
        while path:
            if not targets[path[-1]]:
                path.pop()
            elif (target := targets[path[-1]].pop(0)) in path:
                closing.add((path[-1], target))
            elif target not in seen:
                seen.add(target)
                path.append(target)
    return closing
