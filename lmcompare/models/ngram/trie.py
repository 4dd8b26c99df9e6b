"""The n-grams of a text as a trie held in flat arrays."""

from typing import NamedTuple

import numpy as np

from lmcompare.numerics.jit import kernel
from lmcompare.text.encoded import Text


class Trie(NamedTuple):
    """Node 0 is the empty n-gram, node 1 + w is the word w, and nodes are sorted by (parent, word).

    With V words, `</s>` is word V and `<s>` is word V + 1. Both shorter forms of every n-gram are nodes.
    """

    parent: np.ndarray  # the n-gram without its last word
    suffix: np.ndarray  # the n-gram without its first word
    word: np.ndarray  # its last word
    starts: np.ndarray  # order k has the nodes from starts[k] up to starts[k + 1]

    @property
    def order(self) -> int:
        return len(self.starts) - 2

    @property
    def words(self) -> int:
        """V, which leaves out the markers."""
        return int(self.starts[2]) - 3

    def level(self, order: int) -> slice:
        return slice(int(self.starts[order]), int(self.starts[order + 1]))

    def sum_by_context(self, order: int, values: np.ndarray) -> np.ndarray:
        """For each node one order down, the sum of its children's values."""
        contexts = self.level(order - 1)
        return np.bincount(self.context_of(order), values, minlength=contexts.stop - contexts.start)

    def context_of(self, order: int) -> np.ndarray:
        return self.parent[self.level(order)] - self.starts[order - 1]


def with_markers(tokens: np.ndarray, offsets: np.ndarray, words: int) -> np.ndarray:
    """All sentences in one stream, each as `<s>`, its words, `</s>`."""
    stream = np.full(len(tokens) + 2 * (len(offsets) - 1), words, np.int32)
    edges = offsets + 2 * np.arange(len(offsets))
    inside = np.ones(len(stream), bool)
    inside[edges[:-1]] = inside[edges[1:] - 1] = False
    stream[edges[:-1]] = words + 1
    stream[inside] = tokens
    return stream


@kernel
def counting_sort(items: np.ndarray, keys: np.ndarray, key_count: int) -> tuple[np.ndarray, np.ndarray]:
    """`items` in stable order of keys[item], less those whose key is negative; and where each key starts."""
    item_keys = np.empty(len(items), np.int32)
    starts = np.zeros(key_count + 2, np.int32)
    for i in range(len(items)):
        item_keys[i] = keys[items[i]]
    for key in item_keys:
        if key >= 0:
            starts[key + 2] += 1
    for i in range(key_count + 1):
        starts[i + 1] += starts[i]
    ordered = np.empty(starts[-1], np.int32)
    for i in range(len(items)):
        if item_keys[i] >= 0:
            ordered[starts[item_keys[i] + 1]] = items[i]
            starts[item_keys[i] + 1] += 1
    return ordered, starts[:-1]


@kernel
def _number_ngrams(
    stream: np.ndarray, shorter: np.ndarray, ordered: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give each distinct n-gram a number, counted within its order.

    `shorter[i]` numbers the shorter n-gram that ends at i, and `ordered` lists the n-grams' ends by (context,
    word). Returns the same for this order, and the rows parent, suffix, word and count.
    """
    numbers = np.full(len(stream), -1, np.int32)
    found = np.zeros((4, len(ordered)), np.int32)
    last = -1
    for context in range(len(starts) - 1):
        word = -1
        for end in ordered[starts[context] : starts[context + 1]]:
            if stream[end] != word:
                word = stream[end]
                last += 1
                found[0, last], found[1, last], found[2, last] = context, shorter[end], word
            found[3, last] += 1
            numbers[end] = last
    return numbers, found[:, : last + 1].copy()


class Counter:
    """Counts a text's n-grams, one more order at a time, in time linear in its length."""

    def __init__(self, text: Text) -> None:
        symbols = len(text.vocabulary) + 2
        self._stream = self._numbers = with_markers(text.tokens, text.offsets, symbols - 2)
        self._by_word = counting_sort(np.arange(len(self._stream), dtype=np.int32), self._stream, symbols)[0]
        self._begins = np.flatnonzero(self._stream == symbols - 1)
        unigrams = np.zeros((4, symbols), np.int32)
        unigrams[2], unigrams[3, :-1] = np.arange(symbols), np.bincount(self._stream)[:-1]
        self._levels = [np.zeros((4, 1), np.int32), unigrams]

    def counts(self, order: int) -> tuple[Trie, np.ndarray]:
        while len(self._levels) <= order:
            contexts = np.roll(self._numbers, 1)
            contexts[self._begins] = -1
            ordered, starts = counting_sort(self._by_word, contexts, self._levels[-1].shape[1])
            self._numbers, level = _number_ngrams(self._stream, self._numbers, ordered, starts)
            level[:2] += sum(earlier.shape[1] for earlier in self._levels[:-1])
            self._levels.append(level)
        levels = self._levels[: order + 1]
        parent, suffix, word, count = np.concatenate(levels, axis=1)
        return Trie(parent, suffix, word, np.cumsum([0, *(level.shape[1] for level in levels)])), count
