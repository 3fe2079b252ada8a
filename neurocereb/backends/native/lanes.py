"""Sixteen 32-bit integers as one value in Numba code.

Numba widens integer arithmetic to 64 bits, which halves what a vector register holds and often
stops LLVM from vectorising at all. These are LLVM's generic vectors, so the host picks AVX2,
AVX-512 or NEON. Arithmetic wraps at 32 bits, a plain integer is spread over the lanes, and a
comparison gives one bit for each lane. Addresses are integers, and indices count elements.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
ALL = (1 << LANES) - 1

I32, I64 = ir.IntType(32), ir.IntType(64)
VECTOR, BITS = ir.VectorType(I32, LANES), ir.VectorType(ir.IntType(1), LANES)
DOUBLES = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, VECTOR)


Lanes = _LanesType()


def emitted(returns: Any, *takes: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)` callable from Numba, with its arguments cast to `takes`."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            def cast(value: Any, given: Any, wanted: Any) -> Any:
                if wanted is Lanes and given != Lanes:
                    return _spread(builder, context.cast(builder, value, given, types.int32))
                return context.cast(builder, value, given, wanted)

            result = emit(builder, *map(cast, values, signature.args, takes))
            return context.get_dummy_value() if returns is types.none else result

        # Numba reads the number of arguments from the function's signature.
        typers: list[Callable[..., Any]] = [
            lambda _: (returns(), generate),
            lambda _, a: (returns(a), generate),
            lambda _, a, b: (returns(a, b), generate),
            lambda _, a, b, c: (returns(a, b, c), generate),
        ]
        return intrinsic(typers[len(takes)])

    return decorate


@emitted(types.int64, types.int64)
def first_lanes(builder: Any, count: Any) -> Any:
    """A bit for each of the first `count` lanes, where `count` is at least 1."""
    missing = builder.sub(I64(LANES), count)
    partly = builder.icmp_signed(">", missing, I64(0))
    return builder.select(partly, builder.lshr(I64(ALL), missing), I64(ALL))


def _spread(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    first = builder.insert_element(empty, value, I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(VECTOR, None))


def _element(builder: Any, address: Any, index: Any, kind: Any) -> Any:
    return builder.gep(builder.inttoptr(address, kind.as_pointer()), [index])


def _vector_at(builder: Any, address: Any, index: Any, kind: Any) -> Any:
    vector = ir.VectorType(kind, LANES).as_pointer()
    return builder.bitcast(_element(builder, address, index, kind), vector)


@emitted(Lanes, types.int64, types.int64)
def load(builder: Any, address: Any, index: Any) -> Any:
    return builder.load(_vector_at(builder, address, index, I32), align=4)


@emitted(Lanes, types.int64, types.int64)
def load_int16(builder: Any, address: Any, index: Any) -> Any:
    return builder.sext(
        builder.load(_vector_at(builder, address, index, ir.IntType(16)), align=2), VECTOR
    )


@emitted(types.none, types.int64, types.int64, Lanes)
def store(builder: Any, address: Any, index: Any, values: Any) -> None:
    builder.store(values, _vector_at(builder, address, index, I32), align=4)


@emitted(Lanes, types.int64, Lanes)
def gather(builder: Any, address: Any, indices: Any) -> Any:
    values = ir.Constant(VECTOR, ir.Undefined)
    for place in map(I32, range(LANES)):
        index = builder.zext(builder.extract_element(indices, place), I64)
        value = builder.load(_element(builder, address, index, I32))
        values = builder.insert_element(values, value, place)
    return values


@emitted(Lanes, Lanes)
def spread(builder: Any, value: Any) -> Any:
    return value


@emitted(Lanes, Lanes)
def counting_from(builder: Any, first: Any) -> Any:
    return builder.add(first, ir.Constant(VECTOR, list(range(LANES))))


@emitted(types.int32, Lanes, types.int64)
def lane(builder: Any, values: Any, place: Any) -> Any:
    return builder.extract_element(values, place)


@emitted(Lanes, types.int64, Lanes, Lanes)
def where(builder: Any, bits: Any, chosen: Any, otherwise: Any) -> Any:
    return builder.select(
        builder.bitcast(builder.trunc(bits, ir.IntType(LANES)), BITS), chosen, otherwise
    )


@emitted(Lanes, Lanes, Lanes)
def larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed(">", first, second), first, second)


@emitted(Lanes, Lanes, Lanes)
def smaller(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed("<", first, second), first, second)


@emitted(Lanes, Lanes)
def magnitude(builder: Any, values: Any) -> Any:
    negative = builder.icmp_signed("<", values, ir.Constant(VECTOR, None))
    return builder.select(negative, builder.neg(values), values)


@emitted(types.boolean, Lanes)
def any_set(builder: Any, values: Any) -> Any:
    whole = ir.IntType(32 * LANES)
    return builder.icmp_unsigned("!=", builder.bitcast(values, whole), whole(0))


@emitted(Lanes, Lanes, types.float64, types.float64)
def scaled_by_chance(builder: Any, values: Any, factor: Any, chance: Any) -> Any:
    """`values * factor` in doubles, rounded up if `chance` is below the fraction, else down."""
    exact = builder.fmul(builder.sitofp(values, DOUBLES), _spread(builder, factor))
    floor = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(DOUBLES, [DOUBLES]), f"llvm.floor.v{LANES}f64"
    )
    whole = builder.call(floor, [exact])
    up = builder.fcmp_ordered("<", _spread(builder, chance), builder.fsub(exact, whole))
    one_more = builder.fadd(whole, _spread(builder, ir.DoubleType()(1)))
    return builder.fptosi(builder.select(up, one_more, whole), VECTOR)


def _define(python: Any, emit: Callable[..., Any], returns: Any = Lanes) -> None:
    function = emitted(returns, Lanes, Lanes)(emit)

    def choose(first, second):  # type: ignore[no-untyped-def]  # Numba wants both signatures alike.
        return (lambda first, second: function(first, second)) if Lanes in (first, second) else None

    overload(python, jit_options={"forceinline": True})(choose)


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, first: Any, second: Any) -> Any:
        bits = builder.bitcast(builder.icmp_signed(symbol, first, second), ir.IntType(LANES))
        return builder.zext(bits, I64)

    return emit


_ARITHMETIC = {
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "and_": "and_",
    "or_": "or_",
    "lshift": "shl",
    "rshift": "ashr",
}
for _name, _instruction in _ARITHMETIC.items():
    _define(getattr(operator, _name), getattr(ir.IRBuilder, _instruction))
for _name, _symbol in {
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}.items():
    _define(getattr(operator, _name), _comparison(_symbol), types.int64)
