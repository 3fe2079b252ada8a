"""Verdicts and results for the terminal. Users' names are never read as markup."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from neurocereb.backends.registry import IDEAL
from neurocereb.backends.result import Result, describe_overflows
from neurocereb.compiler.program import Loss
from neurocereb.experiments.model import Metric
from neurocereb.verification.divergence import Divergence
from neurocereb.verification.verdict import SCOPE, Verdict

MOST_ROWS = 30
MOST_LISTED = 5

Report = Iterator[RenderableType]


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], numbers: bool = True) -> Table:
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for index, heading in enumerate(headings):
        made.add_column(heading, justify="right" if numbers and index else "left", overflow="fold")
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else Text(str(cell)) for cell in row))
    return made


def as_text(report: Report) -> str:
    page = io.StringIO()
    Console(file=page, width=100, color_system=None, force_jupyter=False).print(*report, sep="\n")
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def verdict_report(verdict: Verdict) -> Report:
    yield Text(f"{verdict.circuit}: {verdict.steps:,} steps of {verdict.dt * 1e3:g} ms")
    if verdict.totals:
        yield _count_table(verdict)
    for name, failure in verdict.failures.items():
        yield Text(f"{name} did not run. {failure}", "red")
    if verdict.first_divergence:
        yield from _divergence_report(verdict.first_divergence)
    if missed := [check for check in verdict.checks or () if not check.passed]:
        rows = [(c.subject, c.measure, f"{c.error:.1%}", f"{c.tolerance:.1%}") for c in missed]
        yield table(("against ideal", "measure", "differs by", "allowed"), rows[:MOST_ROWS])
    for name, count in verdict.moved.items():
        yield Text(f"Learning moved {count:,} weights of {name}.", "" if count else "yellow")
    if verdict.silent:
        yield Text(f"Silent, and so not tested: {', '.join(verdict.silent)}.", "yellow")
    yield from (Text(line, "yellow") for line in describe_overflows(verdict.overflows))
    if verdict.faithful is not None:
        yield from loss_report(verdict.losses)
    yield _equivalence(verdict)
    yield _fidelity(verdict)
    yield Text(SCOPE, "dim")


def loss_report(losses: Sequence[Loss]) -> Report:
    lossy = sorted((each for each in losses if each.error or each.dropped), key=lambda e: -e.error)
    shown = [each for i, each in enumerate(lossy) if i < MOST_LISTED or each.dropped]
    if not shown:
        yield Text("Rounding to the chip's integers lost nothing.")
        return
    yield Text(f"Rounding changed {len(lossy)} of {len(losses)} parameters. The worst:")
    yield from (Text(f"  {loss}") for loss in shown)


def result_report(name: str, result: Result) -> Report:
    yield Text(f"{name}: {result.n_steps:,} steps of {result.dt * 1e3:g} ms on {result.backend}")
    rows = [
        (key, f"{each.size:,}", f"{len(each):,}", f"{each.rates.mean():.2f}")
        for key, each in result.spikes.items()
    ]
    yield table(("population", "cells", "spikes", "mean rate (Hz)"), rows)


def metrics_report(metrics: Mapping[str, Metric]) -> Report:
    rows = [
        (
            name,
            f"{each.value:.3g} {each.unit}",
            f"{each.relation} {each.mark:g} {each.unit}",
            Text("passed", "green") if each.passed else Text("MISSED", "red"),
        )
        for name, each in metrics.items()
    ]
    yield table(("metric", "measured", "mark", ""), rows)


def _count_table(verdict: Verdict) -> Table:
    sizes, totals = verdict.sizes, verdict.totals
    rows: list[Sequence[object]] = [
        (name, f"{sizes[name]:,}", *(f"{own[name]:,}" for own in totals.values()))
        for name in list(sizes)[:MOST_ROWS]
    ]
    if len(sizes) > MOST_ROWS:
        rows.append([f"and {len(sizes) - MOST_ROWS} more"])
    return table(("spikes of", "cells", *totals), rows)


def _divergence_report(found: Divergence) -> Report:
    yield Text(f"First divergence: step {found.step}, {found.population}[{found.neuron}]", "red")
    rows = []
    for backend, side in found.sides.items():
        incoming = [f"{each.source}[{each.neuron}] {each.weight:+}" for each in side.incoming]
        if len(incoming) > MOST_LISTED:
            incoming[MOST_LISTED:] = [f"and {len(incoming) - MOST_LISTED} more"]
        fired = "yes" if side.fired else "no"
        rows.append((backend, fired, side.v_before, side.v, side.u, ", ".join(incoming) or "none"))
    yield table(("backend", "fired", "v before", "v after", "u", "incoming spikes"), rows)
    yield Text(f"Likely cause: {found.cause}")


def _equivalence(verdict: Verdict) -> Text:
    if not verdict.equivalent:
        return Text.assemble(("NOT EQUIVALENT", "bold red"), f": {'; '.join(verdict.objections)}.")
    *most, last = verdict.backends
    what = f"{verdict.spikes:,} spikes{' and all weights' if verdict.moved else ''}"
    agreed = f": {', '.join(most)} and {last} agree on all {what}."
    return Text.assemble(("EQUIVALENT", "bold green"), agreed)


def _fidelity(verdict: Verdict) -> Text:
    if verdict.faithful is None:
        return Text("The circuit was authored in integers, so there is no ideal to compare with.")
    if verdict.faithful:
        return Text.assemble(
            ("FAITHFUL", "bold green"), ": rates, timing and outputs are within tolerance of ideal."
        )
    compared = IDEAL in verdict.totals and verdict.backends
    why = "the integers depart from ideal" if compared else "there was nothing to compare"
    return Text.assemble(("NOT FAITHFUL", "bold red"), f": {why}.")
