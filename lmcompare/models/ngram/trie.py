"""A trie of n-grams in flat arrays, and hashes that match its n-grams with a text's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Trie(NamedTuple):
    """Node 0 is the empty n-gram, node 1 + w is the word w, and nodes sort by (parent, word).

    With V words, `</s>` is word V and `<s>` is word V + 1. Both shorter forms of every n-gram are
    nodes.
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
        """Return the number of words, which leaves out the two markers."""
        return int(self.starts[2]) - 3

    def level(self, order: int) -> slice:
        return slice(int(self.starts[order]), int(self.starts[order + 1]))

    def sum_by_context(self, order: int, values: np.ndarray) -> np.ndarray:
        """Return the sum of its children's values for each node one order down."""
        contexts = self.level(order - 1)
        return np.bincount(self.context_of(order), values, minlength=contexts.stop - contexts.start)

    def context_of(self, order: int) -> np.ndarray:
        """Return the parent of each node of one order, counted from the start of its own order."""
        return self.parent[self.level(order)] - self.starts[order - 1]

    def pruned(self, kept: np.ndarray) -> "Trie":
        """Keep only the marked nodes, among which are all of their shorter forms."""
        new_id = np.cumsum(kept, dtype=np.int32) - 1
        last_of_each_order = self.starts[1:] - 1
        starts = np.append(0, new_id[last_of_each_order] + 1).astype(np.int64)
        return Trie(new_id[self.parent[kept]], new_id[self.suffix[kept]], self.word[kept], starts)


def with_markers(tokens: np.ndarray, offsets: np.ndarray, words: int) -> np.ndarray:
    """Join all sentences into one stream, each as `<s>`, its tokens and `</s>`."""
    sentences = len(offsets) - 1
    stream = np.full(len(tokens) + 2 * sentences, words, np.int32)  # `</s>`, unless overwritten
    edges = offsets + 2 * np.arange(len(offsets))
    begins = edges[:-1]
    ends = edges[1:] - 1
    inside = np.ones(len(stream), bool)
    inside[begins] = False
    inside[ends] = False
    stream[begins] = words + 1
    stream[inside] = tokens
    return stream


def words_by_place(trie: Trie, nodes: np.ndarray, order: int) -> list[np.ndarray]:
    """Return the first words of some nodes of one order, then their second words, and so on."""
    backwards = []
    for _ in range(order):
        backwards.append(trie.word[nodes])
        nodes = trie.parent[nodes]
    return backwards[::-1]


def ngram_hashes(by_place: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Return a hash for each n-gram, where by_place[i] holds word i of every n-gram."""
    hashes = np.zeros(len(by_place[0]), np.uint64)
    for words in by_place:
        hashes = hashes * MULTIPLIER + words.astype(np.uint64)
    return hashes
