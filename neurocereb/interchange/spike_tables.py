"""Spike tables: text with a row for each spike."""

import csv
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from neurocereb.authoring.spikes import Spikes
from neurocereb.authoring.units import step_of
from neurocereb.errors import InputError

SECONDS_PER_UNIT = {"step": None, "time_s": 1.0, "time_ms": 1e-3}
DELIMITERS = ",;\t "

Rows = Iterator[tuple[int, list[str]]]


def write_table(path: Path, spikes: Mapping[str, Spikes]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["population", "neuron", "step"])
        for name, own in spikes.items():
            cells = zip(own.neurons.tolist(), own.steps.tolist(), strict=True)
            writer.writerows((name, neuron, step) for neuron, step in cells)


def read_table(path: Path, name: str, size: int, dt: float) -> Spikes:
    """The spikes of `name`. A table that holds one population serves for any name."""
    rows, columns, decimal_comma = _open(path.read_text(encoding="utf-8-sig").splitlines())
    clocks = [key for key in SECONDS_PER_UNIT if key in columns]
    if len(clocks) != 1 or len({*filter(None, columns)}) < len([*filter(None, columns)]):
        raise InputError(
            "the header must name each column once, with one of step, time_s, time_ms."
        )
    clock, unit = clocks[0], SECONDS_PER_UNIT[clocks[0]]
    events: dict[str, list[tuple[float, float, int]]] = {}
    for line, cells in rows:
        if any(cells[len(columns) :]):
            raise InputError(f"line {line} has more values than the header has columns.")
        row = dict(zip(columns, cells, strict=False))
        when = _number(row, clock, line, decimal_comma, whole=unit is None)
        neuron = _number(row, "neuron", line, decimal_comma, whole=True)
        events.setdefault(row.get("population", ""), []).append((when, neuron, line))
    if len(events) > 1 and name not in events:
        raise InputError(f"it has no population {name!r}, only {', '.join(map(repr, events))}.")
    chosen = events.get(name) or next(iter(events.values()), [])
    times, neurons, lines = np.array(chosen).reshape(-1, 3).T
    if (beyond := neurons >= size).any():
        line, neuron = int(lines[beyond][0]), int(neurons[beyond][0])
        raise InputError(f"line {line} has neuron {neuron}, but {name} has 0 to {size - 1}.")
    steps = step_of(times, 1.0) if unit is None else step_of(times * unit, dt)
    return Spikes(steps, neurons, size, int(steps.max(initial=0)) + 1, dt)


def _open(lines: list[str]) -> tuple[Rows, list[str], bool]:
    """The rows below the header, its columns, and whether a comma can be a decimal mark."""
    for number, line in enumerate(lines[:100]):
        for delimiter in DELIMITERS:
            columns = [_column_name(cell) for cell in next(_cells([line], delimiter), [])]
            if "neuron" in columns and SECONDS_PER_UNIT.keys() & set(columns):
                body = enumerate(_cells(lines[number + 1 :], delimiter), number + 2)
                return ((n, row) for n, row in body if any(row)), columns, delimiter != ","
    raise InputError("it needs a header with the columns neuron and step, time_s or time_ms.")


def _cells(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def _column_name(text: str) -> str:
    """ "Time (ms)" is time_ms."""
    return "_".join(re.findall(r"[^\W_]+", text.lower()))


def _number(row: dict[str, str], key: str, line: int, decimal_comma: bool, whole: bool) -> float:
    text = row.get(key, "")
    # A count has no fraction, so "1.000" or "1,000" there could be one or a thousand.
    if whole and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        raise InputError(f"line {line}: {key} {text!r} is ambiguous. Write it without separators.")
    try:
        value = float(text.replace(",", ".") if decimal_comma else text)
    except ValueError:
        value = np.nan
    if not 0 <= value < np.inf or (whole and value % 1):
        kind = "a whole number" if whole else "a number"
        raise InputError(f"line {line}: {key} is {text!r}, but must be {kind}, 0 or above.")
    return value
