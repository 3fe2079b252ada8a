"""What a Program uses that not every chip has, or that Lava runs only on a CPU."""

from collections import defaultdict
from dataclasses import dataclass

from neurocereb.authoring.cells import ATRLIF, LoihiLIF
from neurocereb.chips.profile import DEFAULT_CHIP, load_chip
from neurocereb.compiler.footprint import traces
from neurocereb.compiler.program import CustomLIF, Program
from neurocereb.errors import CompileError


@dataclass(frozen=True)
class Feature:
    what: str
    remedy: str


FREEZE = "train on a CPU and deploy Simulator.to_circuit(), which is frozen"
FEATURES = {
    "graded_spikes": Feature(
        "graded spikes", "Use Loihi 2, or do without graded cells, graded inputs and modulators."
    ),
    "learning": Feature("learning on the chip", f"Instead, {FREEZE}."),
    "separate_teacher": Feature(
        "a teacher other than the target itself",
        f"Try the learning stage of `export --for lava` on the chip first, or {FREEZE}.",
    ),
    "several_teachers": Feature(
        "rules onto one cell with different teachers or target traces",
        f"Give these rules one teacher and the same target traces, or {FREEZE}.",
    ),
    "modulator": Feature(
        "a modulator that comes from other cells", f"Try it on the chip first, or {FREEZE}."
    ),
    "per_cell_settings": Feature(
        "a du, dv or vth for each cell, which Lava runs only on a CPU",
        "Vary the bias instead, or make a population for each time constant or threshold.",
    ),
    "adaptive_cells": Feature("Lava's ATRLIF", "Try it on the chip first, or use a plain cell."),
    "microcode": Feature(
        "cells that stock Lava lacks, for which a chip needs custom microcode",
        "For a refractory period pass --allow inhibit-refractory, and for several synaptic time "
        "constants --allow merge-currents. A subtracting reset and adaptation have no such pass.",
    ),
    "currents": Feature(
        "a current or noise, which the CPU backends write into the biases at each step",
        "Drive these cells with input spikes instead.",
    ),
}


def used_features(program: Program) -> dict[str, list[str]]:
    """For each of FEATURES that it uses, the groups or projections that do."""
    rules = [part for part in program.plastic if part.learner.rule]
    teaching = defaultdict(set)
    for part in rules:
        assert part.learner.rule
        own = tuple((name, part.learner.rule.trace(name)) for name in traces(part, "y"))
        teaching[part.block.target].add((part.teacher, part.modulator, own))
    users = {
        "graded_spikes": sorted(program.graded),
        "learning": program.learning,
        "separate_teacher": [p.block.projection for p in rules if p.teacher != p.block.target],
        "several_teachers": [name for name, ways in teaching.items() if len(ways) > 1],
        "modulator": [part.block.projection for part in rules if part.modulator],
        "per_cell_settings": [
            each.name
            for each in program.compartments
            if isinstance(each.cell, LoihiLIF)
            and (each.cell.du.ndim or each.cell.dv.ndim or each.cell.vth.ndim)
        ],
        "adaptive_cells": [c.name for c in program.compartments if isinstance(c.cell, ATRLIF)],
        "microcode": [c.name for c in program.compartments if isinstance(c.cell, CustomLIF)],
        "currents": list(program.authored.currents),
    }
    return {key: list(dict.fromkeys(names)) for key, names in users.items() if names}


def require_chip_features(program: Program) -> None:
    """Refuse what the Program's chip is known not to run."""
    chip = program.chip or load_chip(DEFAULT_CHIP)
    missing = [
        f"{chip.name} cannot run {FEATURES[key].what} ({', '.join(users)}). {FEATURES[key].remedy}"
        for key, users in used_features(program).items()
        if chip.support(key) == "no"
    ]
    if missing:
        raise CompileError(missing)
