"""Recounting each core's use from a Program and its cells' cores, without the placer's tallies."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from neurocereb.arrays import Array, spread
from neurocereb.chips.profile import Chip
from neurocereb.compiler.footprint import bundles, cell_bits, settings
from neurocereb.compiler.program import Program


def count_use(program: Program, chip: Chip, cores: Mapping[str, Array]) -> dict[str, Array]:
    """For each limit in a profile's [core] that adds up, what each core has of it."""
    count = 1 + max(int(own.max()) for own in cores.values())

    def total(values: Mapping[str, Array]) -> Array:
        sums = [np.bincount(cores[k], spread(v, len(cores[k])), count) for k, v in values.items()]
        return np.sum([np.zeros(count), *sums], axis=0).astype(np.int64)

    def distinct(values: Mapping[str, Array]) -> Array:
        pairs = np.concatenate([values[name] * count + own for name, own in cores.items()])
        return np.bincount(np.unique(pairs) % count, minlength=count)

    routes = defaultdict(list)
    for each in bundles(program):
        routes[each.source].append(
            each.sources * np.int64(count) + cores[each.target][each.targets]
        )
    inputs, outputs = np.zeros(count, np.int64), total(dict.fromkeys(program.outputs, np.ones(())))
    for source, parts in routes.items():
        pairs = np.sort(np.concatenate(parts))
        senders, receivers = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], count)
        inputs += np.bincount(receivers, minlength=count)
        if source in cores:
            outputs += np.bincount(cores[source][senders], minlength=count)
    bits = total(cell_bits(program, chip)) + chip.bits("axon") * (inputs + outputs)
    decays, thresholds = map(distinct, settings(program))
    return {
        "cells": total(dict.fromkeys(cores, np.ones(()))),
        "input_axons": inputs,
        "output_axons": outputs,
        "memory_bytes": -(-bits // 8),
        "decay_settings": decays,
        "threshold_settings": thresholds,
    }
