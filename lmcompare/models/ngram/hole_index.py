"""An index of the n-grams that match the words around a hole.

A pattern is a number of words before the hole and a number after it. For each pattern, the n-grams of that
length are grouped by the words on both sides, and a group lists the words that fill the hole, with their weights.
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


class HoleIndex(NamedTuple):
    """For each pattern, the entries grouped by the longer side's node and then by the other side's."""

    patterns: (
        np.ndarray
    )  # rows of: words left of the hole, words right of it, where its `groups` begin
    groups: np.ndarray  # by the longer side's node: its first group
    other_side: np.ndarray  # by group
    entries: np.ndarray  # by group: its first entry
    dense_row: np.ndarray  # by group: its row in `dense`, or 0
    word: np.ndarray  # by entry: the word in the hole
    weight: np.ndarray
    node: np.ndarray  # by entry; kept only where longer n-grams have to be reached from here
    dense: np.ndarray  # row 0 holds the unigram weights


class _Pattern(NamedTuple):
    """One pattern's n-grams, in index order."""

    node: np.ndarray
    word: np.ndarray  # in the hole
    longer_side: np.ndarray
    other_side: np.ndarray


def entries_up_to(order: int, sizes: Sequence[float], two_sided: bool) -> float:
    """`sizes[k]` is the number of k-grams. Two-sided, each of an n-gram's words can be the hole."""
    return sum(sizes[k] * (k if two_sided else 1) for k in range(2, order + 1))


def indexed_order(sizes: Sequence[float], two_sided: bool) -> int:
    """Left-only slots need just the children of their contexts, which the trie gives nearly as quickly."""
    order = len(sizes) - 1
    if not two_sided:
        return min(order, _ALWAYS_INDEXED)
    while order > _ALWAYS_INDEXED and entries_up_to(order, sizes, two_sided) > _ENTRY_BUDGET:
        order -= 1
    return order


def build_index(table: BackoffTable, two_sided: bool, up_to: int) -> HoleIndex:
    trie, sizes = table.trie, np.diff(table.trie.starts).tolist()
    shapes = [
        (k - 1 - after, after)
        for k in range(2, up_to + 1)
        for after in range(k if two_sided else 1)
    ]
    patterns = np.zeros((len(shapes), 3), np.int64)
    groups = np.zeros(sum(sizes[max(shape)] + 1 for shape in shapes), np.int32)
    # Room for the worst case. Memory is taken only where it is written.
    room = int(entries_up_to(up_to, sizes, two_sided)) + 1
    other_side, node, weight = (
        np.zeros(room, np.int32),
        np.zeros(room, np.int32),
        np.zeros(room, np.float32),
    )
    entries, word = np.zeros(room, np.uint32), np.zeros(room, np.uint32)
    weights = _weights(table, two_sided, trie.level(up_to).stop)
    sides_used = groups_used = entries_used = 0
    for row, (before, after) in enumerate(shapes):
        pattern, side = _sorted_pattern(trie, before, after), trie.level(max(before, after))
        patterns[row] = before, after, sides_used - side.start
        firsts = _first_of_each_group(pattern)
        own_sides = slice(sides_used, sides_used + side.stop - side.start + 1)
        own_groups = slice(groups_used, groups_used + len(firsts))
        own_entries = slice(entries_used, entries_used + len(pattern.node))
        groups_by_side = np.bincount(pattern.longer_side[firsts], minlength=side.stop)[side]
        groups[own_sides] = np.cumsum(np.append(groups_used, groups_by_side))
        other_side[own_groups], entries[own_groups] = (
            pattern.other_side[firsts],
            entries_used + firsts,
        )
        word[own_entries], weight[own_entries] = pattern.word, weights[pattern.node]
        if two_sided and before + 1 + after == up_to < trie.order:
            node[own_entries] = pattern.node
        sides_used, groups_used, entries_used = own_sides.stop, own_groups.stop, own_entries.stop
        del pattern, firsts  # before the next are made
    entries[groups_used] = entries_used
    entries = entries[: groups_used + 1]
    dense_row, dense = _dense_rows(weights[1 : trie.words + 1], entries, word, weight)
    return HoleIndex(
        patterns, groups, other_side[:groups_used], entries, dense_row, word, weight, node, dense
    )


def _weights(table: BackoffTable, two_sided: bool, nodes: int) -> np.ndarray:
    """What each of the first nodes adds to a slot's score. Two-sided, it is also the next word's context."""
    weights = np.empty(nodes, np.float32)
    for first in range(0, nodes, _WEIGHTS_AT_ONCE):
        run = slice(first, min(nodes, first + _WEIGHTS_AT_ONCE))
        weights[run] = table.gain(run) + table.backoff[run] if two_sided else table.gain(run)
    return weights


def _sorted_pattern(trie: Trie, before: int, after: int) -> _Pattern:
    level = trie.level(before + 1 + after)
    hole = right = np.arange(level.start, level.stop, dtype=np.int32)
    for _ in range(after):
        hole = trie.parent[hole]
    for _ in range(before + 1):
        right = trie.suffix[right]
    left, word = trie.parent[hole], trie.word[hole]
    longer, other = (left, right) if before >= after else (right, left)
    ordered = np.flatnonzero(word < trie.words).astype(np.int32)
    if after:  # the trie's own order already suits a hole at the end
        ordered = _counting_sort(ordered, other, trie.starts[min(before, after) + 1])
        ordered = _counting_sort(ordered, longer, trie.starts[max(before, after) + 1])
    return _Pattern(ordered + level.start, word[ordered], longer[ordered], other[ordered])


@kernel
def _counting_sort(items: np.ndarray, keys: np.ndarray, key_count: int) -> np.ndarray:
    """`items` in stable order of keys[item]."""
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
    words = len(unigram_weights)
    long_groups = np.flatnonzero(np.diff(entries) >= max(_DENSE_FROM, words // _DENSE_SHARE))
    dense_row, dense = np.zeros(len(entries), np.int32), aligned_zeros(len(long_groups) + 1, words)
    dense[0, :words] = unigram_weights
    for row, group in enumerate(long_groups, 1):
        members = slice(entries[group], entries[group + 1])
        dense[row, word[members]] = weight[members]
        dense_row[group] = row
    return dense_row, dense
