"""The kernel's tables. Every field is an int64: a count, a constant, or the address of an array."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.backends.native.lanes import LANES

CACHE_LINE = 64
LIF, GRADED, PRODUCT, FIBRES, CUSTOM, ADAPTIVE = range(6)
UNIFORM, WEIGHTED, DELAYED, VALUED, DENSE = range(5)
ON_SOURCE, ON_TEACHER, ON_CLOCK = range(3)
CELL_PARAMETERS = ("keep_u", "keep_v", "bias", "threshold", "alive")
RICH_PARAMETERS = ("refractory", "keep_theta", "theta_jump", "keep_r")


def _table(*fields: str) -> "np.dtype[np.void]":
    """Rows fill whole cache lines, so that threads can write to neighbours without a fight."""
    names = " ".join(fields).split()
    size = -(-8 * len(names) // CACHE_LINE) * CACHE_LINE
    return np.dtype({"names": names, "formats": [np.int64] * len(names), "itemsize": size})


# One thread's share of a group. A parameter's stride masks the cell's number: it is -1, or 0
# where all cells have the same value.
# `ring` is depth x width sums of weights. It is `home` between calls and may be `scratch` within
# one, where a thread's pieces share sums that stay in its cache.
# `mail` holds two lists of spikes, for odd and even
# steps, each as a count, then cells, then values.
PIECE = _table(
    "kind thread first count u v masks ring home scratch",
    "depth width mail mail_size overflows fibre_offset",
    *(f"{name} {name}_stride" for name in CELL_PARAMETERS),
    "bias_row routes routes_stop learners learners_stop",
    # `others` and `keep_others` hold the currents after u, with `row` cells from one to the next.
    "currents reset keep_i wait theta r others keep_others row",
    *(f"{name} {name}_stride" for name in RICH_PARAMETERS),
)
# The synapses from the pieces `source` to below `source_stop`, onto the piece `target`.
ROUTE = _table(
    "kind source source_stop target starts stride targets index_bytes",
    "weights weight delay offset",
)
TAPE = _table("source source_stop used room steps cells values")
PROBE = _table("thread state cells count rows width")
# The traces of a plastic part's sources or targets: `history` is traces x epoch x width.
SIDE = _table("source source_stop cells n_traces width history constants when live spiked n_spiked")
# Synapses are sorted by source. `by_target` and `target_sources` list them again by target.
LEARNER = _table(
    "target learning transmitting weight_exp bounds partial n_sources n_targets",
    "starts sources targets variables n_padded target_starts by_target target_sources",
    "modulator modulator_stop epoch decimation terms n_terms limits draws draws_start",
    "results sunk table low high idle movers irregular n_irregular",
    "tabled_sources source_gap tabled_teachers teacher_gap",
    "row_length clock_everywhere clock_sources clock_targets on_source on_teacher",
)


class Memory:
    """Keeps alive the arrays whose addresses are in the tables."""

    def __init__(self) -> None:
        self._arrays: list[Array] = []

    def zeros(self, shape: int | tuple[int, ...], dtype: Any = np.int32) -> Array:
        """Aligned to a cache line, with room to load a whole vector from the last element."""
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        raw = np.zeros(size + CACHE_LINE + 8 * LANES, np.uint8)
        self._arrays.append(raw)
        start = -raw.ctypes.data % CACHE_LINE
        return raw[start : start + size].view(dtype).reshape(shape)

    def copy(self, values: Any, dtype: Any = np.int32) -> Array:
        array = self.zeros(np.shape(values), dtype)
        array[...] = values
        return array

    def table(self, dtype: "np.dtype[np.void]", rows: Sequence[Mapping[str, Any]]) -> Array:
        table = self.zeros(len(rows), dtype)
        for index, row in enumerate(rows):
            for key, value in row.items():
                table[key][index] = value.ctypes.data if isinstance(value, np.ndarray) else value
        return table


def padded(count: int, multiple: int = LANES) -> int:
    return -(-count // multiple) * multiple
