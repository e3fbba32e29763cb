"""The two compiled loops for trees of any shape.

Both take all rows down a tree together. A node has a list of items, each a row with the mask of the 64 lanes in
which it gets there, and an empty mask ends the list. A split deals its items to both children without a branch,
since the processor could not guess one: the right child's list overwrites the parent's, and the left's follows it.

Each kernel is one function, and is handed every array, because calls and allocations are slow to compile.
Indices in the inner loops are unsigned, which spares numba's test for negative ones.

The intrinsics are single instructions on masks that numba has no names for, written as LLVM's portable vector
operations. None checks its bounds.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import extending, int64, types, uint64
from numba.core import cgutils

from reportgen.engines.trees.packing import COLUMN, CUT, KEEP, LEFT, RIGHT

Array = Any
LANES = 64
STRIDE = 8
"""The numbers in one vector addition."""
DENSE_GAIN = 5
"""Vectors deal about so many masks in the time that one item takes."""

intrinsic: Any = extending.intrinsic
"""Its first parameter is numba's own, and callers leave it out."""


def vector_at(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, length: int) -> Any:
    """A pointer to `length` elements of a contiguous array."""
    first = builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(array_type.dtype), length).as_pointer())


def repeated(builder: Any, value: Any, length: int) -> Any:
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
        loaded = builder.load(vector_at(context, builder, codes, given[0], given[1], LANES), align=4)
        kept = builder.and_(loaded, repeated(builder, given[2], LANES))
        return builder.bitcast(builder.icmp_signed(">", kept, repeated(builder, given[3], LANES)), ir.IntType(LANES))

    return types.uint64(codes, types.intp, types.int32, types.int32), emit


@intrinsic
def not_empty(_: Any, masks: Any, offset: Any) -> Any:
    """A bit for each of the 64 masks from an offset."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        loaded = builder.load(vector_at(context, builder, masks, given[0], given[1], LANES), align=8)
        return builder.bitcast(builder.icmp_unsigned("!=", loaded, loaded.type(None)), ir.IntType(LANES))

    return types.uint64(masks, types.uint64), emit


@intrinsic
def add_to_lanes(_: Any, sums: Any, offset: Any, used: Any, masks: Any, amounts: Any) -> Any:
    """Add each amount to the numbers that its mask picks among the first `used` from a flat offset. None overlap."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        array, offset, used, masks, amounts = given
        vectors = [repeated(builder, each, STRIDE) for each in cgutils.unpack_tuple(builder, amounts)]
        add = builder.fadd if sums.dtype == types.float64 else builder.add

        with cgutils.for_range_slice(builder, used.type(0), used, used.type(STRIDE)) as (first, _):
            added = vectors[0].type(None)
            for mask, vector in zip(cgutils.unpack_tuple(builder, masks), vectors, strict=True):
                bits = builder.trunc(builder.lshr(mask, first), ir.IntType(STRIDE))
                added = builder.select(builder.bitcast(bits, ir.VectorType(ir.IntType(1), STRIDE)), vector, added)
            place = vector_at(context, builder, sums, array, builder.add(offset, first), STRIDE)
            builder.store(add(builder.load(place, align=8), added), place, align=8)
        return context.get_dummy_value()

    masks, amounts = types.UniTuple(types.uint64, len(masks)), types.UniTuple(sums.dtype, len(masks))
    return types.void(sums, types.int64, types.int64, masks, amounts), emit


def compiled(function: Callable[..., None]) -> Any:
    try:
        return numba.njit(nogil=True, cache=True)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return numba.njit(nogil=True)(function)


@compiled
def add_leaves(
    splits: Array, leaves: Array, roots: Array, outputs: Array,
    codes: Array, lanes: Array, entries: Array, touched: Array, shared: Array, spreads: Array, weights: Array,
    pending: Array, rows: Array, masks: Array,
    sums: Array,
) -> None:  # fmt: skip
    """Sum the leaves that each row reaches under each variant. A lane is a variant, and a block is 64 of them.

    `codes` starts with the rows' own columns. `touched[block, column]` masks the lanes that replace one, either with
    `shared[block, column]`, or in `lanes[entry]` with `codes[entry]`, from `entries[block, column]` to an empty one.
    Where `spreads[block, column]` is not 0, `shared` has 64 codes for each row from there on, which serve instead.
    `sums[score, block, row]` has whole strides of lanes. With `weights`, its one row gets the weighted sum of all.

    Near the root a list is dense: it has every row's mask in order, empty or not, which lets vectors deal them.
    `pending` then says how many are `filled`. It is compacted at a leaf, or once they are few.
    """
    zero, one, pooled, count = uint64(0), uint64(1), len(weights) > 0, uint64(codes.shape[1])
    used, fewest = sums.shape[3], STRIDE + codes.shape[1] // DENSE_GAIN
    for block in range(len(touched)):
        for tree in range(len(roots)):
            for each in range(count):
                masks[each] = ~zero
            pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3], height = roots[tree], 0, count, count, one
            while height:
                height -= one
                node, filled = pending[height, 0], pending[height, 3]
                start, stop = uint64(pending[height, 1]), uint64(pending[height, 2])
                if filled and (node < 0 or filled < fewest or spreads[block, splits[node, COLUMN]]):
                    stop, filled = start, 0
                    for word in range((codes.shape[1] + LANES - 1) // LANES):
                        some = not_empty(masks, start + uint64(word * LANES))
                        some &= ~zero >> uint64(max((word + 1) * LANES - codes.shape[1], 0))
                        while some:
                            row = uint64(word * LANES) + lowest_lane(some)
                            rows[stop], masks[stop] = row, masks[start + row]
                            stop += one
                            some &= some - one
                    masks[stop] = zero

                if node < 0:
                    for score in range(leaves.shape[1]):
                        value, amount = leaves[uint64(~node), score], 0
                        place = ((outputs[tree] + score) * len(touched) + block) * sums.shape[2] * used
                        item = start if value != 0 else stop
                        while masks[item]:
                            row, mask = uint64(rows[item]), masks[item]
                            item += one
                            amount += int64(value * weights[row] if pooled else value)
                            if pooled:
                                if masks[item] == mask:
                                    continue
                                row = zero
                            add_to_lanes(sums, place + int64(row) * used, used, (mask,), (amount,))
                            amount = 0
                    continue

                split = splits[uint64(node)]
                column, keep, cut = uint64(split[COLUMN]), split[KEEP], split[CUT]
                own, first, spread = ~touched[block, column], entries[block, column], spreads[block, column]
                moved = lanes_going_right(shared, (block * touched.shape[1] + int64(column)) * LANES, keep, cut)
                item, right, left, rights, lefts = start, start, stop + one, 0, 0
                if filled:
                    for each in range(count):
                        masks[left + each] = moved | own & all_if_right(codes[column, each], keep, cut)
                    while lanes[first]:
                        own = lanes[first]
                        for each in range(count):
                            masks[left + each] |= own & all_if_right(codes[first, each], keep, cut)
                        first += one
                    for each in range(count):
                        mask, going = masks[right + each], masks[left + each]
                        masks[right + each], masks[left + each] = mask & going, mask & ~going
                        rights += mask & going != 0
                        lefts += mask & ~going != 0
                    right, left = right + count * uint64(rights > 0), left + count * uint64(lefts > 0)
                else:
                    while masks[item]:
                        row, mask, entry = uint64(rows[item]), masks[item], first
                        if spread:
                            moved = lanes_going_right(shared, (spread + int64(row)) * LANES, keep, cut)
                        going = moved | own & all_if_right(codes[column, row], keep, cut)
                        while lanes[entry]:
                            going |= lanes[entry] & all_if_right(codes[entry, row], keep, cut)
                            entry += one
                        rows[right], masks[right] = row, mask & going
                        rows[left], masks[left] = row, mask & ~going
                        right += uint64(mask & going != 0)
                        left += uint64(mask & ~going != 0)
                        item += one
                    masks[right] = masks[left] = zero
                pending[height, 0], pending[height, 2], pending[height, 3] = split[RIGHT], right, rights
                height += uint64(right > start)
                pending[height, 0], pending[height, 1] = split[LEFT], stop + one
                pending[height, 2], pending[height, 3] = left, lefts
                height += uint64(left > stop + one)


@compiled
def add_shapley(
    splits: Array, leaves: Array, roots: Array, outputs: Array,
    codes: Array, background: Array, weights: Array, owners: Array, coefficients: Array,
    pending: Array, rows: Array, masks: Array, strays: Array, lane_strays: Array, holders: Array, sums: Array,
    values: Array,
) -> None:  # fmt: skip
    """Add exact Shapley values against up to 64 background rows, one in each lane, to `values[player, score, row]`.

    Each player on the path to a node holds a slot. A row strays in a slot if its own values leave the path at one of
    that player's splits. An explained row and a background row reach a leaf only if they never stray in the same
    slot, and then only in the coalitions that have every player where the latter strays and none where the former
    does. `coefficients` has the Shapley values of that game. They gather in `sums` until a slot changes hands.
    """
    zero, one, count, slots = uint64(0), uint64(1), codes.shape[1], len(holders)
    for tree in range(len(roots)):
        for each in range(count):
            rows[each], masks[each], strays[each] = each, ~zero >> uint64(LANES - len(weights)), zero
        for lane in range(LANES):
            lane_strays[0, lane] = zero
        pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = roots[tree], 0, count, 0
        masks[count], height = zero, one
        while height:
            height -= one
            node, used = pending[height, 0], pending[height, 3]
            start, stop = uint64(pending[height, 1]), uint64(pending[height, 2])
            if start == stop:
                continue
            if node < 0:
                for score in range(leaves.shape[1]):
                    value = leaves[uint64(~node), score]
                    first, last = start, stop if value != 0 else start
                    # A sweep takes one lane of each item, since the end of a loop over its lanes cannot be guessed.
                    while last > first:
                        kept = stop
                        for item in range(first, last):
                            row, mask, own = rows[item], masks[item], strays[item]
                            other = lowest_lane(mask)
                            strayed, worth = lane_strays[height, other], value * weights[other]
                            barred, needed = count_lanes(own), count_lanes(strayed)
                            amounts = worth * coefficients[barred, needed], -worth * coefficients[needed, barred]
                            add_to_lanes(sums, (score * count + row) * slots, used, (strayed, own), amounts)
                            rows[kept], masks[kept], strays[kept] = row, mask & mask - one, own
                            kept += uint64(mask & mask - one != 0)
                        first, last = stop, kept
                continue

            split = splits[uint64(node)]
            column, keep, cut, slot = uint64(split[COLUMN]), split[KEEP], split[CUT], 0
            while slot < used and holders[slot] != owners[column]:
                slot += 1
            if holders[slot] != owners[column]:
                for score in range(leaves.shape[1]):
                    for each in range(count):
                        values[holders[slot], outputs[tree] + score, each] += sums[score, each, slot]
                        sums[score, each, slot] = 0.0
                holders[slot] = owners[column]

            bit, faithful = one << uint64(slot), zero
            going = lanes_going_right(background, int64(column) * LANES, keep, cut)
            for lane in range(LANES):
                before, turns = lane_strays[height, lane], -(going >> uint64(lane) & one)
                faithful |= uint64(before & bit == 0) << uint64(lane)
                lane_strays[height, lane], lane_strays[height + one, lane] = before | bit & ~turns, before | bit & turns
            item, right, left = start, start, stop + one
            while masks[item]:
                row, mask, before = uint64(rows[item]), masks[item], strays[item]
                turns, free = all_if_right(codes[column, row], keep, cut), (before >> uint64(slot) & one) - one
                to_right, to_left = mask & (free & turns | faithful & going), mask & (free & ~turns | faithful & ~going)
                rows[right], masks[right], strays[right] = row, to_right, before | bit & ~turns
                rows[left], masks[left], strays[left] = row, to_left, before | bit & turns
                right += uint64(to_right != 0)
                left += uint64(to_left != 0)
                item += one
            masks[right] = masks[left] = zero
            pending[height, 0], pending[height, 1], pending[height, 2] = split[RIGHT], start, right
            pending[height + one, 0], pending[height + one, 1], pending[height + one, 2] = split[LEFT], stop + one, left
            pending[height, 3] = pending[height + one, 3] = used + (slot == used)
            height += one + one
        for slot in range(slots):
            for score in range(leaves.shape[1]):
                for each in range(count):
                    values[holders[slot], outputs[tree] + score, each] += sums[score, each, slot]
                    sums[score, each, slot] = 0.0
