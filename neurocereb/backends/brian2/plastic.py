"""The Brian2 objects of a plastic part. Subclasses write the arithmetic.

    cells -> columns -> rows -> cells

A column holds a source's traces, and a row a target's, once for each segment of the source.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import brian2
import numpy as np

from neurocereb.arrays import Array, spread
from neurocereb.authoring.rule_language import Factor
from neurocereb.backends.brian2.network import CircuitNetwork
from neurocereb.compiler.program import Plastic

NAMES = {"w": "weight", "d": "tag_d", "t": "tag_t"}
"""Brian2 keeps t for the time."""
SHARED = ("phase", "clock", "learning", "transmitting")
CHANCES = ("decay_chance", "impulse_chance", "repeat_chance", "rounding_chance")

# The order of a step, after the cells have fired.
SPIKE, TRANSMIT, COLLECT, DELIVER, NOTE, END, EVOLVE, DUE, LEARN_PRE, LEARN_POST, CLEAR = range(11)


class PlasticSynapses(ABC):
    """`phase` counts the steps of an epoch from 1, and `clock` is 1 in the step of a u event."""

    epoch: int
    interval: int
    traces: list[str]
    events: set[str]
    visits_all = False

    def __init__(self, network: CircuitNetwork, part: Plastic) -> None:
        self.network, self.part, block = network, part, part.block
        size, spans = network.program.sizes[block.target], network.spans
        sources, columns = np.unique(block.sources, return_inverse=True)
        segments = network.program.bounds(block.source).searchsorted(block.sources, "right")
        keys, rows = np.unique(segments * size + block.targets, return_inverse=True)
        targets, numbers = keys % size, np.arange(len(keys))

        ending = f"phase == {self.epoch} and learning > 0"
        clock = "clock > 0" if "u" in self.events else "i < 0"
        if self.visits_all:
            clock = "i >= 0"
        self.columns = self._side(
            "x", len(sources), "spiked > 0", f"{ending} and (when > 0 or {clock})"
        )
        self.rows = self._side(
            "y", len(keys), "partial != 0", f"{ending} and when > 0 and not ({clock})"
        )
        _schedule(self.columns.thresholder["spike"], SPIKE)
        _schedule(self.rows.thresholder["spike"], COLLECT)
        self.rows.variables["gain"].set_value(self.gains(targets))

        cells, taught = network.cells, targets if part.taught is None else part.taught[targets]
        network.join(
            cells,
            self.columns,
            sources + spans[block.source].start,
            np.arange(len(sources)),
            on_pre="spiked_post = 1",
        )
        network.join(
            cells, self.rows, taught + spans[part.teacher].start, numbers, on_pre="spiked_post = 1"
        )
        if part.modulator:
            network.join(
                cells,
                self.rows,
                targets + spans[part.modulator].start,
                numbers,
                on_pre="modulation_post += out_pre",
            )
        output = network.join(
            self.rows,
            cells,
            numbers,
            targets + spans[block.target].start,
            on_pre=f"a_post += {self.output()}",
        )
        _schedule(output.pre, DELIVER)

        pathways = {"pre": "partial_post += weight * transmitting_post"}
        after = {}
        if self.events:
            # A synapse whose two ends are both due learns once, with its source.
            pathways["learn_pre"] = self.rule_code("1")
            after["learn_post"] = self.rule_code("int(when_pre == 0)")
        model = "\n".join(f"{NAMES[key]} : {network.number}" for key in part.variables)
        due = {name: "spike" if name == "pre" else "due" for name in (*pathways, *after)}
        self.synapses = network.join(
            self.columns,
            self.rows,
            columns,
            rows,
            model,
            on_pre=pathways,
            on_post=after,
            on_event=due,
        )
        for name, order in zip(due, (TRANSMIT, LEARN_PRE, LEARN_POST), strict=False):
            _schedule(getattr(self.synapses, name), order)
        self.write(part.variables)
        self.share(learning=1, transmitting=1)
        clock_object = network.options["clock"]
        network.add(brian2.NetworkOperation(self._start_step, clock=clock_object, when="start"))

    @abstractmethod
    def gains(self, targets: Array) -> Array: ...

    @abstractmethod
    def output(self) -> str:
        """What a row adds to its cell's sum."""

    @abstractmethod
    def spike_code(self, trace: str) -> Iterable[str]:
        """Runs in every step, before `when` takes note of the spike."""

    @abstractmethod
    def epoch_code(self, trace: str) -> Iterable[str]:
        """Runs when an epoch ends, and sets the trace's value in each of its steps."""

    @abstractmethod
    def rule_code(self, gate: str) -> str: ...

    def draw(self, step: int) -> None:  # noqa: B027 - only the engine's arithmetic is random
        """Set the step's random numbers."""

    def share(self, sides: str = "xy", **values: float) -> None:
        for side in sides:
            for key, value in values.items():
                (self.columns if side == "x" else self.rows).variables[key].set_value(value)

    def read(self) -> dict[str, Array]:
        variables = self.synapses.variables
        return {key: np.array(variables[NAMES[key]].get_value()) for key in self.part.variables}

    def write(self, variables: dict[str, Array]) -> None:
        for key, values in variables.items():
            self.synapses.variables[NAMES[key]].set_value(spread(values, self.part.block.size))

    def reset(self) -> None:
        for side, group in (("x", self.columns), ("y", self.rows)):
            for key in ("when", *(name for name in self.traces if name[0] == side)):
                group.variables[key].set_value(0)

    def event(self, name: str) -> str:
        return {"x": "int(when_pre > 0)", "y": "int(when_post > 0)", "u": "clock_post"}[name[0]]

    def operand(self, factor: Factor, event: str) -> str:
        """A trace is read as it was in the step of the term's event."""
        name = factor.name
        if name in NAMES:
            value = NAMES[name]
        elif name in ("x0", "y0"):
            value = self.event(name)
        elif name not in self.traces:
            value = "0"
        else:
            end = "pre" if name[0] == "x" else "post"
            when = "when_pre" if event == "x0" else "when_post"
            steps = range(1, self.epoch + 1)
            value = " + ".join(f"{name}_at{k}_{end} * int({when} == {k})" for k in steps)
            if event[0] == "u" or self.epoch == 1:
                value = f"{name}_at{self.epoch}_{end}"
        return f"{'sign' if factor.sign_only else ''}({value} + {factor.offset})"

    def _side(self, side: str, size: int, spike: str, due: str) -> brian2.NeuronGroup:
        network, traces = self.network, [name for name in self.traces if name[0] == side]
        history = [f"{name}_at{k}" for name in traces for k in range(1, self.epoch + 1)]
        model = [
            f"{key} : {network.number}"
            for key in ("partial", "modulation", "gain", *traces, *history)
        ]
        model += ["spiked : integer", "when : integer"]
        model += [f"{key} : integer (shared)" for key in SHARED] + [
            f"{key} : 1 (shared)" for key in CHANCES
        ]
        events = {"ending": f"phase == {self.epoch} and i >= 0", "due": due}
        group = network.group(size, "\n".join(model), threshold=spike, reset="", events=events)
        noting = [line for name in traces for line in self.spike_code(name)]
        network.every_step(
            group, "\n".join([*noting, "when += spiked * (phase - when)"]), "after_synapses", NOTE
        )
        _schedule(group.thresholder["ending"], END)
        _schedule(group.thresholder["due"], DUE)
        if traces:
            code = "\n".join(line for name in traces for line in self.epoch_code(name))
            group.run_on_event("ending", code, when="after_synapses", order=EVOLVE)
        clearing = f"spiked = 0\npartial = 0\nmodulation = 0\nwhen *= int(phase != {self.epoch})"
        network.every_step(group, clearing, "after_synapses", CLEAR)
        return group

    def _start_step(self) -> None:
        step = int(self.network.options["clock"].variables["timestep"].get_value()[0])
        self.share(phase=step % self.epoch + 1, clock=(step + 1) % self.interval == 0)
        self.draw(step)


def _schedule(runner: brian2.BrianObject, order: int) -> None:
    runner.when, runner.order = "after_synapses", order
