"""Single processor instructions on 64-bit masks, which numba has no names for.

They are written as LLVM's portable vector operations. None checks its bounds. numba's cache does not watch this
file, so touch kernels.py after changing it.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 64
STRIDE = 8
"""The floats in one vector addition."""

intrinsic: Any = extending.intrinsic
"""Its first parameter is numba's own, and callers leave it out."""


def _vector_at(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, length: int) -> Any:
    """A pointer to `length` elements of a contiguous array."""
    first = builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(array_type.dtype), length).as_pointer())


def _repeated(builder: Any, value: Any, length: int) -> Any:
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), length), None)
    empty = ir.Constant(ir.VectorType(value.type, length), ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, value, ir.IntType(32)(0)), empty, zeros)


@intrinsic
def lowest_lane(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit; 64 if there is none."""
    return types.uint64(types.uint64), lambda _, builder, __, given: builder.cttz(given[0], ir.IntType(1)(0))


@intrinsic
def count_lanes(_: Any, mask: Any) -> Any:
    return types.uint64(types.uint64), lambda _, builder, __, given: builder.ctpop(given[0])


@intrinsic
def all_if_right(_: Any, code: Any, keep: Any, cut: Any) -> Any:
    """All lanes if one code goes right at a split, else none. LLVM would compile a comparison to a branch."""

    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        margin = builder.sub(given[2], builder.and_(given[0], given[1]))
        return builder.sext(builder.ashr(margin, ir.IntType(32)(31)), ir.IntType(LANES))

    return types.uint64(types.int32, types.int32, types.int32), emit


@intrinsic
def lanes_going_right(_: Any, codes: Any, offset: Any, keep: Any, cut: Any) -> Any:
    """Test the 64 codes from a flat offset against one split."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        loaded = builder.load(_vector_at(context, builder, codes, given[0], given[1], LANES), align=4)
        kept = builder.and_(loaded, _repeated(builder, given[2], LANES))
        return builder.bitcast(builder.icmp_signed(">", kept, _repeated(builder, given[3], LANES)), ir.IntType(LANES))

    return types.uint64(codes, types.intp, types.int32, types.int32), emit


@intrinsic
def add_to_lanes(_: Any, sums: Any, offset: Any, used: Any, mask: Any, amount: Any) -> Any:
    """Add an amount to the floats that a mask picks among the first `used` from a flat offset."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        array, offset, used, mask, amount = given
        amounts = _repeated(builder, amount, STRIDE)

        with cgutils.for_range_slice(builder, used.type(0), used, used.type(STRIDE)) as (first, _):
            place = _vector_at(context, builder, sums, array, builder.add(offset, first), STRIDE)
            bits = builder.trunc(builder.lshr(mask, first), ir.IntType(STRIDE))
            picked = builder.bitcast(bits, ir.VectorType(ir.IntType(1), STRIDE))
            added = builder.select(picked, amounts, ir.Constant(amounts.type, None))
            builder.store(builder.fadd(builder.load(place, align=8), added), place, align=8)
        return context.get_dummy_value()

    return types.void(sums, types.int64, types.int64, types.uint64, types.float64), emit
