"""The widths of Loihi's numbers, as Lava's fixed-point processes declare them."""

DECAY_UNIT = 4096
"""A decay of this much removes the whole value in one step."""

STATE_PER_WEIGHT = 64
"""Weights and thresholds are shifted left by six bits before they meet u and v."""

STATE_LIMIT = 2**23
BIAS_MAX = 4095 << 7
MANTISSA_MAX = 255
WEIGHT_EXP_MAX = 7
ACCUMULATOR_RANGE = (-(2**15), 2**15 - 1)
DELAY_MAX = 64
"""The longest latency of one synapse, in steps."""

MOST_CURRENTS = 4
"""Of one cell, in our own process for cells that stock Lava lacks."""

CELL_RANGES: dict[str, tuple[float, float]] = {
    "du": (0, 4095),
    "dv": (0, 4095),
    "vth": (0, 2**17 - 1),
    "bias_mant": (-4096, 4095),
    "bias_exp": (0, 7),
    **dict.fromkeys(("du1", "du2", "du3", "d_theta"), (0, 4095)),
    **dict.fromkeys(("delta_i", "delta_v", "delta_theta", "delta_r"), (0, 1)),
    "theta_0": (1 / 64, 2**17 - 1),
    "theta_step": (0, 2**17 - 1),
    "theta_jump": (0, STATE_LIMIT),
    "refractory": (0, 2**16 - 1),
    "reset": (0, 2),
    "currents": (1, MOST_CURRENTS),
    "exp": (0, 23),
    "u_init": (1 - STATE_LIMIT, STATE_LIMIT),
    "v_init": (1 - STATE_LIMIT, STATE_LIMIT - 1),
}
