"""The chip's arithmetic in Brian2's own language."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.cells import ATRLIF, LoihiLIF, Product
from neurocereb.authoring.loihi_rule import LoihiRule
from neurocereb.authoring.rule_language import TRACES, WIDTHS
from neurocereb.backends.brian2 import rich_integer
from neurocereb.backends.brian2.network import CircuitNetwork, inlets
from neurocereb.backends.brian2.plastic import NAMES, PlasticSynapses
from neurocereb.compiler import streams
from neurocereb.compiler.program import Block, CustomLIF, Plastic, Program

VARIABLES = "du dv vth bias u v lif graded product divisor overflows_a overflows_u overflows_v"


def _in_32_bits(name: str) -> str:
    """Lava holds each sum and product in 32 bits."""
    return f"({name} - ({name} + 2147483648) // 4294967296 * 4294967296)"


# 8388608 is 2**23. `lif`, `graded` and `product` say which kind a cell is; a fibre is none.
STEP = f"""
current = sign(u) * (abs(u) * (4095 - du) // 4096) + lif * a * 64
current = {_in_32_bits("current")}
turns = int(current > 8388608) - int(current <= -8388608)
u = current - turns * 16777216
voltage = sign(v) * (abs(v) * (4096 - dv) // 4096) + u + bias
v = clip({_in_32_bits("voltage")}, -8388607, 8388607)
overflows_a += lif * int(a > 32767 or a < -32768)
overflows_u += abs(turns)
overflows_v += int(abs(v) == 8388607)
v *= alive
"""
THRESHOLD = "v > vth * 64"
GRADED_STEP = f"""
first = {_in_32_bits("a")}
second = {_in_32_bits("b")}
value = graded * first + product * ({_in_32_bits("first * second")} // divisor)
bound = clip(8388608 * divisor, 0, 2147483648)
wide = first < -8388608 or first >= 8388608 or second < -8388608 or second >= 8388608
overflows_a += (graded + product) * int(wide or first * second < -bound or first * second >= bound)
out += alive * value * int(abs(value) > vth)
b = 0
"""


class IntegerNetwork(CircuitNetwork):
    number = "integer"

    def __init__(self, program: Program, code: Any = None) -> None:
        model = "\n".join(f"{name} : integer" for name in VARIABLES.split())
        step, reset = [STEP, f"out = drive + lif * int({THRESHOLD})"], "v = 0"
        self.rich = any(isinstance(each.cell, CustomLIF | ATRLIF) for each in program.compartments)
        if self.rich:
            model, reset = model + rich_integer.model(inlets(program)), rich_integer.RESET
            step = [rich_integer.step(inlets(program))]
        super().__init__(program, code, model, reset=reset)
        step.append(GRADED_STEP if program.graded else "")
        cleared = (*inlets(program), "drive") if self.rich else ("a", "drive")
        self.every_step(self.cells, "\n".join([*step, *(f"{k} = 0" for k in cleared)]), "groups")
        self.cells.divisor = 1
        for cells in program.compartments:
            self.load_cells(program, cells.name)
        self.wire(program.blocks)
        self.plastic = [EngineSynapses(self, part) for part in program.plastic]

    def weights_of(self, block: Block) -> Array:
        return block.weights.astype(np.int64) * 2**block.weight_exp

    def load_cells(self, program: Program, name: str, keys: Iterable[str] | None = None) -> None:
        cell = next(each.cell for each in program.compartments if each.name == name)
        values: dict[str, Any] = dict.fromkeys(("u", "v", *inlets(program)), 0)
        values |= {key: getattr(cell, key, 0) for key in ("du", "dv", "vth")}
        if isinstance(cell, LoihiLIF | ATRLIF):
            values |= {"lif": 1, "u": cell.u_init, "v": cell.v_init}
            values["bias"] = cell.bias_mant * 2**cell.bias_exp
            values |= rich_integer.values(cell, inlets(program)) if self.rich else {}
        else:
            values |= (
                {"product": 1, "divisor": 2**cell.exp}
                if isinstance(cell, Product)
                else {"graded": 1}
            )
        self.set(name, {key: values[key] for key in keys or values if key in values})


class EngineSynapses(PlasticSynapses):
    def __init__(self, network: CircuitNetwork, part: Plastic) -> None:
        self.rule = rule = part.learner.rule or LoihiRule()
        self.epoch, self.interval = rule.t_epoch, rule.t_epoch * rule.decimation
        self.traces = [name for name in TRACES if name in rule.names]
        self.events = {term.event[0] for terms in rule.terms.values() for term in terms}
        # t can be rounded to below the sum's floor, from where it is lifted with no event at all.
        self.visits_all = "t" in rule.terms
        self._draws, self._drawn = np.empty(0), range(0)
        super().__init__(network, part)

    def gains(self, targets: Array) -> Array:
        return np.asarray(2 ** max(self.part.block.weight_exp, 0))

    def output(self) -> str:
        return f"partial_pre * gain_pre // {2 ** max(-self.part.block.weight_exp, 0)}"

    def spike_code(self, trace: str) -> Iterator[str]:
        yield f"{trace} += int(spiked > 0 and when > 0) * {self._rise(trace, 'repeat_chance')}"
        if trace == "y2" and self.part.modulator:
            yield "y2 = modulation"

    def epoch_code(self, trace: str) -> Iterator[str]:
        keep = streams.trace_constants(self.rule, trace, bool(self.part.modulator))[0]
        for k in range(1, self.epoch + 1):
            yield f"exact = {trace} * {keep!r}"
            yield f"{trace} = int(floor(exact)) + int(decay_chance < exact - floor(exact))"
            yield f"{trace} += int(when == {k}) * {self._rise(trace, 'impulse_chance')}"
            yield f"{trace}_at{k} = {trace}"

    def rule_code(self, gate: str) -> str:
        lines, ranges = [], self.part.ranges
        for key, terms in self.rule.terms.items():
            total = f"total_{key}"
            lines.append(f"{total} = {NAMES[key]} * 128")
            for term in terms:
                product = [str(term.mantissa), self.event(term.event)]
                for factor in term.factors:
                    limit = 2 ** WIDTHS[factor.name]
                    product.append(
                        f"clip({self.operand(factor, term.event)}, {-limit}, {limit - 1})"
                    )
                change = f"({' * '.join(product)}) // {2**term.shift} * {2 ** (term.exponent + 7)}"
                lines.append(
                    f"{total} = clip({total} + clip({change}, -32769, 32767), -32769, 32767)"
                )
        for key in self.rule.terms:
            rounded = f"total_{key} // 128 + int(rounding_chance_post * 128 < total_{key} % 128)"
            low, high = ranges[key]
            lines.append(
                f"{NAMES[key]} += {gate} * (clip({rounded}, {low}, {high}) - {NAMES[key]})"
            )
        return "\n".join(lines)

    def draw(self, step: int) -> None:
        if not self.events:
            return
        if step not in self._drawn:
            self._draws, self._drawn = (
                streams.draws(self.rule, step, 1024),
                range(step, step + 1024),
            )
        row = self._draws[step - self._drawn.start]
        self.share("x", decay_chance=row[streams.X_DECAY], impulse_chance=row[streams.X_IMPULSE])
        self.share("y", decay_chance=row[streams.Y_DECAY], impulse_chance=row[streams.Y_IMPULSE])
        self.share("y", repeat_chance=row[streams.Y_REPEAT], rounding_chance=row[streams.ROUNDING])

    def _rise(self, trace: str, chance: str) -> str:
        _, whole, fraction = streams.trace_constants(self.rule, trace, bool(self.part.modulator))
        return f"(clip({trace} + {whole} + int({chance} < {fraction}), 0, 127) - {trace})"
