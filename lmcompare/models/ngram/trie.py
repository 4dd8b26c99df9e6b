"""The n-grams of a text as a trie held in flat arrays."""

from typing import NamedTuple

import numpy as np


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
