"""The chip's arithmetic in Brian2's own language."""

from typing import Any

import numpy as np

from neurocereb.backends.brian2.network import CircuitNetwork
from neurocereb.backends.protocol import Layout

STATE = ("u", "v", "a", "overflows_a", "overflows_u", "overflows_v")

# 8388608 is 2**23. The remainders by 4294967296 are the 32 bits in which Lava holds each sum.
STEP = """
current = sign(u) * (abs(u) * (4095 - du) // 4096) + a * 64
current = (current + 2147483648) % 4294967296 - 2147483648
turns = int(current > 8388608) - int(current <= -8388608)
u = current - turns * 16777216
voltage = sign(v) * (abs(v) * (4096 - dv) // 4096) + u + bias
v = clip((voltage + 2147483648) % 4294967296 - 2147483648, -8388607, 8388607)
overflows_a += int(a > 32767 or a < -32768)
overflows_u += abs(turns)
overflows_v += int(abs(v) == 8388607)
a = 0
"""
THRESHOLD = "v > vth * 64"


def build(layout: Layout, code: Any = None) -> CircuitNetwork:
    constants = ("du", "dv", "vth", "bias")
    model = [f"{name} : integer (constant)" for name in constants]
    model += [f"{name} : integer" for name in STATE]
    network = CircuitNetwork(
        layout,
        layout.n_cells,
        code,
        model="\n".join(model),
        threshold=THRESHOLD,
        reset="v = 0",
        dtype=dict.fromkeys((*constants, *STATE), np.int64),
    )
    network.cells.run_regularly(STEP, when="groups", codeobj_class=code)
    values = layout.cell_values
    network.set(**{key: values(key) for key in ("du", "dv", "vth")})
    network.set(bias=values("bias_mant") * 2 ** values("bias_exp"))
    network.set(u=values("u_init"), v=values("v_init"))
    blocks = layout.program.blocks
    network.wire(
        blocks,
        [block.delays for block in blocks],
        {"w": [block.weights.astype(np.int64) * 2**block.weight_exp for block in blocks]},
        model="w : integer (constant)",
        on_pre="a_post += w",
    )
    return network
