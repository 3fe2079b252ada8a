"""What `list`, `run` and `verify` do, once their options are parsed."""

import inspect
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path

from rich.text import Text

from neurocereb.backends.registry import check_name
from neurocereb.backends.simulator import Simulator
from neurocereb.cli import targets
from neurocereb.cli.request import Request, check_folder, check_plot, listed, trials_of
from neurocereb.cli.terminal import BACKEND_FAILED, DOES_NOT_HOLD, HOLDS, Terminal
from neurocereb.cli.trials import open_loop
from neurocereb.compiler.pipeline import compile
from neurocereb.errors import InputError
from neurocereb.experiments.model import Model, Outcome, Trial
from neurocereb.interchange.spike_files import check_spike_path, save_spikes
from neurocereb.reporting import tables
from neurocereb.verification.comparison import recording_of
from neurocereb.verification.verdict import summary
from neurocereb.verification.verify import verify as verify_circuit

STREAM_SUFFIX = ".h5"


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
    found = request.resolve(out)
    if output and not (isinstance(found, Trial) and output.suffix.lower() == STREAM_SUFFIX):
        check_spike_path(output)
    check_folder(output)
    check_plot(plot)
    if isinstance(found, Model):
        if request.inputs or request.chip or request.allow:
            raise InputError(
                "A model's protocol makes its own circuits and inputs, so run cannot take --input, "
                "--chip or --allow."
            )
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
        save_spikes(output, spikes, outcome.log, [label(n, k) for n, r in runs for k in r.inputs])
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


def verify(
    out: Terminal,
    request: Request,
    backends: list[str] | None,
    full: bool,
    recording: Path | None,
    latency: int,
) -> None:
    names = [check_name(name) for name in listed(backends)] or None
    found, verdicts = request.resolve(out), []
    # A recording is of what `export` takes: one circuit, without a world or interventions.
    for each in islice(trials_of(found, full), 1 if recording else None):
        recorded = recording_of(recording, compile(each.circuit)) if recording else None
        trial = request.complete(each, out, recorded)
        trial = open_loop(trial, out.say) if recording else trial
        verdicts.append(
            verify_circuit(
                trial.subject,
                **trial.arguments(request.seed),
                backends=names,
                chip=request.chip,
                allow=request.passes,
                recording=recorded,
                latency=latency,
                must_learn=isinstance(found, Model) and not trial.control and not recording,
                decode=trial.decode,
                progress=out.progress,
            )
        )
    failed = any(each.failures for each in verdicts)
    status = BACKEND_FAILED if failed else HOLDS if all(verdicts) else DOES_NOT_HOLD
    out.finish(summary(verdicts), chain(*map(tables.verdict_report, verdicts)), status)
