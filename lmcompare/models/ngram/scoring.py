"""Whole slot distributions from a back-off table.

A sentence's log-probability is the sum, over the n-grams in it that the table has, of their gains
and back-off weights (see `BackoffTable.gain`). Only those that cover a slot depend on its word. So
a slot's scores are the unigram weights plus, for each order and each place of the slot within the
n-gram, the weights of the few entries that match the other words. An index lists them. In a large
table it holds only the lower orders, and the longer n-grams are found in the trie, as children of
the shorter ones that match.
"""

from typing import NamedTuple

import numpy as np

from lmcompare.models.ngram.left_to_right import find, nodes_ending
from lmcompare.models.ngram.slot_index import SlotIndex, build_index, indexed_order
from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import Trie, with_markers
from lmcompare.numerics.jit import kernel
from lmcompare.numerics.softmax import log_softmax_row, log_softmax_rows
from lmcompare.numerics.strips import WIDTH, load, prefetch, store

# The three numbers that describe a matching list.
_FIRST = 0
_STOP = 1
_DENSE_ROW = 2


class _Unindexed(NamedTuple):
    """What it takes to score the orders above `indexed_order`."""

    trie: Trie
    child_starts: np.ndarray
    log_prob: np.ndarray
    backoff: np.ndarray
    indexed_order: int
    two_sided: bool


class SlotScorer:
    def __init__(self, table: BackoffTable, two_sided: bool) -> None:
        sizes = np.diff(table.trie.starts).tolist()
        up_to = indexed_order(sizes, two_sided)
        self._table = table
        self._index = build_index(table, two_sided, up_to)
        self._unindexed = _Unindexed(
            table.trie, table.child_starts, table.log_prob, table.backoff, up_to, two_sided
        )

    def log_probs(self, tokens: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Return natural logs shaped (tokens, the table's words), normalised over those words."""
        words = self._table.trie.words
        stream = with_markers(tokens, offsets, words)
        slots = np.flatnonzero(stream < words)
        nodes = nodes_ending(self._table, stream)
        lists = _matching_lists(slots, nodes, self._index)
        scores = np.empty((len(tokens), self._index.dense.shape[1]), np.float32)
        is_all_indexed = self._unindexed.indexed_order == self._table.trie.order
        _sum_lists(lists, self._index, words, scores, is_all_indexed)
        if not is_all_indexed:
            _add_unindexed(stream, slots, nodes, lists, self._index, self._unindexed, scores)
            log_softmax_rows(scores, words)
        return scores[:, :words]


@kernel
def _matching_lists(slots: np.ndarray, nodes: np.ndarray, index: SlotIndex) -> np.ndarray:
    """Find the list of entries that matches each slot in each pattern.

    [slot, pattern] of the result holds the list's first entry, its end and its dense row, or zeros
    if none matches.
    """
    lists = np.zeros((len(slots), len(index.patterns), 3), np.uint32)
    for pattern in range(len(index.patterns)):
        before, after, base = index.patterns[pattern]
        for row, slot in enumerate(slots):
            left = nodes[slot - 1, before]
            right = nodes[slot + after, after] if slot + after < len(nodes) else -1
            if left < 0 or right < 0:
                continue
            longer, other = (left, right) if before >= after else (right, left)
            first = index.groups[base + longer]
            stop = index.groups[base + longer + 1]
            group = find(index.other_side, first, stop, other)
            if group >= 0:
                lists[row, pattern, _FIRST] = index.entries[group]
                lists[row, pattern, _STOP] = index.entries[group + 1]
                lists[row, pattern, _DENSE_ROW] = index.dense_row[group]
    return lists


@kernel
def _sum_lists(
    lists: np.ndarray, index: SlotIndex, words: int, scores: np.ndarray, normalise: bool
) -> None:
    """Set each slot's scores to the unigram weights plus the weights in its lists.

    Normalising here is quicker than afterwards, since each row is still in the cache.
    """
    word = index.word.reshape(1, -1)
    weight = index.weight.reshape(1, -1)
    dense = index.dense
    dense_rows = np.empty(lists.shape[1], np.uint32)
    for row in range(len(lists)):
        count = 0
        for pattern in range(lists.shape[1]):
            if lists[row, pattern, _DENSE_ROW]:
                dense_rows[count] = lists[row, pattern, _DENSE_ROW]
                count += 1
            elif lists[row, pattern, _STOP]:
                prefetch(word, 0, lists[row, pattern, _FIRST])
                prefetch(weight, 0, lists[row, pattern, _FIRST])
        for column in range(0, scores.shape[1], WIDTH):
            net = load(dense, 0, column)
            for i in range(count):
                prefetch(dense, dense_rows[i], column + 4 * WIDTH)
                net = net + load(dense, dense_rows[i], column)
            store(scores, row, column, net)
        for pattern in range(lists.shape[1]):
            if not lists[row, pattern, _DENSE_ROW]:
                for entry in range(lists[row, pattern, _FIRST], lists[row, pattern, _STOP]):
                    scores[row, word[0, entry]] += weight[0, entry]
        if normalise:
            log_softmax_row(scores, row, words)


@kernel
def _add_unindexed(
    stream: np.ndarray,
    slots: np.ndarray,
    nodes: np.ndarray,
    lists: np.ndarray,
    index: SlotIndex,
    rest: _Unindexed,
    scores: np.ndarray,
) -> None:
    """Add the weights of the n-grams above the indexed orders.

    Each either continues an entry of the highest indexed order to the right, or has too many words
    before the slot for that, and is or continues a child of those words.
    """
    order = len(rest.trie.starts) - 2
    words = rest.trie.starts[2] - 3
    matches = np.empty(words, np.int32)  # the nodes that match around the slot
    fillers = np.empty(words, np.int32)  # the word that each of them has in the slot
    for row, slot in enumerate(slots):
        for pattern in range(len(index.patterns)):
            before = index.patterns[pattern, 0]
            after = index.patterns[pattern, 1]
            if rest.two_sided and before + 1 + after == rest.indexed_order:
                count = 0
                for entry in range(lists[row, pattern, _FIRST], lists[row, pattern, _STOP]):
                    matches[count] = index.node[entry]
                    fillers[count] = index.word[entry]
                    count += 1
                following = stream[slot + after + 1 : slot + order - before]
                _add_continuations(rest, matches[:count], fillers, following, scores[row])
        for before in range(rest.indexed_order, order):
            context = nodes[slot - 1, before]
            if context < 0:
                break
            count = 0
            for child in range(rest.child_starts[context], rest.child_starts[context + 1]):
                filler = rest.trie.word[child]
                if filler < words:
                    matches[count] = child
                    fillers[count] = filler
                    count += 1
            _add_weights(rest, matches[:count], fillers, scores[row])
            if rest.two_sided:
                following = stream[slot + 1 : slot + order - before]
                _add_continuations(rest, matches[:count], fillers, following, scores[row])


@kernel
def _add_continuations(
    rest: _Unindexed,
    matches: np.ndarray,
    fillers: np.ndarray,
    following: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Extend the matches by each following word in turn, adding the weights of those that go on."""
    word = rest.trie.word
    child_starts = rest.child_starts
    count = len(matches)
    for wanted in following:
        kept = 0
        for i in range(count):
            child = find(word, child_starts[matches[i]], child_starts[matches[i] + 1], wanted)
            if child >= 0:
                matches[kept] = child
                fillers[kept] = fillers[i]
                kept += 1
        count = kept
        _add_weights(rest, matches[:count], fillers, scores)


@kernel
def _add_weights(
    rest: _Unindexed, matches: np.ndarray, fillers: np.ndarray, scores: np.ndarray
) -> None:
    """Add each matching n-gram's weight to the score of the word that it has in the slot."""
    parent = rest.trie.parent
    suffix = rest.trie.suffix
    log_prob = rest.log_prob
    backoff = rest.backoff
    for i, node in enumerate(matches):
        gain = np.float64(log_prob[node]) - backoff[parent[node]] - log_prob[suffix[node]]
        scores[fillers[i]] += gain + backoff[node] if rest.two_sided else gain
