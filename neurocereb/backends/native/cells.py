"""One step of a piece's cells, and the list of those that fired."""

from typing import Any

from neurocereb.backends.native.lanes import (
    ALL,
    LANES,
    lane,
    larger,
    load,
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
def _decayed(value: Any, keep: Any) -> Any:
    """value * keep / 4096 towards zero, in two halves so that it stays within 32 bits."""
    return (value >> 12) * keep + (((value & 4095) * keep + ((value >> 31) & 4095)) >> 12)


@inlined
def _real(piece: Any, cell: int) -> int:
    """The lanes that hold cells and not padding."""
    return ALL >> max(0, cell + LANES - piece.count)


@compiled
def step_lif(piece: Any, step: int, row: int) -> None:
    sums, us, vs, masks = slot_of(piece, step), piece.u, piece.v, int16s(piece.masks)
    keep_u, keep_v, threshold, alive = piece.keep_u, piece.keep_v, piece.threshold, piece.alive
    bias, overflows = piece.bias + 4 * row * piece.bias_row, int64s(piece.overflows)
    u_stride, v_stride, bias_stride = piece.keep_u_stride, piece.keep_v_stride, piece.bias_stride
    threshold_stride, alive_stride = piece.threshold_stride, piece.alive_stride
    for cell in range(0, piece.count, LANES):
        a = load(sums, cell)
        u = _decayed(load(us, cell), load(keep_u, cell & u_stride)) + (a << 6)
        held = _decayed(load(vs, cell), load(keep_v, cell & v_stride)) + load(
            bias, cell & bias_stride
        )
        v = held + u
        # One test shows that nothing is near a limit, which is almost always so.
        if (
            ((u + (LIMIT - 1)) | (v + (LIMIT - 2)) | (v + (LIMIT + 1))) >> 24 | (a + 32768) >> 16
        ) != 0:
            above, below, real = u > LIMIT, u <= -LIMIT, _real(piece, cell)
            u = where(above, u - 2 * LIMIT, where(below, u + 2 * LIMIT, u))
            v = smaller(larger(held + u, 1 - LIMIT), LIMIT - 1)
            overflows[0] += count_bits(((a > 32767) | (a < -32768)) & real)
            overflows[1] += count_bits((above | below) & real)
            overflows[2] += count_bits(((v == LIMIT - 1) | (v == 1 - LIMIT)) & real)
        v = v & load(alive, cell & alive_stride)
        fired = v > load(threshold, cell & threshold_stride)
        store(sums, cell, spread(0))
        store(us, cell, u)
        store(vs, cell, where(fired, 0, v))
        masks[cell >> 4] = fired
    last = (piece.count - 1) & -LANES
    masks[last >> 4] &= _real(piece, last)
    _list_spikes(piece, step)


@inlined
def _list_spikes(piece: Any, step: int) -> None:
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
        value, real = load(sums, cell), _real(piece, cell)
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
