"""Time and energy, from the events of a simulated run and a profile's cost for each."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from neurocereb.arrays import Array
from neurocereb.chips.profile import EVENTS, Chip
from neurocereb.compiler.program import Plastic
from neurocereb.deployment.activity import Activity
from neurocereb.deployment.placement import Placement
from neurocereb.deployment.wiring import Wiring, membership

PHASES, VALUES_PER_CHUNK = 8, 2**21


@dataclass(frozen=True)
class Cost:
    """Means over the run, for one step, in seconds and joules. None where a chip has no figures.

    `events` counts each kind. `unpriced` names the kinds that a figure which is given leaves out.
    `limiting_core` is the slowest in most steps or, without times, the one with most events.
    """

    events: Mapping[str, float]
    seconds_per_step: float | None
    slowest_step: float | None
    real_time_factor: float | None
    joules_per_step: float | None
    limiting_core: int
    unpriced: Mapping[str, list[str]]


def estimate_cost(wiring: Wiring, placement: Placement, activity: Activity) -> Cost:
    chip, program = placement.mesh.chip, wiring.program
    cores = wiring.per_cell(placement.cores)
    axons, rates = wiring.axons(cores), activity.rates
    sizes = [each.size for each in program.compartments]
    awake = np.repeat([activity.awake[each.name] for each in program.compartments], sizes)
    messages = float((axons.astype(bool) @ rates).sum())
    across, up = placement.mesh.hops(placement.traffic)
    events = {
        "access": float(wiring.n_cells),
        "update": float(awake.sum()),
        "spike": float(rates[: wiring.n_cells].sum()),
        "send": messages,
        "receive": messages,
        "synapse": float((axons @ rates).sum()),
        "hop_across": float(across),
        "hop_up": float(up),
        "plastic_update": float(sum(_updates(part, wiring, rates) for part in program.plastic)),
    }
    unpriced = {
        table: [key for key in events if events[key] and chip.get(f"{table}.{key}") is None]
        for table in ("energy_pj", "time_ns")
        if any(key.startswith(table) for key in chip.figures)
    }
    joules = None
    if "energy_pj" in unpriced:
        joules = 1e-12 * sum(n * chip.get(f"energy_pj.{key}", 0) for key, n in events.items())
    if "time_ns" not in unpriced:
        busiest = int(np.argmax(np.bincount(cores) + axons @ rates))
        return Cost(events, None, None, None, joules, busiest, unpriced)
    times, slowest = _step_times(chip, cores, awake, axons, activity)
    times = 1e-9 * (times + _barrier(placement) + _flight(chip, events))
    mean, limiting = float(times.mean()), int(np.bincount(slowest).argmax())
    factor = program.dt / mean if mean else None
    return Cost(events, mean, float(times.max()), factor, joules, limiting, unpriced)


def _step_times(
    chip: Chip, cores: Array, awake: Array, axons: csr_array, activity: Activity
) -> tuple[Array, Array]:
    """Each step's nanoseconds, and its slowest core.

    A core sweeps its cells and sends their spikes while it also takes messages in. At best the
    slowest of these jobs decides. At worst a busy receiver stalls all senders, and each phase of
    the sweep waits for its own slowest job. The estimate is halfway between the two.
    """
    ns = {key: chip.get(f"time_ns.{key}", 0) for key in EVENTS}
    count, senders = len(cores), axons.shape[1]
    sweeping = ns["access"] + ns["update"] * awake
    reached = np.bincount(axons.indices, minlength=senders)[:count]
    firing = ns["spike"] + ns["send"] * reached.astype(float)
    sending, receiving = membership(cores, firing), csr_array(axons.T).astype(float)
    receiving.data = ns["receive"] + ns["synapse"] * receiving.data
    phases = np.zeros(senders, np.int64)  # The host's spikes are there from the start.
    phases[:count] = _phases(cores, sweeping + firing * activity.rates[:count])
    times, slowest, rows = [], [], max(1, VALUES_PER_CHUNK // axons.shape[0])
    for first in range(0, activity.n_steps, rows):
        spikes = activity.spikes[first : first + rows]
        totals, stalled = np.zeros((2, spikes.shape[0], axons.shape[0])), 0.0
        for phase in range(PHASES):
            own = spikes.multiply(phases == phase).tocsr()
            own.eliminate_zeros()
            jobs = np.stack([(own[:, :count] @ sending).toarray(), (own @ receiving).toarray()])
            jobs[0] += np.bincount(cores, sweeping * (phases[:count] == phase))
            totals += jobs
            stalled += jobs.max(axis=(0, 2))
        times.append((totals.max(axis=(0, 2)) + stalled) / 2)
        slowest.append(totals.max(axis=0).argmax(axis=1))
    return np.concatenate(times), np.concatenate(slowest)


def _phases(cores: Array, durations: Array) -> Array:
    """The phase of the longest sweep in which each cell's core reaches it, in a mean step."""
    order, sweeps = np.argsort(cores, kind="stable"), np.bincount(cores, durations)
    reached = np.empty(len(cores))
    reached[order] = np.cumsum(durations[order]) - (np.cumsum(sweeps) - sweeps)[cores[order]]
    return np.clip(reached / (sweeps.max() or 1) * PHASES, 0, PHASES - 1).astype(np.int64)


def _flight(chip: Chip, events: Mapping[str, float]) -> float:
    """The mean nanoseconds of one message on the mesh."""
    total = sum(events[key] * chip.get(f"time_ns.{key}", 0) for key in ("hop_across", "hop_up"))
    return total / (events["send"] or 1)


def _barrier(placement: Placement) -> float:
    table = placement.mesh.chip.get("time_ns.barrier", 0)
    if not isinstance(table, list):
        return table
    tiles = len(np.unique(placement.mesh.places[placement.used], axis=0))
    return max((pair for pair in table if pair[0] <= tiles), default=min(table))[1]


def _updates(part: Plastic, wiring: Wiring, rates: Array) -> float:
    """The synapses of a plastic part that one of its rule's events reaches, in a step."""
    if not (rule := part.learner.rule):
        return 0
    block, spans = part.block, wiring.spans
    events = {term.event[0] for terms in rule.terms.values() for term in terms}
    teachers = block.targets if part.taught is None else part.taught[block.targets]
    chances = {
        "x": rates[spans[block.source].start + block.sources],
        "y": rates[spans[part.teacher].start + teachers],
        "u": np.full(block.size, 1 / (rule.t_epoch * rule.decimation)),
    }
    return float(np.minimum(sum(chances[key] for key in events), 1 / rule.t_epoch).sum())
