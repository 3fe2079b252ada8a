"""The design rules, each by its name. docs/chips.md lists them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from neurocereb.arrays import Array, spread
from neurocereb.chips.profile import Chip, chip_names, load_chip
from neurocereb.compiler.features import FEATURES, FREEZE, used_features
from neurocereb.compiler.footprint import bundles, oversized, traces
from neurocereb.compiler.lowering import SPLIT_DENDRITES
from neurocereb.compiler.program import Program
from neurocereb.compiler.segments import tiles
from neurocereb.deployment.activity import Activity
from neurocereb.deployment.placement import Placement
from neurocereb.deployment.wiring import Wiring

MOST_NAMED = 4


@dataclass(frozen=True)
class Finding:
    """One that `blocks` is a violation. Any other is a caution: a risk, or an open question."""

    rule: str
    message: str
    remedy: str
    blocks: bool = True

    def __str__(self) -> str:
        return f"{self.rule}: {self.message} {self.remedy}"


@dataclass(frozen=True)
class Design:
    """What the rules look at. `use` is the audit's count for each core."""

    wiring: Wiring
    chip: Chip
    placement: Placement
    use: Mapping[str, Array]
    activity: Activity

    @property
    def program(self) -> Program:
        return self.wiring.program


def findings(design: Design) -> Iterator[Finding]:
    for rules in (_cores, _each_core, _delays, _accumulator, _learning, _features, _host):
        yield from rules(design)


def _cores(design: Design) -> Iterator[Finding]:
    chip, needed = design.chip, np.count_nonzero(design.use["cells"])
    if needed <= chip.cores:
        return
    chips = design.placement.mesh.chips
    boards = [
        board
        for board in map(load_chip, chip_names())
        if board.cores >= needed and board.get("core.cells") == chip.get("core.cells")
    ]
    named = [f"--chip {each.name}" for each in sorted(boards, key=lambda each: each.cores)[:1]]
    yield Finding(
        "cores",
        f"It takes {needed:,} cores, and {chip.name} has {chip.cores:,}.",
        f"Use {' or '.join([*named, f'a profile with board.chips = {chips}'])}, or shrink it.",
    )


def _each_core(design: Design) -> Iterator[Finding]:
    program, chip = design.program, design.chip
    remedies = dict.fromkeys(design.use, "Give each cell fewer connections.")
    if SPLIT_DENDRITES not in program.allow and oversized(program, chip):
        remedies["input_axons"] = remedies["memory_bytes"] = (
            f"Pass --allow {SPLIT_DENDRITES}, which shares a cell's synapses among dendrite cells "
            "and delays them by a step, or give each cell fewer synapses."
        )
    for key, use in design.use.items():
        over = use > (limit := chip.limit(f"core.{key}"))
        for name, cores in design.placement.cores.items() if over.any() else ():
            if len(cells := np.flatnonzero(over[cores])):
                worst = cells[np.argmax(use[cores[cells]])]
                others = f" So do {len(cells) - 1:,} more of its cells." if len(cells) > 1 else ""
                yield Finding(
                    key.removesuffix("_bytes").replace("_", "-"),
                    f"{name}[{worst}] needs a core with {use[cores[worst]]:,} "
                    f"{key.replace('_', ' ')}, and the limit is {limit:,}.{others}",
                    remedies[key],
                )


def _delays(design: Design) -> Iterator[Finding]:
    longest = design.chip.limit("core.longest_delay")
    for block in design.program.blocks:
        if (steps := int(block.delays.max())) > longest:
            yield Finding(
                "delay",
                f"{block.projection} has a delay of {steps} steps, and the limit is {longest}.",
                f"Compile it with chip={design.chip.name!r}, which relays longer ones.",
            )


def _accumulator(design: Design) -> Iterator[Finding]:
    program, bits = design.program, design.chip.get("core.accumulator_bits", 16)
    bound, remedy = 2 ** min(bits - 1, 62), "Lower the weights onto it, or its number of synapses."
    extremes = {each.name: np.zeros((2, each.size)) for each in program.compartments}
    for bundle in bundles(program):
        if (block := bundle.block) and block.source not in program.graded:
            learns = bundle.part and bundle.part.learner.rule
            low, high = bundle.part.ranges["w"] if bundle.part and learns else (block.weights,) * 2
            for row, weights in zip(extremes[block.target], (-low, high), strict=True):
                sizes = spread(np.maximum(weights, 0) * 2.0**block.weight_exp, block.size)
                row += np.bincount(block.targets, sizes, len(row))
    for name, (down, up) in extremes.items():
        if count := design.activity.overflows.get(f"{name}.a"):
            why = (
                f"The weights that reach {name} in one step overflowed {count:,} times in the run."
            )
            yield Finding("accumulator-overflow", why, remedy)
        elif name not in program.graded and (down.max() > bound or up.max() >= bound):
            why = (
                f"Weights onto a cell of {name} can add up to {max(down.max(), up.max()):,.0f}, "
                f"beyond {bits} bits, if enough of its sources fire in one step."
            )
            # The backends count overflows of 16 bits only, so none of a narrower sum is ruled out.
            yield Finding("accumulator-overflow", why, remedy, blocks=bits < 16)


def _learning(design: Design) -> Iterator[Finding]:
    program, chip = design.program, design.chip
    for part in program.plastic:
        if not (rule := part.learner.rule):
            continue
        name = part.block.projection
        needs = {
            "longest_epoch": (rule.t_epoch, "steps in an epoch"),
            "terms": (sum(map(len, rule.terms.values())), "terms"),
            "source_traces": (len(traces(part, "x")), "traces of its sources"),
            "target_traces": (len(traces(part, "y")), "traces of its targets"),
            "tags": (len(part.tags), "tags"),
        }
        for key, (needed, what) in needs.items():
            if needed > (limit := chip.limit(f"learning.{key}")):
                why = f"The rule of {name} has {needed} {what}, and the limit is {limit}."
                yield Finding("learning-engine", why, f"Use a simpler rule, or {FREEZE}.")
    sparse = [
        part.block.projection
        for part in program.plastic
        if part.learner.rule
        and sum(len(s) * len(t) for s, t, _ in tiles(program, part.block)) > part.block.size
    ]
    if sparse:
        yield Finding(
            "sparse-learning",
            f"Lava's LearningDense also stores the absent synapses of {_listed(sparse)}, whose "
            "memory is not counted here.",
            f"Leave room for them, or {FREEZE}.",
            blocks=False,
        )
    if program.learning:
        yield Finding(
            "approximate-learning",
            "Lava's emulation of learning only approximates a chip, so the weights may differ.",
            "Check the spikes with frozen weights, and learning by its outcome.",
            blocks=False,
        )


def _features(design: Design) -> Iterator[Finding]:
    for key, users in used_features(design.program).items():
        if (support := design.chip.support(key)) != "yes":
            state = "not available" if support == "no" else "unconfirmed"
            why = f"This is {state} on {design.chip.name}: {FEATURES[key].what} ({_listed(users)})."
            yield Finding(key.replace("_", "-"), why, FEATURES[key].remedy, support == "no")


def host_traffic(design: Design) -> dict[str, Array]:
    """The spikes that come from the host in each step, and those that go to it."""
    found = {}
    for way, names in (("input", design.program.inputs), ("output", design.program.outputs)):
        chosen = np.zeros(design.wiring.n_senders, np.int64)
        for span in (design.wiring.spans[name] for name in names):
            chosen[span.start : span.stop] = 1
        found[way] = design.activity.spikes @ chosen
    return found


def _host(design: Design) -> Iterator[Finding]:
    limit = design.chip.get("host.spikes_per_step")
    remedies = {
        "input": "Use fewer or slower input fibres, and expand them on the chip.",
        "output": "Mark only a small readout as an output.",
    }
    for way, spikes in host_traffic(design).items():
        why = f"Up to {spikes.max():,} {way} spikes pass the host in a step"
        if limit and spikes.max() > limit:
            yield Finding(f"host-{way}", f"{why}, and the limit is {limit:,}.", remedies[way])
        elif not limit and spikes.any():
            why += f". {design.chip.name} has no figure for that link, which may set the pace."
            yield Finding(f"host-{way}", why, remedies[way], blocks=False)


def _listed(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more
