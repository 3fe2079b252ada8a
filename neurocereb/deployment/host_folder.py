"""The folder for a chip's host: a script, each job's circuit and stimulus, and what to expect."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from neurocereb.arrays import Array, pick, spread
from neurocereb.authoring.cells import LoihiLIF
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.learning import Via
from neurocereb.authoring.loihi_rule import LoihiRule
from neurocereb.authoring.stimuli import Poisson
from neurocereb.backends.lava.blueprint import Blueprint
from neurocereb.backends.simulator import simulate
from neurocereb.chips.profile import DEFAULT_CHIP
from neurocereb.compiler import adjust
from neurocereb.compiler.features import require_chip_features, used_features
from neurocereb.compiler.pipeline import compile
from neurocereb.compiler.program import Program
from neurocereb.deployment.host_script import FOLDER_VERSION
from neurocereb.errors import InputError
from neurocereb.files import PathLike, new_folder
from neurocereb.interchange.nir_file import save
from neurocereb.interchange.spike_files import save_spikes

STAGE_STEPS, STAGE_RATE = 200, 100.0
SCRIPTS = {
    "run.py": ("neurocereb.deployment", "host_script.py"),
    "lava_graph.py": ("neurocereb.peers", "lava_graph.py"),
}


@dataclass(frozen=True)
class _Job:
    name: str
    circuit: str
    program: Program
    duration: float
    inputs: Mapping[str, Any] | None
    seed: int | None = None
    record: Sequence[str] | None = None


def export_for_lava(
    circuit: Circuit | Program,
    folder: PathLike,
    duration: float,
    inputs: Mapping[str, Any] | None = None,
    *,
    seeds: Iterable[int] | None = None,
    record: Iterable[str] | None = None,
) -> None:
    """Write a new folder, whose run.py needs only Lava and NumPy.

    Its batch has a trial for each of `seeds`, which draw the random stimuli. It brings back the
    spikes of the populations in `record`, or of all, and the learned weights.
    """
    program = compile(circuit)
    program = compile(program, program.chip or DEFAULT_CHIP)
    require_chip_features(program)
    names = list(program.populations if record is None else record)
    if others := [name for name in names if name not in program.populations]:
        raise InputError(f"A chip gives back the spikes of populations, and not {others[0]!r}.")
    trials = [
        _Job(f"trial-{seed}", "circuit", program, duration, inputs, seed, names)
        for seed in dict.fromkeys([program.authored.seed] if seeds is None else seeds)
    ]
    if not trials:
        raise InputError("The batch needs at least one seed.")
    jobs = [*_small_stages(program), _whole_stage(trials[0]), *trials]
    with new_folder(folder) as scratch:
        manifest = {"version": FOLDER_VERSION, "jobs": {j.name: _write(j, scratch) for j in jobs}}
        (scratch / "manifest.json").write_text(json.dumps(manifest, indent=1), "utf-8")
        save(program, scratch / "circuit.nir")
        for name, (package, source) in SCRIPTS.items():
            text = (files(package) / source).read_text("utf-8")
            (scratch / name).write_text(text.replace("neurocereb.peers.", ""), "utf-8")


def _small_stages(program: Program) -> Iterator[_Job]:
    """One cell, a delay, and learning: with a separate teacher if the circuit has one."""
    rule = LoihiRule(dw="2^0*x0 - 2^-4*y0*x1", x1_impulse=16, x1_tau=8, rng_seed=0)
    for name in ("1-cell", "2-delay", "3-learning"):
        circuit, options = Circuit(name), dict[str, Any]()
        fibre = circuit.input("fibre", 1)
        cell = circuit.population("cell", 1, LoihiLIF(du=2000, dv=300, vth=250))
        if name == "2-delay":
            options["delay"] = 7e-3
        if name == "3-learning":
            options["plasticity"] = rule
            if "separate_teacher" in used_features(program):
                options["teacher"] = Via(circuit.input("teacher", 1))
        circuit.connect(fibre, cell, 100, **options)
        inputs = dict.fromkeys(circuit.inputs, Poisson(STAGE_RATE))
        yield _Job(f"stage-{name}", name, compile(circuit), STAGE_STEPS * circuit.dt, inputs)


def _whole_stage(trial: _Job) -> _Job:
    """The start of the first trial with frozen weights, since only that is exact on a chip."""
    program, job = trial.program, replace(trial, name="stage-4-circuit", record=None)
    if program.learning:
        frozen = adjust.trained(program, [part.variables for part in program.plastic], False)
        job = replace(job, circuit="frozen", program=compile(frozen))
    drawn = simulate(job.program, job.duration, job.inputs, record=[], seed=job.seed).inputs
    steps = min(STAGE_STEPS, round(job.duration / program.dt))
    inputs = {name: spikes.until(steps) for name, spikes in drawn.items()}
    return replace(job, duration=steps * program.dt, inputs=inputs)


def _write(job: _Job, folder: Path) -> dict[str, Any]:
    result = simulate(job.program, job.duration, job.inputs, record=job.record, seed=job.seed)
    paths = {key: f"{key}/{job.name}.npz" for key in ("stimulus", "expected")}
    paths["circuit"] = f"circuits/{job.circuit}.json"
    for path in paths.values():
        (folder / path).parent.mkdir(exist_ok=True)
    learned = result.synapses.authored if result.synapses else {}
    save_spikes(folder / paths["stimulus"], result.inputs, {})
    weights = {f"weights/{name}": own["w"] for name, own in learned.items()}
    save_spikes(folder / paths["expected"], result.spikes, weights)
    if not (folder / paths["circuit"]).exists():
        _write_plan(job.program, folder / paths["circuit"])
    return paths | {
        "n_steps": result.n_steps,
        "dt": result.dt,
        "record": list(result.spikes),
        "is_stage": job.name.startswith("stage"),
        "learns": bool(learned),
    }


def _write_plan(program: Program, path: Path) -> None:
    blueprint, arrays = Blueprint(program, for_chip=True), dict[str, Array]()
    learning: dict[str, list[Any]] = {name: [] for name in program.learning}
    parts = {part.block: part for part in program.plastic if part.learner.rule}
    for key, tile in blueprint.tiles.items():
        if part := parts.get(block := tile.block):
            (rows, columns), targets = tile.places, block.targets[tile.members]
            synapses = tile.members if block.synapses is None else block.synapses[tile.members]
            unit = spread(pick(part.learner.units["w"], targets), len(targets))
            places = {"rows": rows, "columns": columns, "synapses": synapses}
            learning[block.projection].append({"process": key, "unit": unit, **places})

    def encode(value: Any) -> Any:
        if isinstance(value, csr_matrix):
            return {"@sparse": [value.data, value.indices, value.indptr], "shape": value.shape}
        if not value.ndim:
            return value.item()
        arrays[key := str(len(arrays))] = value
        return {"@array": key}

    plan = blueprint.plan | {"learning": learning}
    path.write_text(json.dumps(plan, default=encode, indent=1), "utf-8")
    np.savez_compressed(path.with_suffix(".npz"), **arrays)  # type: ignore[arg-type, unused-ignore]
