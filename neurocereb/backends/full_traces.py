"""Finding cells that fired too fast for a physical rule's 7-bit traces."""

from collections.abc import Mapping

import numpy as np

from neurocereb.authoring.loihi_rule import LoihiRule
from neurocereb.authoring.spikes import Spikes
from neurocereb.compiler.program import Program


def full_traces(program: Program, spikes: Mapping[str, Spikes]) -> dict[str, int]:
    """For each projection, how many of the cells in `spikes` averaged over the rule's max_rate."""
    found = {}
    for name in program.learning:
        projection = program.authored.projections[name]
        learning = projection.learning
        if not learning or isinstance(learning.rule, LoihiRule):
            continue
        taus, count = learning.rule.dynamics().taus, 0
        taught = learning.teacher, slice(None)
        sides = {
            "x1": (projection.source, projection.columns),
            "y1": taught if learning.teacher else (projection.target, projection.rows),
        }
        for trace, (group, cells) in sides.items():
            if trace in taus and isinstance(group, str) and (own := spikes.get(group)):
                # The trace has room for that many spikes in its own time constant, too.
                most = learning.rule.max_rate * (own.n_steps * own.dt + taus[trace])
                count += int(np.count_nonzero(own.counts[cells] > most + 1))
        if count:
            found[f"{name}.x"] = count
    return found
