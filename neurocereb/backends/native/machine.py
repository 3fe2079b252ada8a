"""What the kernel needs from the processor that Numba does not offer: pointers, bits and atomics.

The kernel reaches its arrays through their addresses. Passing them as arrays would count
references in every call, and threads would then fight over the counts.
"""

import os
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils

from neurocereb.backends.native.lanes import I32, I64, emitted
from neurocereb.backends.native.records import CACHE_LINE

QUEUE_BYTES = 2048

inlined = njit(
    forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True
)
compiled = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def _pointer(numba_type: Any, kind: Any) -> Any:
    def emit(builder: Any, address: Any) -> Any:
        return builder.inttoptr(address, kind.as_pointer())

    return emitted(types.CPointer(numba_type), types.int64)(emit)


anything = emitted(types.voidptr, types.int64)(
    lambda builder, address: builder.inttoptr(address, cgutils.voidptr_t)
)
int16s = _pointer(types.int16, ir.IntType(16))
uint16s = _pointer(types.uint16, ir.IntType(16))
int32s = _pointer(types.int32, I32)
int64s = _pointer(types.int64, I64)
bytes_at = _pointer(types.uint8, ir.IntType(8))
doubles = _pointer(types.float64, ir.DoubleType())


@inlined
def between(starts: Any, index: int) -> range:
    """From one start to the next. Counting in 32 bits would cost a conversion in every pass."""
    return range(np.int64(starts[index]), np.int64(starts[index + 1]))


@emitted(types.int64, types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(1))


@emitted(types.int64, types.int64)
def count_bits(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@emitted(types.int64)
def stack_queue(builder: Any) -> Any:
    """The address of QUEUE_BYTES on the calling function's stack."""
    return builder.ptrtoint(cgutils.alloca_once(builder, I64, QUEUE_BYTES // 8), I64)


@emitted(types.none, types.int64, types.int64)
def copy_line(builder: Any, source: Any, destination: Any) -> None:
    line = ir.VectorType(ir.IntType(8), CACHE_LINE).as_pointer()
    values = builder.load(builder.inttoptr(source, line), align=1)
    builder.store(values, builder.inttoptr(destination, line), align=1)


@emitted(types.none, types.int64)
def prefetch(builder: Any, address: Any) -> None:
    pointer = ir.IntType(8).as_pointer()
    signature = ir.FunctionType(ir.VoidType(), [pointer, I32, I32, I32])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [builder.inttoptr(address, pointer), I32(0), I32(3), I32(1)])


@emitted(types.none, types.int64)
def increment(builder: Any, address: Any) -> None:
    builder.atomic_rmw("add", builder.inttoptr(address, I64.as_pointer()), I64(1), "acq_rel")


@emitted(types.int64, types.int64)
def acquire(builder: Any, address: Any) -> Any:
    return builder.load_atomic(builder.inttoptr(address, I64.as_pointer()), "acquire", 8)


@emitted(types.none)
def give_way(builder: Any) -> None:
    if os.name == "posix":
        signature = ir.FunctionType(I32, [])
        builder.call(cgutils.get_or_insert_function(builder.module, signature, "sched_yield"), [])
