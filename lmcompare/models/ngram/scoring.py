"""Whole slot distributions from a back-off table.

A sentence's log-probability is the sum, over the n-grams in it that the table has, of their gains and
back-off weights (see `BackoffTable.gain`). Only those that cover a slot depend on its word. So a slot's
scores are the unigram weights plus, for each order and each place of the slot within the n-gram, the weights
of the few entries that match the other words. An index for each such pattern lists them.
"""

from typing import NamedTuple

import numpy as np

from lmcompare.models.ngram.table import BackoffTable
from lmcompare.models.ngram.trie import Trie, counting_sort, with_markers
from lmcompare.numerics.jit import kernel
from lmcompare.numerics.softmax import log_softmax_row
from lmcompare.numerics.strips import WIDTH, aligned_zeros, load, prefetch, store
from lmcompare.text.encoded import offsets_of

# A list that names one word in 16 is quicker to add as a whole row.
_DENSE_SHARE = 16
_DENSE_FROM = 64


class HoleIndex(NamedTuple):
    """For each pattern, the entries grouped by the longer side's node and then by the other side's."""

    patterns: np.ndarray  # rows of: words left of the hole, words right of it, where its `groups` begin
    groups: np.ndarray  # by the longer side's node: its first group
    other_side: np.ndarray  # by group
    entries: np.ndarray  # by group: its first entry
    dense_row: np.ndarray  # by group: its row in `dense`, or 0
    word: np.ndarray  # by entry: the word in the hole
    weight: np.ndarray
    dense: np.ndarray  # row 0 holds the unigram weights


class SlotScorer:
    def __init__(self, table: BackoffTable, two_sided: bool) -> None:
        self._table = table
        self._index = _build_index(table, two_sided)

    def log_probs(self, tokens: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """(tokens, the table's words), normalised over those words."""
        words = self._table.trie.words
        stream = with_markers(tokens, offsets, words)
        scores = np.empty((len(tokens), self._index.dense.shape[1]), np.float32)
        lists = _matching_lists(stream, _nodes_ending(self._table, stream), self._index, words)
        _score_slots(lists, self._index, words, scores)
        return scores[:, :words]


def chain_log_probs(table: BackoffTable, tokens: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """log p(word | history) for each sentence's words and its `</s>`."""
    stream = with_markers(tokens, offsets, table.trie.words)
    nodes = _nodes_ending(table, stream)[:, 1:]
    gains = np.where(nodes >= 0, table.gain(nodes), 0).sum(1, np.float64)
    backoffs = np.where(nodes >= 0, table.backoff[nodes], 0).sum(1, np.float64)
    return (gains[1:] + backoffs[:-1])[stream[1:] != table.trie.words + 1]


def next_log_probs(table: BackoffTable, tokens: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """p(. | history) over the table's words and then `</s>`, with a row for each value of `chain_log_probs`."""
    words = table.trie.words
    stream = with_markers(tokens, offsets, words)
    histories = _nodes_ending(table, stream)[stream != words]
    rows = np.empty((len(histories), words + 1), np.float32)
    _back_off(histories, table.child_starts, table.trie.word, table.log_prob, table.backoff, rows)
    return rows


@kernel
def _back_off(
    histories: np.ndarray,
    child_starts: np.ndarray,
    word: np.ndarray,
    log_prob: np.ndarray,
    backoff: np.ndarray,
    rows: np.ndarray,
) -> None:
    """From the shortest context up, each one's followers overwrite what backing off gave them."""
    order, columns = histories.shape[1] - 1, rows.shape[1]
    for row, contexts in enumerate(histories):
        skipped = 0.0  # the back-off weights of all longer contexts
        for context in contexts[1:order]:
            if context >= 0:
                skipped += backoff[context]
        for column in range(columns):
            rows[row, column] = log_prob[1 + column] + skipped
        for context in contexts[1:order]:
            if context >= 0:
                skipped -= backoff[context]
                for node in range(child_starts[context], child_starts[context + 1]):
                    rows[row, word[node]] = log_prob[node] + skipped


def _nodes_ending(table: BackoffTable, stream: np.ndarray) -> np.ndarray:
    return _match(stream, table.trie.word, table.child_starts, table.trie.order, table.trie.words + 1)


@kernel
def _find(values: np.ndarray, low: int, stop: int, wanted: int) -> int:
    """Where `wanted` is in the sorted values[low:stop], or -1."""
    size = stop - low
    while size > 1:
        half = size // 2
        low += half * (values[low + half] <= wanted)
        size -= half
    return low if size == 1 and values[low] == wanted else -1


@kernel
def _match(stream: np.ndarray, word: np.ndarray, child_starts: np.ndarray, order: int, begin: int) -> np.ndarray:
    """[i, k] is the node of the k-gram that ends at i, or -1."""
    nodes = np.full((len(stream), order + 1), -1, np.int32)
    nodes[:, 0] = 0
    nodes[:, 1] = stream + 1
    # Order by order, so that successive searches are independent and wait for memory together.
    for k in range(2, order + 1):
        for i in range(1, len(stream)):
            context = nodes[i - 1, k - 1]
            if stream[i] != begin and context >= 0 and nodes[i, k - 1] >= 0:
                nodes[i, k] = _find(word, child_starts[context], child_starts[context + 1], stream[i])
    return nodes


@kernel
def _matching_lists(stream: np.ndarray, nodes: np.ndarray, index: HoleIndex, words: int) -> np.ndarray:
    """[slot, pattern] holds the matching list's first entry and end, or else its dense row; zeros for none.

    Each step is taken for all slots before the next, so that their waits for memory overlap.
    """
    patterns, groups, other_side, entries, dense_row, _, _, _ = index
    slots = np.flatnonzero(stream < words)
    lists = np.zeros((len(slots), len(patterns), 3), np.uint32)
    wanted = np.empty(len(slots), np.int64)
    group, candidates = np.empty_like(wanted), np.empty_like(wanted)
    for pattern in range(len(patterns)):
        before, after, base = patterns[pattern]
        for row, i in enumerate(slots):
            left, right = nodes[i - 1, before], nodes[i + after, after] if i + after < len(stream) else -1
            longer, wanted[row] = (left, right) if before >= after else (right, left)
            group[row] = candidates[row] = 0
            if left >= 0 and right >= 0:
                group[row], candidates[row] = groups[base + longer], groups[base + longer + 1] - groups[base + longer]
        while candidates.max() > 1:
            for row in range(len(slots)):
                half = candidates[row] // 2
                group[row] += half * (other_side[group[row] + half] <= wanted[row] if half else 0)
                candidates[row] -= half
        for row in range(len(slots)):
            found = group[row]
            if candidates[row] and other_side[found] == wanted[row]:
                if dense_row[found]:
                    lists[row, pattern, 2] = dense_row[found]
                else:
                    lists[row, pattern, 0], lists[row, pattern, 1] = entries[found], entries[found + 1]
    return lists


@kernel
def _score_slots(lists: np.ndarray, index: HoleIndex, words: int, scores: np.ndarray) -> None:
    word, weight, dense = index.word.reshape(1, -1), index.weight.reshape(1, -1), index.dense
    dense_rows = np.empty(lists.shape[1], np.uint32)
    for row in range(len(lists)):
        count = 0
        for pattern in range(lists.shape[1]):
            dense_rows[count] = lists[row, pattern, 2]
            count += dense_rows[count] > 0
            if lists[row, pattern, 1]:
                prefetch(word, 0, lists[row, pattern, 0])
                prefetch(weight, 0, lists[row, pattern, 0])
        for column in range(0, scores.shape[1], WIDTH):
            net = load(dense, 0, column)
            for i in range(count):
                prefetch(dense, dense_rows[i], column + 4 * WIDTH)
                net = net + load(dense, dense_rows[i], column)
            store(scores, row, column, net)
        for pattern in range(lists.shape[1]):
            for entry in range(lists[row, pattern, 0], lists[row, pattern, 1]):
                scores[row, word[0, entry]] += weight[0, entry]
        log_softmax_row(scores, row, words)


def _pattern_entries(trie: Trie, before: int, after: int) -> tuple[np.ndarray, ...]:
    """The n-grams with a word in the hole, in index order: their nodes, hole words and both sides' nodes."""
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
        ordered = counting_sort(ordered, other, trie.starts[min(before, after) + 1])[0]
        ordered = counting_sort(ordered, longer, trie.starts[max(before, after) + 1])[0]
    return ordered + level.start, word[ordered], longer[ordered], other[ordered]


def _build_index(table: BackoffTable, two_sided: bool) -> HoleIndex:
    trie = table.trie
    gains = table.gain(np.arange(len(trie.word)))
    weights = gains + table.backoff if two_sided else gains
    shapes = [
        (order - 1 - after, after) for order in range(2, trie.order + 1) for after in range(order if two_sided else 1)
    ]
    patterns = np.zeros((len(shapes), 3), np.int64)
    parts: list[list[np.ndarray]] = [[np.zeros(0, np.int32)] for _ in range(4)] + [[weights[:0]]]
    for row, (before, after) in enumerate(shapes):
        nodes, word, longer, other = _pattern_entries(trie, before, after)
        firsts = np.flatnonzero(np.diff(longer, prepend=-1) | np.diff(other, prepend=-1))
        side = trie.level(max(before, after))
        groups = offsets_of(np.bincount(longer[firsts] - side.start, minlength=side.stop - side.start))
        patterns[row] = before, after, sum(map(len, parts[0])) - side.start
        groups += sum(map(len, parts[1]))
        sizes = np.diff(firsts, append=len(nodes))
        for part, values in zip(parts, (groups, other[firsts], sizes, word, weights[nodes]), strict=True):
            part.append(values.astype(part[0].dtype, copy=False))
    # Popped one at a time, so that only one array is ever held twice.
    groups, other_side, sizes, word, weight = (np.concatenate(parts.pop(0)) for _ in range(5))
    entries = np.cumsum(np.append(np.int32(0), sizes), dtype=np.uint32)
    long_groups = np.flatnonzero(sizes >= max(_DENSE_FROM, trie.words // _DENSE_SHARE))
    dense, dense_row = aligned_zeros(len(long_groups) + 1, trie.words), np.zeros(len(sizes), np.int32)
    dense[0, : trie.words] = weights[1 : trie.words + 1]
    for row, group in enumerate(long_groups, 1):
        members = slice(entries[group], entries[group + 1])
        dense[row, word[members]], dense_row[group] = weight[members], row
    return HoleIndex(patterns, groups, other_side, entries, dense_row, word.view(np.uint32), weight, dense)
