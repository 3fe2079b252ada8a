"""The commands' options. All else is imported only when a command runs, so --help is quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from neurocereb.version import __version__

if TYPE_CHECKING:
    from neurocereb.cli.terminal import Terminal

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

Target = Annotated[
    str,
    typer.Argument(help="A model's name, a Python file (FILE.py or FILE.py:NAME), or FILE.nir."),
]
Seed = Annotated[int | None, typer.Option(min=0, help="Seeds the stimuli, and a model's wiring.")]
Duration = Annotated[float | None, typer.Option(help="Seconds to simulate.")]
Inputs = Annotated[
    list[str] | None,
    typer.Option("--input", metavar="NAME=FILE", help="An input's spikes: .csv, .npy or .npz."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A parameter of the model or function."),
]
Chip = Annotated[
    str | None, typer.Option(help="Lower it for a chip or board, such as loihi2, or FILE.toml.")
]
Allow = Annotated[
    list[str] | None, typer.Option(help="An inexact pass that lowering may use: split-dendrites.")
]
Latency = Annotated[int, typer.Option(help="Steps by which the recording is expected to be late.")]
Plot = Annotated[Path | None, typer.Option(help="Draw a figure: .png, .svg or .pdf.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Simulate spiking circuits, export them as NIR, and prove that every backend agrees.

    Exit status: 0 it holds, 1 it does not, 2 bad input, 3 a backend failed.
    """


@contextmanager
def _command(as_json: bool, module: str = "commands") -> Iterator[tuple[Any, "Terminal"]]:
    from neurocereb.cli.terminal import terminal

    with terminal(as_json) as out:
        from neurocereb.cli.targets import blaming_user_code

        with blaming_user_code():
            yield import_module(f"neurocereb.cli.{module}"), out


@app.command("list")
def list_models(as_json: Json = False) -> None:
    """Show the reference models."""
    with _command(as_json) as (commands, out):
        commands.list_models(out)


@app.command()
def run(
    target: Target,
    backend: Annotated[str, typer.Option(help="native, brian2, lava, ideal or loihi2.")] = "native",
    seed: Seed = None,
    duration: Duration = None,
    inputs: Inputs = None,
    settings: Settings = None,
    chip: Chip = None,
    allow: Allow = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Save the spikes: .npz, .csv or .h5.")
    ] = None,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Simulate. A model also reports its marks."""
    with _command(as_json) as (commands, out):
        request = commands.Request(target, seed, duration, inputs, settings, chip, allow)
        commands.run(out, request, backend, output, plot)


@app.command()
def verify(
    target: Target,
    backend: Annotated[
        list[str] | None, typer.Option(help="Compare only these: repeat it, or use commas.")
    ] = None,
    seed: Seed = None,
    duration: Duration = None,
    inputs: Inputs = None,
    settings: Settings = None,
    chip: Chip = None,
    allow: Allow = None,
    full: Annotated[
        bool, typer.Option("--full", help="A model's whole run, not its start.")
    ] = False,
    recording: Annotated[
        Path | None, typer.Option(help="Spikes from a chip or a simulator, which must agree too.")
    ] = None,
    latency: Latency = 0,
    as_json: Json = False,
) -> None:
    """Run on every backend, and compare every spike."""
    with _command(as_json) as (commands, out):
        request = commands.Request(target, seed, duration, inputs, settings, chip, allow)
        commands.verify(out, request, backend, full, recording, latency)


@app.command()
def export(
    target: Target,
    output: Annotated[Path, typer.Option("-o", "--output", help="The .nir file, or the folder.")],
    reader: Annotated[
        str, typer.Option("--for", help="nir, or lava for a folder to take to a chip's host.")
    ] = "nir",
    trials: Annotated[
        int, typer.Option(min=1, help="The batch for lava, each with a new seed.")
    ] = 1,
    seed: Seed = None,
    duration: Duration = None,
    inputs: Inputs = None,
    settings: Settings = None,
    chip: Chip = None,
    allow: Allow = None,
    as_json: Json = False,
) -> None:
    """Write a NIR file, with the target's stimulus if it has one, or a folder for a chip."""
    with _command(as_json, "deploying") as (commands, out):
        request = commands.Request(target, seed, duration, inputs, settings, chip, allow)
        commands.export(out, request, output, reader, trials)


@app.command()
def fit(
    target: Target,
    seed: Seed = None,
    duration: Duration = None,
    inputs: Inputs = None,
    settings: Settings = None,
    chip: Chip = None,
    allow: Allow = None,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Place on a chip, by default Loihi 2, apply its design rules, and estimate the cost."""
    with _command(as_json, "deploying") as (commands, out):
        request = commands.Request(target, seed, duration, inputs, settings, chip, allow)
        commands.fit(out, request, plot)


@app.command()
def compare(
    first: Annotated[Path, typer.Argument(help="Spikes: .npz, .npy, .csv, .h5 or NIR data.")],
    second: Annotated[Path, typer.Argument(help="The recording to hold against them.")],
    dt: Annotated[float | None, typer.Option(help="Seconds in a step, if neither says.")] = None,
    latency: Latency = 0,
    population: Annotated[list[str] | None, typer.Option(help="Compare only these.")] = None,
    as_json: Json = False,
) -> None:
    """Compare two spike recordings."""
    with _command(as_json, "deploying") as (commands, out):
        commands.compare(out, first, second, dt, latency, population)


@app.command()
def doctor(as_json: Json = False) -> None:
    """Show versions, and try each backend."""
    with _command(as_json, "doctor") as (commands, out):
        commands.doctor(out)


def main() -> None:
    app(prog_name="neurocereb")
