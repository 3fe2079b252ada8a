"""Cutting groups into segments, for learning.

A learning process holds a dense matrix between two whole Lava ports, and its cost grows with the
square of their sizes. So large groups are cut, and a teacher is cut where its targets are.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from neurocereb.arrays import Array, frozen
from neurocereb.authoring.loihi_rule import TAG_RANGES
from neurocereb.compiler.program import Block, Plastic, Program

SEGMENT = 512

# From this cell of one group and that cell of another, so many cells must be cut alike.
Run = tuple[str, int, str, int, int]


def mask_tag(part: Plastic) -> str | None:
    """A tag that the rule leaves free, in which Lava can mark the synapses that are absent."""
    return next((key for key in TAG_RANGES if key not in part.tags), None)


def cut_groups(plastic: Sequence[Plastic], sizes: Mapping[str, int]) -> dict[str, Array]:
    cuts = {name: {0, size} for name, size in sizes.items()}
    runs = [run for part in plastic for run in _runs(part, sizes)]
    for part in plastic:
        block = part.block
        for name, cells in ((block.source, block.sources), (block.target, block.targets)):
            if sizes[name] > SEGMENT or not mask_tag(part):
                first, stop = int(cells.min()), int(cells.max()) + 1
                cuts[name] |= {*range(first, stop, SEGMENT), stop}
    count = 0
    while count < (count := sum(map(len, cuts.values()))):
        for one, start, other, other_start, length in runs:
            places = {
                0,
                length,
                *(cut - start for cut in cuts[one]),
                *(cut - other_start for cut in cuts[other]),
            }
            places = {place for place in places if 0 <= place <= length}
            cuts[one] |= {start + place for place in places}
            cuts[other] |= {other_start + place for place in places}
    return {name: frozen(sorted(own)) for name, own in cuts.items() if len(own) > 2}


def segments(program: Program, name: str) -> list[range]:
    return [range(*ends) for ends in pairwise(program.bounds(name).tolist())]


def tiles(program: Program, block: Block) -> Iterator[tuple[range, range, Array]]:
    """Each pair of a source and a target segment that has synapses, and which those are."""
    columns, rows = segments(program, block.source), segments(program, block.target)
    if len(columns) == len(rows) == 1:
        yield columns[0], rows[0], np.arange(block.size)
        return
    column = program.bounds(block.source).searchsorted(block.sources, "right") - 1
    tile = (
        column * len(rows) + program.bounds(block.target).searchsorted(block.targets, "right") - 1
    )
    order = np.argsort(tile, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(tile[order])) + 1):
        place = divmod(int(tile[members[0]]), len(rows))
        yield columns[place[0]], rows[place[1]], members


def mask_violations(program: Program) -> Iterator[str]:
    for part in program.plastic:
        gaps = (len(s) * len(t) > len(members) for s, t, members in tiles(program, part.block))
        if not mask_tag(part) and any(gaps):
            yield (
                f"{part.block.projection} has absent synapses or several delays, which takes a tag "
                "to mark, but its rule uses both d and t. Connect it all to all, with one delay."
            )


def _runs(part: Plastic, sizes: Mapping[str, int]) -> Iterator[Run]:
    target = part.block.target
    if part.modulator:
        yield target, 0, part.modulator, 0, sizes[target]
    if part.taught is None:
        yield target, 0, part.teacher, 0, sizes[target]
        return
    cells = np.flatnonzero(part.taught >= 0)
    breaks = np.flatnonzero((np.diff(cells) != 1) | (np.diff(part.taught[cells]) != 1)) + 1
    for run in np.split(cells, breaks):
        yield target, int(run[0]), part.teacher, int(part.taught[run[0]]), len(run)
