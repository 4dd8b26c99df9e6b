"""An index of the n-grams that match the words around a slot.

A pattern is a number of words before the slot and a number after it. For each pattern, the n-grams
of that length are grouped by the words on both sides, and a group lists the words that fill the
slot, with their weights.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import Trie
from lmcompare.numerics.jit import kernel
from lmcompare.numerics.strips import aligned_zeros

# Orders above the third are indexed only within this many entries, which take up to 24 bytes each.
_ENTRY_BUDGET = 32_000_000
_ALWAYS_INDEXED = 3
# A list that names one word in 16 is quicker to add as a whole row.
_DENSE_SHARE = 16
_DENSE_FROM = 64
_WEIGHTS_AT_ONCE = 2**18


class SlotIndex(NamedTuple):
    """Each pattern's entries are grouped by the longer side's node, and then by the other's."""

    patterns: np.ndarray  # rows of: words before the slot, words after it, where its `groups` begin
    groups: np.ndarray  # by the longer side's node: its first group
    other_side: np.ndarray  # by group
    entries: np.ndarray  # by group: its first entry
    dense_row: np.ndarray  # by group: its row in `dense`, or 0
    word: np.ndarray  # by entry: the word in the slot
    weight: np.ndarray
    node: np.ndarray  # by entry; kept only where longer n-grams have to be reached from here
    dense: np.ndarray  # row 0 holds the unigram weights


class _Pattern(NamedTuple):
    """One pattern's n-grams, in the order of the index."""

    node: np.ndarray
    word: np.ndarray  # in the slot
    longer_side: np.ndarray
    other_side: np.ndarray


def entries_up_to(order: int, sizes: Sequence[float], two_sided: bool) -> float:
    """Count the entries of an index up to `order`, where `sizes[k]` is the number of k-grams.

    Two-sided, each of an n-gram's words can be the slot.
    """
    lengths = range(2, order + 1)
    if two_sided:
        return sum(sizes[length] * length for length in lengths)
    return sum(sizes[length] for length in lengths)


def indexed_order(sizes: Sequence[float], two_sided: bool) -> int:
    """Return the highest order that is worth indexing.

    Left-only slots need just the children of their contexts, which the trie gives nearly as fast.
    """
    order = len(sizes) - 1
    if not two_sided:
        return min(order, _ALWAYS_INDEXED)
    while order > _ALWAYS_INDEXED and entries_up_to(order, sizes, two_sided) > _ENTRY_BUDGET:
        order -= 1
    return order


def build_index(table: BackoffTable, two_sided: bool, up_to: int) -> SlotIndex:
    """Index a table's n-grams of the orders from 2 to `up_to`."""
    trie = table.trie
    sizes = np.diff(trie.starts).tolist()
    shapes = _pattern_shapes(two_sided, up_to)
    node_weights = _weights(table, two_sided, trie.level(up_to).stop)
    # There is room for the worst case. Memory is taken only where it is written.
    room = int(entries_up_to(up_to, sizes, two_sided)) + 1
    groups = np.zeros(sum(sizes[max(shape)] + 1 for shape in shapes), np.int32)
    other_side = np.zeros(room, np.int32)
    entries = np.zeros(room, np.uint32)
    word = np.zeros(room, np.uint32)
    weight = np.zeros(room, np.float32)
    node = np.zeros(room, np.int32)

    patterns = np.zeros((len(shapes), 3), np.int64)
    own_sides = own_groups = own_entries = slice(0, 0)
    for row, (before, after) in enumerate(shapes):
        pattern = _sorted_pattern(trie, before, after)
        firsts = _first_of_each_group(pattern)
        side = trie.level(max(before, after))
        groups_by_side = np.bincount(pattern.longer_side[firsts], minlength=side.stop)[side]
        own_sides = slice(own_sides.stop, own_sides.stop + len(groups_by_side) + 1)
        own_groups = slice(own_groups.stop, own_groups.stop + len(firsts))
        own_entries = slice(own_entries.stop, own_entries.stop + len(pattern.node))

        patterns[row] = before, after, own_sides.start - side.start
        groups[own_sides] = np.cumsum(np.append(own_groups.start, groups_by_side))
        other_side[own_groups] = pattern.other_side[firsts]
        entries[own_groups] = own_entries.start + firsts
        word[own_entries] = pattern.word
        weight[own_entries] = node_weights[pattern.node]
        if two_sided and before + 1 + after == up_to < trie.order:
            node[own_entries] = pattern.node
        del pattern, firsts  # Their memory can serve the next pattern.

    entries[own_groups.stop] = own_entries.stop
    entries = entries[: own_groups.stop + 1]
    dense_row, dense = _dense_rows(node_weights[1 : trie.words + 1], entries, word, weight)
    return SlotIndex(patterns, groups, other_side, entries, dense_row, word, weight, node, dense)


def _pattern_shapes(two_sided: bool, up_to: int) -> list[tuple[int, int]]:
    """Return each pattern's number of words before the slot, and its number after it."""
    shapes = []
    for order in range(2, up_to + 1):
        most_after = order - 1 if two_sided else 0
        for after in range(most_after + 1):
            shapes.append((order - 1 - after, after))
    return shapes


def _weights(table: BackoffTable, two_sided: bool, nodes: int) -> np.ndarray:
    """Return what each of the first nodes adds to a slot's score.

    Two-sided, a node is also the next word's context, so it adds its back-off weight too.
    """
    weights = np.empty(nodes, np.float32)
    for first in range(0, nodes, _WEIGHTS_AT_ONCE):
        run = slice(first, min(nodes, first + _WEIGHTS_AT_ONCE))
        weights[run] = table.gain(run)
        if two_sided:
            weights[run] += table.backoff[run]
    return weights


def _sorted_pattern(trie: Trie, before: int, after: int) -> _Pattern:
    level = trie.level(before + 1 + after)
    # Each n-gram is cut down to the part that ends at the slot, and to the part after the slot.
    slot = np.arange(level.start, level.stop, dtype=np.int32)
    right = slot
    for _ in range(after):
        slot = trie.parent[slot]
    for _ in range(before + 1):
        right = trie.suffix[right]
    left = trie.parent[slot]
    word = trie.word[slot]
    longer = left if before >= after else right
    other = right if before >= after else left
    ordered = np.flatnonzero(word < trie.words).astype(np.int32)
    if after:  # the trie's own order already suits a slot at the end
        ordered = _counting_sort(ordered, other, trie.starts[min(before, after) + 1])
        ordered = _counting_sort(ordered, longer, trie.starts[max(before, after) + 1])
    return _Pattern(ordered + level.start, word[ordered], longer[ordered], other[ordered])


@kernel
def _counting_sort(items: np.ndarray, keys: np.ndarray, key_count: int) -> np.ndarray:
    """Return `items` in stable order of keys[item]."""
    item_keys = np.empty(len(items), np.int32)
    for i, item in enumerate(items):
        item_keys[i] = keys[item]
    next_free = np.zeros(key_count + 1, np.int32)
    for key in item_keys:
        next_free[key + 1] += 1
    for lower in range(key_count):
        next_free[lower + 1] += next_free[lower]
    ordered = np.empty(len(items), np.int32)
    for i, key in enumerate(item_keys):
        ordered[next_free[key]] = items[i]
        next_free[key] += 1
    return ordered


def _first_of_each_group(pattern: _Pattern) -> np.ndarray:
    is_first = np.ones(len(pattern.node), bool)
    is_first[1:] = (np.diff(pattern.longer_side) != 0) | (np.diff(pattern.other_side) != 0)
    return np.flatnonzero(is_first)


def _dense_rows(
    unigram_weights: np.ndarray, entries: np.ndarray, word: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Spread each long group's weights over a whole row. Return each group's row, and the rows."""
    words = len(unigram_weights)
    shortest = max(_DENSE_FROM, words // _DENSE_SHARE)
    long_groups = np.flatnonzero(np.diff(entries) >= shortest)
    dense_row = np.zeros(len(entries), np.int32)
    dense = aligned_zeros(len(long_groups) + 1, words)
    dense[0, :words] = unigram_weights
    for row, group in enumerate(long_groups, 1):
        members = slice(entries[group], entries[group + 1])
        dense[row, word[members]] = weight[members]
        dense_row[group] = row
    return dense_row, dense
