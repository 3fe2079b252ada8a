"""Brian2's integer equations where some cells are a CustomLIF or an ATRLIF. They suit all cells.

`keep_u` is a float, as it is in Lava's ATRLIF. `level` is the threshold in the units of v.
"""

from collections.abc import Sequence
from typing import Any

from neurocereb.authoring.cells import ATRLIF, LoihiLIF
from neurocereb.compiler.program import CustomLIF

INTEGERS = "level wait pause keeps now late theta theta_jump keep_theta r rebound keep_r"

CURRENT = """
current = sign({u} * keep_{u}) * int(abs({u} * keep_{u}) / 4096) + lif * {a} * 64
current -= (current + 2147483648) // 4294967296 * 4294967296
turns = int(current > 8388608) - int(current <= -8388608)
{u} = current - turns * 16777216
overflows_a += lif * int({a} > 32767 or {a} < -32768)
overflows_u += abs(turns)
"""
VOLTAGE = """
free = 1 - int(wait > 0 and late == 0)
voltage = sign(v) * (abs(v) * (4096 - dv) // 4096) + {currents} + bias - wait * late * level
voltage -= (voltage + 2147483648) // 4294967296 * 4294967296
v = clip(free * voltage + (1 - free) * v, -8388607, 8388607)
overflows_v += int(abs(v) == 8388607)
v *= alive
wait -= int(wait > 0)
theta = theta * keep_theta // 4096
r = r * keep_r // 4096
out = drive + lif * free * int(v - r + int(rebound > 0) > level + theta)
"""
RESET = """
v = keeps * v - now * level
wait = pause
r += rebound * (level + theta)
theta += theta_jump
"""


def model(inlets: Sequence[str]) -> str:
    names = _currents(inlets)
    integers = [f"\n{name} : integer" for name in (*INTEGERS.split(), *names[1:])]
    return "".join([*integers, *(f"\nkeep_{name} : 1" for name in names)])


def step(inlets: Sequence[str]) -> str:
    names = _currents(inlets)
    currents = [CURRENT.format(u=u, a=a) for u, a in zip(names, inlets, strict=True)]
    return "".join([*currents, VOLTAGE.format(currents=" + ".join(names))])


def values(cell: LoihiLIF | ATRLIF, inlets: Sequence[str]) -> dict[str, Any]:
    names = _currents(inlets)
    found: dict[str, Any] = dict.fromkeys(("wait", "theta", "r", *names[1:]), 0)
    if isinstance(cell, ATRLIF):
        return found | {
            "keep_u": 4096 - (cell.delta_i * 4096 + 1),
            "dv": 4096 - int(4096 - cell.delta_v * 4096),
            "keep_theta": int(4096 - cell.delta_theta * 4096),
            "keep_r": int(4096 - cell.delta_r * 4096),
            "level": int(cell.theta_0 * 64),
            "theta_jump": int(cell.theta_step * 64),
            "keeps": 1,
            "rebound": 2,
        }
    found |= {"keep_u": 4095 - cell.du, "level": cell.vth * 64}
    if isinstance(cell, CustomLIF):
        found |= {f"keep_{name}": 4095 - du for name, du in zip(names, cell.decays, strict=False)}
        found |= {"keeps": cell.reset > 0, "now": cell.reset == 1, "late": cell.reset == 2}
        found |= {"pause": cell.refractory + (cell.reset == 2), "theta_jump": cell.theta_jump}
        found["keep_theta"] = 4096 - cell.d_theta
    return found


def _currents(inlets: Sequence[str]) -> list[str]:
    return [f"u{number or ''}" for number in range(len(inlets))]
