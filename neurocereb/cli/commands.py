"""What `list`, `run`, `verify` and `export` do, once their options are parsed."""

import inspect
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path

from rich.text import Text

from neurocereb.backends.registry import check_name
from neurocereb.backends.simulator import Simulator
from neurocereb.cli import targets
from neurocereb.cli.terminal import BACKEND_FAILED, DOES_NOT_HOLD, HOLDS, Terminal
from neurocereb.cli.trials import complete
from neurocereb.compiler.pipeline import compile
from neurocereb.errors import FileError, InputError
from neurocereb.experiments.model import Model, Outcome, Trial
from neurocereb.interchange.spike_files import check_spike_path, save_spikes
from neurocereb.reporting import tables
from neurocereb.verification.verdict import summary
from neurocereb.verification.verify import verify as verify_circuit

STREAM_SUFFIX = ".h5"


@dataclass(frozen=True)
class Request:
    """A target, and the options that every command applies to it."""

    target: str
    seed: int | None
    duration: float | None
    inputs: list[str] | None
    settings: list[str] | None

    def resolve(self) -> Model | Trial:
        return targets.resolve(self.target, _pairs(self.settings, "--set"), self.seed)

    def complete(self, trial: Trial, out: Terminal) -> Trial:
        trial = replace(trial, circuit=compile(trial.circuit))
        return complete(trial, self.duration, _pairs(self.inputs, "--input"), out.say)


def list_models(out: Terminal) -> None:
    models = []
    for name in targets.model_names():
        model = targets.reference_model(name)
        summary = (inspect.getdoc(model) or "").partition("\n")[0]
        models.append({"name": name, "summary": summary, "parameters": asdict(model())})
    rows = [(each["name"], each["summary"]) for each in models]
    out.finish({"models": models}, [tables.table(("model", ""), rows, numbers=False)], HOLDS)


def run(
    out: Terminal, request: Request, backend: str, output: Path | None, plot: Path | None
) -> None:
    check_name(backend)
    found = request.resolve()
    _check_destinations(output, plot, can_stream=isinstance(found, Trial))
    if isinstance(found, Model):
        if request.inputs:
            raise InputError("A model's protocol makes its own inputs, so --input cannot be used.")
        found = targets.with_duration(found, request.duration)
        outcome = found.run(backend, out.progress)
        report = tables.metrics_report(outcome.metrics)
    elif found.replay:
        raise InputError(
            "A Loop runs from its own script. Of the commands, verify and export take one."
        )
    elif output and output.suffix.lower() == STREAM_SUFFIX:
        _stream(out, request.complete(found, out), backend, request.seed, output, plot)
        return
    else:
        trial = request.complete(found, out)
        outcome = Outcome({}, {"": trial.simulate(backend, out.progress, request.seed)})
        report = tables.result_report(trial.circuit.name, outcome.results[""])

    def label(run_name: str, name: str) -> str:
        return f"{run_name}.{name}" if run_name else name

    runs = outcome.results.items()
    spikes = {label(n, k): each for n, r in runs for k, each in {**r.inputs, **r.spikes}.items()}
    if output:
        save_spikes(output, spikes, outcome.log)
    if plot:
        from neurocereb.reporting.plots import raster_figure, save_figure

        if isinstance(found, Model):
            save_figure(found.plot(outcome), plot)
        else:
            save_figure(raster_figure(found.circuit.name, outcome.results[""]), plot)
    data = {
        "passed": outcome.passed,
        "metrics": {
            k: asdict(each) | {"passed": each.passed} for k, each in outcome.metrics.items()
        },
        "backend": backend,
        "spikes": {name: len(each) for name, each in spikes.items()},
        "overflows": {label(n, k): count for n, r in runs for k, count in r.overflows.items()},
    }
    out.finish(data, report, HOLDS if outcome.passed else DOES_NOT_HOLD)


def _stream(
    out: Terminal, trial: Trial, backend: str, seed: int | None, output: Path, plot: Path | None
) -> None:
    if plot:
        raise InputError("A run that streams to .h5 keeps nothing to draw. Leave out --plot.")
    assert trial.duration is not None
    with Simulator(trial.circuit, backend, seed=seed) as simulator:
        simulator.stream(trial.duration, trial.inputs, output, out.progress)
    data = {"passed": True, "metrics": {}, "backend": backend, "file": str(output)}
    out.finish(data, [Text(f"Wrote {simulator.step:,} steps to {output}.")], HOLDS)


def verify(out: Terminal, request: Request, backends: list[str] | None, full: bool) -> None:
    names = (
        [check_name(name) for each in backends for name in each.split(",")] if backends else None
    )
    found = request.resolve()
    verdicts = []
    for each in found.trials(full) if isinstance(found, Model) else [found]:
        trial = request.complete(each, out)
        verdicts.append(
            verify_circuit(
                trial.replay or trial.circuit,
                trial.duration,
                None if trial.replay else trial.inputs,
                names,
                None if trial.replay else request.seed,
                must_learn=isinstance(found, Model) and not trial.control,
                decode=trial.decode,
                progress=out.progress,
            )
        )
    failed = any(each.failures for each in verdicts)
    status = BACKEND_FAILED if failed else HOLDS if all(verdicts) else DOES_NOT_HOLD
    out.finish(summary(verdicts), chain(*map(tables.verdict_report, verdicts)), status)


def export(out: Terminal, request: Request, output: Path) -> None:
    from neurocereb.interchange.nir_file import save

    if output.suffix.lower() != ".nir":
        raise InputError(f"Cannot export to {output}: end its name in .nir.")
    _check_folder(output)
    found = request.resolve()
    trial = found.trial() if isinstance(found, Model) else found
    if trial.replay or not (trial.inputs or request.inputs or request.duration):
        trial = Trial(compile(trial.circuit))
    else:
        trial = request.complete(trial, out)
    program = compile(trial.circuit)
    save(program, output, duration=trial.duration, inputs=trial.inputs, seed=request.seed)
    data = {"file": str(output), "losses": [asdict(loss) for loss in program.losses]}
    report = [*tables.loss_report(program.losses), Text(f"Wrote {program.name} to {output}.")]
    out.finish(data, report, HOLDS)


def _pairs(options: list[str] | None, flag: str) -> dict[str, str]:
    pairs = {}
    for option in options or ():
        name, equals, value = option.partition("=")
        if not equals or name in pairs:
            raise InputError(f"{flag} takes NAME=VALUE, once for each name, not {option!r}.")
        pairs[name] = value
    return pairs


def _check_destinations(output: Path | None, plot: Path | None, can_stream: bool) -> None:
    """Fail now, and not after a long run."""
    if output:
        if not (can_stream and output.suffix.lower() == STREAM_SUFFIX):
            check_spike_path(output)
        _check_folder(output)
    if plot:
        from neurocereb.reporting.plots import check_figure_path

        check_figure_path(plot)
        _check_folder(plot)


def _check_folder(path: Path) -> None:
    if not path.parent.is_dir():
        raise FileError(f"Cannot write {path}: there is no folder {path.parent}.")
