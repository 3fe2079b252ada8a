"""One step of a piece's cells, and the list of those that fired."""

from typing import Any

from neurocereb.backends.native.lanes import (
    LANES,
    any_set,
    first_lanes,
    lane,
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
    inlined,
    int16s,
    int32s,
    int64s,
    lowest_bit,
)
from neurocereb.backends.native.records import PRODUCT

LIMIT = 1 << 23
MAIL_HEADER = 16


@inlined
def mail_of(piece: Any, step: int) -> tuple[int, Any, Any]:
    """The count, cells and values of the spikes that a piece fired in this step."""
    box = piece.mail + 4 * (step & 1) * piece.mail_size
    cells = box + 4 * MAIL_HEADER
    return int32s(box)[0], int32s(cells), int32s(cells + 4 * piece.count)


@inlined
def post(piece: Any, step: int, count: int) -> None:
    int32s(piece.mail)[(step & 1) * piece.mail_size] = count


@inlined
def slot_of(piece: Any, step: int) -> int:
    """The address of the sums that are due in this step."""
    return piece.ring + 4 * piece.width * (step % piece.depth)


@inlined
def decayed(value: Any, keep: Any) -> Any:
    """value * keep / 4096 towards zero, in two halves so that it stays within 32 bits."""
    return (value >> 12) * keep + (((value & 4095) * keep + ((value >> 31) & 4095)) >> 12)


@inlined
def real_lanes(piece: Any, cell: int) -> int:
    """The lanes that hold cells and not padding."""
    return first_lanes(piece.count - cell)


@compiled
def step_lif(piece: Any, step: int, row: int) -> None:
    # Each call is inlined, so the usual case compiles to a loop with its parameters in registers.
    if piece.keep_u_stride | piece.keep_v_stride | piece.threshold_stride | piece.alive_stride:
        _step_lif(piece, step, row, True)
    else:
        _step_lif(piece, step, row, False)
    list_spikes(piece, step)


@inlined
def _step_lif(piece: Any, step: int, row: int, varied: bool) -> None:
    sums, us, vs, masks = slot_of(piece, step), piece.u, piece.v, int16s(piece.masks)
    bias, bias_stride = piece.bias + 4 * row * piece.bias_row, piece.bias_stride
    keep_u, keep_v, threshold = (
        load(piece.keep_u, 0),
        load(piece.keep_v, 0),
        load(piece.threshold, 0),
    )
    for cell in range(0, piece.count, LANES):
        if varied:
            keep_u = load(piece.keep_u, cell & piece.keep_u_stride)
            keep_v = load(piece.keep_v, cell & piece.keep_v_stride)
            threshold = load(piece.threshold, cell & piece.threshold_stride)
        a = load(sums, cell)
        u = decayed(load(us, cell), keep_u) + (a << 6)
        held = decayed(load(vs, cell), keep_v) + load(bias, cell & bias_stride)
        v = held + u
        # One test shows that nothing is near a limit, which is almost always so.
        if any_set(((magnitude(u) | magnitude(v)) + 1) & -LIMIT | (a + 32768) & -65536):
            u, v = _limited(piece, cell, a, u, held)
        if varied:
            v = v & load(piece.alive, cell & piece.alive_stride)
        fired = v > threshold
        store(sums, cell, spread(0))
        store(us, cell, u)
        store(vs, cell, where(fired, 0, v))
        masks[cell >> 4] = fired
    last = (piece.count - 1) & -LANES
    masks[last >> 4] &= real_lanes(piece, last)


@inlined
def _limited(piece: Any, cell: int, a: Any, u: Any, held: Any) -> tuple[Any, Any]:
    above, below, real, overflows = (
        u > LIMIT,
        u <= -LIMIT,
        real_lanes(piece, cell),
        int64s(piece.overflows),
    )
    u = where(above, u - 2 * LIMIT, where(below, u + 2 * LIMIT, u))
    v = smaller(larger(held + u, 1 - LIMIT), LIMIT - 1)
    overflows[0] += count_bits(((a > 32767) | (a < -32768)) & real)
    overflows[1] += count_bits((above | below) & real)
    overflows[2] += count_bits((magnitude(v) == LIMIT - 1) & real)
    return u, v


@inlined
def list_spikes(piece: Any, step: int) -> None:
    words, first, count = int64s(piece.masks), piece.first, 0
    _, cells, _ = mail_of(piece, step)
    for index in range((piece.count + 63) >> 6):
        word = words[index]
        while word:
            cells[count] = first + 64 * index + lowest_bit(word)
            word &= word - 1
            count += 1
    post(piece, step, count)


@compiled
def step_graded(piece: Any, step: int) -> None:
    """A Product's second sums follow its first, and its `keep_v` is its exponent."""
    sums, overflows, count = slot_of(piece, step), int64s(piece.overflows), 0
    _, cells, values = mail_of(piece, step)
    threshold, exponent = int32s(piece.threshold)[0], int32s(piece.keep_v)[0]
    bound = min(LIMIT << exponent, 1 << 31)
    for cell in range(0, piece.count, LANES):
        value, real = load(sums, cell), real_lanes(piece, cell)
        wide = (value + LIMIT) >> 24 != 0
        store(sums, cell, spread(0))
        if piece.kind == PRODUCT:
            second = load(sums, piece.width // 2 + cell)
            store(sums, piece.width // 2 + cell, spread(0))
            wide |= (second + LIMIT) >> 24 != 0
            for place in range(LANES):
                wide |= int(not -bound <= lane(value, place) * lane(second, place) < bound) << place
            value = (value * second) >> exponent
        overflows[0] += count_bits(wide & real)
        value = value & load(piece.alive, cell & piece.alive_stride)
        fired = ((value > threshold) | (value < -threshold)) & real
        while fired:
            place = lowest_bit(fired)
            cells[count], values[count] = piece.first + cell + place, lane(value, place)
            fired &= fired - 1
            count += 1
    post(piece, step, count)
