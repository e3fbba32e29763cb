"""The two compiled loops of the tree engine.

Both take all rows down a tree together. A node holds a list of items: a row, and a mask of the 64 lanes in which
it gets there. A split deals the items to its children without a branch, as the processor could not guess one.
Indices in the inner loops are unsigned, which spares numba's test for negative ones. The caller allocates every
array, since allocation is the slowest thing to compile.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba import int64, uint64

from reportgen.arrays import Floats, Ints
from reportgen.engines.trees.form import COLUMN, CUT, KEEP, LEFT, RIGHT
from reportgen.engines.trees.lanes import LANES, add_to_lanes, count_lanes, lanes_going_right, lowest_lane


def _compiled(function: Callable[..., None]) -> Any:
    options = {"nogil": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return numba.njit(**options)(function)


@_compiled
def add_leaves(
    splits: Ints,
    leaves: Floats,
    roots: Ints,
    outputs: Ints,
    codes: Ints,
    touched: Ints,
    shared: Ints,
    spans: Ints,
    lanes: Ints,
    shares: Floats,
    pending: Ints,
    items: Ints,
    steps: Ints,
) -> None:
    """Sum the leaves that each row reaches under each variant. A lane is a variant, and a block is 64 of them.

    `codes` has the rows' own columns first. `touched[block, column]` masks the lanes that replace a column: with
    `shared[block, column]`, or in `lanes[entry]` with `codes[entry]` for each entry in `spans[block, column]`.
    `steps[score, block, row]` gets the differences between neighbouring lanes, so a run costs two additions.
    With `shares`, its one row gets their weighted sum.
    """
    one, pooled = uint64(1), len(shares) > 0
    for block in range(len(touched)):
        for tree in range(len(roots)):
            for first in range(codes.shape[1]):
                items[first, 0], items[first, 1] = first, ~uint64(0)
            pending[0, 0], pending[0, 1], pending[0, 2] = roots[tree], 0, codes.shape[1]
            height = 1
            while height:
                height -= 1
                node, start, stop = pending[height, 0], uint64(pending[height, 1]), uint64(pending[height, 2])
                if node < 0:
                    for score in range(leaves.shape[1]):
                        value, output, amount = leaves[~node, score], uint64(outputs[tree] + score), 0
                        for item in range(start, stop if value != 0 else start):
                            row, mask = items[item, 0], items[item, 1]
                            amount += int64(value * shares[row] if pooled else value)
                            if pooled:
                                if item + one < stop and items[item + one, 1] == mask:
                                    continue
                                row = uint64(0)
                            while mask:
                                steps[output, block, row, lowest_lane(mask)] += amount
                                mask += mask & -mask
                                steps[output, block, row, lowest_lane(mask)] -= amount
                                mask &= mask - one
                            amount = 0
                    continue

                column, keep, cut = uint64(splits[node, COLUMN]), splits[node, KEEP], splits[node, CUT]
                own, moved = ~touched[block, column], uint64(0)
                if touched[block, column]:
                    moved = lanes_going_right(shared, (block * shared.shape[1] + int64(column)) * LANES, keep, cut)
                entries, end = spans[block, column, 0], spans[block, column, 1]
                right, left = start, stop
                for item in range(start, stop):
                    row, mask = items[item, 0], items[item, 1]
                    going = moved | (own & -uint64(codes[column, row] & keep > cut))
                    entry = entries
                    while entry < end:
                        going |= lanes[entry] & -uint64(codes[entry, row] & keep > cut)
                        entry += one
                    items[right, 0], items[right, 1] = row, mask & going
                    items[left, 0], items[left, 1] = row, mask & ~going
                    right += uint64(mask & going != 0)
                    left += uint64(mask & ~going != 0)
                pending[height, 0], pending[height, 1], pending[height, 2] = splits[node, RIGHT], start, right
                height += right > start
                pending[height, 0], pending[height, 1], pending[height, 2] = splits[node, LEFT], stop, left
                height += left > stop


@_compiled
def add_shapley(
    splits: Ints,
    leaves: Floats,
    roots: Ints,
    outputs: Ints,
    codes: Ints,
    background: Ints,
    shares: Floats,
    owners: Ints,
    chances: Floats,
    pending: Ints,
    items: Ints,
    strays: Ints,
    holders: Ints,
    sums: Floats,
    values: Floats,
) -> None:
    """Add exact Shapley values against up to 64 background rows, one in each lane, to `values[player, score, row]`.

    Each player on the path to a node has a slot. A row strays in a slot if its own values leave the path at one of
    that player's splits. A pair of rows reaches a leaf only if they stray in no slot together, and then only in the
    coalitions with every player where the background strays and none where the explained row does. That game's
    value for each of the former is `chances[latter, former]`, and for each of the latter the reverse, negated.
    Sums gather by slot, and move to `values` when the slot changes hands.
    """
    zero, one, rows, slots = uint64(0), uint64(1), codes.shape[1], sums.shape[2]
    for tree in range(len(roots)):
        for first in range(rows):
            items[first, 0], items[first, 1], items[first, 2] = first, ~zero >> uint64(LANES - len(shares)), zero
        pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = roots[tree], 0, rows, 0
        for lane in range(LANES):
            strays[0, lane] = zero
        height = 1
        while height:
            height -= 1
            node, used = pending[height, 0], pending[height, 3]
            start, stop = uint64(pending[height, 1]), uint64(pending[height, 2])
            if start == stop:
                continue
            if node < 0:
                for score in range(leaves.shape[1]):
                    value = leaves[~node, score]
                    for item in range(start, stop if value != 0 else start):
                        mask, strayed = items[item, 1], items[item, 2]
                        place, count, loss = (score * rows + int64(items[item, 0])) * slots, count_lanes(strayed), 0.0
                        while mask:
                            other = lowest_lane(mask)
                            mask &= mask - one
                            others, worth = strays[height, other], value * shares[other]
                            gain = worth * chances[count, count_lanes(others)]
                            loss -= worth * chances[count_lanes(others), count]
                            for byte in range(0, used, 8):
                                add_to_lanes(sums, place + byte, others >> uint64(byte), gain)
                        for byte in range(0, used, 8):
                            add_to_lanes(sums, place + byte, strayed >> uint64(byte), loss)
                continue

            column, keep, cut = uint64(splits[node, COLUMN]), splits[node, KEEP], splits[node, CUT]
            slot = 0
            while slot < used and holders[slot] != owners[column]:
                slot += 1
            if slot == used:
                used += 1
                if holders[slot] != owners[column]:
                    for score in range(leaves.shape[1]):
                        for first in range(rows):
                            values[holders[slot], outputs[tree] + score, first] += sums[score, first, slot]
                            sums[score, first, slot] = 0.0
                    holders[slot] = owners[column]

            bit, going, faithful = (
                one << uint64(slot),
                lanes_going_right(background, int64(column) * LANES, keep, cut),
                zero,
            )
            for lane in range(LANES):
                before, turns = strays[height, lane], -(going >> uint64(lane) & one)
                faithful |= uint64(before & bit == 0) << uint64(lane)
                strays[height, lane], strays[height + 1, lane] = before | bit & ~turns, before | bit & turns
            right, left = start, stop
            for item in range(start, stop):
                row, mask, strayed = items[item, 0], items[item, 1], items[item, 2]
                turns, free = -uint64(codes[column, row] & keep > cut), -uint64(strayed & bit == 0)
                to_right = mask & (turns & free | faithful & going)
                to_left = mask & (~turns & free | faithful & ~going)
                items[right, 0], items[right, 1], items[right, 2] = row, to_right, strayed | bit & ~turns
                items[left, 0], items[left, 1], items[left, 2] = row, to_left, strayed | bit & turns
                right += uint64(to_right != 0)
                left += uint64(to_left != 0)
            pending[height, 0], pending[height, 1], pending[height, 2] = splits[node, RIGHT], start, right
            pending[height + 1, 0], pending[height + 1, 1], pending[height + 1, 2] = splits[node, LEFT], stop, left
            pending[height, 3] = pending[height + 1, 3] = used
            height += 1 + (left > stop)
        for slot in range(slots):
            for score in range(leaves.shape[1]):
                for first in range(rows):
                    values[holders[slot], outputs[tree] + score, first] += sums[score, first, slot]
                    sums[score, first, slot] = 0.0
