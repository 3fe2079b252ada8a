"""One step of the cells that have more than Lava's LIF: a CustomLIF, and Lava's ATRLIF."""

from typing import Any

from neurocereb.backends.native.cells import LIMIT, decayed, list_spikes, real_lanes, slot_of
from neurocereb.backends.native.lanes import (
    ALL,
    LANES,
    larger,
    load,
    magnitude,
    smaller,
    spread,
    store,
    where,
)
from neurocereb.backends.native.machine import (
    compiled,
    count_bits,
    doubles,
    inlined,
    int16s,
    int32s,
    int64s,
)

ZERO, SUBTRACT, SUBTRACT_LATE = range(3)


@inlined
def _current(piece: Any, cell: int, sums: int, us: int, kept: Any) -> Any:
    """Add a sum to what is `kept` of its current, and empty the sum."""
    a, real, overflows = load(sums, cell), real_lanes(piece, cell), int64s(piece.overflows)
    u = kept + (a << 6)
    above, below = u > LIMIT, u <= -LIMIT
    overflows[0] += count_bits(((a > 32767) | (a < -32768)) & real)
    overflows[1] += count_bits((above | below) & real)
    u = where(above, u - 2 * LIMIT, where(below, u + 2 * LIMIT, u))
    store(sums, cell, spread(0))
    store(us, cell, u)
    return u


@inlined
def _driven(piece: Any, cell: int, row: int) -> Any:
    """What is left of v, with the bias."""
    bias = load(piece.bias + 4 * row * piece.bias_row, cell & piece.bias_stride)
    return decayed(load(piece.v, cell), load(piece.keep_v, cell & piece.keep_v_stride)) + bias


@inlined
def _limited(piece: Any, cell: int, v: Any) -> Any:
    v = smaller(larger(v, 1 - LIMIT), LIMIT - 1)
    int64s(piece.overflows)[2] += count_bits((magnitude(v) == LIMIT - 1) & real_lanes(piece, cell))
    return v & load(piece.alive, cell & piece.alive_stride)


@inlined
def _theta(piece: Any, cell: int) -> Any:
    return decayed(load(piece.theta, cell), load(piece.keep_theta, cell & piece.keep_theta_stride))


@inlined
def _fire(piece: Any, cell: int, fired: int, theta: Any) -> None:
    raised = theta + load(piece.theta_jump, cell & piece.theta_jump_stride)
    store(piece.theta, cell, where(fired, raised, theta))
    int16s(piece.masks)[cell >> 4] = fired & real_lanes(piece, cell)


@compiled
def step_custom(piece: Any, step: int, row: int) -> None:
    sums, inlet = slot_of(piece, step), 4 * piece.width // piece.currents
    for cell in range(0, piece.count, LANES):
        kept = decayed(load(piece.u, cell), load(piece.keep_u, cell & piece.keep_u_stride))
        v = _driven(piece, cell, row) + _current(piece, cell, sums, piece.u, kept)
        for number in range(1, piece.currents):
            place = 4 * piece.row * (number - 1)
            kept = decayed(load(piece.others + place, cell), load(piece.keep_others + place, cell))
            v = v + _current(piece, cell, sums + number * inlet, piece.others + place, kept)
        threshold = load(piece.threshold, cell & piece.threshold_stride)
        wait, pause = load(piece.wait, cell), load(piece.refractory, cell & piece.refractory_stride)
        held = wait > 0
        if piece.reset == SUBTRACT_LATE:
            v, held, pause = where(held, v - threshold, v), 0, spread(1)
        v, theta = _limited(piece, cell, where(held, load(piece.v, cell), v)), _theta(piece, cell)
        fired = (v > threshold + theta) & (ALL - held)
        if piece.reset == ZERO:
            v = where(fired, 0, v)
        elif piece.reset == SUBTRACT:
            v = where(fired, v - threshold, v)
        store(piece.v, cell, v)
        store(piece.wait, cell, where(fired, pause, larger(wait - 1, 0)))
        _fire(piece, cell, fired, theta)
    list_spikes(piece, step)


@compiled
def step_adaptive(piece: Any, step: int, row: int) -> None:
    """`theta` is counted from the resting threshold."""
    sums, us, keep_i = slot_of(piece, step), int32s(piece.u), doubles(piece.keep_i)[0]
    for cell in range(piece.count):  # Lava decays this one current in floating point.
        us[cell] = int(us[cell] * keep_i / 4096)
    for cell in range(0, piece.count, LANES):
        u = _current(piece, cell, sums, piece.u, load(piece.u, cell))
        v, theta = _limited(piece, cell, _driven(piece, cell, row) + u), _theta(piece, cell)
        r, threshold = decayed(load(piece.r, cell), load(piece.keep_r, 0)), load(piece.threshold, 0)
        fired = v - r >= threshold + theta
        store(piece.v, cell, v)
        store(piece.r, cell, where(fired, r + 2 * (threshold + theta), r))
        _fire(piece, cell, fired, theta)
    list_spikes(piece, step)
