"""Plots, drawn without pyplot so that they need no display and touch no global state."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from neurocereb.authoring.spikes import Spikes
from neurocereb.backends.result import Result
from neurocereb.errors import InputError
from neurocereb.files import PathLike, replacing

MOST_ROWS = 300
"""Cells drawn of each group. More would only fill its band."""


def draw_raster(axes: Axes, spikes: Mapping[str, Spikes], stop: float | None = None) -> None:
    """One band for each group, up to the time `stop`. Larger groups get taller bands."""
    top, middles, labels = 0.0, [], []
    for number, (name, group) in enumerate(spikes.items()):
        rows = min(group.size, MOST_ROWS)
        height = 3 + rows**0.5
        shown = (group.neurons < rows) & (group.times < (np.inf if stop is None else stop))
        places = top + (group.neurons[shown] + 0.5) / rows * height
        size, color = 1.5 if rows > 30 else 3, f"C{number}"
        axes.plot(group.times[shown], places, "s", c=color, ms=size, mew=0, rasterized=True)
        middles.append(top + height / 2)
        labels.append(f"{name} ({rows} of {group.size:,})" if rows < group.size else name)
        top += height + 1
    axes.set_yticks(middles, labels)
    axes.set(xlabel="time (s)", ylim=(top, -1))


def axes_or_new(axes: Axes | None, size: tuple[float, float]) -> Axes:
    """New axes belong to pyplot where that is in use, so that `show` and notebooks find them."""
    if axes is not None:
        return axes
    make = getattr(sys.modules.get("matplotlib.pyplot"), "figure", Figure)
    return make(figsize=size, layout="constrained").subplots()


def panels(columns: int, width: float = 3.7) -> tuple[Figure, list[Axes]]:
    """A figure with a row of plain axes."""
    figure = Figure(figsize=(width * columns, 3.3), layout="constrained")
    grid = list(figure.subplots(1, columns, squeeze=False)[0])
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, grid


def raster_figure(name: str, result: Result) -> Figure:
    figure = Figure(figsize=(10, 5), layout="constrained")
    axes = figure.subplots()
    draw_raster(axes, {**result.inputs, **result.spikes})
    axes.set_title(f"{name} on {result.backend}", parse_math=False)
    axes.set_xlim(result.start * result.dt, result.start * result.dt + result.duration)
    return figure


def check_figure_path(path: PathLike) -> None:
    if Path(path).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"Cannot draw to {path}: end its name in .png, .svg or .pdf.")


def save_figure(figure: Any, path: PathLike) -> None:
    check_figure_path(path)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=130)
