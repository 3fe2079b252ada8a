"""The commands' options. All else is imported only when a command runs, so --help is quick."""

from collections.abc import Iterator
from contextlib import contextmanager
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
def _command(as_json: bool) -> Iterator[tuple[Any, "Terminal"]]:
    from neurocereb.cli.terminal import terminal

    with terminal(as_json) as out:
        from neurocereb.cli import commands, targets

        with targets.blaming_user_code():
            yield commands, out


@app.command("list")
def list_models(as_json: Json = False) -> None:
    """Show the reference models."""
    with _command(as_json) as (commands, out):
        commands.list_models(out)


@app.command()
def run(
    target: Target,
    backend: Annotated[str, typer.Option(help="native, brian2, lava or ideal.")] = "native",
    seed: Seed = None,
    duration: Duration = None,
    inputs: Inputs = None,
    settings: Settings = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Save the spikes: .npz, .csv or .h5.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw a figure: .png, .svg or .pdf.")] = None,
    as_json: Json = False,
) -> None:
    """Simulate. A model also reports its marks."""
    with _command(as_json) as (commands, out):
        request = commands.Request(target, seed, duration, inputs, settings)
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
    full: Annotated[
        bool, typer.Option("--full", help="A model's whole run, not its start.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Run on every backend, and compare every spike."""
    with _command(as_json) as (commands, out):
        request = commands.Request(target, seed, duration, inputs, settings)
        commands.verify(out, request, backend, full)


@app.command()
def export(
    target: Target,
    output: Annotated[Path, typer.Option("-o", "--output", help="The .nir file to write.")],
    seed: Seed = None,
    duration: Duration = None,
    inputs: Inputs = None,
    settings: Settings = None,
    as_json: Json = False,
) -> None:
    """Write a NIR file, with the target's stimulus if it has one."""
    with _command(as_json) as (commands, out):
        commands.export(out, commands.Request(target, seed, duration, inputs, settings), output)


@app.command()
def doctor(as_json: Json = False) -> None:
    """Show versions, and try each backend."""
    with _command(as_json) as (_, out):
        from neurocereb.cli.doctor import doctor as examine

        examine(out)


def main() -> None:
    app(prog_name="neurocereb")
