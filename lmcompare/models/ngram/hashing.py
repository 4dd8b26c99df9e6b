"""Hashes let the n-grams of a table be compared with those of a text."""

from collections.abc import Sequence

import numpy as np

from lmcompare.models.ngram.trie import Trie

MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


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
