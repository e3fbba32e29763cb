"""The compiled loops for symmetric trees, in which a row's leaf is a number with one bit for each test.

All tests of all trees lie in one list, by column and then by threshold. A row's value marks a place in that list, and
when the value changes, just the tests between the old mark and the new one turn. So a variant costs as much as it
differs from the last, and a whole profile costs one pass over its feature's tests.
"""

from numba import int64, uint64

from reportgen.engines.trees.kernels import Array, compiled, count_lanes, lowest_lane

BY_ROW = 1 << 40
"""A step's value from here on is a place among the rows' codes. Any other is a code for all rows."""


@compiled
def sum_variants(
    trees: Array, bits: Array, leaves: Array,
    uses: Array, users: Array, factors: Array, tables: Array, keys: Array, found: Array,
    codes: Array, ends: Array, columns: Array, values: Array, afresh: Array,
    blank: Array, start: int, state: Array, own: Array, sums: Array, hashes: Array, stale: Array, moves: Array,
    scores: Array,
) -> None:  # fmt: skip
    """Write into `scores[row, variant]` by how much the sum of a row's leaves exceeds that of the `blank` state.

    A variant is the steps from one of `ends` to the next, each of which sets a column. They start from the variant
    before or, if `afresh`, from the first, which is the row itself. `state` holds each tree's leaf and,
    from `start`, each column's code. `own`, and the second rows of `sums` and `hashes`, keep the first variant's.

    The first columns make the keys of lookups. From one of `uses` to the next, `users` lists a column's lookups with
    the bounds of its part in each. A row of `tables` is a lookup's first place in `keys`, its last slot, its first
    place in `found`, its first column, their number, and its key in the blank state.
    """
    parts, width, one = len(uses) - 1, leaves.shape[1], uint64(1)
    for row in range(codes.shape[0]):
        for variant in range(len(afresh)):
            waiting = moving = 0
            if variant == 0:
                for at in range(len(state)):
                    state[at] = blank[at]
                for score in range(width):
                    sums[0, score] = 0
                for lookup in range(len(tables)):
                    hashes[0, lookup], stale[0, lookup], stale[1, lookup] = tables[lookup, 5], lookup, 1
                waiting = len(tables)
            elif afresh[variant]:
                for at in range(len(state)):
                    state[at] = own[at]
                for score in range(width):
                    sums[0, score] = sums[1, score]
                for lookup in range(len(tables)):
                    hashes[0, lookup] = hashes[1, lookup]

            for step in range(ends[variant], ends[variant + 1]):
                column, code = columns[step], values[step]
                if code >= BY_ROW:
                    code = codes[row, code - BY_ROW]
                old = state[uint64(start + column)]
                if column >= parts:
                    moves[uint64(moving), 0], moves[uint64(moving), 1] = column, code
                    moving += code != old
                elif code != old:
                    state[start + column] = code
                    for use in range(uint64(uses[column]), uint64(uses[column + 1])):
                        user, low, high = uint64(users[use, 0]), users[use, 1], users[use, 2]
                        change = int64((low < code) & (code <= high)) - int64((low < old) & (old <= high))
                        change += (code - old) * (low == high)
                        hashes[0, user] += factors[use] * uint64(change)
                        stale[0, uint64(waiting)] = user
                        waiting += (change != 0) & (stale[1, user] == 0)
                        stale[1, user] |= change != 0

            for each in range(waiting):
                user = uint64(stale[0, each])
                key, slots, mask = hashes[0, user], uint64(tables[user, 0]), uint64(tables[user, 1])
                slot, stale[1, user], count = key & mask, 0, tables[user, 4]
                while (keys[slots + slot] != key) & (keys[slots + slot] != ~uint64(0)):
                    slot = (slot + one) & mask
                for output in range(count):
                    column, code = (
                        tables[user, 3] + output,
                        found[uint64(tables[user, 2] + int64(slot) * count + output)],
                    )
                    moves[uint64(moving), 0], moves[uint64(moving), 1] = column, code
                    moving += code != state[uint64(start + column)]

            total = 0
            for each in range(moving):
                place = uint64(start + moves[each, 0])
                old, new = state[place], moves[each, 1]
                state[place] = new
                for test in range(uint64(min(old, new)), uint64(max(old, new))):
                    tree = trees[test]
                    before = uint64(state[tree])
                    after = before ^ bits[test]
                    state[tree] = after
                    if width == 1:
                        total += leaves[after, 0] - leaves[before, 0]
                    else:
                        for score in range(width):
                            sums[0, score] += leaves[after, score] - leaves[before, score]
            sums[0, 0] += total

            if variant == 0:
                for at in range(len(state)):
                    own[at] = state[at]
                for score in range(width):
                    sums[1, score] = sums[0, score]
                for lookup in range(len(tables)):
                    hashes[1, lookup] = hashes[0, lookup]
            for score in range(width):
                scores[row, variant, score] = sums[0, score]


@compiled
def add_shapley(
    leaves: Array, roots: Array, starts: Array, columns: Array, cuts: Array,
    codes: Array, weights: Array, owners: Array, coefficients: Array,
    reached: Array, shares: Array, others: Array, teams: Array, differing: Array, done: Array, gains: Array,
    values: Array,
) -> None:  # fmt: skip
    """Add exact Shapley values to `values[row, player, score]`. `codes` has the background's rows after those.

    Rows that share a leaf share their values. Between two leaves only the players whose bits differ count, and each
    of their coalitions gives a leaf. `teams` has each player's bits, and `shares` the background's weight in each leaf.
    """
    rows, zero, one = len(values), uint64(0), uint64(1)
    for tree in range(len(roots)):
        players, distinct = 0, 0
        for row in range(len(reached)):
            reached[row] = 0
        for test in range(starts[tree], starts[tree + 1]):
            column, cut, bit, team = columns[test], cuts[test], one << uint64(test - starts[tree]), 0
            for row in range(len(reached)):
                reached[row] |= bit * uint64(codes[column, row] > cut)
            while team < players and teams[team, 0] != uint64(owners[column]):
                team += 1
            if team == players:
                teams[team, 0], teams[team, 1], players = owners[column], zero, players + 1
            teams[team, 1] |= bit
        for row in range(len(weights)):
            leaf = reached[rows + row]
            if shares[leaf] == 0 and weights[row] > 0:
                others[distinct], distinct = leaf, distinct + 1
            shares[leaf] += weights[row]

        for row in range(rows):
            leaf = reached[row]
            if done[leaf] != tree:
                done[leaf] = tree
                for team in range(players):
                    for score in range(leaves.shape[1]):
                        gains[leaf, team, score] = 0.0
                for each in range(distinct):
                    other, count = others[each], zero
                    for team in range(players):
                        differing[count, 0], differing[count, 1] = team, (leaf ^ other) & teams[team, 1]
                        count += uint64(differing[count, 1] != zero)
                    for score in range(leaves.shape[1]):
                        # In Gray's order one player joins or leaves at a time. Each is credited with the change in
                        # a running sum while it is in, and all with the loss of being out.
                        mixed, coalition, running, loss = other, zero, 0.0, 0.0
                        for turn in range(one, (one << count) + one):
                            size, worth = count_lanes(coalition), leaves[roots[tree] + mixed, score] * shares[other]
                            out = worth * coefficients[size, count - size]
                            running, loss = running + out + worth * coefficients[count - size, size], loss + out
                            if count:
                                mover = min(lowest_lane(turn), count - one)
                                mixed, coalition = mixed ^ differing[mover, 1], coalition ^ one << mover
                                gains[leaf, differing[mover, 0], score] += (
                                    -running if coalition >> mover & one else running
                                )
                        for mover in range(count):
                            gains[leaf, differing[mover, 0], score] -= loss
            for team in range(players):
                for score in range(leaves.shape[1]):
                    values[row, teams[team, 0], score] += gains[leaf, team, score]
        for each in range(distinct):
            shares[others[each]] = 0.0
